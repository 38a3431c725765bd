// IQ4_XS: d * (scale - 32) * level(q), with a 6-bit scale for each 32 of 256 weights.
// Body: 256 nibbles. Rest: d, the scales' high bits, their nibbles.

#include parts/iq4_levels

fn decode_iq4_xs(row: Row, group: u32) -> Group {
    let part = group % 8;
    let head = rest_word(row, group / 8 * 2);
    let low = (rest_word(row, group / 8 * 2 + 1) >> (4 * part)) & 0xf;
    let high = (head >> (16 + 2 * part)) & 3;
    let scale = unpack2x16float(head).x * (f32(low | (high << 4)) - 32);
    return iq4_group(block_chunk(row, group), scale);
}
