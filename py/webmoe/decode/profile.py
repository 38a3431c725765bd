"""Where the GPU's time goes, kernel by kernel."""

from collections import defaultdict
from typing import Any

from webmoe.decode.guard import guard_bits
from webmoe.decode.job import Job, Sampling
from webmoe.decode.machine import Machine
from webmoe.decode.plan import Plan
from webmoe.decode.rules import Rules
from webmoe.gpu.player import Player
from webmoe.gpu.tape import Extent

_DECODED_TOKENS = 8
_STRIDE = 7919  # a prime, to spread the made-up prompt over the vocabulary


async def profile(machine: Machine, prompt_tokens: int) -> dict[str, Any]:
    """Times a made-up prompt, then a token after it. Experts that are not in a slot are skipped."""
    machine.forget_prefix()
    program, prefix = machine.program, machine.prefix
    prompt = [index * _STRIDE % program.vocabulary for index in range(prompt_tokens + 1)]
    unguarded = guard_bits(Plan(guard=False), program.layout.half_cache)
    machine.write_ids(prompt, 0)
    prefill: list[tuple[str, float]] = []
    decode: list[tuple[str, float]] = []

    async def time(player: Player, extent: Extent, tokens: list[int]) -> list[tuple[str, float]]:
        await machine.supply_embeddings(tokens)
        machine.place_cursor(len(tokens), unguarded)
        return await player.time(extent)

    try:
        for start in range(0, prompt_tokens, program.layout.chunk_tokens):
            chunk = prompt[start : min(start + program.layout.chunk_tokens, prompt_tokens)]
            prefill += await time(machine.chunk, Extent(len(chunk)), chunk)
            prefix.commit(chunk, 1)
        rules = Rules(machine, Job(prompt, 1, sampling=Sampling(temperature=0)), Plan())
        rules.install(prompt, [])
        for _ in range(_DECODED_TOKENS):
            decode += await time(machine.token, rules.extent(prompt_tokens), prompt[-1:])
    finally:
        machine.forget_prefix()
    return {"prefill": _totals(prefill, 1), "decode": _totals(decode, _DECODED_TOKENS)}


def _totals(steps: list[tuple[str, float]], repeats: int) -> list[dict[str, Any]]:
    times = defaultdict(list)
    for label, microseconds in steps:
        times[label].append(microseconds)
    return [
        {"kernel": label, "calls": len(each) // repeats, "microseconds": sum(each) / repeats}
        for label, each in times.items()
    ]
