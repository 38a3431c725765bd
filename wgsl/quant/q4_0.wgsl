// Q4_0: d * (q - 8). Body: 32 nibbles, the low ones first. Rest: d.

fn decode_q4_0(row: Row, group: u32) -> Group {
    let q = chunk(row, group, 0);
    let d = vec2f(rest_f16(row, group));
    return dequantize(bits(q, 0, 4), bits(q, 4, 4), d, -8 * d);
}
