"""Which weight type each tensor has in the files that people download."""

from gguf import GGMLQuantizationType as Type

from webmoe.cli.convert.quantize import is_quantizable, output_head
from webmoe.cli.shapes.layout import Shapes

MIXES = ("q4_0", "published")


def stored_types(mix: str, shapes: Shapes, layers: int) -> dict[str, Type]:
    head = output_head(shapes)

    def choose(name: str) -> Type:
        match mix:
            case "mxfp4":
                return Type.MXFP4 if "_exps." in name else Type.Q8_0
            case "qat":
                return Type.Q6_K if name == head else Type.Q4_0
            case "q4_k_m":
                return Type.Q6_K if name == head or _gets_more_bits(name, layers) else Type.Q4_K
            case _:
                return Type.Q4_0

    return {n: choose(n) if is_quantizable(n, shape) else Type.F32 for n, shape in shapes.items()}


def _gets_more_bits(name: str, layers: int) -> bool:
    """Values and down projections, in the first and last eighth and every third layer between."""
    if ".attn_v." not in name and ".ffn_down" not in name:
        return False
    inner = range(layers // 8, 7 * layers // 8)
    layer = int(name.split(".")[1])
    return layer not in inner or layer in inner[2::3]
