// One of the experts that the router chose for a token.

const ABSENT = 0xffffffffu;

struct Choice {
    expert: u32,
    slot: u32,  // from the page table; ABSENT is a miss
    weight: f32,
}
