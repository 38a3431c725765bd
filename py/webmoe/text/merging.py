"""Byte-pair merging: join the neighbours of lowest rank, leftmost first, until none has a rank."""

from array import array
from collections.abc import Mapping
from heapq import heapify, heappop, heappush
from itertools import pairwise, repeat

_NEVER = 2**30 - 1  # the largest integer that takes one digit in CPython
_SCAN_SYMBOLS = 96  # up to here a scan for the lowest rank is faster than a heap


def merge(symbols: list[bytes], ranks: Mapping[bytes, int], joint: bytes) -> list[bytes]:
    """Merges in place. The rank of two neighbours is `ranks[left + joint + right]`."""
    pair_ranks = list(map(ranks.get, map(joint.join, pairwise(symbols)), repeat(_NEVER)))
    pair_ranks.append(_NEVER)
    strategy = _merge_by_scanning if len(symbols) <= _SCAN_SYMBOLS else _merge_by_heap
    return strategy(symbols, pair_ranks, ranks, joint)


def _merge_by_scanning(
    symbols: list[bytes], pair_ranks: list[int], ranks: Mapping[bytes, int], joint: bytes
) -> list[bytes]:
    symbols.append(b"\xff")  # never in UTF-8, so it pairs with nothing at either end
    pair_ranks.append(_NEVER)
    while (lowest := min(pair_ranks)) != _NEVER:
        at = pair_ranks.index(lowest)
        merged = symbols[at] = symbols[at] + symbols[at + 1]
        del symbols[at + 1], pair_ranks[at]
        pair_ranks[at - 1] = ranks.get(symbols[at - 1] + joint + merged, _NEVER)
        pair_ranks[at] = ranks.get(merged + joint + symbols[at + 1], _NEVER)
    return symbols[:-1]


def _merge_by_heap(
    symbols: list[bytes], pair_ranks: list[int], ranks: Mapping[bytes, int], joint: bytes
) -> list[bytes]:
    size = len(symbols)
    symbols.append(b"\xff")
    before, after = array("i", range(-1, size)), array("i", range(1, size + 1))
    heap = [rank * size + at for at, rank in enumerate(pair_ranks) if rank != _NEVER]
    heapify(heap)
    while heap:
        rank, at = divmod(heappop(heap), size)
        if pair_ranks[at] != rank:
            continue  # one of the two has been merged since
        gone = after[at]
        merged = symbols[at] = symbols[at] + symbols[gone]
        symbols[gone], pair_ranks[gone] = b"", _NEVER
        left, right = before[at], after[gone]
        after[at], before[right] = right, at
        rank = pair_ranks[left] = ranks.get(symbols[left] + joint + merged, _NEVER)
        if rank != _NEVER:
            heappush(heap, rank * size + left)
        rank = pair_ranks[at] = ranks.get(merged + joint + symbols[right], _NEVER)
        if rank != _NEVER:
            heappush(heap, rank * size + at)
    return list(filter(None, symbols[:-1]))
