// IQ4_XS: d * (scale - 32) * level(q), with a 6-bit scale for each 32 of 256 weights.
// Body: 256 nibbles. Rest: d, the scales' high bits, their nibbles.

#include parts/iq4_levels

fn fetch_iq4_xs(row: Row, group: u32) -> Stored {
    var stored: Stored;
    stored.chunks[0] = block_chunk(row, group);
    stored.words.x = rest_word(row, group / 8 * 2);
    stored.words.y = rest_word(row, group / 8 * 2 + 1);
    return stored;
}

fn decode_iq4_xs(stored: Stored, group: u32) -> Group {
    let part = group % 8;
    let low = (stored.words.y >> (4 * part)) & 0xf;
    let high = (stored.words.x >> (16 + 2 * part)) & 3;
    let scale = f16_of(stored.words.x, 0) * (f32(low | (high << 4)) - 32);
    return iq4_group(stored.chunks[0], scale);
}
