// 32 decoded weights. Every quantized type comes down to `from_bytes`: `scale * byte + offset` for
// 32 signed bytes, whose two halves have their own scale and offset.

#if PACKED
// The bytes stay bytes, for parts/packed_inputs.wgsl.
struct Group {
    halves: array<vec4u, 2>,
    scale: vec2f,
    offset: vec2f,
}

fn from_bytes(first: vec4u, second: vec4u, scale: vec2f, offset: vec2f) -> Group {
    return Group(array(first, second), scale, offset);
}
#else
alias Group = array<vec4f, 8>;

fn from_bytes(first: vec4u, second: vec4u, scale: vec2f, offset: vec2f) -> Group {
    var group: Group;
#unroll i 4
    group[i] = scale_bytes(first[i], scale.x, offset.x);
    group[i + 4] = scale_bytes(second[i], scale.y, offset.y);
#end
    return group;
}

fn scale_bytes(word: u32, scale: f32, offset: f32) -> vec4f {
#if BYTES_THROUGH_F16
    // In the mantissa of the f16 1024.0, with its sign flipped, a byte reads as 1152 + byte. GPUs
    // widen f16 faster than they convert integers.
    let even = unpack2x16float((word & 0x00ff00ff) ^ 0x64806480);
    let odd = unpack2x16float(((word >> 8) & 0x00ff00ff) ^ 0x64806480);
    return fma(vec4f(even.x, odd.x, even.y, odd.y), vec4f(scale), vec4f(offset - 1152 * scale));
#else
    let bytes = bitcast<vec4i>(vec4u(word << 24, word << 16, word << 8, word)) >> vec4u(24);
    return fma(vec4f(bytes), vec4f(scale), vec4f(offset));
#end
}
#end
