// RoPE's factors for a pass's positions, which all layers share. A dimension turns into
// cosine * itself + sine * its partner, so a sine has its sign, and one that stays has 1 and 0.
// rotations: [token, HEAD / 4, cosines or sines, 4]. One thread does one dimension of token y.

#include parts/cursor

var<uniform> cursor: Cursor;
var<storage> turns: array<u32>;  // per pair of dimensions: turns per position, times 2^32
var<storage, read_write> rotations: array<f32>;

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

@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let dimension = id.x;
    if dimension >= HEAD {
        return;
    }
    let leads = select(dimension < ROTARY / 2, dimension % 2 == 0, ADJACENT_PAIRS);
    let pair = select(dimension, dimension / 2, ADJACENT_PAIRS) % (ROTARY / 2);
    // Whole turns overflow away, so the angle is as exact at a late position as at an early one.
    let turn = ROPE_SCALE * cos_sin((cursor.position + id.y) * turns[pair]);
    let at = id.y * 2 * HEAD + dimension / 4 * 8 + dimension % 4;
    rotations[at] = select(1, turn.x, dimension < ROTARY);
    rotations[at + 4] = select(0, select(turn.y, -turn.y, leads), dimension < ROTARY);
}
