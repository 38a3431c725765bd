"""What the GPU holds, as NumPy arrays."""

from typing import Any

from webmoe.bridge import import_numpy
from webmoe.gpu.buffers import View
from webmoe.gpu.device import Device
from webmoe.gpu.tape import Tensor


async def read_array(device: Device, view: View) -> Any:
    numpy = await import_numpy()
    return numpy.frombuffer(await device.read([view]), "float32")


async def read_rows(device: Device, tensor: Tensor, tokens: int) -> Any:
    """A row for each of a pass's tokens."""
    values = await read_array(device, tensor.tape.rows(tensor, 0, tokens))
    return values.reshape(tokens, -1)
