// Q6_K: d * scale * (q - 32), with a signed byte of scale for each 16 of 256 weights.
// Body: 256 nibbles, 256 pairs of high bits, the scales. Rest: d.

fn decode_q6_k(row: Row, group: u32) -> Group {
    let block = group / 8 * 13;
    let half = group % 8 / 4;
    let part = group % 4;
    var q: array<vec4u, 2>;
#unroll i 2
    let low = bits(block_chunk(row, block + half * 4 + part % 2 * 2 + i), part / 2 * 4, 4);
    q[i] = low | (bits(block_chunk(row, block + 8 + half * 2 + i), part * 2, 2) << vec4u(4));
#end
    let pair = weights[row.bodies + block + 12][group % 8 / 2] >> (group % 2 * 16);
    let signed = bitcast<vec2i>(vec2u(pair << 24, pair << 16)) >> vec2u(24);
    let scale = rest_f16(row, group / 8) * vec2f(signed);
    return from_bytes(q[0], q[1], scale, -32 * scale);
}
