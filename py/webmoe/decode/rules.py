"""Puts a job's sampling rules on the GPU."""

import struct
from array import array
from collections import Counter
from collections.abc import Sequence

from webmoe.decode.job import Job, Token
from webmoe.decode.machine import Machine
from webmoe.decode.plan import Plan
from webmoe.gpu.buffers import round_up
from webmoe.gpu.kernels.sampling import MAX_END_TOKENS, RULES
from webmoe.gpu.tape import Extent

_NO_TOKEN = 0xFFFFFFFF
_GREEDY_BELOW = 1e-5  # a temperature whose noise f32 could not add to a logit
_KEY_STEP = 64  # passes whose keys round up alike share their workgroup counts


class Rules:
    def __init__(self, machine: Machine, job: Job, plan: Plan) -> None:
        self._machine = machine
        self._sampling = sampling = job.sampling
        self._vocabulary = machine.program.vocabulary
        # The host looks for end tokens too, so one that does not fit here only wastes a batch.
        ends = sorted(job.end_tokens)[:MAX_END_TOKENS] if plan.stop_check == "token" else []
        self._ends = ends + [_NO_TOKEN] * (MAX_END_TOKENS - len(ends))
        self._top_k = sampling.top_k if sampling.top_k < self._vocabulary else 0
        self._draws = sampling.temperature >= _GREEDY_BELOW and self._top_k != 1
        self._filters = self._draws and bool(self._top_k or sampling.top_p < 1 or sampling.min_p)
        self._penalized = bool(
            sampling.repetition_penalty != 1
            or sampling.presence_penalty
            or sampling.frequency_penalty
        )

    def extent(self, position: int) -> Extent:
        keys = round_up(position + 1, _KEY_STEP)
        return Extent(1, keys, self._draws, self._filters, self._sampling.top_logprobs is not None)

    def install(self, prompt: Sequence[int], output: Sequence[int]) -> None:
        device, sampler = self._machine.device, self._machine.program.sampler
        if self._sampling.logit_bias:
            bias = array("f", [0]) * self._vocabulary
            for token, value in self._sampling.logit_bias.items():
                bias[token] = value
            device.write(sampler.bias, bias.tobytes())
        if self._penalized:
            history = array("I", [0]) * self._vocabulary
            for token in prompt:
                history[token] = 1
            for token, count in Counter(output).items():
                history[token] += 2 * count
            device.write(sampler.history, history.tobytes())
        self.restrict(None)

    def restrict(self, mask: bytes | None) -> None:
        device, sampler = self._machine.device, self._machine.program.sampler
        sampling = self._sampling
        if mask is not None:
            size = sampler.mask.size_bytes
            device.write(sampler.mask, mask[:size].ljust(size, b"\0"))
        packed = RULES.pack(
            sampling.temperature,
            self._top_k,
            sampling.top_p,
            sampling.min_p,
            sampling.repetition_penalty,
            sampling.presence_penalty,
            sampling.frequency_penalty,
            sampling.top_logprobs or 0,
            sampling.seed % 2**32,
            sampling.seed // 2**32 % 2**32,
            self._penalized,
            bool(sampling.logit_bias),
            mask is not None,
            self._filters,
            *self._ends,
        )
        device.write(sampler.rules, packed)

    def token(self, record: memoryview) -> Token:
        """The token in a `Record` of wgsl/parts/sampler.wgsl."""
        token, logprob = struct.unpack_from("<If", record)
        if (count := self._sampling.top_logprobs) is None:
            return Token(token)
        top = struct.iter_unpack("<fI", record[8 : 8 + 8 * min(count, self._vocabulary)])
        return Token(token, logprob, tuple((rival, value) for value, rival in top))
