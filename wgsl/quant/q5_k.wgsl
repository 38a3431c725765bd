// Q5_K: d * scale * q - m * minimum. Body: the scales, 256 fifth bits, 256 nibbles.

#include parts/k_scales

fn decode_q5_k(row: Row, group: u32) -> Group {
    let block = group / 8 * 11;
    let part = group % 8;
    let line = k_scale_and_offset(block_chunk(row, block), part);
    var q: array<vec4u, 2>;
#unroll i 2
    let low = bits(block_chunk(row, block + 3 + part / 2 * 2 + i), part % 2 * 4, 4);
    q[i] = low | (bits(block_chunk(row, block + 1 + i), part, 1) << vec4u(4));
#end
    return from_bytes(q[0], q[1], line.xx, line.yy);
}
