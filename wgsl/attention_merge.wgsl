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
    // All is loaded at once, before `splits` is known. What lies past those is left from earlier.
    var parts: array<vec4f, STEPS>;
    var weights: array<vec2f, STEPS>;
#unroll step STEPS
    let split = step * SLICES + thread / LANES;
    let at = first + min(split, MAX_SPLITS - 1) * (QUADS + 1);
    parts[step] = select(vec4f(), partials[at + quad], split < splits);
    weights[step] = select(vec2f(LOWEST, 0), partials[at + QUADS].xy, split < splits);
#end
    var own_peak = LOWEST;
#unroll step STEPS
    own_peak = max(own_peak, weights[step].x);
#end
    raise_peak(0, own_peak);
    workgroupBarrier();

    let peak = peak_of(0);
    var sum = vec4f();
    var total = 0.0;
#unroll step STEPS
    let weight = weigh(weights[step].x - peak);
    sum += weight * parts[step];
    total += weight * weights[step].y;
#end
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
