// Q5_0: d * (q - 16). Body: 32 nibbles. Rest: d, 32 fifth bits.

#include parts/five_bits

fn decode_q5_0(row: Row, group: u32) -> Group {
    let d = rest_f16(row, 3 * group);
    let fifth = rest_half(row, 3 * group + 1) | (rest_half(row, 3 * group + 2) << 16);
    return five_bits(chunk(row, group, 0), fifth, d, -16 * d);
}
