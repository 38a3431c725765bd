"""The weight types that the kernels compute on. wgsl/quant/ has a file for each, by name."""

from dataclasses import dataclass

GROUP_WEIGHTS = 32  # what a decoder gives at a time


@dataclass(frozen=True)
class WeightType:
    name: str
    ggml_id: int
    block_weights: int
    block_bytes: int
    # A block is a body, the largest multiple of 16 bytes in it, and a rest before or after that.
    rest_first: bool = True
    # A K-quant's body has runs of 32 bytes, from chunk `fields_at` on, with fields of these bits.
    field_bits: tuple[int, ...] = ()
    fields_at: int = 0

    def size_bytes(self, weights: int) -> int:
        return weights // self.block_weights * self.block_bytes


WEIGHT_TYPES = {
    weight_type.name: weight_type
    for weight_type in (
        WeightType("f32", 0, 1, 4),
        WeightType("f16", 1, 1, 2),
        WeightType("bf16", 30, 1, 2),
        WeightType("q4_0", 2, 32, 18),
        WeightType("q4_1", 3, 32, 20),
        WeightType("q5_0", 6, 32, 22),
        WeightType("q5_1", 7, 32, 24),
        WeightType("q8_0", 8, 32, 34),
        WeightType("q2_k", 10, 256, 84, rest_first=False, field_bits=(2, 2), fields_at=1),
        WeightType("q3_k", 11, 256, 110, rest_first=False, field_bits=(1, 2, 2)),
        WeightType("q4_k", 12, 256, 144, field_bits=(4, 4, 4, 4), fields_at=1),
        WeightType("q5_k", 13, 256, 176, field_bits=(1, 4, 4, 4, 4), fields_at=1),
        WeightType("q6_k", 14, 256, 210, rest_first=False, field_bits=(4, 4, 4, 4, 2, 2)),
        WeightType("iq4_nl", 20, 32, 18),
        WeightType("iq4_xs", 23, 256, 136),
        WeightType("mxfp4", 39, 32, 17),
    )
}
