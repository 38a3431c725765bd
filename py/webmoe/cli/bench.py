"""`webmoe bench`: each engine on each model, in a browser of its own so that a crash costs one."""

import asyncio
import json
import re
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

from webmoe.cli.headless import TERMINAL_PAGE, drive
from webmoe.cli.models import LocalModel
from webmoe.errors import WebmoeError

ENGINES = ("wllama", "webmoe")
type Result = dict[str, Any]


class Measure(StrEnum):
    """web/bench says how each is taken."""

    DECODE = "decode"
    DECODE_SAMPLED = "decode-sampled"
    PREFILL_512 = "prefill-512"
    PREFILL_4096 = "prefill-4096"
    DECODE_LONG = "decode-long"
    START = "start"
    TOKENIZE = "tokenize"
    PROFILE = "profile"
    BANDWIDTH = "bandwidth"


@dataclass(frozen=True)
class Run:
    """An engine and its settings: `webmoe:expertSlots=50%,gpuFeatures=[]`."""

    label: str
    engine: str
    settings: dict[str, Any]

    @classmethod
    def parse(cls, label: str) -> Run:
        engine, _, rest = label.partition(":")
        pairs = [pair.partition("=") for pair in re.split(r",(?=\w+=)", rest) if pair]
        if engine not in ENGINES or not all(value for _, _, value in pairs):
            message = (
                f"--run {label!r} is not webmoe or wllama, followed by :NAME=VALUE,NAME=VALUE."
            )
            raise WebmoeError("bad-option", message)
        return cls(label, engine, {name: _json_or_text(value) for name, _, value in pairs})


class Benchmark:
    def __init__(self, browser: str, site: Path, repeats: int, limit_seconds: float) -> None:
        self.results: list[Result] = []
        self._by_model: dict[LocalModel | None, list[Result]] = {}  # two may have one name
        self._browser = browser
        self._site = site
        self._repeats = repeats
        self._limit_seconds = limit_seconds

    async def measure_all(
        self, models: Sequence[LocalModel], runs: Sequence[Run], measures: Sequence[Measure]
    ) -> AsyncGenerator[str]:
        """Adds to `results`, failures too, and gives each as text as soon as it is known."""
        on_model = [measure for measure in measures if measure != Measure.BANDWIDTH]
        steps: list[tuple[LocalModel | None, Run, Sequence[Measure]]]
        steps = [(model, run, on_model) for model in models for run in runs if on_model]
        if Measure.BANDWIDTH in measures:
            steps += [(None, run, [Measure.BANDWIDTH]) for run in runs if run.engine == "webmoe"]
        if not steps:
            raise WebmoeError("bad-option", "Only webmoe measures bandwidth. Add --run webmoe.")
        for step in steps:
            async with aclosing(self._measure(*step)) as texts:
                async for text in texts:
                    yield text

    async def _measure(
        self, model: LocalModel | None, run: Run, measures: Sequence[Measure]
    ) -> AsyncGenerator[str]:
        labels = {"model": model.name if model else "", "run": run.label}
        earlier = self._by_model.setdefault(model, [])
        job = {
            "task": "bench",
            "path": model and model.url_path,
            "labels": labels,
            "engine": run.engine,
            "settings": run.settings,
            "measures": measures,
            "repeats": self._repeats,
            "limitSeconds": self._limit_seconds,
            "earlier": earlier,
        }
        mounts = {"": self._site, **(model.mounts if model else {})}
        silence_seconds = 2 * self._limit_seconds + 10  # the page keeps the limit, unless it hangs
        try:
            async with drive(self._browser, mounts, TERMINAL_PAGE, job) as events:
                while event := await asyncio.wait_for(anext(events, None), silence_seconds):
                    self.results.append(event["result"])
                    earlier.append(event["result"])
                    yield event["text"]
        except (WebmoeError, TimeoutError) as error:
            cause = str(error) or "The page stopped answering."
            self.results.append({**labels, "engine": run.engine, "error": cause})
            yield f"{labels['model']}  {run.label}: FAILED: {cause}"


def _json_or_text(value: str) -> Any:
    try:
        return json.loads(value)
    except ValueError:
        return value
