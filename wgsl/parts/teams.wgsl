// Which rows and columns each thread of matvec.wgsl works on.
//
// A workgroup has TEAMS teams of LANES threads, and may have more threads to stage the input. A team
// computes ROWS outputs at a time, TILES times: each lane takes every LANES-th group of 32 columns,
// one in each turn.
//
// The outputs come in BANDS of the same weight types, and each band has its own workgroups.

#include parts/choice

const STEPS = (INPUT_GROUPS + LANES - 1) / LANES;
const TURNS = TILES * STEPS;

// A workgroup's outputs.
struct Share {
    band: u32,
    first_row: u32,
}

// A thread's place in the grid.
struct Worker {
    share: Share,
    team: u32,
    lane: u32,
    choice: Choice,
}

// These are written so that a compiler sees what is the same in every turn.
fn tile_of(turn: u32) -> u32 {
    return select(0, turn / STEPS, TILES > 1);
}

fn step_of(turn: u32) -> u32 {
    return select(turn, turn % STEPS, TILES > 1 || STEPS == 1);
}

fn input_group(worker: Worker, turn: u32) -> u32 {
    return step_of(turn) * LANES + worker.lane;
}

fn row_group(worker: Worker, turn: u32) -> u32 {
    let group = input_group(worker, turn);
    return select(group, group % GROUPS, STEPS * LANES > GROUPS);
}

fn output_row(share: Share, tile: u32, team: u32, sum: u32) -> u32 {
    return share.first_row + (tile * TEAMS + team) * ROWS + sum % ROWS;
}

// A gated matrix has its up rows after its gate rows.
fn weight_row(worker: Worker, turn: u32, sum: u32) -> u32 {
    let row = output_row(worker.share, tile_of(turn), worker.team, sum);
    return sum / ROWS * SHARD_ROWS + min(row, BAND_ROWS[worker.share.band + 1] - 1);
}

fn segment_for(worker: Worker, sum: u32) -> u32 {
    return segment_of(sum / ROWS * SHARD_ROWS + BAND_ROWS[worker.share.band]);
}

// An output of a workgroup. With one lane to a team, a thread finishes its own and needs no barrier.
struct Place {
    tile: u32,
    team: u32,
    sum: u32,
    row: u32,
    exists: bool,
}

fn place_of(item: u32, share: Share) -> Place {
    let tile = item / (TEAMS * ROWS);
    let team = item % TEAMS;
    let sum = item / TEAMS % ROWS;
    let row = output_row(share, tile, team, sum);
    return Place(tile, team, sum, FIRST_ROW + row, tile < TILES && row < BAND_ROWS[share.band + 1]);
}
