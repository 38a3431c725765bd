// A short causal convolution along the tokens, one filter to a channel. One thread does one output.
//   GATED   input: [token, 3, CHANNELS] as b, c, x;  output = c * conv(b * x)
//   else    input: [token, STRIDE];                  output = silu(conv(its first CHANNELS))
// state: [2, TAPS - 1, CHANNELS] holds the latest inputs. A pass writes the uncommitted copy.

#include parts/cursor
#include parts/maths

var<uniform> cursor: Cursor;
var<storage> input: array<f32>;
var<storage> taps: array<f32>;  // [CHANNELS, TAPS]
var<storage, read_write> state: array<f32>;
var<storage, read_write> output: array<f32>;

const KEPT = TAPS - 1;

// `step` counts from the oldest input in the state.
fn signal(step: u32, channel: u32) -> f32 {
    if step < KEPT {
        return select(state[(cursor.parity * KEPT + step) * CHANNELS + channel], 0, cursor.position == 0);
    }
    let at = (step - KEPT) * STRIDE + channel;
#if GATED
    return input[at] * input[at + 2 * CHANNELS];
#else
    return input[at];
#end
}

@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let channel = id.x;
    let token = id.y;
    if channel >= CHANNELS {
        return;
    }
    var sum = 0.0;
    for (var tap = 0u; tap < TAPS; tap++) {
        let value = signal(token + tap, channel);
        sum += taps[channel * TAPS + tap] * value;
        if token == cursor.tokens - 1 && tap > 0 {
            state[((1 - cursor.parity) * KEPT + tap - 1) * CHANNELS + channel] = value;
        }
    }
#if GATED
    output[token * CHANNELS + channel] = sum * input[token * STRIDE + CHANNELS + channel];
#else
    output[token * CHANNELS + channel] = sum * sigmoid(sum);
#end
}
