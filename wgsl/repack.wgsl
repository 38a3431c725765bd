// Copies rows of GGUF blocks into the layout that parts/weights.wgsl reads. Bits only move.
// source: rows as in the file. One thread writes 16 bytes of `destination`, for piece number y.

struct Piece {
    source_byte: u32,
    first_chunk: u32,  // in the destination
    rows: u32,
    source_row_bytes: u32,
    row_chunks: u32,
    blocks: u32,  // in a row
    block_bytes: u32,
    body_at: u32,  // within a block
    body_chunks: u32,
    field_bits: u32,  // a nibble for each of a body's runs, as in weights/types.py
    fields_at: u32,
    @size(212) chunk_major: u32,  // a binding can start only at a multiple of 256
}

var<storage> pieces: array<Piece>;
var<storage> source: array<u32>;
var<storage, read_write> destination: array<vec4u>;

var<private> piece: Piece;

fn source_chunk(byte: u32) -> vec4u {
    let at = byte / 4;
    let words = vec4u(source[at], source[at + 1], source[at + 2], source[at + 3]);
    let shift = vec4u(byte % 4 * 8);
    // Two shifts, because one of 32 bits would be taken modulo 32.
    let carried = (vec4u(words.yzw, source[at + 4]) << (31 - shift)) << vec4u(1);
    return (words >> shift) | carried;
}

// In a run of a K-quant, each byte has a field of `bits` for each of several groups. This is one
// half of the run with each group's fields together, as parts/fields.wgsl takes them: a group has
// `bits` words, and the run's words are dealt out among those.
fn regrouped(run_byte: u32, half: u32, bits: u32) -> vec4u {
    let run = array(source_chunk(run_byte), source_chunk(run_byte + 16));
    let places = 4 * half + vec4u(0, 1, 2, 3);
    let own_field = places / bits * bits;
    let mask = vec4u(((1u << bits) - 1) * 0x01010101);
    var words = vec4u();
#unroll i 8
    let fields = (vec4u(run[i / 4][i % 4]) >> own_field) & mask;
    words |= select(vec4u(), fields << vec4u(i / bits * bits), places % bits == vec4u(i % bits));
#end
    return words;
}

fn body_chunk(row_byte: u32, index: u32) -> vec4u {
    let by_block = vec2u(index / piece.body_chunks, index % piece.body_chunks);
    let by_chunk = vec2u(index % piece.blocks, index / piece.blocks);
    let place = select(by_block, by_chunk, piece.chunk_major != 0);
    let byte = row_byte + place.x * piece.block_bytes + piece.body_at + place.y * 16;
    let past = place.y - piece.fields_at;
    let bits = (piece.field_bits >> (past / 2 * 4)) & 0xf;
    if place.y < piece.fields_at || bits == 0 {
        return source_chunk(byte);
    }
    return regrouped(byte - past % 2 * 16, past % 2, bits);
}

fn rest_chunk(row_byte: u32, index: u32) -> vec4u {
    let rest_bytes = piece.block_bytes - piece.body_chunks * 16;
    let rest_at = select(0, piece.body_chunks * 16, piece.body_at == 0);
    var words = vec4u();
    for (var i = 0u; i < 16; i++) {
        let wanted = index * 16 + i;
        let block = min(wanted / rest_bytes, piece.blocks - 1);
        let byte = row_byte + block * piece.block_bytes + rest_at + wanted % rest_bytes;
        words[i / 4] |= ((source[byte / 4] >> (byte % 4 * 8)) & 0xff) << (i % 4 * 8);
    }
    return words;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) id: vec3u) {
    piece = pieces[id.y];
    let row = id.x / piece.row_chunks;
    let index = id.x % piece.row_chunks;
    if row >= piece.rows {
        return;
    }
    let row_byte = piece.source_byte + row * piece.source_row_bytes;
    let bodies = piece.blocks * piece.body_chunks;
    if index < bodies {
        destination[piece.first_chunk + id.x] = body_chunk(row_byte, index);
    } else {
        destination[piece.first_chunk + id.x] = rest_chunk(row_byte, index - bodies);
    }
}
