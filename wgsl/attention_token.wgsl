// Attention for one token. Its own key and value are not in the cache yet: they are used from
// workgroup memory, while one workgroup stores them.
//
// One workgroup takes ROWS heads that share a KV head, and walks the keys in blocks of KEYS with a
// running softmax. Each thread loads BATCH quads of one key and one quad of BATCH values, all at
// once, so a block waits for memory only once. With `partials`, the blocks are dealt out among the
// grid's z, and attention_merge.wgsl finishes.

#include parts/heads
#include parts/softmax
#if partials
var<storage, read_write> partials: array<vec4f>;  // [head, MAX_SPLITS, QUADS + 1]
#else
#include parts/attended
#end

const SLICES = THREADS / QUADS;
const KEYS = SLICES * BATCH;
const PARTS = QUADS / BATCH;  // threads to a key
const SCORING_STEPS = (ROWS * KEYS + THREADS - 1) / THREADS;

var<workgroup> part_scores: array<array<array<f32, KEYS>, PARTS>, ROWS>;
var<workgroup> shares: array<array<array<f32, BATCH>, SLICES>, ROWS>;
var<workgroup> shrinks: array<f32, ROWS>;  // of the earlier blocks' shares, as a peak rises
var<workgroup> slice_sums: array<array<array<vec4f, QUADS>, SLICES>, ROWS>;
var<workgroup> slice_totals: array<array<f32, SLICES>, ROWS>;

var<private> last_peaks: array<f32, SCORING_STEPS>;  // any will do at first, when the sums are 0

// Keeps a load off the place that is being written. What it gets there or past it is not used.
fn stored(position: u32) -> u32 {
    let past_first = u32(cursor.position == 0);
    return min(position + past_first, cursor.position + 2 * past_first - 1);
}

fn score_part(key: u32, part: u32, loaded: array<Cached, BATCH>, fresh: bool) {
    var quads = loaded;
    if fresh {
#unroll i BATCH
        quads[i] = narrow(vectors[KEY][part][i]);
#end
    }
#unroll r ROWS
    var products = vec4f();
#unroll i BATCH
    products = fma(vectors[r][part][i], widen(quads[i]), products);
#end
    part_scores[r][part][key] = (products.x + products.y) + (products.z + products.w);
#end
}

// Turns the parts of the first `count` keys' scores into `shares`, and raises the peaks.
fn share_out(thread: u32, count: u32) {
    var scores: array<f32, SCORING_STEPS>;
    for (var step = 0u; step < SCORING_STEPS; step++) {
        let row = (step * THREADS + thread) / KEYS;
        scores[step] = LOWEST;
        if row < ROWS && thread % KEYS < count {
            var score = 0.0;
            for (var part = 0u; part < PARTS; part++) {
                score += part_scores[row][part][thread % KEYS];
            }
            scores[step] = SCORE_SCALE * score;
            raise_peak(row, scores[step]);
        }
    }
    workgroupBarrier();
    for (var step = 0u; step < SCORING_STEPS; step++) {
        let row = (step * THREADS + thread) / KEYS;
        if row < ROWS {
            let peak = peak_of(row);
            shares[row][thread % KEYS / BATCH][thread % BATCH] = weigh(scores[step] - peak);
            if thread % KEYS == 0 {
                shrinks[row] = weigh(min(last_peaks[step] - peak, 0));
            }
            last_peaks[step] = peak;
        }
    }
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(local_invocation_index) thread: u32,
    @builtin(workgroup_id) id: vec3u,
    @builtin(num_workgroups) grid: vec3u,
) {
    let kv_head = id.y;
    let first_row = id.x * ROWS;
    load_heads(thread, kv_head, first_row, 0);
    let newest = cursor.position;
    let quad = thread % QUADS;
    let slice = thread / QUADS;
    let start = oldest_visible(newest) + id.z * KEYS;

    var sums: array<vec4f, ROWS>;
    var totals: array<f32, ROWS>;
    for (var block = start; block <= newest; block += grid.z * KEYS) {
        let own_key = block + thread % KEYS;
        let first_value = block + slice * BATCH;
        let key_at = key_index(kv_head, stored(own_key), thread / KEYS * BATCH);
        let first_stored = stored(first_value);
        let more_stored = stored(first_value + BATCH - 1) - first_stored;
        var key: array<Cached, BATCH>;
        var value: array<Cached, BATCH>;
#unroll i BATCH
        key[i] = keys[key_at + i * PAGE];
#end
#unroll i BATCH
        value[i] = values[value_index(kv_head, first_stored + min(i, more_stored), quad)];
#end
        if block == start {  // while the first loads are under way
            finish_heads(thread, kv_head, first_row, 0);
        }
        if own_key <= newest {
            score_part(thread % KEYS, thread / KEYS, key, own_key == newest);
        }
        workgroupBarrier();
        share_out(thread, newest + 1 - block);
        workgroupBarrier();

#unroll r ROWS
        sums[r] *= shrinks[r];
        totals[r] *= shrinks[r];
#end
        if first_value <= newest {
            if newest - first_value < BATCH {
                let fresh = narrow(quad_of(VALUE, quad));
#unroll i BATCH
                value[i] = select(value[i], fresh, first_value + i >= newest);
#end
            }
#unroll i BATCH
#unroll r ROWS
            sums[r] += shares[r][slice][i] * widen(value[i]);
            totals[r] += shares[r][slice][i];
#end
#end
        }
    }

#unroll r ROWS
    slice_sums[r][slice][quad] = sums[r];
    if quad == 0 {
        slice_totals[r][slice] = totals[r];
    }
#end
    workgroupBarrier();
    if id.x == 0 && id.z == 0 {
        store_fresh(THREADS - 1 - thread, kv_head, newest);
    }
    for (var row = slice; row < ROWS && first_row + row < SHARING; row += SLICES) {
        store_row(kv_head * SHARING + first_row + row, row, quad, id.z, grid.z);
    }
}

// Adds up the slices of one row.
fn store_row(head: u32, row: u32, quad: u32, split: u32, splits: u32) {
    var sum = vec4f();
    var total = 0.0;
    for (var slice = 0u; slice < SLICES; slice++) {
        sum += slice_sums[row][slice][quad];
        total += slice_totals[row][slice];
    }
#if partials
    let at = (head * MAX_SPLITS + split) * (QUADS + 1);
    partials[at + quad] = sum;
    if quad == 0 {
        partials[at + QUADS] = vec4f(peak_of(row), total, f32(splits), 0);
    }
#else
    store_attended(0, head, quad, sum, total, peak_of(row));
#end
}
