// Picks a token's USED best of EXPERTS, with all of a workgroup. Ties go to the lower expert id.

#include parts/choice
#include parts/maths

var<storage> router_logits: array<f32>;
var<storage> page_table: array<u32>;
var<storage, read_write> choices: array<Choice>;
#if selection_bias
var<storage> selection_bias: array<f32>;
#end
#if expert_scales
var<storage> expert_scales: array<f32>;
#end

const EXPERT_QUADS = (EXPERTS + 3) / 4;

var<workgroup> merits: array<vec4u, EXPERT_QUADS>;
var<workgroup> ranked: array<vec2u, USED>;  // expert, slot

fn merit(token: u32, expert: u32) -> u32 {
    let known = min(expert, EXPERTS - 1);
    var value = router_logits[token * EXPERTS + known];
#if selection_bias
    value = sigmoid(value) + selection_bias[known];
#end
    return select(0, clamp(ordinal(value + 0), 1, 0xfffffffe), expert < EXPERTS);
}

// Fills `ranked`: an expert's rank is the number of experts that beat it.
fn rank_experts(thread: u32, token: u32) {
    var slot = page_table[min(thread, EXPERTS - 1)];
    for (var quad = thread; quad < EXPERT_QUADS; quad += THREADS) {
        var four: vec4u;
#unroll i 4
        four[i] = merit(token, 4 * quad + i);
#end
        merits[quad] = four;
    }
    workgroupBarrier();
    for (var expert = thread; expert < EXPERTS; expert += THREADS) {
        if expert != thread {
            slot = page_table[expert];
        }
        let own = merits[expert / 4][expert % 4];
        let beside = merits[expert / 4] == vec4u(own);
        var ahead = vec4u(beside & (vec4u(0, 1, 2, 3) < vec4u(expert % 4)));
        for (var quad = 0u; quad < EXPERT_QUADS; quad++) {
            ahead += vec4u(merits[quad] > vec4u(own - u32(quad < expert / 4)));
        }
        let rank = ahead.x + ahead.y + ahead.z + ahead.w;
        if rank < USED {
            ranked[rank] = vec2u(expert, slot);
        }
    }
    workgroupBarrier();
}

fn affinity(token: u32, expert: u32) -> f32 {
    let logit = router_logits[token * EXPERTS + expert];
#if SIGMOID
    return sigmoid(logit);
#else
    return exp(logit - router_logits[token * EXPERTS + ranked[0].x]);
#end
}

fn write_choice(token: u32, rank: u32) {
    var total = 0.0;
#if RENORMALIZE
    for (var other = 0u; other < USED; other++) {
        total += affinity(token, ranked[other].x);
    }
#else
    for (var other = 0u; other < EXPERTS; other++) {
        total += affinity(token, other);
    }
#end
    let expert = ranked[rank].x;
    var weight = WEIGHT_SCALE * affinity(token, expert) / max(total, 1e-20);
#if expert_scales
    weight *= expert_scales[expert];
#end
    choices[token * USED + rank] = Choice(expert, ranked[rank].y, weight);
}
