"""Runs the app's functions for the handlers that call them."""

import asyncio
import contextvars
import inspect
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from ._types import Extensions

# A function that calls a panel waits for that panel's functions, so a small pool could wait for itself.
_MOST_THREADS = 256


@dataclass(frozen=True, slots=True)
class ExtensionContext:
    """On whose behalf an extension is called."""

    panel: str
    caller: str
    roles: list[str]


_context: contextvars.ContextVar[ExtensionContext] = contextvars.ContextVar("nexus.extension_context()")


def extension_context() -> ExtensionContext:
    """Says which panel and which caller the running extension function serves. Elsewhere it raises `LookupError`."""
    return _context.get()


class ExtensionRunner:
    """Plain functions run on threads. Async ones run on the host's event loop, or else each on a loop of its own."""

    def __init__(self, extensions: Extensions, loop: asyncio.AbstractEventLoop | None) -> None:
        self._extensions, self._loop = extensions, loop
        self._threads = ThreadPoolExecutor(_MOST_THREADS, "nexus-extension")

    def start(self, call: Any) -> Future[Any]:
        function = self._extensions[call["extension"]][call["method"]]
        context, arguments = ExtensionContext(**call["context"]), call["arguments"]

        async def finish(work: Callable[[], Awaitable[Any]]) -> Any:
            _context.set(context)
            return await work()

        def run() -> Any:
            _context.set(context)
            result = function(*arguments)
            if not inspect.isawaitable(result):
                return result
            rest = finish(lambda: result)
            return asyncio.run_coroutine_threadsafe(rest, self._loop).result() if self._loop else asyncio.run(rest)

        if self._loop and inspect.iscoroutinefunction(function):
            return asyncio.run_coroutine_threadsafe(finish(lambda: function(*arguments)), self._loop)
        return self._threads.submit(contextvars.Context().run, run)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
