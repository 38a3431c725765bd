// Q4_K: d * scale * q - m * minimum. Body: the scales, then 256 nibbles.

#include parts/k_scales

fn decode_q4_k(row: Row, group: u32) -> Group {
    let block = group / 8 * 9;
    let part = group % 8;
    let line = k_scale_and_offset(block_chunk(row, block), part);
    let at = block + 1 + part / 2 * 2;
    let first = bits(block_chunk(row, at), part % 2 * 4, 4);
    let second = bits(block_chunk(row, at + 1), part % 2 * 4, 4);
    return dequantize(first, second, line.xx, line.yy);
}
