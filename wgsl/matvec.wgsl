// Matrix-vector products for one token: the whole of decoding's weight traffic.
//
//   plain        output[row]       = W[row] . input
//   EACH_EXPERT  output[rank, row] = W[rank's slot, row] . input            (gate and up)
//   SUM_EXPERTS  output[row]       = sum of weight * W[slot, row] . input[rank]     (down)
//
// `norm` applies an RMS norm to the input first. With `router_logits`, each workgroup finds its
// own expert, which saves the router a dispatch. parts/epilogue.wgsl does the rest.
//
// A workgroup computes a run of outputs, which parts/teams.wgsl deals out to its threads. Their sums
// meet in workgroup memory. If AHEAD, a thread fetches its next turn's weights before it multiplies,
// and its first turn's before it waits for the other threads' staging.

#include parts/weights
#include parts/teams
#include parts/epilogue
#include parts/input
#if router_logits
#include parts/routing
#elif choices
var<storage> choices: array<Choice>;
#end

// [tile, sum, team][lane]. The pitch keeps the teams in different banks.
var<workgroup> sums: array<array<f32, PITCH>, TILES * SUMS * TEAMS>;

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

fn fetch_for(worker: Worker, turn: u32, sum: u32, slot: u32) -> Stored {
    return fetch_group(segment_for(worker, sum), slot, weight_row(worker, turn, sum), row_group(worker, turn));
}

fn fetch(worker: Worker, turn: u32) {
    let group = input_group(worker, turn);
#if SUM_EXPERTS
    let choice = choices[min(group / GROUPS, USED - 1)];
#else
    let choice = worker.choice;
#end
    fetched.weight = choice.weight;
    // A pass that misses is never committed: it runs on only to learn what later layers want.
    fetched.present = (INPUT_GROUPS % LANES == 0 || group < INPUT_GROUPS) && choice.slot != ABSENT;
#if AHEAD
    // Loading something is faster than a branch.
#unroll s SUMS
    fetched.stored[s] = fetch_for(worker, turn, s, select(choice.slot, 0, choice.slot == ABSENT));
#end
#else
    fetched.slot = choice.slot;
#end
}

// Fills one lane of `sums`. `zero` is 0, which the compiler cannot know, so the loop stays a loop.
fn multiply(worker: Worker, zero: u32) {
    var sum: array<f32, SUMS>;
    let turns = TURNS + select(0, zero, TURNS > 1);
    for (var turn = 0u; turn < turns; turn++) {
#if AHEAD
        let now = fetched;
        if turn + 1 < TURNS {
            fetch(worker, turn + 1);
        }
#else
        fetch(worker, turn);
        let now = fetched;
#end
        if now.present {
            let x = inputs_of(input_group(worker, turn));
#unroll s SUMS
#if AHEAD
            let stored = now.stored[s];
#else
            let stored = fetch_for(worker, turn, s, now.slot);
#end
            let product = dot_group(decode_group(segment_for(worker, s), stored, row_group(worker, turn)), x);
#if SUM_EXPERTS
            sum[s] += now.weight * product;
#else
            sum[s] += product;
#end
#end
        }
        if step_of(turn) == STEPS - 1 {
#unroll s SUMS
            sums[(tile_of(turn) * SUMS + s) * TEAMS + worker.team][worker.lane] = sum[s];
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

fn compute(thread: u32, share: Share, rank: u32, zero: u32) {
#if STAGED
    let loads = load_inputs(thread);
#end
#if router_logits
    rank_experts(thread, 0);
    if FIRST_ROW + share.first_row == 0 && thread == THREADS - 1 {
        write_choice(0, rank);
    }
    let own = Choice(ranked[rank].x, ranked[rank].y, 1);
#elif EACH_EXPERT
    let own = Choice(choices[rank].expert, choices[rank].slot, 1);
#else
    const own = Choice(0, 0, 1);
#end
    let worker = Worker(share, thread / LANES, thread % LANES, own);
    // In this order: NVIDIA's compiler makes a later use of the input wait for the weights too.
#if STAGED
    stage_inputs(thread, loads);
#end
#if AHEAD
    if worker.team < TEAMS {
        fetch(worker, 0);
    }
#end
#if STAGED
    share_inputs(thread);
#end
    // Loaded now, they cost no wait at the end.
    var addends: array<Addends, FINISHES>;
#unroll n FINISHES
    let place = place_of(n * THREADS + thread, share);
    if place.exists {
        addends[n] = addends_for(rank, own.expert, place.row);
    }
#end

    if worker.team < TEAMS {
        multiply(worker, zero);
    }
    share_squares(thread);
#if MEET
    workgroupBarrier();
#end

#unroll n FINISHES
    let place = place_of(n * THREADS + thread, share);
    if place.exists {
        var both = vec2f(team_sum(place.tile, place.sum, place.team), 0);
#if GATED
        both.y = team_sum(place.tile, ROWS + place.sum, place.team);
#end
        finish(rank, place.row, both * norm_factor(place.team), addends[n]);
    }
#end
}

// Inlining gives each band its own copy of `compute`, with no branch on the type.
@compute @workgroup_size(THREADS)
fn main(@builtin(local_invocation_index) thread: u32, @builtin(workgroup_id) id: vec3u) {
#unroll band BANDS
    if band == BANDS - 1 || id.x < BAND_WORKGROUPS[band + 1] {
        let first_row = BAND_ROWS[band] + (id.x - BAND_WORKGROUPS[band]) * TILES * TEAMS * ROWS;
        compute(thread, Share(band, first_row), id.y, id.z);
        return;
    }
#end
}
