// Sorts a chunk's (token, rank) pairs by expert, and cuts each expert's share into tiles.
// choices: [token, USED] -> token_map: [pair], tiles: [MAX_TILES], the unused ones empty.
// One workgroup does it all. The order within an expert varies, and no result depends on it.

#include parts/choice
#include parts/cursor
#include parts/tile

var<uniform> cursor: Cursor;
var<storage> choices: array<Choice>;
var<storage, read_write> token_map: array<u32>;
var<storage, read_write> tiles: array<Tile>;

var<workgroup> counts: array<atomic<u32>, EXPERTS>;
var<workgroup> offsets: array<atomic<u32>, EXPERTS>;

@compute @workgroup_size(THREADS)
fn main(@builtin(local_invocation_index) thread: u32) {
    let pairs = cursor.tokens * USED;
    for (var pair = thread; pair < pairs; pair += THREADS) {
        atomicAdd(&counts[choices[pair].expert], 1);
    }
    for (var tile = thread; tile < MAX_TILES; tile += THREADS) {
        tiles[tile] = Tile();
    }
    workgroupBarrier();
    storageBarrier();

    for (var expert = thread; expert < EXPERTS; expert += THREADS) {
        var first = 0u;
        var tile = 0u;
        for (var earlier = 0u; earlier < expert; earlier++) {
            let count = atomicLoad(&counts[earlier]);
            first += count;
            tile += (count + TILE_TOKENS - 1) / TILE_TOKENS;
        }
        atomicStore(&offsets[expert], first);
        let count = atomicLoad(&counts[expert]);
        for (var done = 0u; done < count; done += TILE_TOKENS) {
            tiles[tile] = Tile(expert, first + done, min(count - done, TILE_TOKENS));
            tile++;
        }
    }
    workgroupBarrier();

    for (var pair = thread; pair < pairs; pair += THREADS) {
        token_map[atomicAdd(&offsets[choices[pair].expert], 1)] = pair;
    }
}
