// F32: 32-bit floats.

fn fetch_f32(row: Row, group: u32) -> Stored {
    return fetch_small_block(row, group, 8, 0);
}

fn decode_f32(stored: Stored, group: u32) -> Group {
    var values: Group;
#unroll i 8
    values[i] = bitcast<vec4f>(stored.chunks[i]);
#end
    return values;
}
