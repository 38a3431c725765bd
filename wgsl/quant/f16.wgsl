// F16: 16-bit floats.

fn fetch_f16(row: Row, group: u32) -> Stored {
    return fetch_small_block(row, group, 4, 0);
}

fn decode_f16(stored: Stored, group: u32) -> Group {
    var values: Group;
#unroll i 4
    let pairs = stored.chunks[i];
    values[2 * i] = vec4f(unpack2x16float(pairs.x), unpack2x16float(pairs.y));
    values[2 * i + 1] = vec4f(unpack2x16float(pairs.z), unpack2x16float(pairs.w));
#end
    return values;
}
