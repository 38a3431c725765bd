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

const SIXTEENS = (EXPERTS + 15) / 16;

var<workgroup> merits: array<array<u32, 16>, SIXTEENS>;  // 0 past the last expert
var<workgroup> logits: array<f32, EXPERTS>;
var<workgroup> ranked: array<vec2u, USED>;  // expert, slot

// Fills `ranked`: an expert's rank is the number of experts that beat it.
fn rank_experts(thread: u32, token: u32) {
    var slots: array<u32, ROUTING_STEPS>;
#unroll step ROUTING_STEPS
    let expert = step * THREADS + thread;
    if expert < EXPERTS {
        slots[step] = page_table[expert];
        var merit = router_logits[token * EXPERTS + expert];
        logits[expert] = merit;
#if selection_bias
        merit = sigmoid(merit) + selection_bias[expert];
#end
        merits[expert / 16][expert % 16] = clamp(ordinal(merit + 0), 1, 0xfffffffe);
    }
#end
    workgroupBarrier();
#unroll step ROUTING_STEPS
    let expert = step * THREADS + thread;
    if expert < EXPERTS {
        let rank = rank_of(expert);
        if rank < USED {
            ranked[rank] = vec2u(expert, slots[step]);
        }
    }
#end
    workgroupBarrier();
}

fn rank_of(expert: u32) -> u32 {
    let own = merits[expert / 16][expert % 16];
    var rank = 0u;
#unroll i 15
    rank += u32(merits[expert / 16][i] == own && i < expert % 16);
#end
    for (var first = 0u; first < EXPERTS; first += 16) {
        let bar = own - u32(first / 16 < expert / 16);
#unroll i 16
        rank += u32(merits[first / 16][i] > bar);
#end
    }
    return rank;
}

fn affinity(expert: u32) -> f32 {
#if SIGMOID
    return sigmoid(logits[expert]);
#else
    return exp(logits[expert] - logits[ranked[0].x]);
#end
}

fn write_choice(token: u32, rank: u32) {
    var total = 0.0;
#if RENORMALIZE
    for (var other = 0u; other < USED; other++) {
        total += affinity(ranked[other].x);
    }
#else
    for (var first = 0u; first < EXPERTS; first += 8) {
#unroll i 8
        total += select(0, affinity(min(first + i, EXPERTS - 1)), first + i < EXPERTS);
#end
    }
#end
    let expert = ranked[rank].x;
    var weight = WEIGHT_SCALE * affinity(expert) / max(total, 1e-20);
#if expert_scales
    weight *= expert_scales[expert];
#end
    choices[token * USED + rank] = Choice(expert, ranked[rank].y, weight);
}
