// The gated delta rule. Each value head keeps a [HEAD, HEAD] memory M, and for each token does
//   M *= decay;  M += k (beta (v - M'k))';  output = norm(M'q) * silu(z).
//
// mixed: [token, queries | keys | values], after the convolution.
// projections: [token, STRIDE], ending in z | alpha | beta.
// state: [2, VALUE_HEADS, QUADS, HEAD]. A pass writes the uncommitted copy.
// One workgroup walks one value head through the tokens; a thread keeps one column of M.

#include parts/cursor
#include parts/maths

var<uniform> cursor: Cursor;
var<storage> mixed: array<vec4f>;
var<storage> projections: array<f32>;
var<storage> gates: array<f32>;
var<storage> norm: array<f32>;
var<storage, read_write> state: array<vec4f>;
var<storage, read_write> output: array<f32>;

const MIXED_QUADS = (2 * KEY_HEADS + VALUE_HEADS) * QUADS;
const ALPHA_AT = STRIDE - 2 * VALUE_HEADS;
const Z_AT = ALPHA_AT - VALUE_HEADS * HEAD;

var<workgroup> query_and_key: array<vec4f, 2 * QUADS>;
var<workgroup> squares: array<f32, HEAD>;

fn softplus(x: f32) -> f32 {
    // A series where `log` is not accurate, just above 1.
    let small = exp(-min(abs(x), 80));
    let series = small * (1 - small * (1.0 / 2 - small / 3));
    return max(x, 0) + select(log(1 + small), series, small < 0.02);
}

@compute @workgroup_size(HEAD)
fn main(@builtin(local_invocation_index) column: u32, @builtin(workgroup_id) id: vec3u) {
    let head = id.x;
    var memory: array<vec4f, QUADS>;
    if cursor.position != 0 {
#unroll i QUADS
        memory[i] = state[((cursor.parity * VALUE_HEADS + head) * QUADS + i) * HEAD + column];
#end
    }

    for (var token = 0u; token < cursor.tokens; token++) {
        let row = token * MIXED_QUADS;
        if column < 2 * QUADS {
            let source = column / QUADS * KEY_HEADS + head % KEY_HEADS;
            query_and_key[column] = mixed[row + source * QUADS + column % QUADS];
        }
        let value = mixed[row + (2 * KEY_HEADS + head) * QUADS + column / 4][column % 4];
        let alpha = projections[token * STRIDE + ALPHA_AT + head];
        let beta = sigmoid(projections[token * STRIDE + ALPHA_AT + VALUE_HEADS + head]);
        let z = projections[token * STRIDE + Z_AT + head * HEAD + column];
        let decay = exp(max(gates[head] * softplus(alpha + gates[VALUE_HEADS + head]), -80));
        workgroupBarrier();

        var lengths = vec2f();
        var recalled = 0.0;
#unroll i QUADS
        let key = query_and_key[QUADS + i];
        lengths += vec2f(dot(query_and_key[i], query_and_key[i]), dot(key, key));
        recalled += dot(memory[i], key);
#end
        let unit = inverseSqrt(lengths + 1e-6);
        let correction = beta * (value - decay * recalled * unit.y) * unit.y;
        var result = 0.0;
#unroll i QUADS
        memory[i] = decay * memory[i] + correction * query_and_key[QUADS + i];
        result += dot(memory[i], query_and_key[i]);
#end
        result *= unit.x * inverseSqrt(f32(HEAD));
        squares[column] = result * result;
        workgroupBarrier();

        var total = 0.0;
        for (var i = 0u; i < HEAD; i++) {
            total += squares[i];
        }
        let normed = result * inverse_rms(total, HEAD, EPSILON) * norm[column];
        output[(token * VALUE_HEADS + head) * HEAD + column] = normed * z * sigmoid(z);
    }

#unroll i QUADS
    state[(((1 - cursor.parity) * VALUE_HEADS + head) * QUADS + i) * HEAD + column] = memory[i];
#end
}
