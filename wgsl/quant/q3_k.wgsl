// Q3_K: d * (scale - 32) * (q - 4), with a 6-bit scale for each 16 of 256 weights.
// Body: 32 bytes of third bits, 64 of 2-bit weights. Rest: 16 scale nibbles, their high bits, d.

fn decode_q3_k(row: Row, group: u32) -> Group {
    let block = group / 8;
    let part = group % 8;
    var q: array<vec4u, 2>;
#unroll i 2
    let low = bits(block_chunk(row, 6 * block + 2 + part / 4 * 2 + i), part % 4 * 2, 2);
    q[i] = low | (bits(block_chunk(row, 6 * block + i), part, 1) << vec4u(2));
#end
    let low = rest_half(row, 7 * block + part % 4) >> (part / 4 * 4);
    let high = rest_half(row, 7 * block + 4 + part % 2) >> (part / 2 * 2);
    let pair = (low & 0x0f0f) | ((high & 0x0303) << 4);
    let scale = rest_f16(row, 7 * block + 6) * (vec2f(vec2u(pair & 0xff, pair >> 8)) - 32);
    return from_bytes(q[0], q[1], scale, -4 * scale);
}
