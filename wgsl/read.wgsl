// Reads a buffer and does nothing with it: the yardstick for matvec.wgsl's bandwidth.
// One workgroup reads STEPS x THREADS x 16 bytes.

var<storage> weights: array<vec4u>;
var<storage, read_write> output: array<u32>;

@compute @workgroup_size(THREADS)
fn main(@builtin(local_invocation_index) thread: u32, @builtin(workgroup_id) id: vec3u) {
    var seen = vec4u();
#unroll i STEPS
    seen ^= weights[(id.x * STEPS + i) * THREADS + thread];
#end
    if all(seen == vec4u(1, 2, 3, 4)) {
        output[0] = 1;
    }
}
