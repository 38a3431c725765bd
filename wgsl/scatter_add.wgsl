// Adds up each token's experts, by weight and in rank order.
// results: [token, USED, OUTPUTS] -> output: [token, OUTPUTS]. One thread computes one output.

#include parts/choice
#include parts/epilogue

var<storage> choices: array<Choice>;
var<storage> results: array<f32>;

@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= OUTPUTS {
        return;
    }
    var sum = 0.0;
    for (var rank = 0u; rank < USED; rank++) {
        let pair = id.y * USED + rank;
        sum += choices[pair].weight * results[pair * OUTPUTS + id.x];
    }
    finish(id.y, id.x, vec2f(sum, 0), addends_of(id.y, 0, id.x));
}
