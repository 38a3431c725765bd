// Q2_K: d * scale * q - m * minimum, with a scale and a minimum for each 16 of 256 weights.
// Body: 16 bytes of scale and minimum nibbles, 64 of 2-bit weights. Rest: d, m.

#include parts/fields

fn fetch_q2_k(row: Row, group: u32) -> Stored {
    let block = group / 8;
    let part = group % 8;
    var stored: Stored;
    stored.words = vec4u(
        block_word(row, 5 * block + 1, 2 * part),
        block_word(row, 5 * block + 1, 2 * part + 1),
        block_word(row, 5 * block, part / 2),
        rest_word(row, block),
    );
    return stored;
}

fn decode_q2_k(stored: Stored, group: u32) -> Group {
    let pair = half_of(stored.words.z, group);
    let packed = vec2u(pair, pair >> 8);
    let dm = unpack2x16float(stored.words.w);
    return from_bytes(
        bit_pairs(stored.words.xy, 0),
        bit_pairs(stored.words.xy, 1),
        dm.x * vec2f(packed & vec2u(0xf)),
        -dm.y * vec2f((packed >> vec2u(4)) & vec2u(0xf)),
    );
}
