// Reads a weight matrix in groups of 32. A type's file in quant/ has one function that fetches what
// is stored of a group, and one that decodes it, so that a kernel can do other work in between.
// A segment is a run of rows of one type. The host appends `segment_of(row)`,
// `fetch_group(segment, slot, row, group)` and `decode_group(segment, stored, group)`.
//
// A GGUF block is a body, whose size is a multiple of 16 bytes, and a rest. repack.wgsl stores each
// row as all its bodies and then all its rests, so that bodies load 16 bytes at a time.

#include parts/decoded

var<storage> weights: array<vec4u>;

const GROUPS = (COLUMNS + 31) / 32;

struct Row {
    bodies: u32,
    rests: u32,
}

struct Stored {
    chunks: array<vec4u, STORED_CHUNKS>,
    words: vec4u,
}

fn weight_group(slot: u32, row: u32, group: u32) -> Group {
    let segment = segment_of(row);
    return decode_group(segment, fetch_group(segment, slot, row, group), group);
}

fn rest_word(row: Row, index: u32) -> u32 {
    return weights[row.rests + index / 4][index % 4];
}

// Blocks of 32 weights are stored chunk by chunk, so that neighbouring threads read neighbours.
// The block's rest begins in the first of `words`.
fn fetch_small_block(row: Row, group: u32, chunks: u32, rest_bytes: u32) -> Stored {
    var stored: Stored;
#unroll i STORED_CHUNKS
    if i < chunks {
        stored.chunks[i] = weights[row.bodies + i * GROUPS + group];
    }
#end
#unroll i 2
    if 4 * i < rest_bytes {
        stored.words[i] = rest_word(row, group * rest_bytes / 4 + i);
    }
#end
    return stored;
}

// Blocks of 256 weights keep their order: the eight threads of one already read neighbours.
fn block_chunk(row: Row, index: u32) -> vec4u {
    return weights[row.bodies + index];
}

// A word of the body that begins at chunk `first`.
fn block_word(row: Row, first: u32, index: u32) -> u32 {
    return weights[row.bodies + first + index / 4][index % 4];
}

// The one of a word's halves that an `index` of halves falls on.
fn half_of(word: u32, index: u32) -> u32 {
    return (word >> (index % 2 * 16)) & 0xffff;
}

fn f16_of(word: u32, index: u32) -> f32 {
    return unpack2x16float(half_of(word, index)).x;
}

// From each of 16 bytes, the `count` bits that start at bit `shift`.
fn bits(bytes: vec4u, shift: u32, count: u32) -> vec4u {
    return (bytes >> vec4u(shift)) & vec4u(((1u << count) - 1) * 0x01010101);
}

// One bit from each of 32 nibbles.
fn nibble_bits(q: vec4u, bit: u32) -> vec4u {
    return (q >> vec4u(bit)) & vec4u(0x11111111);
}

// `scale * nibble + offset`, for 16 low nibbles and then 16 high ones.
fn from_nibbles(q: vec4u, scale: f32, offset: f32) -> Group {
    // Left in place, and with its top bit flipped, a high nibble is the byte 16 * (nibble - 8).
    let high = (q & vec4u(0xf0f0f0f0)) ^ vec4u(0x80808080);
    return from_bytes(bits(q, 0, 4), high, scale * vec2f(1, 1.0 / 16), offset + scale * vec2f(0, 8));
}
