// A product's input as 16-bit integers, for GPUs that multiply four pairs of bytes at once.
// A piece is 16 inputs that share a unit. Each is unit * (256 * high + low), with two signed bytes,
// and is off by at most 1 / 65,000 of the piece's largest.

const MOST_UNITS = 32512.0;
// A float this large keeps a whole number in its low bits. The 128 is for the low byte's sign.
const ROUNDER = 12582912.0 + 128;

struct Piece {
    high: vec4u,
    low: vec4u,
    unit: f32,
    sum: f32,
}

alias Inputs = array<Piece, 2>;

// [half][plane][group], so that neighbouring lanes read neighbours.
var<workgroup> planes: array<array<array<vec4u, INPUT_GROUPS | 1>, select(2, 4, QUADWISE)>, 2>;
const HIGH = 0;
const LOW = 1;
const UNIT_AND_SUM = 2;

#if QUADWISE
// Neighbouring threads load neighbouring quads, which is faster. A piece is then packed in place.
fn stage(quad: u32, loaded: Loaded) {
    planes[quad / 4 % 2][quad % 4][quad / 8] = bitcast<vec4u>(loaded[0]);
}

fn finish_staging(thread: u32) {
    for (var step = 0u; step < (2 * INPUT_GROUPS + THREADS - 1) / THREADS; step++) {
        let piece = step * THREADS + thread;
        if piece >= 2 * INPUT_GROUPS {
            break;
        }
        let half = u32(piece >= INPUT_GROUPS);
        let group = piece - half * INPUT_GROUPS;
        var quads: array<vec4f, 4>;
#unroll i 4
        quads[i] = bitcast<vec4f>(planes[half][i][group]);
#end
        planes[half][UNIT_AND_SUM][group] = bitcast<vec4u>(pack(half, group, quads).xyxy);
    }
    workgroupBarrier();
}

fn unit_and_sum(half: u32, group: u32) -> vec2f {
    return bitcast<vec2f>(planes[half][UNIT_AND_SUM][group].xy);
}
#else
var<workgroup> units_and_sums: array<array<vec2f, INPUT_GROUPS>, 2>;

fn stage(piece: u32, loaded: Loaded) {
    units_and_sums[piece % 2][piece / 2] = pack(piece % 2, piece / 2, loaded);
}

fn finish_staging(thread: u32) {}

fn unit_and_sum(half: u32, group: u32) -> vec2f {
    return units_and_sums[half][group];
}
#end

// Stores a piece's bytes, and gives its unit and its sum.
fn pack(half: u32, group: u32, quads: array<vec4f, 4>) -> vec2f {
    // Compared as bits, so that a value that is not finite becomes the unit and reaches the guard.
    var sizes = vec4u(0x0d000000);
#unroll i 4
    sizes = max(sizes, magnitude_bits(quads[i]));
#end
    let unit = bitcast<f32>(max(max(sizes.x, sizes.y), max(sizes.z, sizes.w))) / MOST_UNITS;
    var high: vec4u;
    var low: vec4u;
#unroll i 4
    let whole = bitcast<vec4u>(fma(quads[i], vec4f(1 / unit), vec4f(ROUNDER)));
    let pairs = (whole.xy & vec2u(0xffff)) | (whole.zw << vec2u(16));
    high[i] = ((pairs.x >> 8) & 0x00ff00ff) | (pairs.y & 0xff00ff00);
    low[i] = ((pairs.x & 0x00ff00ff) | ((pairs.y << 8) & 0xff00ff00)) ^ 0x80808080;
#end
    planes[half][HIGH][group] = high;
    planes[half][LOW][group] = low;
    return unit * vec2f(1, dot_piece(vec4u(0x01010101), high, low));
}

fn inputs_of(group: u32) -> Inputs {
    var x: Inputs;
#unroll half 2
    let both = unit_and_sum(half, group);
    x[half] = Piece(planes[half][HIGH][group], planes[half][LOW][group], both.x, both.y);
#end
    return x;
}

fn dot_bytes(a: vec4u, b: vec4u) -> i32 {
    return dot4I8Packed(a.x, b.x) + dot4I8Packed(a.y, b.y) + dot4I8Packed(a.z, b.z) + dot4I8Packed(a.w, b.w);
}

fn dot_piece(bytes: vec4u, high: vec4u, low: vec4u) -> f32 {
    return f32(256 * dot_bytes(bytes, high) + dot_bytes(bytes, low));
}

fn dot_group(w: Group, x: Inputs) -> f32 {
    var sum = 0.0;
#unroll half 2
    let product = dot_piece(w.halves[half], x[half].high, x[half].low);
    sum = fma(w.scale[half] * x[half].unit, product, fma(w.offset[half], x[half].sum, sum));
#end
    return sum;
}
