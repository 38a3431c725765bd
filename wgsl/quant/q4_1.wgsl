// Q4_1: d * q + m. Body: 32 nibbles, the low ones first. Rest: d, m.

fn decode_q4_1(row: Row, group: u32) -> Group {
    let dm = unpack2x16float(rest_word(row, group));
    return from_nibbles(chunk(row, group, 0), dm.x, dm.y);
}
