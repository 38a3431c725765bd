// The best of the blocks' winners.

#include parts/sampler

var<storage> winners: array<Candidate>;

fn overall_winner(thread: u32) -> Candidate {
    var best = NOBODY;
    for (var block = thread; block < BLOCKS; block += THREADS) {
        best = better(best, winners[block]);
    }
    return workgroup_best(thread, best);
}
