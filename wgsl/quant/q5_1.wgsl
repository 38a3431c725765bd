// Q5_1: d * q + m. Body: 32 nibbles. Rest: d, m, 32 fifth bits.

#include parts/five_bits

fn fetch_q5_1(row: Row, group: u32) -> Stored {
    return fetch_small_block(row, group, 1, 8);
}

fn decode_q5_1(stored: Stored, group: u32) -> Group {
    let dm = unpack2x16float(stored.words.x);
    return five_bits(stored.chunks[0], stored.words.y, dm.x, dm.y);
}
