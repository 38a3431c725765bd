// MXFP4: 2^(e - 128) * level(q). A nibble is a sign and one of 0 1 2 3 4 6 8 12.
// Body: 32 nibbles, the low ones first. Rest: e.

// Level + 16 for 16 nibbles at once.
fn mxfp4_levels(q: vec4u, shift: u32) -> vec4u {
    let index = bits(q, shift, 3);
    let past_four = index & (bits(q, shift + 2, 1) * 3);
    let magnitude = index + past_four + (past_four & (past_four << vec4u(1)));
    let negative = bits(q, shift + 3, 1) * 15;
    return (magnitude ^ negative) + (vec4u(0x10101010) - negative);
}

fn decode_mxfp4(row: Row, group: u32) -> Group {
    let q = chunk(row, group, 0);
    let scale = vec2f(0.5 * bitcast<f32>(byte_of(rest_word(row, group / 4), group % 4) << 23));
    return dequantize(mxfp4_levels(q, 0), mxfp4_levels(q, 4), scale, -16 * scale);
}
