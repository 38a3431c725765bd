// IQ4_NL and IQ4_XS store a nibble q that names one of 16 unevenly spaced levels:
// -127 -104 -83 -65 -49 -35 -22 -10 1 13 25 38 53 69 89 113.
// Indexing a table is slow. But a level is 16 * q - 127 + bend(q), less 12 from q = 8 on, and the
// bend fits in a nibble, so a word's eight are computed at once.

const IQ4_BENDS = array(vec4u(0, 7, 12, 14), vec4u(14, 12, 9, 5), vec4u(12, 8, 4, 1), vec4u(0, 0, 4, 12));

// The bend that each nibble's two low bits pick. Nibbles borrow from each other only on the way.
fn pick_of_four(q: vec4u, four: vec4u) -> vec4u {
    let a = nibble_bits(q, 0);
    let b = nibble_bits(q, 1);
    return four.x * 0x11111111 + a * (four.y - four.x) + b * (four.z - four.x)
        + (a & b) * (four.w - four.z - four.y + four.x);
}

fn pick_of_two(q: vec4u, bit: u32, clear: vec4u, marked: vec4u) -> vec4u {
    let mask = nibble_bits(q, bit) * 15;
    return (clear & ~mask) | (marked & mask);
}

fn iq4_group(q: vec4u, scale: f32) -> Group {
    let below = pick_of_two(q, 2, pick_of_four(q, IQ4_BENDS[0]), pick_of_four(q, IQ4_BENDS[1]));
    let above = pick_of_two(q, 2, pick_of_four(q, IQ4_BENDS[2]), pick_of_four(q, IQ4_BENDS[3]));
    let bends = pick_of_two(q, 3, below, above);
    var halves: array<vec4u, 2>;
#unroll i 2
    let sixteens = (q << vec4u(4 - 4 * i)) & vec4u(0xf0f0f0f0);
    let raised = (sixteens | bits(bends, 4 * i, 4)) - 12 * bits(q, 4 * i + 3, 1);
    halves[i] = raised ^ vec4u(0x80808080);  // level - 1
#end
    return from_bytes(halves[0], halves[1], vec2f(scale), vec2f(scale));
}
