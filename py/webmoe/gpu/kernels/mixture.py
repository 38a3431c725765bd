"""Routing, and the products with the chosen experts."""

from dataclasses import dataclass
from typing import Any

from webmoe.gpu.buffers import WORD_BYTES, Buffer, Constant, View, ceil_div
from webmoe.gpu.kernels.norms import Normed
from webmoe.gpu.kernels.products import Linear, finishing, matmul, matvec, tile_bound
from webmoe.gpu.matrix import Matrix
from webmoe.gpu.tape import CURSOR, Binding, Tape, Tensor

ABSENT = 0xFFFFFFFF  # in a page table
CHOICE_WORDS = 3  # wgsl/parts/choice.wgsl
MAX_USED = 16
MAX_EXPERTS = 512
LAYER_CHOICE_BYTES = 256  # a token's choices in one layer, padded so that they can be bound
MAX_LAYERS = 512
# Every mixture's choices for one token, so that one readback finds all the misses of a pass.
TOKEN_CHOICES = Buffer("token choices", MAX_LAYERS * LAYER_CHOICE_BYTES)
_TILE_WORDS = 3


@dataclass(frozen=True)
class Routing:
    """How a router's logits become `used` experts and their weights."""

    used: int
    renormalize: bool = True  # whether the chosen weights sum to 1, or all of them do
    sigmoid: bool = False  # in place of softmax
    weight_scale: float = 1.0
    selection_bias: Constant | None = None  # sways the choice, not the weights
    expert_scales: Constant | None = None


@dataclass(frozen=True)
class Pool:
    """One layer's expert slots, and the table that says which expert is in which."""

    layer: int
    gate_up: Linear
    down: Linear
    page_table: Buffer

    @property
    def experts(self) -> int:
        return self.down.matrix.matrices

    @property
    def matrices(self) -> tuple[Matrix, Matrix]:
        return self.gate_up.matrix, self.down.matrix


@dataclass(frozen=True)
class Mixture:
    """A mixture as it lies on a tape, for the host to stop at or to compute in the GPU's place."""

    pool: Pool
    routing: Routing
    input: Normed
    logits: Tensor
    scale: float
    residual: Tensor | None
    output: Tensor
    choices: Binding  # written by the first of `steps`, which is also the first to read the table
    steps: range
    products: range  # the steps that read the slots


def mix_experts(
    pool: Pool, routing: Routing, x: Normed, logits: Tensor, scale: float, residual: Tensor | None
) -> Tensor:
    tape = logits.tape
    router = {
        "router_logits": logits,
        "page_table": pool.page_table,
        "selection_bias": routing.selection_bias and routing.selection_bias.sized(pool.experts),
        "expert_scales": routing.expert_scales and routing.expert_scales.sized(pool.experts),
        "EXPERTS": pool.experts,
        "USED": routing.used,
        "RENORMALIZE": routing.renormalize,
        "SIGMOID": routing.sigmoid,
        "WEIGHT_SCALE": float(routing.weight_scale),
    }
    finish = finishing(tape, pool.down.matrix.rows, scale=scale, residual=residual)
    output: Tensor = finish["output"]
    place = (_for_chunk if tape.tiled else _for_token)(tape, pool, x, router, finish)
    tape.mixtures.append(Mixture(pool, routing, x, logits, scale, residual, output, *place))
    return output


def _route(tape: Tape, router: dict[str, Any], choices: Binding) -> None:
    threads = min(tape.tuning.threads, max(router["EXPERTS"], 32))
    tape.dispatch(
        "route",
        lambda extent: (extent.tokens, 1, 1),
        choices=choices,
        THREADS=threads,
        ROUTING_STEPS=ceil_div(router["EXPERTS"], threads),
        **router,
    )


def _for_token(
    tape: Tape, pool: Pool, x: Normed, router: dict[str, Any], finish: dict[str, Any]
) -> tuple[Binding, range, range]:
    """Two dispatches, whatever the number of experts, and a third if routing needs its own."""
    used, start = router["USED"], len(tape)
    offset = len(tape.mixtures) * LAYER_CHOICE_BYTES
    choices = View(TOKEN_CHOICES, offset, used * CHOICE_WORDS * WORD_BYTES)
    # The gate and up product has room for one more buffer.
    extras = [pool.gate_up.bias, router["selection_bias"], router["expert_scales"]]
    if not tape.tuning.fuse_routing or extras.count(None) < 2:
        _route(tape, router, choices)
        router = {"USED": used}
    hidden = finishing(tape, pool.gate_up.matrix.rows, items=used)
    matvec(pool.gate_up, x, used, choices=choices, EACH_EXPERT=True, **router, **hidden)
    matvec(pool.down, hidden["output"], choices=choices, SUM_EXPERTS=True, USED=used, **finish)
    return choices, range(start, len(tape)), range(start, len(tape))


def _for_chunk(
    tape: Tape, pool: Pool, x: Normed, router: dict[str, Any], finish: dict[str, Any]
) -> tuple[Binding, range, range]:
    used, tile_tokens, threads = router["USED"], tape.tuning.expert_tile_tokens, tape.tuning.threads
    inputs = x.applied
    start = len(tape)
    choices, token_map = tape.tensor(used * CHOICE_WORDS), tape.tensor(used)
    max_tiles = tile_bound(tape.capacity * used, pool.experts, tile_tokens)
    tiles = Buffer("tiles", max_tiles * _TILE_WORDS * WORD_BYTES)
    _route(tape, router, choices)
    tape.dispatch(
        "group",
        lambda _: (1, 1, 1),
        cursor=CURSOR,
        choices=choices,
        token_map=token_map,
        tiles=tiles,
        EXPERTS=pool.experts,
        USED=used,
        MAX_TILES=max_tiles,
        TILE_TOKENS=tile_tokens,
        THREADS=threads,
    )

    first_product = len(tape)
    grouped = {"tiles": tiles, "token_map": token_map, "page_table": pool.page_table}
    hidden = finishing(tape, pool.gate_up.matrix.rows, items=used)
    results = finishing(tape, pool.down.matrix.rows, items=used)
    matmul(pool.gate_up, inputs, tile_tokens, used, **grouped, **hidden)
    matmul(pool.down, hidden["output"], tile_tokens, used, **grouped, **results)
    products = range(first_product, len(tape))

    # The products are played once for each wave, and the CPU path reads the router's inputs.
    tape.hold([inputs, token_map, hidden["output"], x.input, router["router_logits"]])
    columns = ceil_div(pool.down.matrix.rows, threads)
    tape.dispatch(
        "scatter_add",
        lambda extent: (columns, extent.tokens, 1),
        choices=choices,
        results=results["output"],
        USED=used,
        THREADS=threads,
        **finish,
    )
    return choices, range(start, len(tape)), products
