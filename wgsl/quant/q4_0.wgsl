// Q4_0: d * (q - 8). Body: 32 nibbles, the low ones first. Rest: d.

fn fetch_q4_0(row: Row, group: u32) -> Stored {
    return fetch_small_block(row, group, 1, 2);
}

fn decode_q4_0(stored: Stored, group: u32) -> Group {
    let d = f16_of(stored.words.x, group);
    return from_nibbles(stored.chunks[0], d, -8 * d);
}
