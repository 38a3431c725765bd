"""Reads GGUF's typed values from the front of a file, asking for more bytes only as needed."""

import struct
from collections.abc import Awaitable, Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, overload

from webmoe.errors import WebmoeError

MAX_HEADER_BYTES = 64 * 2**20
MAX_ARRAY_ITEMS = 4_000_000  # in all of a header's arrays together

_STRING, _ARRAY = 8, 9
_FORMATS = {
    0: "B",
    1: "b",
    2: "H",
    3: "h",
    4: "I",
    5: "i",
    6: "f",
    7: "?",
    10: "Q",
    11: "q",
    12: "d",
}
_LENGTH = struct.Struct("<Q")
# Takes the place of each string's length, so that one `split` parts 500,000 of them. UTF-8 has
# none of these bytes.
STRING_MARK = bytes(range(0xF8, 0x100))

# (offset, size) -> the bytes from that offset. More may come; fewer only at the end of the file.
type Read = Callable[[int, int], Awaitable[bytes]]
# (data, position, count, mark) -> (position, strings left): steps while the lengths lie in the
# data, and writes the mark over each.
type SkipStrings = Callable[[bytearray, int, int, bytes], tuple[int, int]]


class Strings(Sequence[str]):
    """An array of strings, decoded on first use: most readers of a header want no vocabulary."""

    def __init__(self, marked: bytes, count: int) -> None:
        self.marked = marked  # STRING_MARK, then UTF-8, for each string
        self._count = count

    def __len__(self) -> int:
        return self._count

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        return self._decoded[index]

    def __iter__(self) -> Iterator[str]:
        return iter(self._decoded)

    def encoded(self) -> list[bytes]:
        strings = self.marked.split(STRING_MARK)[1:]
        if len(strings) != self._count:
            raise WebmoeError(
                "bad-gguf",
                "This model's header has a list of strings that are not UTF-8. Download or convert "
                "it again.",
            )
        return strings

    @cached_property
    def _decoded(self) -> list[str]:
        return [string.decode("utf-8", "replace") for string in self.encoded()]


class HeaderBytes:
    """A cursor over a header. Every count and length is checked before anything is allocated."""

    def __init__(self, read: Read, name: str, size_bytes: int | None, skip: SkipStrings) -> None:
        self.name = name
        self.data = bytearray()
        self.position = 0
        self._read = read
        self._size_bytes = size_bytes
        self._skip = skip
        self._items = 0

    def damaged(self, cause: str) -> WebmoeError:
        return WebmoeError(
            "bad-gguf",
            f"{self.name} is damaged: {cause}. Download or convert it again.",
        )

    async def peek(self, size: int) -> bytes:
        """The file's first bytes, or all of a shorter file."""
        self.data += await self._read(0, size)
        return bytes(self.data[:size])

    async def number(self, code: str) -> Any:
        return (await self.numbers(code, 1))[0]

    async def numbers(self, code: str, count: int) -> tuple[Any, ...]:
        return struct.unpack(f"<{count}{code}", await self._take(struct.calcsize(code) * count))

    async def string(self) -> str:
        return (await self._take(await self.number("Q"))).decode("utf-8", "replace")

    async def value(self) -> Any:
        kind = await self.number("I")
        if kind == _STRING:
            return await self.string()
        if kind == _ARRAY:
            return await self._array()
        return await self.number(self._format(kind))

    async def _array(self) -> Sequence[Any]:
        kind, count = await self.number("I"), await self.number("Q")
        self._items += count
        if self._items > MAX_ARRAY_ITEMS:
            raise self.damaged(f"its arrays claim more than {MAX_ARRAY_ITEMS:,} items")
        if kind == _STRING:
            return await self._strings(count)
        return list(await self.numbers(self._format(kind), count))

    async def _strings(self, count: int) -> Strings:
        start, left = self.position, count
        while left:
            await self._reach(self.position + 8 * left)
            self.position, left = self._skip(self.data, self.position, left, STRING_MARK)
        await self._reach(self.position)
        return Strings(bytes(memoryview(self.data)[start : self.position]), count)

    def _format(self, kind: int) -> str:
        if kind not in _FORMATS:
            raise self.damaged(f"its header holds a value of type {kind}, which cannot be there")
        return _FORMATS[kind]

    async def _take(self, size: int) -> bytearray:
        start = self.position
        self.position += size
        if self.position > len(self.data):
            await self._reach(self.position)
        return self.data[start : self.position]

    async def _reach(self, end: int) -> None:
        if end > MAX_HEADER_BYTES:
            raise self.damaged(f"its header claims more than {MAX_HEADER_BYTES >> 20} MiB")
        if len(self.data) < end and (self._size_bytes is None or end <= self._size_bytes):
            self.data += await self._read(len(self.data), end - len(self.data))
        if len(self.data) < end:
            raise WebmoeError(
                "truncated-file",
                f"{self.name} is cut short: it ends inside its header. Download or copy it again.",
            )


def skip_strings(data: bytearray, position: int, count: int, mark: bytes) -> tuple[int, int]:
    """For CPython. In the browser, runtime.py has one that is much faster."""
    while count and (start := position + _LENGTH.size) <= len(data):
        (length,) = _LENGTH.unpack_from(data, position)
        data[position:start] = mark
        position, count = start + length, count - 1
    return position, count
