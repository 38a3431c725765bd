// The input of a matrix-vector product. If STAGED, a workgroup first copies it to its own memory.
// A `norm`'s weights apply as it is loaded, and its factor to the finished sums.

#include parts/maths
#if PACKED
#include parts/packed_inputs
#else
#include parts/float_inputs
#end

var<storage> input: array<vec4f>;
#if norm
var<storage> norm: array<vec4f>;
#end

const LOAD_QUADS = select(4u, 1u, QUADWISE);
const LOADS = 8 * INPUT_GROUPS / LOAD_QUADS;
// The threads that each hold a part of the input's squares. Without staging, every team sees all.
const SQUARERS = select(LANES, min(THREADS, LOADS), STAGED);
const SUBTOTALS = select(LANES, 16, STAGED);

#if norm
var<private> own_squares: f32;
#if STAGED
var<workgroup> squares: array<array<f32, SUBTOTALS>, (SQUARERS + SUBTOTALS - 1) / SUBTOTALS>;
#else
var<workgroup> squares: array<array<f32, SUBTOTALS>, TEAMS>;
#end
#end

fn load_input(quad: u32) -> vec4f {
    let x = input[quad];
#if norm
    own_squares += dot(x, x);
    return x * norm[quad];
#else
    return x;
#end
}

#if STAGED
alias Loaded = array<vec4f, LOAD_QUADS>;
alias Loads = array<Loaded, STAGING_STEPS>;

fn load_inputs(thread: u32) -> Loads {
    var loads: Loads;
#unroll step STAGING_STEPS
    if step * THREADS + thread < LOADS {
        for (var i = 0u; i < LOAD_QUADS; i++) {
            loads[step][i] = load_input((step * THREADS + thread) * LOAD_QUADS + i);
        }
    }
#end
    return loads;
}

fn stage_inputs(thread: u32, loads: Loads) {
#unroll step STAGING_STEPS
    if step * THREADS + thread < LOADS {
        stage(step * THREADS + thread, loads[step]);
    }
#end
#if norm
    if thread < SQUARERS {
        squares[thread / SUBTOTALS][thread % SUBTOTALS] = own_squares;
    }
#end
}

fn share_inputs(thread: u32) {
    workgroupBarrier();
#if norm
    let column = THREADS - 1 - thread;  // the first threads have packing to do
    if column < SUBTOTALS {
        var subtotal = 0.0;
        for (var i = 0u; i < (SQUARERS + SUBTOTALS - 1) / SUBTOTALS; i++) {
            subtotal += squares[i][column];
        }
        squares[0][column] = subtotal;
    }
#end
    finish_staging(thread);
}

fn share_squares(thread: u32) {}  // `share_inputs` did
#else
fn share_squares(thread: u32) {
#if norm
    squares[thread / LANES][thread % LANES] = own_squares / f32(TILES);
#end
}
#end

// It holds after `share_squares` and a barrier.
fn norm_factor(team: u32) -> f32 {
#if norm
    var total = 0.0;
    for (var i = 0u; i < SUBTOTALS; i++) {
        total += squares[select(team, 0, STAGED)][i];
    }
    return inverse_rms(total, COLUMNS, EPSILON);
#else
    return 1;
#end
}
