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
    var y: array<vec4f, STEPS>;
    var squares = vec2f();
#unroll i STEPS
    let quad = i * THREADS + thread;
    if quad < QUADS {
        x[i] = input[row + quad];
#if second
        y[i] = second[row + quad];
#end
        squares += vec2f(dot(x[i], x[i]), dot(y[i], y[i]));
    }
#end
    var total = workgroup_sum(thread, squares);

#if second
    squares = vec2f();
#unroll i STEPS
    let quad = min(i * THREADS + thread, QUADS - 1);
    x[i] = x[i] * inverse_rms(total.x, WIDTH, EPSILON) * first_norm[quad]
        + y[i] * inverse_rms(total.y, WIDTH, EPSILON) * second_norm[quad];
    squares.x += dot(x[i], x[i]);
#end
    total = workgroup_sum(thread, squares);
#end

#unroll i STEPS
    let quad = i * THREADS + thread;
    if quad < QUADS {
        var value = x[i] * inverse_rms(total.x, WIDTH, EPSILON) * norm[quad];
#if residual
        value += residual[row + quad];
#end
#if scale
        value *= scale;
#end
        output[row + quad] = value;
    }
#end
}
