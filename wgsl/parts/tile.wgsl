// Up to TILE_TOKENS of the (token, rank) pairs that chose one expert: a range of the token map.

struct Tile {
    expert: u32,
    first: u32,
    count: u32,
}
