// Finds the lowest score that top-k, top-p and min-p keep, exactly and without sorting.
// scores: [VOCABULARY], winners: [BLOCKS] -> cutoff. One workgroup does it all.
//
// A search settles the score's bits a byte at a time, from histograms. It reads only the blocks
// whose winner can matter. Probability is added in fixed point, so the order of sums is free.

#include parts/winner
#include parts/workgroup_sum

var<storage> scores: array<f32>;
var<storage, read_write> cutoff: f32;

const BY_BLOCK = 0u;  // counts the blocks' winners
const BY_COUNT = 1u;
const BY_MASS = 2u;
const WHOLE = 2147483648.0;

var<workgroup> live: array<u32, BLOCKS>;
var<workgroup> live_count: atomic<u32>;
var<workgroup> bins: array<atomic<u32>, 256>;
var<workgroup> sixteens: array<u32, 16>;
var<workgroup> found: vec2u;  // a bin, and the amount above it

var<private> top: f32;
var<private> floor_score: f32;
var<private> mass_unit: f32;

fn mass_of(score: f32) -> f32 {
    return exp((max(score, top - 80 * rules.temperature) - top) / rules.temperature);
}

fn live_score(index: u32) -> f32 {
    let token = live[index / BLOCK] * BLOCK + index % BLOCK;
    return select(LOWEST, scores[min(token, VOCABULARY - 1)], token < VOCABULARY);
}

fn tally(score: f32, mode: u32, prefix: u32, shift: u32) {
    let key = ordinal(score) >> shift;
    if score >= floor_score && key >> 8 == prefix {
        let amount = select(1, u32(mass_of(score) * mass_unit + 0.5), mode == BY_MASS);
        atomicAdd(&bins[key & 0xff], amount);
    }
}

// The highest score at which the amount from the top reaches `goal`; else the floor.
fn search(thread: u32, mode: u32, goal: u32) -> f32 {
    var prefix = 0u;
    var above = 0u;
    for (var byte = 0u; byte < 4; byte++) {
        let shift = 24 - 8 * byte;
        if mode == BY_BLOCK {
            for (var block = thread; block < BLOCKS; block += THREADS) {
                tally(winners[block].score, mode, prefix, shift);
            }
        } else {
            let count = atomicLoad(&live_count) * BLOCK;
            for (var index = 4 * thread; index < count; index += 4 * THREADS) {
                var four: vec4f;
#unroll i 4
                four[i] = live_score(index + i);
#end
#unroll i 4
                tally(four[i], mode, prefix, shift);
#end
            }
        }
        workgroupBarrier();
        if thread < 16 {
            var sum = 0u;
            for (var i = 0u; i < 16; i++) {
                sum += atomicLoad(&bins[thread * 16 + i]);
            }
            sixteens[thread] = sum;
        }
        workgroupBarrier();
        if thread == 0 {
            var bin = 255u;
            while bin > 15 && above + sixteens[bin / 16] < goal {
                above += sixteens[bin / 16];
                bin -= 16;
            }
            while bin > 0 && above + atomicLoad(&bins[bin]) < goal {
                above += atomicLoad(&bins[bin]);
                bin--;
            }
            found = vec2u(bin, above);
        }
        workgroupBarrier();
        prefix = (prefix << 8) | found.x;
        for (var bin = thread; bin < 256; bin += THREADS) {
            atomicStore(&bins[bin], 0);
        }
        workgroupBarrier();
    }
    return from_ordinal(max(prefix, ordinal(floor_score)));
}

@compute @workgroup_size(THREADS)
fn main(@builtin(local_invocation_index) thread: u32) {
    top = overall_winner(thread).score;
    // Tokens this far down hold under a billionth of the probability between them.
    floor_score = top - 35 * rules.temperature;
    if rules.top_k != 0 && rules.top_k <= BLOCKS {
        floor_score = search(thread, BY_BLOCK, rules.top_k);
    }
    for (var block = thread; block < BLOCKS; block += THREADS) {
        if winners[block].score >= floor_score {
            live[atomicAdd(&live_count, 1)] = block;
        }
    }
    workgroupBarrier();

    if rules.top_k != 0 {
        floor_score = search(thread, BY_COUNT, rules.top_k);
    }
    if rules.top_p < 1 {
        // In block order, not in the order of `live`, which varies: float sums depend on order.
        var mass = 0.0;
        for (var block = thread / 32; block < BLOCKS; block += THREADS / 32) {
            if winners[block].score >= floor_score {
                for (var i = 0u; i < BLOCK / 32; i++) {
                    let token = block * BLOCK + i * 32 + thread % 32;
                    let score = scores[min(token, VOCABULARY - 1)];
                    mass += select(0, mass_of(score), token < VOCABULARY && score >= floor_score);
                }
            }
        }
        mass_unit = WHOLE / workgroup_sum(thread, vec2f(mass)).x;
        floor_score = search(thread, BY_MASS, max(u32(rules.top_p * WHOLE), 1));
    }
    if rules.min_p > 0 {
        floor_score = max(floor_score, top + rules.temperature * min(log(rules.min_p), 0));
    }
    if thread == 0 {
        cutoff = floor_score;
    }
}
