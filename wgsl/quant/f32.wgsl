// F32: 32-bit floats.

fn decode_f32(row: Row, group: u32) -> Group {
    var values: Group;
#unroll i 8
    values[i] = bitcast<vec4f>(chunk(row, group, i));
#end
    return values;
}
