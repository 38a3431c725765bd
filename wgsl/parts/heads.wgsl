// Turns raw projections into heads: norms, then RoPE. Stores keys and values in the cache.
//
// A token's projections have queries at 0, keys at KEYS_AT and values at VALUES_AT.
// A workgroup prepares ROWS queries of one KV head and, if FRESH, a token's key and value.
// Row r is head r % SHARING of that KV head, for token r / SHARING.

#include parts/cursor
#include parts/kv_cache
#include parts/maths
#include parts/projections

var<uniform> cursor: Cursor;
var<storage> rotations: array<vec4f>;  // from rope.wgsl
#if norms
var<storage> norms: array<vec4f>;  // the queries' weights, then the keys'
#end

const SHARING = HEADS / KV_HEADS;
const KEY = ROWS;  // where the fresh key and value are among the vectors
const VALUE = ROWS + 1;
const VECTORS = ROWS + 2 * u32(FRESH);
const PREPARING_STEPS = (VECTORS * QUADS + THREADS - 1) / THREADS;

var<workgroup> vectors: array<array<array<vec4f, BATCH>, QUADS / BATCH>, VECTORS>;
#if norms
var<workgroup> head_squares: array<array<f32, QUADS>, VECTORS>;
#end

fn quad_of(vector: u32, quad: u32) -> vec4f {
    return vectors[vector][quad / BATCH][quad % BATCH];
}

// Where a vector comes from, in quads.
struct Source {
    token: u32,
    at: u32,  // in `projections`
    norm_at: u32,  // in `norms`
    span_at: u32,  // the heads that share its norm
    span: u32,
}

fn source_of(vector: u32, kv_head: u32, first_row: u32, fresh_token: u32) -> Source {
    let is_query = vector < KEY;
    let row = first_row + vector;
    let token = select(fresh_token, min(row / SHARING, cursor.tokens - 1), is_query && !FRESH);
    let start = token * (STRIDE / 4) + select(select(VALUES_AT / 4, KEYS_AT / 4, vector == KEY), 0, is_query);
    let offset = select(kv_head * QUADS, (kv_head * SHARING + row % SHARING) * (QUERY_STEP / 4), is_query);
#if NORM_SPANS_HEADS
    let norm_at = select(HEADS * QUADS, 0, is_query) + offset;
    return Source(token, start + offset, norm_at, start, select(KV_HEADS, HEADS, is_query));
#else
    return Source(token, start + offset, select(QUADS, 0, is_query), start + offset, 1);
#end
}

fn weighted(source: Source, quad: u32) -> vec4f {
#if norms
    return projections[source.at + quad] * norms[source.norm_at + quad];
#else
    return projections[source.at + quad];
#end
}

// The dimensions that those of a quad turn with.
fn partners(source: Source, quad: u32) -> vec4f {
    if ADJACENT_PAIRS {
        return weighted(source, quad).yxwz;
    }
    if ROTARY % 8 == 0 {
        return weighted(source, (quad + ROTARY / 8) % max(ROTARY / 4, 1));
    }
    var four: vec4f;
#unroll i 4
    let partner = (4 * quad + i + ROTARY / 2) % ROTARY;
    four[i] = weighted(source, partner / 4)[partner % 4];
#end
    return four;
}

fn rotated(source: Source, quad: u32) -> vec4f {
    let at = 2 * (source.token * QUADS + quad);
    return weighted(source, quad) * rotations[at] + partners(source, quad) * rotations[at + 1];
}

// Fills `vectors`.
fn prepare_heads(thread: u32, kv_head: u32, first_row: u32, fresh_token: u32) {
    load_heads(thread, kv_head, first_row, fresh_token);
    finish_heads(thread, kv_head, first_row, fresh_token);
}

// Nothing here waits for one load before it starts another.
fn load_heads(thread: u32, kv_head: u32, first_row: u32, fresh_token: u32) {
    for (var step = 0u; step < PREPARING_STEPS; step++) {
        let vector = (step * THREADS + thread) / QUADS;
        let quad = (step * THREADS + thread) % QUADS;
        if vector < VECTORS {
            let source = source_of(vector, kv_head, first_row, fresh_token);
            let four = select(rotated(source, quad), projections[source.at + quad], vector == VALUE);
            vectors[vector][quad / BATCH][quad % BATCH] = four;
#if norms
            var squares = 0.0;
            for (var head = 0u; head < select(1, HEADS, NORM_SPANS_HEADS); head++) {
                let four = projections[source.span_at + min(head, source.span - 1) * QUADS + quad];
                squares += select(0, dot(four, four), head < source.span);
            }
            head_squares[vector][quad] = squares;
#end
        }
    }
}

fn finish_heads(thread: u32, kv_head: u32, first_row: u32, fresh_token: u32) {
#if norms
    workgroupBarrier();
    for (var step = 0u; step < PREPARING_STEPS; step++) {
        let vector = (step * THREADS + thread) / QUADS;
        if vector < VECTORS && (vector != VALUE || NORM_VALUES) {
            var squares = vec2f();  // two sums in turn, which halves the wait
            for (var quad = 0u; quad < QUADS; quad++) {
                squares = vec2f(squares.y, squares.x + head_squares[vector][quad]);
            }
            let span = source_of(vector, kv_head, first_row, fresh_token).span;
            let quad = (step * THREADS + thread) % QUADS;
            let factor = inverse_rms(squares.x + squares.y, span * HEAD, EPSILON);
            vectors[vector][quad / BATCH][quad % BATCH] *= factor;
        }
    }
#end
    workgroupBarrier();
}

#if FRESH
fn store_fresh(thread: u32, kv_head: u32, position: u32) {
    for (var quad = thread; quad < QUADS; quad += THREADS) {
        let key = quad_of(KEY, quad);
        let value = quad_of(VALUE, quad);
        // The test comes before narrowing, for WGSL does not define what overflow gives.
        if any(max(magnitude_bits(key), magnitude_bits(value)) > vec4u(cursor.guard_bits)) {
            atomicStore(&tripped, 1);
        }
        keys[key_index(kv_head, position, quad)] = narrow(key);
        values[value_index(kv_head, position, quad)] = narrow(value);
    }
}
#end
