// Q8_0: d * q. Body: 32 signed bytes. Rest: d.

fn fetch_q8_0(row: Row, group: u32) -> Stored {
    return fetch_small_block(row, group, 2, 2);
}

fn decode_q8_0(stored: Stored, group: u32) -> Group {
    let d = f16_of(stored.words.x, group);
    return from_bytes(stored.chunks[0], stored.chunks[1], vec2f(d), vec2f());
}
