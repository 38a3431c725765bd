// What happens to a product on its way to `output`, [item, OUTPUTS]:
// residual + sigmoid(gate) * SCALE * activation(sum + bias, up + up's bias), each part optional.

#include parts/maths

var<storage, read_write> output: array<f32>;
#if bias
var<storage> bias: array<f32>;  // [half, MATRICES, OUTPUTS]
#end
#if gate
var<storage> gate: array<f32>;  // [item]
#end
#if residual
var<storage> residual: array<f32>;
#end

// `half` is 1 for the up half of a gated product.
fn bias_of(half: u32, expert: u32, row: u32) -> f32 {
#if bias
    return bias[(half * MATRICES + expert) * OUTPUTS + row];
#else
    return 0;
#end
}

fn residual_of(item: u32, row: u32) -> f32 {
#if residual
    return residual[item * OUTPUTS + row];
#else
    return 0;
#end
}

// What an output needs from memory, so that a kernel can load it early.
struct Addends {
    bias: vec2f,
    residual: f32,
}

fn addends_of(item: u32, expert: u32, row: u32) -> Addends {
#if GATED
    let biases = vec2f(bias_of(0, expert, row), bias_of(1, expert, row));
#else
    let biases = vec2f(bias_of(0, expert, row), 0);
#end
    return Addends(biases, residual_of(item, row));
}

fn activate(x: f32, up: f32) -> f32 {
#if SWIGLU
    return x * sigmoid(x) * up;
#elif GEGLU
    let inner = clamp(x, -20, 20);
    return x * sigmoid(1.5957691216 * (inner + 0.044715 * inner * inner * inner)) * up;
#elif CLAMPED_SWIGLU
    let capped = min(x, 7);
    return capped * sigmoid(1.702 * capped) * (clamp(up, -7, 7) + 1);
#else
    return x;
#end
}

// `sums` has the up half's second.
fn finish(item: u32, row: u32, sums: vec2f, addends: Addends) {
    var value = SCALE * activate(sums.x + addends.bias.x, sums.y + addends.bias.y);
#if SOFT_CAP
    // A value that is not finite must reach the guard as it is.
    let finite = (bitcast<u32>(value) & 0x7f800000) != 0x7f800000;
    value = select(value, SOFT_CAP * bounded_tanh(value / SOFT_CAP), finite);
#end
#if gate
    value *= sigmoid(gate[item]);
#end
    output[item * OUTPUTS + row] = value + addends.residual;
}
