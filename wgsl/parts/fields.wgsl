// K-quants split a weight into fields of 1, 2 or 4 bits. repack.wgsl brings a group's together, in
// one word, two words or a chunk of nibbles. These give the fields of 16 weights, one to a byte.

fn single_bits(word: u32, half: u32) -> vec4u {
    return bits(vec4u(word) >> vec4u(0, 1, 2, 3), 4 * half, 1);
}

fn bit_pairs(words: vec2u, half: u32) -> vec4u {
    return bits(words.xyxy >> vec4u(0, 0, 2, 2), 4 * half, 2);
}
