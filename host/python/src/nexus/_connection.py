"""The child process that is the host, and the messages to and from it."""

import asyncio
import itertools
import json
import os
import subprocess
import threading
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from typing import Any

from ._binary import find_binary
from ._errors import Denied, NexusError, error_of
from ._extensions import ExtensionRunner
from ._requests import Request, opening
from ._types import HostOptions

_encode = json.JSONEncoder(allow_nan=False, separators=(",", ":")).encode


class Connection:
    """Any thread may make requests. Cancelling a request's future withdraws it."""

    def __init__(self, options: HostOptions, loop: asyncio.AbstractEventLoop | None = None) -> None:
        request = opening(options)
        self._runner = ExtensionRunner(options.get("extensions", {}), loop)
        self._ids, self._owner, self._writing = itertools.count(), os.getpid(), threading.Lock()
        self._waiting: dict[int, Future[Any]] = {}
        self._running: dict[int, Future[Any]] = {}
        self._forgotten_feeds: list[int] = []
        self._ending: str | None = None
        self.is_closing = False
        self.ended: Future[None] = Future()
        self.ended.set_running_or_notify_cancel()
        try:
            self._process = subprocess.Popen([find_binary(), "embed"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        except OSError as error:
            raise NexusError(f"Nexus cannot be started: {error}", code="CLOSED") from error
        assert self._process.stdin and self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout
        threading.Thread(target=self._read, name="nexus-reader", daemon=True).start()
        self.opened = self.send(request)[1]

    def send(self, request: Request[Any]) -> tuple[int, Future[Any]]:
        if os.getpid() != self._owner:
            raise NexusError("this host belongs to the process that made it; make one after forking", code="CLOSED")
        number, future = next(self._ids), Future[Any]()
        line = _line({"id": number, "method": request.method, "params": request.params})
        self._waiting[number] = future
        future.add_done_callback(lambda _: self._withdraw(number) if future.cancelled() else None)
        self._write(line)
        while self._forgotten_feeds:
            with suppress(IndexError):
                unfollow = {"method": "unfollow", "params": {"feed": self._forgotten_feeds.pop()}}
                self._write(_line({"id": next(self._ids), **unfollow}))
        if self._ending is not None:
            self._settle(number, error=NexusError(self._ending, code="CLOSED"))
        return number, future

    def forget_feed(self, feed: int) -> None:
        """The garbage collector may call this in the middle of a write, so the host is told with the next request."""
        self._forgotten_feeds.append(feed)

    def close(self) -> Future[None]:
        """Lets the requests under way finish, and then ends the process."""
        if os.getpid() != self._owner:
            # The threads of the process that made it are not here, and that process still uses it.
            self.ended = Future()
            self.ended.set_result(None)
        elif not self.is_closing:
            self.is_closing = True
            self.send(Request("close"))[1].add_done_callback(lambda _: self._end_input())
        return self.ended

    def _end_input(self) -> None:
        with self._writing, suppress(OSError):
            self._input.close()

    def _write(self, line: bytes) -> None:
        # If the process has gone, the reader fails all that waits.
        with self._writing, suppress(OSError, ValueError):
            self._input.write(line)
            self._input.flush()

    def _withdraw(self, number: int) -> None:
        self._waiting.pop(number, None)
        self._write(_line({"id": number, "cancel": True}))

    def _settle(self, number: int, result: Any = None, error: NexusError | None = None) -> None:
        if future := self._waiting.pop(number, None):
            # It may be cancelled at any moment.
            with suppress(InvalidStateError):
                future.set_exception(error) if error else future.set_result(result)

    def _read(self) -> None:
        try:
            for line in self._output:
                if line.endswith(b"\n"):
                    self._receive(json.loads(line))
        finally:
            self._end_input()
            self._output.close()
            status = self._process.wait()
            is_closed = self.is_closing and status == 0
            self._ending = "the host is closed" if is_closed else f"Nexus has ended with status {status}"
            for number in list(self._waiting):
                uncertain = f"{self._ending}; a call that was under way may have been committed"
                self._settle(number, error=NexusError(self._ending if is_closed else uncertain, code="CLOSED"))
            self._runner.close()
            self.ended.set_result(None)

    def _receive(self, message: Any) -> None:
        number = message["id"]
        if "result" in message:
            self._settle(number, message["result"])
        elif "error" in message:
            self._settle(number, error=error_of(message["error"]))
        elif "method" in message:
            self._start_extension(number, message["params"])
        elif work := self._running.get(number):
            work.cancel()

    def _start_extension(self, number: int, call: Any) -> None:
        try:
            work = self._runner.start(call)
        except RuntimeError as error:
            # The event loop is closed, or the interpreter is exiting.
            work = Future()
            work.set_exception(error)
        self._running[number] = work
        work.add_done_callback(lambda _: self._answer(number))

    def _answer(self, number: int) -> None:
        try:
            line = _line({"id": number, "result": self._running.pop(number).result()})
        except BaseException as error:  # noqa: BLE001 - the handler must hear of any end, a cancellation too
            thrown = {"message": str(error) or type(error).__name__, "denied": isinstance(error, Denied)}
            line = _line({"id": number, "error": thrown})
        self._write(line)


def _line(message: object) -> bytes:
    text = _encode(message)
    _check_keys(message)
    # The first line end closes whatever a write that Ctrl-C interrupted has left.
    return f"\n{text}\n".encode()


def _check_keys(value: object) -> None:
    """JSON would turn a key such as 1 into "1", which may be another's."""
    if isinstance(value, dict):
        for key, member in value.items():
            if not isinstance(key, str):
                raise TypeError(f"the keys of a dict must be str, and {key!r} is not")
            _check_keys(member)
    elif isinstance(value, list | tuple):
        for item in value:
            _check_keys(item)
