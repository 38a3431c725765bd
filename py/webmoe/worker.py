"""Answers the calls that webmoe.js sends to its worker. web/client/connection.js is the other end.

A call gets any number of `progress` replies, and then one of `result`, `error`, or `stream`
followed by `chunk`s and a `result`. An engine is known by the id of the call that loaded it.
"""

import asyncio
import contextlib
import inspect
import json
import operator
import re
import traceback
from collections.abc import AsyncGenerator, Callable, Sequence
from typing import Any, NamedTuple

from webmoe.errors import WebmoeError, unloaded

type Send = Callable[[int, str, Any], None]  # (the call's id, the kind of reply, its value)


class _Running(NamedTuple):
    task: asyncio.Task[None]
    engine: int | None


class Worker:
    """Calls into `library`, which is the package `webmoe`, and into the engines that it loads."""

    def __init__(self, library: Any, send: Send) -> None:
        self._library = library
        self._send = send
        self._engines: dict[int, Any] = {}
        self._running: dict[int, _Running] = {}

    def start(self, call_id: int, call_json: str, files: Sequence[Any] | None = None) -> None:
        """`files` are a model's JavaScript Blobs, which JSON cannot carry."""
        call = json.loads(call_json)
        if files:
            call["arguments"] = [list(files)]
        task = asyncio.ensure_future(self._answer(call_id, call))
        self._running[call_id] = _Running(task, call.get("engine"))
        task.add_done_callback(lambda _: self._running.pop(call_id))

    def cancel(self, call_id: int) -> None:
        """The caller has stopped listening. A load that ended meanwhile is undone."""
        if call_id in self._engines:
            self.start(-call_id, json.dumps({"method": "unload", "arguments": [call_id]}))
        elif running := self._running.get(call_id):
            running.task.cancel()

    async def _answer(self, call_id: int, call: dict[str, Any]) -> None:
        try:
            result = await self._perform(call_id, call)
            if isinstance(result, AsyncGenerator):
                self._send(call_id, "stream", None)
                async with contextlib.aclosing(result):
                    async for chunk in result:
                        self._send(call_id, "chunk", chunk)
                result = None
            self._send(call_id, "result", result)
        except Exception as error:
            self._send(call_id, "error", _describe(error))

    async def _perform(self, call_id: int, call: dict[str, Any]) -> Any:
        method, engine_id = call["method"], call.get("engine")
        if method == "unload":
            return await self._unload(*call["arguments"])
        if engine_id is not None and engine_id not in self._engines:
            raise unloaded()

        target = self._library if engine_id is None else self._engines[engine_id]
        function = operator.attrgetter(_snake_case(method))(target)
        keywords = call.get("request", {}) | _as_keywords(call.get("options", {}), function)
        if call.get("wantsProgress"):
            keywords["on_progress"] = lambda event: self._send(call_id, "progress", event)
        try:
            work = function(*call.get("arguments", ()), **keywords)
        except TypeError as error:  # only binding can fail here: the body runs when it is awaited
            message = f"{method} does not take these arguments. webmoe.d.ts lists its own."
            raise WebmoeError("bad-option", message) from error
        result = await work
        if method == "load":
            self._engines[call_id] = result
            return result.info
        return result

    async def _unload(self, engine_id: int) -> None:
        if (engine := self._engines.pop(engine_id, None)) is None:
            return
        calls = {id: call.task for id, call in self._running.items() if call.engine == engine_id}
        for call_id, task in calls.items():
            task.cancel()
            self._send(call_id, "error", _describe(unloaded()))
        await asyncio.gather(*calls.values(), return_exceptions=True)
        await engine.unload()


def serve(post: Send) -> Worker:
    """The worker's one instance, which replies through the JavaScript function `post`."""
    import webmoe
    from webmoe.bridge import to_message

    return Worker(webmoe, lambda call_id, kind, value: post(call_id, kind, to_message(value)))


def _as_keywords(options: dict[str, Any], function: Callable[..., Any]) -> dict[str, Any]:
    if not options:
        return {}
    parameters = inspect.signature(function).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    for name in options:
        if not takes_any and _snake_case(name) not in parameters:
            message = f"There is no option {name!r} here. webmoe.d.ts lists the options."
            raise WebmoeError("bad-option", message)
    return {_snake_case(name): value for name, value in options.items()}


def _snake_case(name: str) -> str:
    return re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name)


def _describe(error: Exception) -> dict[str, Any]:
    if isinstance(error, WebmoeError):
        return {**vars(error), "message": str(error)}
    return {
        "code": "internal",
        "message": f"webmoe failed in a way it cannot explain: {error!r}. Please report this.",
        "traceback": "".join(traceback.format_exception(error)),
    }
