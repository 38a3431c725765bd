// Q2_K: d * scale * q - m * minimum, with a scale and a minimum for each 16 of 256 weights.
// Body: 16 bytes of scale and minimum nibbles, 64 of 2-bit weights. Rest: d, m.

fn decode_q2_k(row: Row, group: u32) -> Group {
    let block = group / 8;
    let part = group % 8;
    let pair = block_chunk(row, 5 * block)[part / 2] >> (part % 2 * 16);
    let packed = vec2u(pair, pair >> 8);
    let dm = unpack2x16float(rest_word(row, block));
    let at = 5 * block + 1 + part / 4 * 2;
    return from_bytes(
        bits(block_chunk(row, at), part % 4 * 2, 2),
        bits(block_chunk(row, at + 1), part % 4 * 2, 2),
        dm.x * vec2f(packed & vec2u(0xf)),
        -dm.y * vec2f((packed >> vec2u(4)) & vec2u(0xf)),
    );
}
