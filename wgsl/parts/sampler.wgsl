// What the sampling kernels share. The vocabulary is cut into BLOCKS blocks of BLOCK tokens.

#include parts/cursor
#include parts/maths

struct Rules {
    temperature: f32,
    top_k: u32,
    top_p: f32,
    min_p: f32,
    repetition_penalty: f32,
    presence_penalty: f32,
    frequency_penalty: f32,
    top_logprobs: u32,
    seed: vec2u,
    penalized: u32,
    biased: u32,
    masked: u32,
    filtered: u32,
    end_tokens: array<vec4u, 4>,
}

struct Candidate {
    score: f32,
    token: u32,
}

struct Record {
    token: u32,
    logprob: f32,
    top: array<Candidate, MAX_TOP_LOGPROBS>,
    experts: array<u32, max(CHOICES, 1)>,
}

// What the host reads back. A token's record is at its pass's position, modulo RECORDS.
struct Report {
    tripped: u32,
    halted: u32,  // sticky: passes that are queued behind commit nothing
    position: u32,
    unused: u32,
    records: array<Record, RECORDS>,
}

var<uniform> rules: Rules;

const NOBODY = Candidate(LOWEST, 0xffffffff);

// Ties go to the lower token.
fn beats(a: Candidate, b: Candidate) -> bool {
    return a.score > b.score || (a.score == b.score && a.token < b.token);
}

fn better(a: Candidate, b: Candidate) -> Candidate {
    if beats(b, a) {
        return b;
    }
    return a;
}

var<workgroup> entrants: array<Candidate, THREADS>;
var<workgroup> finalists: array<Candidate, 16>;

fn workgroup_best(thread: u32, own: Candidate) -> Candidate {
    entrants[thread] = own;
    workgroupBarrier();
    if thread < 16 {
        var best = own;
        for (var i = 1u; i < THREADS / 16; i++) {
            best = better(best, entrants[i * 16 + thread]);
        }
        finalists[thread] = best;
    }
    workgroupBarrier();
    var best = finalists[0];
    for (var i = 1u; i < 16; i++) {
        best = better(best, finalists[i]);
    }
    return best;
}
