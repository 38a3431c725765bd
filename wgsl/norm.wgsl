// RMS norms of [token, WIDTH] rows, with what surrounds them:
//   output = scale * (residual + norm(x)),  where with a second input
//   x = first_norm(input) + second_norm(second).
// One workgroup does one token, and holds it in registers.

#include parts/maths
#include parts/workgroup_sum

var<storage> input: array<vec4f>;
var<storage> norm: array<vec4f>;
var<storage, read_write> output: array<vec4f>;
#if second
var<storage> first_norm: array<vec4f>;
var<storage> second: array<vec4f>;
var<storage> second_norm: array<vec4f>;
#end
#if residual
var<storage> residual: array<vec4f>;
#end
#if scale
var<storage> scale: f32;
#end

const QUADS = WIDTH / 4;

@compute @workgroup_size(THREADS)
fn main(@builtin(local_invocation_index) thread: u32, @builtin(workgroup_id) id: vec3u) {
    let row = id.x * QUADS;
    var x: array<vec4f, STEPS>;
    var weight: array<vec4f, STEPS>;
    var added: array<vec4f, STEPS>;
    var y: array<vec4f, STEPS>;
    var inner_weights: array<array<vec4f, 2>, STEPS>;
    // Everything is loaded before any of it is used, so that the loads wait together.
#unroll i STEPS
    let quad = i * THREADS + thread;
    if quad < QUADS {
        x[i] = input[row + quad];
        weight[i] = norm[quad];
#if residual
        added[i] = residual[row + quad];
#end
#if second
        y[i] = second[row + quad];
        inner_weights[i] = array(first_norm[quad], second_norm[quad]);
#end
    }
#end
#if scale
    let factor = scale;
#else
    const factor = 1.0;
#end
    var squares = vec2f();
#unroll i STEPS
    squares += vec2f(dot(x[i], x[i]), dot(y[i], y[i]));
#end
    var total = workgroup_sum(thread, squares);

#if second
    squares = vec2f();
#unroll i STEPS
    x[i] = x[i] * inner_weights[i][0] * inverse_rms(total.x, WIDTH, EPSILON)
        + y[i] * inner_weights[i][1] * inverse_rms(total.y, WIDTH, EPSILON);
    squares.x += dot(x[i], x[i]);
#end
    total = workgroup_sum(thread, squares);
#end

#unroll i STEPS
    let quad = i * THREADS + thread;
    if quad < QUADS {
        output[row + quad] = factor * (added[i] + x[i] * inverse_rms(total.x, WIDTH, EPSILON) * weight[i]);
    }
#end
}
