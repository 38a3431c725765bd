// Q4_0: d * (q - 8). Body: 32 nibbles, the low ones first. Rest: d.

fn decode_q4_0(row: Row, group: u32) -> Group {
    let d = rest_f16(row, group);
    return from_nibbles(chunk(row, group, 0), d, -8 * d);
}
