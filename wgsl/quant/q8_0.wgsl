// Q8_0: d * q. Body: 32 signed bytes. Rest: d.

fn decode_q8_0(row: Row, group: u32) -> Group {
    return from_bytes(chunk(row, group, 0), chunk(row, group, 1), vec2f(rest_f16(row, group)), vec2f());
}
