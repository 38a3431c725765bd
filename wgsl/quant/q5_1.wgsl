// Q5_1: d * q + m. Body: 32 nibbles. Rest: d, m, 32 fifth bits.

#include parts/five_bits

fn decode_q5_1(row: Row, group: u32) -> Group {
    let dm = unpack2x16float(rest_word(row, 2 * group));
    return five_bits(chunk(row, group, 0), rest_word(row, 2 * group + 1), dm.x, dm.y);
}
