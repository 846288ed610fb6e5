#!/usr/bin/env python3
"""Times a release build over stdio, as a client sees it: tests/bench.py [BINARY]. Reading its memory needs Linux."""

import contextlib
import itertools
import json
import os
import pathlib
import statistics
import subprocess
import sys
import tempfile
import time

PANEL = """<NexusPanel id="bench">
  <Data><State name="n" type="number"/><State name="rows" type="list"/></Data>
  <Logic>
    <Handler name="count">return ++$state.n</Handler>
    <Handler name="append">$state.rows.push({id: $state.rows.length, title: "new", open: true})</Handler>
    <Handler name="close">
      const wanted = $state.rows.length >> 1, row = $state.rows.find(row => row.id === wanted);
      row.open = !row.open;
    </Handler>
    <Tool name="grow"><Arg name="to" type="integer"/><Handler timeout_ms="0">
      $state.rows = [...Array(to).keys()].map(id => ({id, title: `row ${id}`, open: true}));
    </Handler></Tool>
  </Logic>
</NexusPanel>"""
MODERN = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}
WINDOW = 64


class Client:
    def __init__(self, process):
        self.process = process
        self.ids = itertools.count()

    def request(self, tool, **arguments):
        params = {"name": tool, "arguments": arguments, "_meta": MODERN}
        message = {"jsonrpc": "2.0", "id": next(self.ids), "method": "tools/call", "params": params}
        return json.dumps(message).encode() + b"\n"

    def send(self, request):
        os.write(self.process.stdin.fileno(), request)

    def receive(self):
        reply = self.process.stdout.readline()
        if b'"success":true' not in reply:
            sys.exit(f"a call failed: {reply!r}")

    def seconds(self, tool, **arguments):
        request = self.request(tool, **arguments)
        began = time.perf_counter()
        self.send(request)
        self.receive()
        return time.perf_counter() - began

    def median_ms(self, tool, calls):
        return 1000 * statistics.median(self.seconds(tool) for _ in range(calls))

    def calls_per_second(self, calls):
        requests = [self.request("count") for _ in range(calls)]
        began = time.perf_counter()
        for number, request in enumerate(requests):
            if number >= WINDOW:
                self.receive()
            self.send(request)
        for _ in range(WINDOW):
            self.receive()
        return calls / (time.perf_counter() - began)

    def resident_mib(self):
        pages = int(pathlib.Path(f"/proc/{self.process.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGESIZE") / 2**20


@contextlib.contextmanager
def serving(*flags):
    command = [BINARY, "serve", f"{HOME}/bench.nxml", *flags]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env={**os.environ, "NEXUS_HOME": HOME}, **pipes) as process:
        yield Client(process)


def start_ms(*flags):
    began = time.perf_counter()
    with serving(*flags) as client:
        client.seconds("count")
        return 1000 * (time.perf_counter() - began)


BINARY = sys.argv[1] if len(sys.argv) > 1 else "target/release/nexus"
with tempfile.TemporaryDirectory() as HOME:
    pathlib.Path(HOME, "bench.nxml").write_text(PANEL)
    for label, flags in [("in memory", ["--memory"]), ("on disk", [])]:
        with serving(*flags) as client:
            client.calls_per_second(2000)
            trip, rate, size = client.median_ms("count", 2000), client.calls_per_second(10_000), client.resident_mib()
        start = statistics.median(start_ms(*flags) for _ in range(9))
        print(f"{label}: round trip {trip:.2f} ms, {rate:.0f} calls/s, first result {start:.0f} ms, {size:.0f} MiB")
    with serving() as client:
        for rows in [100, 10_000, 100_000]:
            client.seconds("grow", to=rows)
            change, append = client.median_ms("close", 21), client.median_ms("append", 51)
            print(f"{rows} rows on disk: append {append:.2f} ms, find and change {change:.1f} ms")
