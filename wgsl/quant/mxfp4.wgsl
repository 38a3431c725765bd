// MXFP4: 2^(e - 128) * level(q). A nibble is a sign and one of 0 1 2 3 4 6 8 12.
// Body: 32 nibbles, the low ones first. Rest: e.

fn fetch_mxfp4(row: Row, group: u32) -> Stored {
    return fetch_small_block(row, group, 1, 1);
}

fn decode_mxfp4(stored: Stored, group: u32) -> Group {
    let q = stored.chunks[0];
    let scale = bitcast<f32>(((stored.words.x >> (group % 4 * 8)) & 0xff) << 23) / 2;
    // For all nibbles at once: a magnitude m stands for m, plus m - 4 from 4 on, plus 2 at 7.
    let past_four = q & (nibble_bits(q, 2) * 3);
    let at_seven = past_four & (past_four * 2) & vec4u(0x22222222);
    let size = (q & vec4u(0x77777777)) + past_four + at_seven;
    let negative = nibble_bits(q, 3) * 15;
    var halves: array<vec4u, 2>;
#unroll i 2
    let sizes = bits(size, 4 * i, 4);
    let negatives = negative >> vec4u(4 * i);
    halves[i] = vec4u(0x10101010) + (sizes & ~negatives) - (sizes & negatives);
#end
    return from_bytes(halves[0], halves[1], vec2f(scale), vec2f(-16 * scale));
}
