// BF16: the upper halves of 32-bit floats.

fn fetch_bf16(row: Row, group: u32) -> Stored {
    return fetch_small_block(row, group, 4, 0);
}

fn decode_bf16(stored: Stored, group: u32) -> Group {
    var values: Group;
#unroll i 4
    let pairs = stored.chunks[i];
    let even = bitcast<vec4f>(pairs << vec4u(16));
    let odd = bitcast<vec4f>(pairs & vec4u(0xffff0000));
    values[2 * i] = vec4f(even.x, odd.x, even.y, odd.y);
    values[2 * i + 1] = vec4f(even.z, odd.z, even.w, odd.w);
#end
    return values;
}
