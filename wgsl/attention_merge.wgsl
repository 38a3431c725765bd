// Joins the splits of one token's attention.
// partials: [head, MAX_SPLITS], each a weighted sum of values followed by (peak, total, splits).
// One workgroup does LANES quads of one head; each of its threads takes every SLICES-th split.

#include parts/attended

var<storage> partials: array<vec4f>;

const QUADS = HEAD / 4;
const THREADS = LANES * SLICES;

var<workgroup> peaks: atomic<u32>;
var<workgroup> sums: array<vec4f, THREADS>;
var<workgroup> totals: array<f32, THREADS>;

@compute @workgroup_size(THREADS)
fn main(@builtin(local_invocation_index) thread: u32, @builtin(workgroup_id) id: vec3u) {
    let head = id.y;
    let quad = id.x * LANES + thread % LANES;
    let first = head * MAX_SPLITS * (QUADS + 1);
    let splits = u32(partials[first + QUADS].z);
    for (var split = thread; split < splits; split += THREADS) {
        atomicMax(&peaks, ordinal(partials[first + split * (QUADS + 1) + QUADS].x));
    }
    workgroupBarrier();

    let peak = from_ordinal(atomicLoad(&peaks));
    var sum = vec4f();
    var total = 0.0;
    for (var split = thread / LANES; split < splits; split += SLICES) {
        let at = first + split * (QUADS + 1);
        let weight = exp(max(partials[at + QUADS].x - peak, -80));
        sum += weight * partials[at + quad];
        total += weight * partials[at + QUADS].y;
    }
    sums[thread] = sum;
    totals[thread] = total;
    workgroupBarrier();

    if thread < LANES {
        for (var slice = 1u; slice < SLICES; slice++) {
            sum += sums[slice * LANES + thread];
            total += totals[slice * LANES + thread];
        }
        store_attended(0, head, quad, sum, total, peak);
    }
}
