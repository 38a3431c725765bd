// Q4_1: d * q + m. Body: 32 nibbles, the low ones first. Rest: d, m.

fn decode_q4_1(row: Row, group: u32) -> Group {
    let q = chunk(row, group, 0);
    let dm = unpack2x16float(rest_word(row, group));
    return dequantize(bits(q, 0, 4), bits(q, 4, 4), dm.xx, dm.yy);
}
