// Records the log-probability of the drawn token and of the likeliest ones, from the raw logits.
// One workgroup does it all. Thread t looks after the tokens that equal t modulo THREADS.

#include parts/winner
#include parts/workgroup_sum

var<uniform> cursor: Cursor;
var<storage> logits: array<f32>;
var<storage, read_write> report: Report;

@compute @workgroup_size(THREADS)
fn main(@builtin(local_invocation_index) thread: u32) {
    let drawn = min(overall_winner(thread).token, VOCABULARY - 1);
    var own = NOBODY;
    for (var token = thread; token < VOCABULARY; token += THREADS) {
        own = better(own, Candidate(logits[token], token));
    }
    let top = workgroup_best(thread, own).score;
    var mass = 0.0;
    for (var token = thread; token < VOCABULARY; token += THREADS) {
        mass += exp(max(logits[token] - top, -80));
    }
    let normalizer = top + log(workgroup_sum(thread, vec2f(mass)).x);
    let record = cursor.position % RECORDS;
    if thread == 0 {
        report.records[record].logprob = min(logits[drawn] - normalizer, 0);
    }

    for (var place = 0u; place < rules.top_logprobs; place++) {
        let best = workgroup_best(thread, own);
        let keeper = best.token % THREADS;
        var next = NOBODY;
        for (var token = thread * THREADS + keeper; token < VOCABULARY; token += THREADS * THREADS) {
            if beats(best, Candidate(logits[token], token)) {
                next = better(next, Candidate(logits[token], token));
            }
        }
        next = workgroup_best(thread, next);
        if thread == keeper {
            own = next;
            report.records[record].top[place] = Candidate(min(best.score - normalizer, 0), best.token);
        }
    }
}
