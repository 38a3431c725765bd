// Causal attention over the KV cache, for a chunk or for one token.
//
// One workgroup takes ROWS queries that share a KV head, and walks the keys in blocks of THREADS
// with a running softmax. For scores, a thread takes one key. For values, it takes four dimensions
// of every SLICES-th key.
//
// FRESH (one token): its key and value are not in the cache yet, and are used from workgroup
// memory while one workgroup stores them. With `partials`, the blocks are dealt out among the
// grid's z, and attention_merge.wgsl finishes.

#include parts/heads
#if partials
var<storage, read_write> partials: array<vec4f>;  // [head, MAX_SPLITS, QUADS + 1]
#else
#include parts/attended
#end

const SLICES = THREADS / QUADS;
const NO_PEAK = LOWEST / 2;  // far above a masked score, and far below a real one

// Whatever exists once per row is packed in fours.
var<workgroup> peaks: array<atomic<u32>, ROWS>;
var<workgroup> shares: array<vec4f, PACKS * THREADS>;  // a block's weights; at the end, the sums
var<workgroup> slice_totals: array<f32, SLICES>;

var<private> scores: array<vec4f, PACKS>;
var<private> sums: array<vec4f, ROWS>;
var<private> totals: array<vec4f, PACKS>;

fn oldest_visible(position: u32) -> u32 {
    return max(position + 1, WINDOW) - WINDOW;
}

fn add_key(quad: u32, key: vec4f) {
#unroll r ROWS
    scores[r / 4][r % 4] += dot(vectors[r * QUADS + quad], key);
#end
}

fn add_value(index: u32, value: vec4f) {
    var share: array<vec4f, PACKS>;
#unroll p PACKS
    share[p] = shares[p * THREADS + index];
    totals[p] += share[p];
#end
#unroll r ROWS
    sums[r] += share[r / 4][r % 4] * value;
#end
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(local_invocation_index) thread: u32,
    @builtin(workgroup_id) id: vec3u,
    @builtin(num_workgroups) grid: vec3u,
) {
    let kv_head = id.y;
    // The last rows see the most keys, so they start first.
    let first_row = (grid.x - 1 - id.x) * ROWS;
    let row_count = cursor.tokens * SHARING;
    let oldest = oldest_visible(cursor.position + first_row / SHARING);
    let newest = cursor.position + min(first_row + ROWS - 1, row_count - 1) / SHARING;
    let cached_end = newest + u32(!FRESH);
    prepare_heads(thread, kv_head, first_row, 0);
#if FRESH
    if id.x == 0 && id.z == 0 {
        store_fresh(thread, kv_head, newest);
    }
    let start = oldest;
#else
    // Blocks begin at fixed positions, so that a result does not depend on how a prompt is chunked.
    let start = oldest / THREADS * THREADS;
#end

    let quad = thread % QUADS;
    let slice = thread / QUADS;
    var peak: array<vec4f, PACKS>;
#unroll p PACKS
    peak[p] = vec4f(NO_PEAK);
#end
    for (var block = start + id.z * THREADS; block <= newest; block += grid.z * THREADS) {
        let position = block + thread;
        scores = array<vec4f, PACKS>();
        if position >= oldest && position <= newest {
            // The fresh key's thread loads a place that nobody is writing, and ignores it.
            let fresh = position == cached_end;
            for (var first = 0u; first < QUADS; first += BATCH) {
                var batch: array<Cached, BATCH>;
#unroll i BATCH
                batch[i] = keys[key_index(kv_head, position + u32(fresh), first + i)];
#end
#unroll i BATCH
#if FRESH
                add_key(first + i, select(widen(batch[i]), vectors[KEY * QUADS + first + i], fresh));
#else
                add_key(first + i, widen(batch[i]));
#end
#end
            }
        }
#unroll r ROWS
        let own = min(cursor.position + (first_row + r) / SHARING, newest);
        let visible = position <= own && position >= oldest_visible(own);
        scores[r / 4][r % 4] = select(LOWEST, SCORE_SCALE * scores[r / 4][r % 4], visible);
        atomicMax(&peaks[r], ordinal(max(scores[r / 4][r % 4], NO_PEAK)));
#end
        workgroupBarrier();

        var raised = peak;
#unroll r ROWS
        raised[r / 4][r % 4] = from_ordinal(atomicLoad(&peaks[r]));
#end
        var shrink: array<vec4f, PACKS>;
#unroll p PACKS
        shrink[p] = weigh(peak[p] - raised[p]);
        totals[p] *= shrink[p];
        shares[p * THREADS + thread] = weigh(scores[p] - raised[p]);
#end
#unroll r ROWS
        sums[r] *= shrink[r / 4][r % 4];
#end
        peak = raised;
        workgroupBarrier();

        if slice < SLICES {
            let count = min(max(cached_end, block) - block, THREADS);
            for (var first = slice; first < count; first += BATCH * SLICES) {
                var batch: array<Cached, BATCH>;
#unroll i BATCH
                let known = clamp(block + first + i * SLICES, oldest, cached_end - 1);
                batch[i] = values[value_index(kv_head, known, quad)];
#end
#unroll i BATCH
                if first + i * SLICES < count {
                    add_value(first + i * SLICES, widen(batch[i]));
                }
#end
            }
#if FRESH
            if slice == 0 && newest - block < THREADS {
                add_value(newest - block, vectors[VALUE * QUADS + quad]);
            }
#end
        }
    }

#unroll r ROWS
    workgroupBarrier();
    shares[thread] = sums[r];
    if quad == 0 && slice < SLICES {
        slice_totals[slice] = totals[r / 4][r % 4];
    }
    workgroupBarrier();
    if slice == 0 && first_row + r < row_count {
        store_row(kv_head, first_row + r, id.z, grid.z, quad, peak[r / 4][r % 4]);
    }
#end
}

// exp(gap), and exactly 0 for a masked score and 1 for an unchanged peak.
fn weigh(gap: vec4f) -> vec4f {
    let weight = select(exp(max(gap, vec4f(-80))), vec4f(), gap < vec4f(-80));
    return select(weight, vec4f(1), gap == vec4f());
}

// Adds up the slices of one row.
fn store_row(kv_head: u32, row: u32, split: u32, splits: u32, quad: u32, peak: f32) {
    var sum = vec4f();
    var total = 0.0;
    for (var slice = 0u; slice < SLICES; slice++) {
        sum += shares[slice * QUADS + quad];
        total += slice_totals[slice];
    }
    let head = kv_head * SHARING + row % SHARING;
#if partials
    let at = (head * MAX_SPLITS + split) * (QUADS + 1);
    partials[at + quad] = sum;
    if quad == 0 {
        partials[at + QUADS] = vec4f(peak, total, f32(splits), 0);
    }
#else
    store_attended(row / SHARING, head, quad, sum, total, peak);
#end
}
