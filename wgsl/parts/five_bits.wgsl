// Q5_0 and Q5_1 keep four bits of each weight in a nibble, and the fifth bits in one word.

// Moves bit i of `fifth` to bit 4 of byte i, for 16 bytes.
fn spread_fifth(fifth: u32) -> vec4u {
    let nibbles = vec4u(fifth, fifth >> 4, fifth >> 8, fifth >> 12) & vec4u(0xf);
    return (nibbles * 0x02040810) & vec4u(0x10101010);
}

fn five_bits(q: vec4u, fifth: u32, scale: f32, offset: f32) -> Group {
    let first = bits(q, 0, 4) | spread_fifth(fifth);
    let second = bits(q, 4, 4) | spread_fifth(fifth >> 16);
    return from_bytes(first, second, vec2f(scale), vec2f(offset));
}
