// Turns raw projections into heads: norms, then RoPE. Stores keys and values in the cache.
//
// projections: [token, STRIDE], with queries at 0, keys at KEYS_AT and values at VALUES_AT.
// A workgroup prepares ROWS queries of one KV head and, if FRESH, a token's key and value.
// Row r is head r % SHARING of that KV head, for token r / SHARING.

#include parts/cursor
#include parts/maths

var<uniform> cursor: Cursor;
var<storage> projections: array<f32>;
var<storage> turns: array<u32>;  // per pair of dimensions: turns per position, times 2^32
#if norms
var<storage> norms: array<f32>;  // the queries' weights, then the keys'
#end

// The cache is a ring of CAPACITY positions.
// keys: [KV head, quad, position], so that neighbouring threads read neighbouring keys.
// values: [KV head, position, quad].
#if HALF_CACHE
alias Cached = vec2u;
fn widen(cached: Cached) -> vec4f {
    return vec4f(unpack2x16float(cached.x), unpack2x16float(cached.y));
}
fn narrow(value: vec4f) -> Cached {
    return vec2u(pack2x16float(value.xy), pack2x16float(value.zw));
}
#else
alias Cached = vec4f;
fn widen(cached: Cached) -> vec4f {
    return cached;
}
fn narrow(value: vec4f) -> Cached {
    return value;
}
#end
#if FRESH
var<storage, read_write> keys: array<Cached>;
var<storage, read_write> values: array<Cached>;
var<storage, read_write> tripped: atomic<u32>;
#else
var<storage> keys: array<Cached>;
var<storage> values: array<Cached>;
#end

const QUADS = HEAD / 4;
const SHARING = HEADS / KV_HEADS;
const KEY = ROWS;  // where the fresh key and value are among the vectors
const VALUE = ROWS + 1;
const VECTORS = ROWS + 2 * u32(FRESH);

var<workgroup> vectors: array<vec4f, VECTORS * QUADS>;
#if norms
var<workgroup> head_squares: array<f32, VECTORS * QUADS>;
#end

fn key_index(kv_head: u32, position: u32, quad: u32) -> u32 {
    return (kv_head * QUADS + quad) * CAPACITY + position % CAPACITY;
}

fn value_index(kv_head: u32, position: u32, quad: u32) -> u32 {
    return (kv_head * CAPACITY + position % CAPACITY) * QUADS + quad;
}

struct Source {
    token: u32,
    at: u32,  // in `projections`
    norm_at: u32,  // in `norms`
    span_at: u32,  // the values that share its norm
    span: u32,
}

fn source_of(vector: u32, kv_head: u32, first_row: u32, fresh_token: u32) -> Source {
    let is_query = vector < KEY;
    let row = first_row + vector;
    let token = select(fresh_token, min(row / SHARING, cursor.tokens - 1), is_query);
    let start = token * STRIDE + select(select(VALUES_AT, KEYS_AT, vector == KEY), 0, is_query);
    let offset = select(kv_head * HEAD, (kv_head * SHARING + row % SHARING) * QUERY_STEP, is_query);
#if NORM_SPANS_HEADS
    let norm_at = select(HEADS * HEAD, 0, is_query) + offset;
    return Source(token, start + offset, norm_at, start, select(KV_HEADS, HEADS, is_query) * HEAD);
#else
    return Source(token, start + offset, select(HEAD, 0, is_query), start + offset, HEAD);
#end
}

fn weighted(source: Source, dimension: u32) -> f32 {
#if norms
    return projections[source.at + dimension] * norms[source.norm_at + dimension];
#else
    return projections[source.at + dimension];
#end
}

// Of `phase` / 2^32 turns. WGSL's own `sin` and `cos` promise only 11 bits.
fn cos_sin(phase: u32) -> vec2f {
    let quarter = (phase + 0x20000000) >> 30;
    let x = f32(bitcast<i32>(phase - (quarter << 30))) * 1.4629180793e-9;
    var series = vec2f(1);
#unroll i 4
    const n = f32(8 - 2 * i);
    series = 1 - series * x * x * (1 / vec2f(n * (n - 1), n * (n + 1)));
#end
    series.y *= x;
    let half = select(series, vec2f(-series.y, series.x), quarter % 2 == 1);
    return select(half, -half, quarter >= 2);
}

fn rotated(source: Source, dimension: u32) -> f32 {
    let turning = dimension % ROTARY;
#if ADJACENT_PAIRS
    let pair = turning / 2;
    let partner = turning ^ 1;
#else
    let pair = turning % (ROTARY / 2);
    let partner = (turning + ROTARY / 2) % ROTARY;
#end
    let own = weighted(source, dimension);
    let across = select(1.0, -1.0, turning < partner) * weighted(source, partner);
    // Whole turns overflow away, so the angle is as exact at a late position as at an early one.
    let turned = cos_sin((cursor.position + source.token) * turns[pair]);
    return select(ROPE_SCALE * (own * turned.x + across * turned.y), own, dimension >= ROTARY);
}

// Fills `vectors`. Nothing here waits for one load before it starts another.
fn prepare_heads(thread: u32, kv_head: u32, first_row: u32, fresh_token: u32) {
    for (var index = thread; index < VECTORS * QUADS; index += THREADS) {
        let source = source_of(index / QUADS, kv_head, first_row, fresh_token);
        var four: vec4f;
#unroll i 4
        let dimension = index % QUADS * 4 + i;
        let raw = projections[source.at + dimension];
        four[i] = select(rotated(source, dimension), raw, index / QUADS == VALUE);
#end
        vectors[index] = four;
#if norms
        var squares = 0.0;
        for (var at = 4 * (index % QUADS); at < source.span; at += HEAD) {
#unroll i 4
            let value = projections[source.span_at + at + i];
            squares += value * value;
#end
        }
        head_squares[index] = squares;
#end
    }
#if norms
    workgroupBarrier();
    for (var index = thread; index < VECTORS * QUADS; index += THREADS) {
        let vector = index / QUADS;
        var squares = 0.0;
        for (var i = 0u; i < QUADS; i++) {
            squares += head_squares[vector * QUADS + i];
        }
        if vector != VALUE || NORM_VALUES {
            let span = source_of(vector, kv_head, first_row, fresh_token).span;
            vectors[index] *= inverse_rms(squares, span, EPSILON);
        }
    }
#end
    workgroupBarrier();
}

#if FRESH
fn store_fresh(thread: u32, kv_head: u32, position: u32) {
    for (var quad = thread; quad < QUADS; quad += THREADS) {
        let key = vectors[KEY * QUADS + quad];
        let value = vectors[VALUE * QUADS + quad];
        // The test comes before narrowing, for WGSL does not define what overflow gives.
#unroll i 4
        if max(magnitude_bits(key[i]), magnitude_bits(value[i])) > cursor.guard_bits {
            atomicStore(&tripped, 1);
        }
#end
        keys[key_index(kv_head, position, quad)] = narrow(key);
        values[value_index(kv_head, position, quad)] = narrow(value);
    }
}
#end
