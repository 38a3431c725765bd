"""The worker's protocol, over a library that only waits and answers."""

import asyncio
import json
from types import SimpleNamespace

from webmoe.errors import WebmoeError
from webmoe.worker import Worker


class Engine:
    def __init__(self, source, context_length):
        self.info = {"name": source, "contextLength": context_length}
        self.completions = SimpleNamespace(create=self.create)
        self.events = []

    async def create(self, **request):
        async def chunks():
            try:
                yield "first"
                await asyncio.Event().wait()
            finally:
                self.events.append("stream closed")

        return chunks()

    async def expert_map(self):
        error = WebmoeError("choose-file", "Choose one.")
        error.choices = ["a", "b"]
        raise error

    async def stats(self):
        return 1 / 0

    async def unload(self):
        self.events.append("unloaded")


class Session:
    def __init__(self):
        self.replies, self.engines = [], []
        self.worker = Worker(self, lambda *reply: self.replies.append(reply))

    async def load(self, source, *, context_length=8, on_progress=None):
        if on_progress:
            on_progress({"phase": "header"})
        self.engines.append(Engine(source, context_length))
        return self.engines[-1]

    def play(self, *steps):
        """Each step is a call, numbered from 1 by its place, or the number of one to cancel."""

        async def run():
            for call_id, step in enumerate(steps, 1):
                if isinstance(step, int):
                    self.worker.cancel(step)
                else:
                    self.worker.start(call_id, json.dumps(step))
                for _ in range(10):
                    await asyncio.sleep(0)
            return asyncio.all_tasks() - {asyncio.current_task()}

        assert not asyncio.run(run())
        return self

    def to(self, call_id):
        return [(kind, value) for to, kind, value in self.replies if to == call_id]


LOAD = {"method": "load", "arguments": ["m"]}
STREAM = {"method": "completions.create", "engine": 1, "request": {"stream": True}}
UNLOAD = {"method": "unload", "arguments": [1]}


def test_options_become_keywords_and_progress_comes_before_the_result():
    session = Session().play({**LOAD, "options": {"contextLength": 5}, "wantsProgress": True})
    assert session.to(1) == [
        ("progress", {"phase": "header"}),
        ("result", {"name": "m", "contextLength": 5}),
    ]


def test_an_unknown_option_is_refused_as_it_was_spelled():
    [(kind, error)] = Session().play({**LOAD, "options": {"gpuMemry": 5}}).to(1)
    assert (kind, error["code"]) == ("error", "bad-option")
    assert "gpuMemry" in error["message"]


def test_cancelling_closes_the_stream_and_says_no_more():
    session = Session().play(LOAD, STREAM, 2)
    assert session.to(2) == [("stream", None), ("chunk", "first")]
    assert session.engines[0].events == ["stream closed"]


def test_a_load_that_is_cancelled_too_late_is_unloaded():
    assert Session().play(LOAD, 1).engines[0].events == ["unloaded"]


def test_unloading_ends_running_calls_first_and_refuses_later_ones():
    session = Session().play(LOAD, STREAM, UNLOAD, STREAM, UNLOAD)
    assert session.engines[0].events == ["stream closed", "unloaded"]
    assert [session.to(call_id)[-1][1]["code"] for call_id in (2, 4)] == ["unloaded"] * 2
    assert session.to(5) == [("result", None)]


def test_an_error_keeps_its_details():
    session = Session().play(LOAD, {"method": "expertMap", "engine": 1})
    error = {"code": "choose-file", "message": "Choose one.", "choices": ["a", "b"]}
    assert session.to(2) == [("error", error)]


def test_an_unexpected_error_has_a_code_and_a_traceback():
    [(_, error)] = Session().play(LOAD, {"method": "stats", "engine": 1}).to(2)
    assert error["code"] == "internal"
    assert "1 / 0" in error["traceback"]
