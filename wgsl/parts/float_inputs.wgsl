// A product's input as floats. A piece, which one thread stages, is four of them.

const PIECE_QUADS = 1u;

alias Inputs = array<vec4f, 8>;

#if STAGED
// Transposed, so that neighbouring lanes read neighbours.
var<workgroup> staged: array<array<vec4f, INPUT_GROUPS | 1>, 8>;

fn stage(piece: u32, quads: array<vec4f, PIECE_QUADS>) {
    staged[piece % 8][piece / 8] = quads[0];
}
#end

fn inputs_of(group: u32) -> Inputs {
    var x: Inputs;
#unroll i 8
#if STAGED
    x[i] = staged[i][group];
#else
    x[i] = load_input(group * 8 + i);
#end
#end
    return x;
}

fn dot_group(w: Group, x: Inputs) -> f32 {
    var products = w[0] * x[0];
#unroll i 7
    products = fma(w[i + 1], x[i + 1], products);
#end
    return (products.x + products.y) + (products.z + products.w);
}
