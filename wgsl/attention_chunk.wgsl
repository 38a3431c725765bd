// Causal attention for a chunk, whose keys and values cache_write.wgsl has stored.
//
// One workgroup takes ROWS queries that share a KV head, and walks the keys in blocks of THREADS
// with a running softmax. For scores, a thread takes one key. For values, it takes four dimensions
// of every SLICES-th key.

#include parts/heads
#include parts/softmax
#include parts/attended

const SLICES = THREADS / QUADS;

// Whatever exists once per row is packed in fours.
var<workgroup> shares: array<vec4f, PACKS * THREADS>;  // a block's weights; at the end, the sums
var<workgroup> slice_totals: array<f32, SLICES>;

var<private> sums: array<vec4f, ROWS>;
var<private> totals: array<vec4f, PACKS>;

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
    prepare_heads(thread, kv_head, first_row, 0);

    let quad = thread % QUADS;
    let slice = thread / QUADS;
    var peak: array<f32, ROWS>;
#unroll r ROWS
    peak[r] = NO_PEAK;
#end
    // Blocks begin at fixed positions, so that a result does not depend on how a prompt is chunked.
    for (var block = oldest / THREADS * THREADS; block <= newest; block += THREADS) {
        let position = block + thread;
        var scores = array<vec4f, PACKS>();
        if position >= oldest && position <= newest {
            for (var first = 0u; first < QUADS; first += BATCH) {
                var batch: array<Cached, BATCH>;
#unroll i BATCH
                batch[i] = keys[key_index(kv_head, position, first + i)];
#end
#unroll i BATCH
                let key = widen(batch[i]);
#unroll r ROWS
                scores[r / 4][r % 4] += dot(vectors[r][first / BATCH][i], key);
#end
#end
            }
        }
#unroll r ROWS
        let own = min(cursor.position + (first_row + r) / SHARING, newest);
        let visible = position <= own && position >= oldest_visible(own);
        scores[r / 4][r % 4] = select(LOWEST, SCORE_SCALE * scores[r / 4][r % 4], visible);
        raise_peak(r, scores[r / 4][r % 4]);
#end
        workgroupBarrier();

#unroll r ROWS
        let raised = peak_of(r);
        let shrink = weigh(peak[r] - raised);
        peak[r] = raised;
        sums[r] *= shrink;
        totals[r / 4][r % 4] *= shrink;
        scores[r / 4][r % 4] = weigh(scores[r / 4][r % 4] - raised);
#end
#unroll p PACKS
        shares[p * THREADS + thread] = scores[p];
#end
        workgroupBarrier();

        if slice < SLICES {
            let count = min(newest + 1 - block, THREADS);
            for (var first = slice; first < count; first += BATCH * SLICES) {
                var batch: array<Cached, BATCH>;
#unroll i BATCH
                let known = clamp(block + first + i * SLICES, oldest, newest);
                batch[i] = values[value_index(kv_head, known, quad)];
#end
#unroll i BATCH
                if first + i * SLICES < count {
                    add_value(first + i * SLICES, widen(batch[i]));
                }
#end
            }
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
        store_row(kv_head, first_row + r, quad, peak[r]);
    }
#end
}

// Adds up the slices of one row.
fn store_row(kv_head: u32, row: u32, quad: u32, peak: f32) {
    var sum = vec4f();
    var total = 0.0;
    for (var slice = 0u; slice < SLICES; slice++) {
        sum += shares[slice * QUADS + quad];
        total += slice_totals[slice];
    }
    store_attended(row / SHARING, kv_head * SHARING + row % SHARING, quad, sum, total, peak);
}
