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

fn store(item: u32, row: u32, product: f32) {
    var value = SCALE * product;
#if SOFT_CAP
    // A value that is not finite must reach the guard as it is.
    let finite = (bitcast<u32>(value) & 0x7f800000) != 0x7f800000;
    value = select(value, SOFT_CAP * bounded_tanh(value / SOFT_CAP), finite);
#end
#if gate
    value *= sigmoid(gate[item]);
#end
#if residual
    value += residual[item * OUTPUTS + row];
#end
    output[item * OUTPUTS + row] = value;
}

fn finish(item: u32, expert: u32, row: u32, sum: f32, up: f32) {
    store(item, row, activate(sum + bias_of(0, expert, row), up + bias_of(1, expert, row)));
}
