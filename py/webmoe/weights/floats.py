"""Small float tensors, such as norms and biases, as Python sees them."""

import struct
from array import array

from webmoe.weights.base import Store
from webmoe.weights.gguf import TensorInfo


async def read_floats(store: Store, tensor: TensorInfo) -> array[float]:
    content = await store.read(tensor.span)
    if tensor.type.name == "f16":
        return array("f", struct.unpack(f"<{len(content) // 2}e", content))
    if tensor.type.name == "bf16":
        content = array("I", [half << 16 for half in array("H", content)]).tobytes()
    return array("f", content)
