// A product's input as floats.

alias Inputs = array<vec4f, 8>;

#if STAGED
// Transposed, so that neighbouring lanes read neighbours.
var<workgroup> staged: array<array<vec4f, INPUT_GROUPS | 1>, 8>;

fn stage(quad: u32, loaded: Loaded) {
    staged[quad % 8][quad / 8] = loaded[0];
}

fn finish_staging(thread: u32) {}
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
