// The first 16 bytes of a Q4_K or Q5_K block: d, m, and eight 6-bit scales and minimums.

// The scale and the offset of one of the block's eight groups.
fn k_scale_and_offset(header: vec4u, part: u32) -> vec2f {
    let bytes = header.yzw >> vec3u(part % 4 * 8);
    let early = bytes.xy & vec2u(0x3f);
    let late = (vec2u(bytes.z, bytes.z >> 4) & vec2u(0xf)) | ((bytes.xy >> vec2u(2)) & vec2u(0x30));
    return unpack2x16float(header.x) * vec2f(1, -1) * vec2f(select(late, early, part < 4));
}
