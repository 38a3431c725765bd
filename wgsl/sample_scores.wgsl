// Applies the bias, the penalties and the mask to the logits, and guards them.
// logits -> scores: [VOCABULARY], winners: [BLOCKS]. One workgroup does one block.

#include parts/sampler

var<uniform> cursor: Cursor;
var<storage> logits: array<f32>;
var<storage> bias: array<f32>;
var<storage> history: array<u32>;  // twice a token's count in the output, plus 1 if in the prompt
var<storage> mask: array<u32>;
var<storage, read_write> scores: array<f32>;
var<storage, read_write> winners: array<Candidate>;
var<storage, read_write> tripped: atomic<u32>;

fn score_of(token: u32) -> f32 {
    var score = logits[token];
    if magnitude_bits(vec4f(score)).x > max(cursor.guard_bits, 0x7f7fffff) {
        atomicStore(&tripped, 1);
    }
    if rules.biased != 0 {
        score += bias[token];
    }
    if rules.penalized != 0 && history[token] != 0 {
        let count = f32(history[token] / 2);
        score *= select(1 / rules.repetition_penalty, rules.repetition_penalty, score < 0);
        score -= min(count, 1) * rules.presence_penalty + count * rules.frequency_penalty;
    }
    if rules.masked != 0 && ((mask[token / 32] >> (token % 32)) & 1) == 0 {
        return LOWEST;
    }
    return max(score, LOWEST);
}

@compute @workgroup_size(THREADS)
fn main(@builtin(local_invocation_index) thread: u32, @builtin(workgroup_id) id: vec3u) {
    var best = NOBODY;
    for (var i = 0u; i < BLOCK / THREADS; i++) {
        let token = id.x * BLOCK + i * THREADS + thread;
        if token < VOCABULARY {
            let score = score_of(token);
            scores[token] = score;
            best = better(best, Candidate(score, token));
        }
    }
    best = workgroup_best(thread, best);
    if thread == 0 {
        winners[id.x] = best;
    }
}
