// Q5_K: d * scale * q - m * minimum. Body: the scales, 256 fifth bits, 256 nibbles.

#include parts/fields
#include parts/k_scales

fn fetch_q5_k(row: Row, group: u32) -> Stored {
    let block = group / 8 * 11;
    var stored: Stored;
    stored.chunks[0] = block_chunk(row, block + 3 + group % 8);
    stored.chunks[1].x = block_word(row, block + 1, group % 8);
    stored.words = block_chunk(row, block);
    return stored;
}

fn decode_q5_k(stored: Stored, group: u32) -> Group {
    let line = k_scale_and_offset(stored.words, group % 8);
    var q: array<vec4u, 2>;
#unroll i 2
    q[i] = bits(stored.chunks[0], 4 * i, 4) | (single_bits(stored.chunks[1].x, i) << vec4u(4));
#end
    return from_bytes(q[0], q[1], line.xx, line.yy);
}
