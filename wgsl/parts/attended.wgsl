// The last step of attention: divides by the softmax's total. output: [token, HEADS, HEAD].

#include parts/maths
#if OUTPUT_GATE
#include parts/projections
#end

var<storage, read_write> output: array<vec4f>;
#if sinks
var<storage> sinks: array<f32>;  // per head: a score that takes weight and gives no value
#end

// `sum` and `total` are weighted by exp(score - peak).
fn store_attended(token: u32, head: u32, quad: u32, sum: vec4f, total: f32, peak: f32) {
#if sinks
    var value = sum / (total + exp(min(sinks[head] - peak, 80)));
#else
    var value = sum / total;
#end
#if OUTPUT_GATE
    // Each query is followed by its gate.
    let gate = projections[(token * STRIDE + head * QUERY_STEP + HEAD) / 4 + quad];
#unroll i 4
    value[i] *= sigmoid(gate[i]);
#end
#end
    output[(token * HEADS + head) * (HEAD / 4) + quad] = value;
}
