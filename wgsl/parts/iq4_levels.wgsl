// IQ4_NL and IQ4_XS store a nibble that names one of 16 unevenly spaced levels:
// -127 -104 -83 -65 -49 -35 -22 -10 1 13 25 38 53 69 89 113.

fn choose_bytes(mask: vec4u, clear: vec4u, marked: vec4u) -> vec4u {
    return (clear & ~mask) | (marked & mask);
}

// Level + 128 for 16 nibbles at once: a tree of bytewise choices, since indexing a table is slow.
fn iq4_levels(q: vec4u, shift: u32) -> vec4u {
    const levels = array<u32, 16>(1, 24, 45, 63, 79, 93, 106, 118, 129, 141, 153, 166, 181, 197, 217, 241);
    var tree: array<vec4u, 16>;
#unroll i 16
    tree[i] = vec4u(levels[i] * 0x01010101);
#end
#unroll bit 4
    let mask = bits(q, shift + bit, 1) * 255;
#unroll i 8
    if i < (8u >> bit) {
        tree[i] = choose_bytes(mask, tree[2 * i], tree[2 * i + 1]);
    }
#end
#end
    return tree[0];
}

fn iq4_group(q: vec4u, scale: f32) -> Group {
    return dequantize(iq4_levels(q, 0), iq4_levels(q, 4), vec2f(scale), vec2f(-128 * scale));
}
