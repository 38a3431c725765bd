// MXFP4: 2^(e - 128) * level(q). A nibble is a sign and one of 0 1 2 3 4 6 8 12.
// Body: 32 nibbles, the low ones first. Rest: e.

// The nibbles at bits `at` and `at + 16`, as f16s worth their level / 2^14.
fn mxfp4_pair(signs: u32, magnitudes: u32, at: u32) -> vec2f {
    let placed = select(magnitudes << ((9 - at) % 32), magnitudes >> 3, at == 12);
    return unpack2x16float(((signs << (12 - at)) & 0x80008000) | (placed & 0x1e001e00));
}

fn decode_mxfp4(row: Row, group: u32) -> Group {
    let q = chunk(row, group, 0);
    let scale = 8192 * bitcast<f32>(byte_of(rest_word(row, group / 4), group % 4) << 23);
    // m + min(m, 2) is a float's exponent and top mantissa bit, and is never subnormal.
    let from_two = ((q >> vec4u(1)) | (q >> vec4u(2))) & vec4u(0x11111111);
    let from_one = (q | from_two) & vec4u(0x11111111);
    let magnitudes = (q & vec4u(0x77777777)) + from_one + from_two;
    var values: Group;
#unroll i 8
    let even = mxfp4_pair(q[i % 4], magnitudes[i % 4], i / 4 * 4);
    let odd = mxfp4_pair(q[i % 4], magnitudes[i % 4], i / 4 * 4 + 8);
    values[i] = scale * vec4f(even.x, odd.x, even.y, odd.y);
#end
    return values;
}
