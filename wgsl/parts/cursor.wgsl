// Where a pass is in the text. It lives on the GPU, so that one tape serves every token.

struct Cursor {
    position: u32,  // of the pass's first token
    tokens: u32,
    parity: u32,  // which copy of each recurrent state is the committed one
    guard_bits: u32,  // the largest magnitude that the guard lets through, as a float's bits
}
