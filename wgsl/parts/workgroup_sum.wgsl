// Sums a value over a workgroup of THREADS, a multiple of 16, in two steps.

var<workgroup> addends: array<vec2f, THREADS>;
var<workgroup> subtotals: array<vec2f, 16>;

fn workgroup_sum(thread: u32, value: vec2f) -> vec2f {
    addends[thread] = value;
    workgroupBarrier();
    if thread < 16 {
        var subtotal = vec2f();
        for (var i = 0u; i < THREADS / 16; i++) {
            subtotal += addends[i * 16 + thread];
        }
        subtotals[thread] = subtotal;
    }
    workgroupBarrier();
    var total = vec2f();
    for (var i = 0u; i < 16; i++) {
        total += subtotals[i];
    }
    return total;
}
