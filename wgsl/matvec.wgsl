// Matrix-vector products for one token: the whole of decoding's weight traffic.
//
//   plain        output[row]       = W[row] . input
//   EACH_EXPERT  output[rank, row] = W[rank's slot, row] . input            (gate and up)
//   SUM_EXPERTS  output[row]       = sum of weight * W[slot, row] . input[rank]     (down)
//
// `norm` applies an RMS norm to the input first. With `router_logits`, each workgroup finds its
// own expert, which saves the router a dispatch. parts/epilogue.wgsl does the rest.
//
// A workgroup has TEAMS teams of LANES threads, and may have more threads to stage the input. A team
// computes ROWS outputs at a time, TILES times: each lane takes every LANES-th group of 32 columns,
// and their sums meet in workgroup memory. If AHEAD, a thread fetches its next turn's weights before
// it multiplies, and its first turn's before the input is staged.

#include parts/weights
#include parts/choice
#include parts/epilogue
#include parts/input
#if router_logits
#include parts/routing
#elif choices
var<storage> choices: array<Choice>;
#end

const STEPS = (INPUT_GROUPS + LANES - 1) / LANES;
const TURNS = TILES * STEPS;

// [tile, sum, team][lane]. The pitch keeps the teams in different banks.
var<workgroup> sums: array<array<f32, PITCH>, TILES * SUMS * TEAMS>;

// A thread's place in the grid.
struct Worker {
    workgroup: u32,
    team: u32,
    lane: u32,
    choice: Choice,
}

// One turn's weights or, unless AHEAD, only where they are: holding them slows a software adapter.
struct Fetched {
#if AHEAD
    stored: array<Stored, SUMS>,
#else
    slot: u32,
#end
    weight: f32,
    present: bool,
}

var<private> fetched: Fetched;

fn first_row_of(workgroup: u32, tile: u32, team: u32) -> u32 {
    return ((workgroup * TILES + tile) * TEAMS + team) * ROWS;
}

// A gated matrix has its up rows after its gate rows.
fn weight_row(worker: Worker, turn: u32, sum: u32) -> u32 {
    let row = first_row_of(worker.workgroup, turn / STEPS, worker.team) + sum % ROWS;
    return sum / ROWS * SHARD_ROWS + min(row, SHARD_ROWS - 1);
}

fn fetch(worker: Worker, turn: u32) {
    let group = turn % STEPS * LANES + worker.lane;
#if SUM_EXPERTS
    let choice = choices[min(group / GROUPS, USED - 1)];
#else
    let choice = worker.choice;
#end
    fetched.weight = choice.weight;
    // A pass that misses is never committed: it runs on only to learn what later layers want.
    fetched.present = (INPUT_GROUPS % LANES == 0 || group < INPUT_GROUPS) && choice.slot != ABSENT;
#if AHEAD
    if fetched.present {
#unroll s SUMS
        fetched.stored[s] = fetch_group(choice.slot, weight_row(worker, turn, s), group % GROUPS);
#end
    }
#else
    fetched.slot = choice.slot;
#end
}

// Fills one lane of `sums`. `zero` is 0, which the compiler cannot know, so the loop stays a loop.
fn multiply(worker: Worker, zero: u32) {
    var sum: array<f32, SUMS>;
    for (var turn = 0u; turn < TURNS + select(0, zero, TURNS > 1); turn++) {
#if AHEAD
        let now = fetched;
        if turn + 1 < TURNS {
            fetch(worker, turn + 1);
        }
#else
        fetch(worker, turn);
        let now = fetched;
#end
        let group = turn % STEPS * LANES + worker.lane;
        if now.present {
            let x = inputs_of(group);
#unroll s SUMS
#if AHEAD
            let w = decode_group(now.stored[s], weight_row(worker, turn, s), group % GROUPS);
#else
            let w = weight_group(now.slot, weight_row(worker, turn, s), group % GROUPS);
#end
            sum[s] += now.weight * dot_group(w, x);
#end
        }
        if turn % STEPS == STEPS - 1 {
#unroll s SUMS
            sums[(turn / STEPS * SUMS + s) * TEAMS + worker.team][worker.lane] = sum[s];
            sum[s] = 0;
#end
        }
    }
}

fn team_sum(tile: u32, sum: u32, team: u32) -> f32 {
    let lanes = &sums[(tile * SUMS + sum) * TEAMS + team];
    var four: vec4f;
#unroll lane LANES
    four[lane % 4] += (*lanes)[lane];
#end
    return (four.x + four.y) + (four.z + four.w);
}

fn addends_for(rank: u32, expert: u32, row: u32) -> Addends {
#if SUM_EXPERTS
    var bias = 0.0;
    for (var each = 0u; each < USED; each++) {
        bias += choices[each].weight * bias_of(0, choices[each].expert, row);
    }
    return Addends(vec2f(bias, 0), residual_of(0, row));
#else
    return addends_of(rank, expert, row);
#end
}

// An output of a workgroup. With one lane to a team, a thread finishes its own and needs no barrier.
struct Place {
    tile: u32,
    team: u32,
    sum: u32,
    row: u32,  // SHARD_ROWS or more if there is none
}

fn place_of(item: u32, workgroup: u32) -> Place {
    let tile = item / (TEAMS * ROWS);
    let team = item % TEAMS;
    let sum = item / TEAMS % ROWS;
    let row = first_row_of(workgroup, tile, team) + sum;
    return Place(tile, team, sum, select(SHARD_ROWS, row, tile < TILES));
}

@compute @workgroup_size(THREADS)
fn main(@builtin(local_invocation_index) thread: u32, @builtin(workgroup_id) id: vec3u) {
    let rank = id.y;
#if STAGED
    let loads = load_inputs(thread);
#end
#if router_logits
    rank_experts(thread, 0);
    if id.x == 0 && thread == THREADS - 1 && FIRST_ROW == 0 {
        write_choice(0, rank);
    }
    let own = Choice(ranked[rank].x, ranked[rank].y, 1);
#elif EACH_EXPERT
    let own = Choice(choices[rank].expert, choices[rank].slot, 1);
#else
    const own = Choice(0, 0, 1);
#end
    let worker = Worker(id.x, thread / LANES, thread % LANES, own);
#if AHEAD
    if worker.team < TEAMS {
        fetch(worker, 0);
    }
#end
    // Loaded now, they cost no wait at the end.
    var addends: array<Addends, FINISHES>;
#unroll n FINISHES
    let row = place_of(n * THREADS + thread, id.x).row;
    if row < SHARD_ROWS {
        addends[n] = addends_for(rank, own.expert, FIRST_ROW + row);
    }
#end
#if STAGED
    stage_inputs(thread, loads);
#end

    if worker.team < TEAMS {
        multiply(worker, id.z);
    }
    share_squares(thread);
#if MEET
    workgroupBarrier();
#end

#unroll n FINISHES
    let place = place_of(n * THREADS + thread, id.x);
    if place.row < SHARD_ROWS {
        var both = vec2f(team_sum(place.tile, place.sum, place.team), 0);
#if GATED
        both.y = team_sum(place.tile, ROWS + place.sum, place.team);
#end
        finish(rank, FIRST_ROW + place.row, both * norm_factor(place.team), addends[n]);
    }
#end
}
