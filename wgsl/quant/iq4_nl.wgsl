// IQ4_NL: d * level(q). Body: 32 nibbles, the low ones first. Rest: d.

#include parts/iq4_levels

fn decode_iq4_nl(row: Row, group: u32) -> Group {
    return iq4_group(chunk(row, group, 0), rest_f16(row, group));
}
