// Looks up rows of a table, dequantized and scaled: output[token] = SCALE * table[ids[position]].
// Without `ids`, token t takes row t. A TRANSPOSED table is [WIDTH, vocabulary]. Each shard of the
// table writes what it holds. One thread writes 32 values, or one from a transposed table.

#include parts/weights
#include parts/cursor

var<uniform> cursor: Cursor;
var<storage, read_write> output: array<f32>;
#if ids
var<storage> ids: array<u32>;
#end

@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) id: vec3u) {
#if ids
    let wanted = ids[cursor.position + id.y];
#else
    let wanted = id.y;
#end
#if TRANSPOSED
    if id.x < SHARD_ROWS {
        let values = weight_group(0, id.x, wanted / 32);
        output[id.y * WIDTH + FIRST_ROW + id.x] = SCALE * values[wanted % 32 / 4][wanted % 4];
    }
#else
    if id.x < GROUPS && wanted - FIRST_ROW < SHARD_ROWS {
        let values = weight_group(0, wanted - FIRST_ROW, id.x);
        for (var i = 0u; i < 32; i++) {
            output[id.y * WIDTH + id.x * 32 + i] = SCALE * values[i / 4][i % 4];
        }
    }
#end
}
