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

// The cosine and sine of `phase` / 2^32 turns. WGSL's own `sin` and `cos` promise only 11 bits.
fn cos_sin(phase: u32) -> vec2f {
    let quarter = (phase + 0x20000000) >> 30;
    let x = f32(bitcast<i32>(phase - (quarter << 30))) * 1.4629180793e-9;
    var series = vec2f(1);
#unroll i 4
    const n = f32(8 - 2 * i);
    series = 1 - series * x * x * (1 / vec2f(n * (n - 1), n * (n + 1)));
#end
    series.y *= x;
    let half = select(series, vec2f(-series.y, series.x), quarter % 2 == 1);
    return select(half, -half, quarter >= 2);
}
