// Q6_K: d * scale * (q - 32), with a signed byte of scale for each 16 of 256 weights.
// Body: 256 nibbles, 256 pairs of high bits, the scales. Rest: d.

#include parts/fields

fn fetch_q6_k(row: Row, group: u32) -> Stored {
    let block = group / 8 * 13;
    let part = group % 8;
    var stored: Stored;
    // Of each four groups' nibbles, the middle two are the other way round.
    stored.chunks[0] = block_chunk(row, block + part / 4 * 4 + part % 2 * 2 + part / 2 % 2);
    stored.words = vec4u(
        block_word(row, block + 8, 2 * part),
        block_word(row, block + 8, 2 * part + 1),
        block_word(row, block + 12, part / 2),
        rest_word(row, group / 16),
    );
    return stored;
}

fn decode_q6_k(stored: Stored, group: u32) -> Group {
    var q: array<vec4u, 2>;
#unroll i 2
    q[i] = bits(stored.chunks[0], 4 * i, 4) | (bit_pairs(stored.words.xy, i) << vec4u(4));
#end
    let pair = half_of(stored.words.z, group);
    let signed = bitcast<vec2i>(vec2u(pair << 24, pair << 16)) >> vec2u(24);
    let scale = f16_of(stored.words.w, group / 8) * vec2f(signed);
    return from_bytes(q[0], q[1], scale, -32 * scale);
}
