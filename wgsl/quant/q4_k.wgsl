// Q4_K: d * scale * q - m * minimum. Body: the scales, then 256 nibbles.

#include parts/k_scales

fn decode_q4_k(row: Row, group: u32) -> Group {
    let block = group / 8 * 9;
    let part = group % 8;
    let line = k_scale_and_offset(block_chunk(row, block), part);
    let at = block + 1 + part / 2 * 2;
    // An odd group has the high nibbles, which stay in place as in `from_nibbles`.
    let odd = part % 2 == 1;
    let mask = vec4u(select(0x0f0f0f0fu, 0xf0f0f0f0u, odd));
    let flip = vec4u(select(0u, 0x80808080u, odd));
    return from_bytes(
        (block_chunk(row, at) & mask) ^ flip,
        (block_chunk(row, at + 1) & mask) ^ flip,
        line.xx * select(1.0, 1.0 / 16, odd),
        line.yy + line.x * select(0.0, 8.0, odd),
    );
}
