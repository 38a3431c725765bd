// Q5_0: d * (q - 16). Body: 32 nibbles. Rest: d, 32 fifth bits.

#include parts/five_bits

fn fetch_q5_0(row: Row, group: u32) -> Stored {
    return fetch_small_block(row, group, 1, 6);
}

fn decode_q5_0(stored: Stored, group: u32) -> Group {
    let d = f16_of(stored.words.x, group);
    let fifth = select((stored.words.x >> 16) | (stored.words.y << 16), stored.words.y, group % 2 == 1);
    return five_bits(stored.chunks[0], fifth, d, -16 * d);
}
