// Small functions that several kernels use.

const LOWEST = -3e38f;

// An integer that orders as the float does. NaN has a place too, so the order is always total.
fn ordinal(value: f32) -> u32 {
    let raw = bitcast<u32>(value);
    return select(raw | 0x80000000, ~raw, raw >= 0x80000000);
}

fn from_ordinal(key: u32) -> f32 {
    return bitcast<f32>(select(~key, key & 0x7fffffff, key >= 0x80000000));
}

// Sizes that order as integers, with infinity and NaN above all others.
fn magnitude_bits(values: vec4f) -> vec4u {
    return bitcast<vec4u>(values) & vec4u(0x7fffffff);
}

// The bounds keep `exp` finite: WGSL leaves overflow undefined.
fn sigmoid(x: f32) -> f32 {
    return 1 / (1 + exp(min(-x, 80)));
}

fn bounded_tanh(x: f32) -> f32 {
    return tanh(clamp(x, -15, 15));
}

fn inverse_rms(squares: f32, count: u32, epsilon: f32) -> f32 {
    return inverseSqrt(squares / f32(count) + epsilon);
}
