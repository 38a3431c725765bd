// Q8_0: d * q. Body: 32 signed bytes. Rest: d.

fn decode_q8_0(row: Row, group: u32) -> Group {
    let d = vec2f(rest_f16(row, group));
    let unsigned = vec4u(0x80808080);
    return dequantize(chunk(row, group, 0) ^ unsigned, chunk(row, group, 1) ^ unsigned, d, -128 * d);
}
