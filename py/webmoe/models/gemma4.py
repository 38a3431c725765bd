"""Gemma 4: a norm on both sides of everything, and a dense MLP that runs beside the experts."""

from webmoe.errors import WebmoeError
from webmoe.gpu.kernels.attention import NO_WINDOW, Rope
from webmoe.gpu.kernels.norms import add_normed, add_normed_sum
from webmoe.gpu.tape import Tensor
from webmoe.layers.attention import Attention
from webmoe.layers.embedding import Embedding, Head
from webmoe.layers.feed_forward import FeedForward
from webmoe.layers.mixture import MixtureOfExperts
from webmoe.layers.norm import Norm
from webmoe.layers.rope import rope
from webmoe.layers.transformer import Transformer
from webmoe.layers.weights import Weights


class Experts:
    def __init__(self, w: Weights) -> None:
        scales = w.vector("ffn_down_exps.scale")
        self.mixture = MixtureOfExperts(w, "GEGLU", expert_scales=scales)
        self.router_norm = Norm(w, "ffn_gate_inp", suffix="scale")
        self.pre_ffw_norm_2 = Norm(w, "pre_ffw_norm_2")
        self.post_ffw_norm_1 = Norm(w, "post_ffw_norm_1")
        self.post_ffw_norm_2 = Norm(w, "post_ffw_norm_2")

    def __call__(self, x: Tensor) -> Tensor:
        logits = self.mixture.router(self.router_norm(x), scale=x.width**-0.5)
        return self.mixture(self.pre_ffw_norm_2(x), logits)


class Layer:
    def __init__(self, w: Weights, global_rope: Rope, sliding_rope: Rope) -> None:
        slides = w.setting("attention.sliding_window_pattern")
        self.mixer = Attention(
            w,
            sliding_rope if slides else global_rope,
            size=w.count("attention.key_length_swa" if slides else "attention.key_length"),
            window_tokens=w.count("attention.sliding_window") if slides else NO_WINDOW,
            score_scale=1.0,
            norm_values=True,
            keys_as_values=not w.has("attn_v.weight"),
        )
        self.attn_norm = Norm(w, "attn_norm")
        self.post_attention_norm = Norm(w, "post_attention_norm")
        self.ffn_norm = Norm(w, "ffn_norm")
        self.mlp = FeedForward(w, "GEGLU")
        self.experts = Experts(w) if w.has("ffn_gate_inp.weight") else None
        self.post_ffw_norm = Norm(w, "post_ffw_norm")
        scale = w.optional_vector("layer_output_scale.weight")
        self.scale = scale and scale.sized(1)

    def __call__(self, x: Tensor) -> Tensor:
        attended = self.mixer(self.attn_norm(x))
        x.tape.probe("attention", attended)
        x = add_normed(x, self.post_attention_norm(attended))
        dense = self.mlp(self.ffn_norm(x))
        if not self.experts:
            return add_normed(x, self.post_ffw_norm(dense), self.scale)
        return add_normed_sum(
            x,
            self.experts.post_ffw_norm_1(dense),
            self.experts.post_ffw_norm_2(self.experts(x)),
            self.post_ffw_norm.weight,
            self.scale,
        )


def gemma4(w: Weights) -> Transformer:
    if w.setting("attention.shared_kv_layers", 0) or w.setting(
        "embedding_length_per_layer_input", 0
    ):
        raise WebmoeError(
            "unsupported-model",
            "This Gemma 4 has per-layer embeddings or shared KV layers, as E2B and E4B do. "
            "webmoe runs 26B-A4B.",
        )
    ropes = rope(w), rope(w, suffix="_swa")
    return Transformer(
        Embedding(w, scale=w.count("embedding_length") ** 0.5),
        [Layer(block, *ropes) for block in w.blocks()],
        Head(w, soft_cap=w.number("final_logit_softcapping", 0)),
    )
