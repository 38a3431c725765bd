// Writes rows of one slot as floats, for the CPU path. One thread decodes 32 weights.

#include parts/weights

struct Range {
    slot: u32,
    first_row: u32,
    rows: u32,
}

var<uniform> range: Range;
var<storage, read_write> output: array<Group>;

@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x / GROUPS < range.rows {
        output[id.x] = weight_group(range.slot, range.first_row + id.x / GROUPS, id.x % GROUPS);
    }
}
