// Q3_K: d * (scale - 32) * (q - 4), with a 6-bit scale for each 16 of 256 weights.
// Body: 32 bytes of third bits, 64 of 2-bit weights. Rest: 16 scale nibbles, their high bits, d.

#include parts/fields

// Where a group's scale nibbles, their high bits and d are, in halves of words.
fn q3_k_halves(group: u32) -> vec3u {
    return group / 8 * 7 + vec3u(group % 4, 4 + group % 2, 6);
}

fn fetch_q3_k(row: Row, group: u32) -> Stored {
    let block = group / 8;
    let part = group % 8;
    var stored: Stored;
    stored.chunks[0].x = block_word(row, 6 * block + 2, 2 * part);
    stored.chunks[0].y = block_word(row, 6 * block + 2, 2 * part + 1);
    stored.chunks[0].z = block_word(row, 6 * block, part);
#unroll i 3
    stored.words[i] = rest_word(row, q3_k_halves(group)[i] / 2);
#end
    return stored;
}

fn decode_q3_k(stored: Stored, group: u32) -> Group {
    let part = group % 8;
    let at = q3_k_halves(group);
    let fields = stored.chunks[0];
    var q: array<vec4u, 2>;
#unroll i 2
    q[i] = bit_pairs(fields.xy, i) | (single_bits(fields.z, i) << vec4u(2));
#end
    let low = half_of(stored.words.x, at.x) >> (part / 4 * 4);
    let high = half_of(stored.words.y, at.y) >> (part / 2 * 2);
    let pair = (low & 0x0f0f) | ((high & 0x0303) << 4);
    let scale = f16_of(stored.words.z, at.z) * (vec2f(vec2u(pair & 0xff, pair >> 8)) - 32);
    return from_bytes(q[0], q[1], scale, -4 * scale);
}
