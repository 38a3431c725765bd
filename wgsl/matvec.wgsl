// Matrix-vector products for one token: the whole of decoding's weight traffic.
//
//   plain        output[row]       = W[row] . input
//   EACH_EXPERT  output[rank, row] = W[rank's slot, row] . input            (gate and up)
//   SUM_EXPERTS  output[row]       = sum of weight * W[slot, row] . input[rank]     (down)
//
// `norm` applies an RMS norm to the input first. With `router_logits`, each workgroup finds its
// own expert, which saves the router a dispatch. parts/epilogue.wgsl does the rest.
//
// A workgroup is TEAMS teams of LANES threads. A team computes ROWS outputs: each lane takes every
// LANES-th group of 32 columns, and their sums meet in workgroup memory.

#include parts/weights
#include parts/epilogue

var<storage> input: array<vec4f>;
#if norm
var<storage> norm: array<vec4f>;
#end
#if router_logits
#include parts/routing
#elif choices
#include parts/choice
var<storage> choices: array<Choice>;
#end

const THREADS = TEAMS * LANES;
const PITCH = LANES | 1;  // keeps the teams' sums in different banks

var<workgroup> sums: array<f32, SUMS * TEAMS * PITCH>;
#if norm
var<workgroup> squares: array<f32, THREADS>;
#end
#if STAGED
// Transposed, so that neighbouring lanes read neighbours.
var<workgroup> staged: array<vec4f, 8 * (INPUT_GROUPS | 1)>;
#end

// Four inputs, times whatever scales them. Adds their squares to `total`.
fn load_input(quad: u32, total: ptr<function, f32>) -> vec4f {
    let x = input[quad];
#if norm
    *total += dot(x, x);
    return x * norm[quad];
#elif SUM_EXPERTS
    let choice = choices[quad / (8 * GROUPS)];
    return select(x * choice.weight, vec4f(), choice.slot == ABSENT);
#else
    return x;
#end
}

fn team_sum(index: u32, team: u32) -> f32 {
    var sum = 0.0;
    for (var lane = 0u; lane < LANES; lane++) {
        sum += sums[(index * TEAMS + team) * PITCH + lane];
    }
    return sum;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(local_invocation_index) thread: u32, @builtin(workgroup_id) id: vec3u) {
    let rank = id.y;
    var own_squares = 0.0;
#if STAGED
#unroll step STAGING_STEPS
    let quad = step * THREADS + thread;
    if quad < 8 * INPUT_GROUPS {
        staged[quad % 8 * (INPUT_GROUPS | 1) + quad / 8] = load_input(quad, &own_squares);
    }
#end
#if norm
    squares[thread] = own_squares;
#end
#end

#if router_logits
    rank_experts(thread, 0);
    if id.x == 0 && thread == 0 && FIRST_ROW == 0 {
        write_choice(0, rank);
    }
    let expert = ranked[rank].x;
    let slot = ranked[rank].y;
#else
#if EACH_EXPERT
    let expert = choices[rank].expert;
    let slot = choices[rank].slot;
#else
    const expert = 0u;
    const slot = 0u;
#end
#if STAGED
    workgroupBarrier();
#end
#end

    let first_row = (id.x * TEAMS + thread / LANES) * ROWS;
    var sum: array<f32, SUMS>;
    for (var step = 0u; step < (INPUT_GROUPS + LANES - 1) / LANES; step++) {
        let group = step * LANES + thread % LANES;
        if group >= INPUT_GROUPS {
            break;
        }
#if SUM_EXPERTS
        let slot = choices[group / GROUPS].slot;
#end
#if choices
        // A pass that misses is never committed: it runs on only to learn what later layers want.
        if slot == ABSENT {
            continue;
        }
#end
        var x: Group;
#unroll i 8
#if STAGED
        x[i] = staged[i * (INPUT_GROUPS | 1) + group];
#else
        x[i] = load_input(group * 8 + i, &own_squares);
#end
#end
#unroll s SUMS
        let row = s / ROWS * SHARD_ROWS + min(first_row + s % ROWS, SHARD_ROWS - 1);
        let w = weight_group(slot, row, group % GROUPS);
        var products = w[0] * x[0];
#unroll i 7
        products = fma(w[i + 1], x[i + 1], products);
#end
        sum[s] += (products.x + products.y) + (products.z + products.w);
#end
    }

#unroll s SUMS
    sums[(s * TEAMS + thread / LANES) * PITCH + thread % LANES] = sum[s];
#end
#if norm
    // Staging spread the squares over all threads. Without it, each team has seen them all.
    if !STAGED {
        squares[thread] = own_squares;
    } else if thread < LANES {
        for (var team = 1u; team < TEAMS; team++) {
            own_squares += squares[team * LANES + thread];
        }
        squares[thread] = own_squares;
    }
#end
#if MEET
    workgroupBarrier();
#end

    // With one lane to a team, each thread finishes its own rows and needs no barrier.
    for (var turn = 0u; turn < (ROWS + LANES - 1) / LANES; turn++) {
        let team = thread % TEAMS;
        let index = turn * LANES + thread / TEAMS;
        let row = (id.x * TEAMS + team) * ROWS + index;
        if index >= ROWS || row >= SHARD_ROWS {
            break;
        }
        var both = vec2f(team_sum(index, team), 0);
#if GATED
        both.y = team_sum(ROWS + index, team);
#end
#if norm
        var total = 0.0;
        for (var i = 0u; i < LANES; i++) {
            total += squares[select(team * LANES, 0, STAGED) + i];
        }
        both *= inverse_rms(total, COLUMNS, EPSILON);
#end
#if SUM_EXPERTS
        for (var each = 0u; each < USED; each++) {
            both.x += choices[each].weight * bias_of(0, choices[each].expert, FIRST_ROW + row);
        }
        store(0, FIRST_ROW + row, both.x);
#else
        finish(rank, expert, FIRST_ROW + row, both.x, both.y);
#end
    }
}
