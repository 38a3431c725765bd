// The first 16 bytes of a Q4_K or Q5_K block: d, m, and eight 6-bit scales and minimums.

// The scale and the offset of one of the block's eight groups. The first four have a byte's low six
// bits each. The last four have those bytes' top two bits, above a nibble of the last word.
fn k_scale_and_offset(header: vec4u, part: u32) -> vec2f {
    let at = part % 4 * 8;
    let nibble = vec2u(part / 4 * 0xf);
    let high = (header.yz >> vec2u(at + part / 4 * 2)) & (nibble ^ vec2u(0x3f));
    let low = (header.ww >> vec2u(at, at + 4)) & nibble;
    return unpack2x16float(header.x) * vec2f(1, -1) * vec2f(high | low);
}
