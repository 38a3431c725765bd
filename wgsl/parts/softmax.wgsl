// What a running softmax needs: each score counts as exp(score - peak), and the peak only rises.

#include parts/maths

const NO_PEAK = LOWEST / 2;  // far above a masked score, and far below a real one

var<workgroup> peaks: array<atomic<u32>, ROWS>;

fn raise_peak(row: u32, score: f32) {
    atomicMax(&peaks[row], ordinal(max(score, NO_PEAK)));
}

fn peak_of(row: u32) -> f32 {
    return from_ordinal(max(atomicLoad(&peaks[row]), ordinal(NO_PEAK)));
}

// exp(gap), and exactly 0 for a masked score and 1 for an unchanged peak.
fn weigh(gap: f32) -> f32 {
    return select(select(exp(max(gap, -80)), 0, gap < -80), 1, gap == 0);
}
