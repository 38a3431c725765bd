// Reads a weight matrix in groups of 32. The host appends `weight_group(slot, row, group)`, which
// finds the row and calls its type's function from quant/.
//
// A GGUF block is a body, whose size is a multiple of 16 bytes, and a rest. repack.wgsl stores each
// row as all its bodies and then all its rests, so that bodies load 16 bytes at a time.

var<storage> weights: array<vec4u>;

const GROUPS = (COLUMNS + 31) / 32;

alias Group = array<vec4f, 8>;

struct Row {
    bodies: u32,
    rests: u32,
}

// Blocks of 32 weights are stored chunk by chunk, so that neighbouring threads read neighbours.
fn chunk(row: Row, group: u32, index: u32) -> vec4u {
    return weights[row.bodies + index * GROUPS + group];
}

// Blocks of 256 weights keep their order: the eight threads of one already read neighbours.
fn block_chunk(row: Row, index: u32) -> vec4u {
    return weights[row.bodies + index];
}

fn rest_word(row: Row, index: u32) -> u32 {
    return weights[row.rests + index / 4][index % 4];
}

fn rest_half(row: Row, index: u32) -> u32 {
    return (rest_word(row, index / 2) >> (index % 2 * 16)) & 0xffff;
}

fn rest_f16(row: Row, index: u32) -> f32 {
    return unpack2x16float(rest_half(row, index)).x;
}

fn byte_of(word: u32, index: u32) -> u32 {
    return (word >> (index * 8)) & 0xff;
}

// From each of 16 bytes, the `count` bits that start at bit `shift`.
fn bits(bytes: vec4u, shift: u32, count: u32) -> vec4u {
    return (bytes >> vec4u(shift)) & vec4u(((1u << count) - 1) * 0x01010101);
}

// `scale * byte + offset` for each byte of a word.
fn scale_bytes(word: u32, scale: f32, offset: f32) -> vec4f {
#if BYTES_THROUGH_F16
    // A byte in the mantissa of the f16 1024.0 reads as 1024 + byte. GPUs widen f16 faster than
    // they convert integers.
    let even = unpack2x16float((word & 0x00ff00ff) | 0x64006400);
    let odd = unpack2x16float(((word >> 8) & 0x00ff00ff) | 0x64006400);
    return fma(vec4f(even.x, odd.x, even.y, odd.y), vec4f(scale), vec4f(offset - 1024 * scale));
#else
    let bytes = vec4i(vec4u(word, word >> 8, word >> 16, word >> 24) & vec4u(0xff));
    return fma(vec4f(bytes), vec4f(scale), vec4f(offset));
#end
}

// 32 weights from a byte each. The two halves have their own scale and offset.
fn dequantize(first: vec4u, second: vec4u, scale: vec2f, offset: vec2f) -> Group {
    var group: Group;
#unroll i 4
    group[i] = scale_bytes(first[i], scale.x, offset.x);
    group[i + 4] = scale_bytes(second[i], scale.y, offset.y);
#end
    return group;
}
