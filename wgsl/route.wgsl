// The router's decision. router_logits: [token, EXPERTS] -> choices: [token, USED].
// One workgroup routes one token.

#include parts/routing

@compute @workgroup_size(THREADS)
fn main(@builtin(local_invocation_index) thread: u32, @builtin(workgroup_id) id: vec3u) {
    rank_experts(thread, id.x);
    if thread < USED {
        write_choice(id.x, thread);
    }
}
