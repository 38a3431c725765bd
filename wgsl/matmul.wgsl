// Matrix products for a chunk of tokens: output[item, row] = W[row] . input[item].
//
// An item is a token or, with `tiles`, a (token, rank) pair, whose weights are its expert's. An
// expert that the page table does not list is left to another wave.
//
// One workgroup computes THREADS weight rows for TILE_TOKENS items. Per 32 columns, each thread
// decodes one row into workgroup memory, then adds to its ROWS x THREAD_TOKENS sums.

#include parts/weights
#include parts/epilogue
#include parts/tile

var<storage> input: array<vec4f>;
#if tiles
#include parts/choice
var<storage> tiles: array<Tile>;
var<storage> token_map: array<u32>;
var<storage> page_table: array<u32>;
#else
#include parts/cursor
var<uniform> cursor: Cursor;
#end

const LANES = THREADS / ROWS;
const TILE_OUTPUTS = THREADS / HALVES;  // a gated tile holds gate rows, then their up rows
const INPUT_PITCH = TILE_TOKENS + 1;

var<workgroup> tile_weights: array<vec4f, 8 * THREADS>;
var<workgroup> tile_inputs: array<vec4f, 8 * INPUT_PITCH>;

fn item_of(tile: Tile, index: u32) -> u32 {
#if tiles
    return token_map[tile.first + min(index, tile.count - 1)];
#else
    return tile.first + min(index, tile.count - 1);
#end
}

@compute @workgroup_size(THREADS)
fn main(@builtin(local_invocation_index) thread: u32, @builtin(workgroup_id) id: vec3u) {
#if tiles
    let tile = tiles[id.y];
    let slot = page_table[tile.expert];
    if tile.count == 0 || slot == ABSENT {
        return;
    }
#else
    let tile = Tile(0, id.y * TILE_TOKENS, min(cursor.tokens - id.y * TILE_TOKENS, TILE_TOKENS));
    let slot = 0u;
#end
    let first_row = id.x * TILE_OUTPUTS;
    let own_row = thread / TILE_OUTPUTS * SHARD_ROWS
        + min(first_row + thread % TILE_OUTPUTS, SHARD_ROWS - 1);
    var sources: array<u32, LOADS>;
#unroll n LOADS
    let item = item_of(tile, (n * THREADS + thread) / 8);
    sources[n] = item / ITEMS_PER_INPUT * (8 * GROUPS) + thread % 8;
#end

    let lane = thread % LANES;
    let first_token = thread / LANES * THREAD_TOKENS;
    var sums: array<array<f32, ROWS>, THREAD_TOKENS>;
    for (var group = 0u; group < GROUPS; group++) {
        let decoded = weight_group(slot, own_row, group);
        var loaded: array<vec4f, LOADS>;
#unroll n LOADS
        loaded[n] = input[sources[n] + 8 * group];
#end
        workgroupBarrier();
#unroll i 8
        tile_weights[i * THREADS + thread] = decoded[i];
#end
#unroll n LOADS
        let token = (n * THREADS + thread) / 8;
        if token < TILE_TOKENS {
            tile_inputs[thread % 8 * INPUT_PITCH + token] = loaded[n];
        }
#end
        workgroupBarrier();
        if first_token < tile.count {
            for (var i = 0u; i < 8; i++) {
                var w: array<vec4f, ROWS>;
#unroll r ROWS
                w[r] = tile_weights[i * THREADS + r * LANES + lane];
#end
#unroll t THREAD_TOKENS
                let x = tile_inputs[i * INPUT_PITCH + first_token + t];
#unroll r ROWS
                sums[t][r] = fma(w[r].w, x.w, fma(w[r].z, x.z, fma(w[r].y, x.y, fma(w[r].x, x.x, sums[t][r]))));
#end
#end
            }
        }
    }

#unroll t THREAD_TOKENS
    if first_token + t < tile.count {
        let item = item_of(tile, first_token + t);
#unroll r THREAD_OUTPUTS
        let row = first_row + r * LANES + lane;
        if row < SHARD_ROWS {
            let both = vec2f(sums[t][r], sums[t][r + ROWS - THREAD_OUTPUTS]);
            finish(item, FIRST_ROW + row, both, addends_of(item, tile.expert, FIRST_ROW + row));
        }
#end
    }
#end
}
