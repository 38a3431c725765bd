// Puts a chunk's keys and values in the cache, ahead of its attention.
// One workgroup does one KV head of one token.

#include parts/heads

@compute @workgroup_size(THREADS)
fn main(@builtin(local_invocation_index) thread: u32, @builtin(workgroup_id) id: vec3u) {
    prepare_heads(thread, id.x, 0, id.y);
    store_fresh(thread, id.x, cursor.position + id.y);
}
