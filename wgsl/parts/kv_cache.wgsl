// One layer's KV cache: a ring of CAPACITY positions.
// keys: [KV head, page, quad, position in the page], so that neighbouring threads read
// neighbouring keys, and a page is one stretch of memory.
// values: [KV head, position, quad].

const QUADS = HEAD / 4;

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

fn oldest_visible(position: u32) -> u32 {
    return max(position + 1, WINDOW) - WINDOW;
}

fn place_of(kv_head: u32, position: u32) -> u32 {
    return kv_head * CAPACITY + select(position % CAPACITY, position, WINDOW >= CAPACITY);
}

fn key_index(kv_head: u32, position: u32, quad: u32) -> u32 {
    let place = place_of(kv_head, position);
    return (place / PAGE * QUADS + quad) * PAGE + place % PAGE;
}

fn value_index(kv_head: u32, position: u32, quad: u32) -> u32 {
    return place_of(kv_head, position) * QUADS + quad;
}
