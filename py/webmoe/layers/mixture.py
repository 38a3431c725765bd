"""The mixture of experts: a router, and the sum of the experts that it picks."""

from typing import Any

from webmoe.errors import WebmoeError
from webmoe.gpu.buffers import WORD_BYTES, Buffer, misshapen
from webmoe.gpu.kernels.mixture import MAX_EXPERTS, MAX_USED, Pool, Routing, mix_experts
from webmoe.gpu.kernels.norms import Normed
from webmoe.gpu.kernels.products import Activation
from webmoe.gpu.tape import Tensor
from webmoe.layers.experts import expert_products
from webmoe.layers.feed_forward import FeedForward
from webmoe.layers.weights import Weights


class MixtureOfExperts:
    """`routing` has fields of `Routing`. A shared expert runs too if the file has one."""

    def __init__(self, w: Weights, activation: Activation = "SWIGLU", **routing: Any) -> None:
        experts, used = w.count("expert_count"), w.count("expert_used_count")
        if experts > MAX_EXPERTS or used > min(experts, MAX_USED):
            raise WebmoeError(
                "unsupported-model",
                f"This model uses {used} of {experts} experts; webmoe takes up to {MAX_USED} of "
                f"{MAX_EXPERTS}.",
            )
        self.routing = Routing(used, **routing)
        self.router = w.linear("ffn_gate_inp")
        if self.router.matrix.rows != experts:
            raise misshapen(self.router.matrix.name, f"{self.router.matrix.rows} rows", experts)
        page_table = Buffer(f"{w.prefix}page table", experts * WORD_BYTES)
        self.pool = Pool(w.layer, *expert_products(w, experts, activation), page_table)

        has_shared = w.has("ffn_gate_shexp.weight")
        self.shared = FeedForward(w, activation, "_shexp") if has_shared else None
        has_gate = has_shared and w.has("ffn_gate_inp_shexp.weight")
        self.shared_gate = w.linear("ffn_gate_inp_shexp") if has_gate else None
        if self.shared_gate and (gate := self.shared_gate.matrix).rows != 1:
            raise misshapen(gate.name, f"{gate.rows} rows", 1)

    def __call__(
        self,
        x: Normed,
        router_logits: Tensor | None = None,
        scale: float = 1.0,
        residual: Tensor | None = None,
    ) -> Tensor:
        if self.shared:
            gate = self.shared_gate(x) if self.shared_gate else None
            residual = self.shared(x, gate=gate, scale=scale, residual=residual)
        logits = router_logits or self.router(x)
        logits.tape.probe("router", logits)
        output = mix_experts(self.pool, self.routing, x, logits, scale, residual)
        output.tape.probe("experts", output, residual)
        return output


def mlp(w: Weights, **options: Any) -> MixtureOfExperts | FeedForward:
    """A model may mix dense and MoE layers: the tensors present decide."""
    return MixtureOfExperts(w, **options) if w.has("ffn_gate_inp.weight") else FeedForward(w)
