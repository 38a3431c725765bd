// Draws a token by a race: each token's time is exponential, with its probability as the rate.
// scores: [VOCABULARY] -> winners: [BLOCKS]. One workgroup does one block.
// The noise depends on (seed, position, token) alone, so a pass that is redone draws the same.

#include parts/sampler

var<uniform> cursor: Cursor;
var<storage> scores: array<f32>;
var<storage> cutoff: f32;
var<storage, read_write> winners: array<Candidate>;

// The finalizer of MurmurHash3.
fn scramble(value: u32) -> u32 {
    var x = (value ^ (value >> 16)) * 0x85ebca6b;
    x = (x ^ (x >> 13)) * 0xc2b2ae35;
    return x ^ (x >> 16);
}

fn exponential(token: u32) -> f32 {
    let first = scramble(rules.seed.x ^ scramble(cursor.position + 0x9e3779b9));
    let second = scramble(rules.seed.y + scramble(first + 1));
    let u = (f32(scramble(scramble(token ^ first) + second)) + 0.5) / 4294967296.0;
    // Short times decide the race, and `log` is not accurate near 1.
    let series = u * (1 + u * (1.0 / 2 + u * (1.0 / 3 + u / 4)));
    return select(-log(max(1 - u, 1e-10)), series, u < 0.03);
}

@compute @workgroup_size(THREADS)
fn main(@builtin(local_invocation_index) thread: u32, @builtin(workgroup_id) id: vec3u) {
    let lowest = select(LOWEST / 2, cutoff, rules.filtered != 0);
    var best = NOBODY;
    for (var i = 0u; i < BLOCK / THREADS; i++) {
        let token = id.x * BLOCK + i * THREADS + thread;
        if token < VOCABULARY && scores[token] >= lowest {
            let score = scores[token] - rules.temperature * log(exponential(token));
            best = better(best, Candidate(score, token));
        }
    }
    best = workgroup_best(thread, best);
    if thread == 0 {
        winners[id.x] = best;
    }
}
