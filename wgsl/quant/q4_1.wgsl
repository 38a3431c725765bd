// Q4_1: d * q + m. Body: 32 nibbles, the low ones first. Rest: d, m.

fn fetch_q4_1(row: Row, group: u32) -> Stored {
    return fetch_small_block(row, group, 1, 4);
}

fn decode_q4_1(stored: Stored, group: u32) -> Group {
    let dm = unpack2x16float(stored.words.x);
    return from_nibbles(stored.chunks[0], dm.x, dm.y);
}
