"""A client that adds as little as it can to what it times. Reading a server's memory and CPU time needs Linux."""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import pathlib
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator

from harness.scratch import NEXUS

MODERN = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}
APPS: dict[str, object] = {"extensions": {"io.modelcontextprotocol/ui": {}}}
WITH_APPS = {**MODERN, "io.modelcontextprotocol/clientCapabilities": APPS}
WINDOW = 64


def request(number: int, tool: str, **arguments: object) -> bytes:
    params = {"name": tool, "arguments": arguments, "_meta": WITH_APPS if tool == "nexus_view" else MODERN}
    return json.dumps({"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": params}).encode() + b"\n"


def check(reply: bytes) -> None:
    if b'"success":true' not in reply:
        sys.exit(f"a call failed: {reply[:500]!r}")


class Client:
    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin and process.stdout
        self.pid, self.pipe, self.read_line = process.pid, process.stdin.fileno(), process.stdout.readline
        self.ids = itertools.count()

    def timed(self, tool: str, **arguments: object) -> tuple[float, bytes]:
        """The milliseconds that a call took, and its reply."""
        line = request(next(self.ids), tool, **arguments)
        began = time.perf_counter()
        os.write(self.pipe, line)
        check(reply := self.read_line())
        return 1000 * (time.perf_counter() - began), reply

    def ms(self, tool: str, **arguments: object) -> float:
        return self.timed(tool, **arguments)[0]

    def median_ms(self, tool: str, calls: int) -> float:
        return statistics.median(self.ms(tool) for _ in range(calls))

    def calls_per_second(self, tool: str, calls: int) -> float:
        lines = [request(next(self.ids), tool) for _ in range(calls)]
        began = time.perf_counter()
        for number, line in enumerate(lines):
            if number >= WINDOW:
                check(self.read_line())
            os.write(self.pipe, line)
        for _ in range(WINDOW):
            check(self.read_line())
        return calls / (time.perf_counter() - began)

    def resident_mib(self) -> float:
        pages = int(pathlib.Path(f"/proc/{self.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGESIZE") / 2**20

    def cpu_seconds(self) -> float:
        user, system = pathlib.Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


@contextlib.contextmanager
def running(command: list[str], **variables: str) -> Iterator[Client]:
    pipe, quiet, environment = subprocess.PIPE, subprocess.DEVNULL, {**os.environ, **variables}
    with subprocess.Popen(command, env=environment, stdin=pipe, stdout=pipe, stderr=quiet) as own:
        yield Client(own)


def serving(*arguments: str, **variables: str) -> contextlib.AbstractContextManager[Client]:
    return running([NEXUS, "serve", *arguments], **variables)


def start_ms(tool: str, *arguments: str, runs: int = 9, **variables: str) -> float:
    """From starting the process to its first result."""

    def once() -> float:
        began = time.perf_counter()
        with serving(*arguments, **variables) as client:
            client.ms(tool)
            return 1000 * (time.perf_counter() - began)

    return statistics.median(once() for _ in range(runs))
