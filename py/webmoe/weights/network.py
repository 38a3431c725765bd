"""HTTP as a model's hosts really speak it: slowly, with drops, rate limits and refusals."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from webmoe.bridge import to_js
from webmoe.errors import WebmoeError
from webmoe.weights.runtime import JsException

type Progress = Callable[[dict[str, Any]], object]


@dataclass(frozen=True)
class Patience:
    stall_seconds: float = 20  # of silence, before a request counts as dropped
    first_wait_seconds: float = 0.25  # doubles with each failure in a row
    retries: int = 8
    retries_unanswered: int = 2  # for a host that has never answered
    longest_wait_seconds: float = 330  # the Hub counts requests in windows of five minutes
    revalidate_seconds: float = 2  # after which a cached model starts without the host's word


class Setback(Exception):
    """A failure that may pass. Its text completes "The host ..."."""

    def __init__(self, cause: str, wait_seconds: float = 0) -> None:
        super().__init__(cause)
        self.wait_seconds = wait_seconds


class Busy(Setback):
    """The host is there, and asks for another try."""


def setback_from(error: JsException) -> Setback:
    return Setback("stopped sending" if error.name == "TimeoutError" else "could not be reached")


class Network:
    """What the requests for one model share: counters, patience, and a host's wish for quiet."""

    def __init__(self, runtime: Any, patience: Patience, on_progress: Progress) -> None:
        self.patience = patience
        self.on_progress = on_progress
        self.traffic = to_js({"bytes": 0, "requests": 0})
        self.runtime = runtime
        self._answered = False
        self._quiet_until = 0.0

    async def request(
        self, url: str, byte_range: str | None, mode: str = "cors"
    ) -> tuple[Any, Any]:
        """Returns the `Transfer` and the response. Only Range is sent, so there is no preflight."""
        if (quiet_seconds := self._quiet_until - time.monotonic()) > 0:
            await asyncio.sleep(quiet_seconds)
        headers = {"Range": f"bytes={byte_range}"} if byte_range else {}
        options = {"headers": headers, "mode": mode, "cache": "no-store", "referrer": ""}
        transfer = self.runtime.Transfer.new(self.traffic, self.patience.stall_seconds * 1000)
        try:
            response = await transfer.start(url, to_js(options))
        except BaseException as error:
            transfer.close()
            if isinstance(error, JsException):
                raise setback_from(error) from error
            raise
        self._answered |= mode != "no-cors"
        if response.status in (408, 429) or response.status >= 500:
            transfer.close()
            wait_seconds = _retry_after_seconds(response.headers.get("Retry-After") or "")
            raise Busy(f"answered {response.status}", wait_seconds)
        return transfer, response

    async def persist[T](self, url: str, attempt: Callable[[], Awaitable[T]]) -> T:
        """Repeats `attempt` while it meets setbacks."""
        failures = 0
        while True:
            try:
                return await attempt()
            except Setback as setback:
                await self.recover(url, setback, failures)
                failures += 1

    async def recover(self, url: str, setback: Setback, failures: int) -> None:
        """Waits before the next try, or gives up. `failures` counts those in a row before this."""
        patience, host = self.patience, host_of(url)
        if setback.wait_seconds > patience.longest_wait_seconds:
            raise WebmoeError(
                "rate-limited",
                f"{host} {setback} and asks for a pause of {setback.wait_seconds / 60:.0f} "
                "minutes. Try again then; what has arrived is kept.",
            )
        if failures >= (patience.retries if self._answered else patience.retries_unanswered):
            raise await self._diagnose(url, setback)
        if setback.wait_seconds:
            self._quiet_until = max(self._quiet_until, time.monotonic() + setback.wait_seconds)
        wait_seconds = max(setback.wait_seconds, patience.first_wait_seconds * 2**failures)
        if wait_seconds >= 1:
            self.say_waiting(f"{host} {setback}. Trying again in {wait_seconds:.0f} s.")
        await asyncio.sleep(wait_seconds)

    def say_waiting(self, message: str) -> None:
        self.on_progress({"phase": "waiting", "loaded": 0, "total": 0, "message": message})

    async def _diagnose(self, url: str, setback: Setback) -> WebmoeError:
        # The browser reports a missing CORS header as a network failure. A request that waives
        # the right to read the answer tells the two apart.
        if not self._answered and await self._answers_opaquely(url):
            return WebmoeError(
                "no-cors",
                f"{host_of(url)} does not let other sites read this file (it sends no "
                "Access-Control-Allow-Origin header). Download it and open it from your disk.",
            )
        return WebmoeError(
            "network-failed",
            f"{host_of(url)} {setback}. Check the address and your connection, then try again; "
            "what has arrived is kept.",
        )

    async def _answers_opaquely(self, url: str) -> bool:
        try:
            transfer, response = await self.request(url, None, "no-cors")
        except Setback:
            return False
        transfer.close()
        return bool(response.type == "opaque")


def host_of(url: str) -> str:
    return url.split("/")[2]


def refusal(url: str, name: str, status: int) -> WebmoeError:
    if status in (401, 403):
        return WebmoeError(
            "access-denied",
            f"{host_of(url)} refuses access to {name} ({status}): it is gated or private, or the "
            "name is wrong. Sign in there, download the file, and open it from your disk.",
        )
    if status in (404, 410):
        return WebmoeError(
            "not-found", f"{host_of(url)} has no {name} ({status}). Check the address."
        )
    return WebmoeError(
        "http-error", f"{host_of(url)} answered {status} for {name}. Check the address."
    )


def _retry_after_seconds(header: str) -> float:
    if header.isdecimal():
        return float(header)
    from js import Date

    seconds = float(Date.parse(header) - Date.now()) / 1000
    return seconds if seconds > 0 else 0  # NaN is not
