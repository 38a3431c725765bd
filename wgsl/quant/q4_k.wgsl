// Q4_K: d * scale * q - m * minimum. Body: the scales, then 256 nibbles.

#include parts/k_scales

fn fetch_q4_k(row: Row, group: u32) -> Stored {
    var stored: Stored;
    stored.chunks[0] = block_chunk(row, group + group / 8 + 1);
    stored.words = block_chunk(row, group / 8 * 9);
    return stored;
}

fn decode_q4_k(stored: Stored, group: u32) -> Group {
    let line = k_scale_and_offset(stored.words, group % 8);
    return from_nibbles(stored.chunks[0], line.x, line.y);
}
