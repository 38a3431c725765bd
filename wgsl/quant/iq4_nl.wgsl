// IQ4_NL: d * level(q). Body: 32 nibbles, the low ones first. Rest: d.

#include parts/iq4_levels

fn fetch_iq4_nl(row: Row, group: u32) -> Stored {
    return fetch_small_block(row, group, 1, 2);
}

fn decode_iq4_nl(stored: Stored, group: u32) -> Group {
    return iq4_group(stored.chunks[0], f16_of(stored.words.x, group));
}
