// Joins the splits of one token's attention.
// partials: [head, MAX_SPLITS], each a weighted sum of values followed by (peak, total, splits).
// One workgroup does LANES quads of one head; each of its threads takes every SLICES-th split.

#include parts/attended
#include parts/softmax

var<storage> partials: array<vec4f>;

const ROWS = 1u;
const QUADS = HEAD / 4;
const THREADS = LANES * SLICES;

var<workgroup> sums: array<vec4f, THREADS>;
var<workgroup> totals: array<f32, THREADS>;

@compute @workgroup_size(THREADS)
fn main(@builtin(local_invocation_index) thread: u32, @builtin(workgroup_id) id: vec3u) {
    let head = id.y;
    let quad = id.x * LANES + thread % LANES;
    let first = head * MAX_SPLITS * (QUADS + 1);
    let splits = u32(partials[first + QUADS].z);
    for (var split = thread; split < splits; split += THREADS) {
        raise_peak(0, partials[first + split * (QUADS + 1) + QUADS].x);
    }
    workgroupBarrier();

    let peak = peak_of(0);
    var sum = vec4f();
    var total = 0.0;
    for (var split = thread / LANES; split < splits; split += SLICES) {
        let at = first + split * (QUADS + 1);
        let weight = weigh(partials[at + QUADS].x - peak);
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
