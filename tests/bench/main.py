"""Times the host as a client sees it: tests/run bench host [MEASUREMENT...] [--rows COUNT...] [--jobs COUNT]."""

import argparse
import asyncio
import functools
import json
import os
import pathlib
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from unittest import mock

from background import WAITING, jobs
from client import check, request, running, serving, start_ms
from harness.scratch import NEXUS, Scratch
from tables import tables
from versus_sqlite import ROWS, collections

PANEL = pathlib.Path(__file__).with_name("bench.nxml")
FILE = str(PANEL)
COUNTER = ["node", str(PANEL.with_name("counter.js"))]
SERVERS = {
    "in memory": [NEXUS, "serve", FILE, "--memory"],
    "on disk": [NEXUS, "serve", FILE],
    "TypeScript SDK": [*COUNTER, "stdio"],
}


def calls(_: pathlib.Path) -> None:
    def once(command: list[str]) -> tuple[float, ...]:
        began = time.perf_counter()
        with running(command) as client:
            client.ms("count")
            start = 1000 * (time.perf_counter() - began)
            client.calls_per_second("count", 8000)
            return client.median_ms("count", 2000), client.calls_per_second("count", 4000), start, client.resident_mib()

    rounds = [[once(command) for command in SERVERS.values()] for _ in range(5)]
    for label, runs in zip(SERVERS, zip(*rounds, strict=True), strict=True):
        trip, rate, start, size = map(statistics.median, zip(*runs, strict=True))
        print(f"{label}: round trip {trip:.3f} ms, {rate:.0f} calls/s, first result {start:.0f} ms, {size:.0f} MiB")


def compute(_: pathlib.Path) -> None:
    folder = PANEL.with_name("compute")
    commands = [["node", *flags, str(folder / "in-node.js")] for flags in (["--jitless"], [])]
    jitless, node = (json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL)) for command in commands)
    with serving(str(folder / "compute.nxml"), "--memory") as client:
        for job, expected in node.items():
            ms, reply = min(client.timed("run", job=job) for _ in range(7))
            assert json.loads(reply)["result"]["structuredContent"]["value"] == expected["value"], job
            print(f"{job}: {ms:.0f} ms, node --jitless {jitless[job]['ms']:.0f} ms, node {expected['ms']:.0f} ms")


def imports(folder: pathlib.Path) -> None:
    file = str(PANEL.with_name("imports") / "imports.nxml")
    with mock.patch.dict(os.environ, XDG_CACHE_HOME=str(folder)):
        start_ms("count", FILE, "--memory", runs=1)
        first, later = (start_ms("in_module", file, "--memory", runs=runs) for runs in [1, 9])
    print(f"first result with zod: {first:.0f} ms, or {later:.0f} ms in a later process")
    with serving(file, "--memory") as client:
        tools = ["plain", "in_module", "in_script", "in_handler"]
        rounds = [[client.median_ms(tool, 200) for tool in tools] for _ in range(11)]
        for tool, times in zip(tools, zip(*rounds, strict=True), strict=True):
            print(f"{tool}: round trip {statistics.median(times):.3f} ms")
        print(f"resident memory: {client.resident_mib():.0f} MiB")


def lists(_: pathlib.Path) -> None:
    with serving(FILE) as client:
        for rows in [100, 10_000, 100_000]:
            client.ms("grow", to=rows)
            change, append, spread = (client.median_ms(tool, 21) for tool in ["close", "append", "spread"])
            stale = statistics.median((client.ms("append"), client.ms("tally"))[1] for _ in range(21))
            fresh = statistics.median((client.ms("count"), client.ms("tally"))[1] for _ in range(21))
            print(
                f"{rows} rows: append {append:.2f} ms, find and change {change:.1f} ms, spread {spread:.1f} ms,",
                end=" ",
            )
            print(f"computed value {stale:.1f} ms, or {fresh:.2f} ms if its inputs have not changed")


def objects(_: pathlib.Path) -> None:
    with serving(FILE) as client:
        for keys in [100, 10_000, 100_000]:
            client.ms("name", to=keys)
            print(f"{keys} keys: change one {client.median_ms('bump', 21):.2f} ms")


def panels(home: pathlib.Path) -> None:
    sizes = {}
    for count in [10, 1000]:
        (folder := home / str(count)).mkdir()
        for number in range(count):
            (folder / f"{number}.nxml").write_text(PANEL.read_text().replace('"bench"', f'"p{count}-{number}"'))
        first = start_ms(f"p{count}-0__count", str(folder), runs=1)
        with serving(str(folder)) as client:
            for number in range(count):
                client.ms(f"p{count}-{number}__count")
            sizes[count] = client.resident_mib()
        later = start_ms(f"p{count}-0__count", str(folder), runs=3)
        print(f"{count} panels: first result {later:.0f} ms, or {first:.0f} ms in a new home")
    print(f"each further panel: {(sizes[1000] - sizes[10]) * 1024 / 990:.0f} KiB")


def large_state(_: pathlib.Path) -> None:
    for mebibytes in [5, 50]:
        with serving(FILE) as client:
            for rows in range(5000, mebibytes * 4000 + 1, 5000):
                client.ms("grow", to=rows, width=226)
        print(f"{mebibytes} MiB of state: first result {start_ms('count', FILE, runs=3):.0f} ms")


def million(_: pathlib.Path) -> None:
    with serving(FILE) as client:
        for done in range(100_000, 1_000_001, 100_000):
            rate = client.calls_per_second("count", 100_000)
            if done in (100_000, 1_000_000):
                print(f"after {done} commits: {client.resident_mib():.0f} MiB, {rate:.0f} calls/s")
    print(f"after those: first result {start_ms('count', FILE):.0f} ms")


def checking(home: pathlib.Path) -> None:
    for kibibytes in [100, 1000]:
        body = "$state.rows.find(row => row.id === $state.n).open = true; return $state.rows.length"
        tools = "".join(f'<Handler name="t{number:05}">{body}</Handler>\n' for number in range(kibibytes * 1024 // 118))
        (file := home / "large.nxml").write_text(PANEL.read_text().replace("</Logic>", f"{tools}</Logic>"))
        began = time.perf_counter()
        subprocess.run([NEXUS, "check", file], check=True, capture_output=True)
        print(f"check, {file.stat().st_size >> 10} KiB: {1000 * (time.perf_counter() - began):.0f} ms")


def first_start(home: pathlib.Path) -> None:
    print(f"empty cache: first result {start_ms('count', FILE, runs=1, XDG_CACHE_HOME=str(home / 'cache')):.0f} ms")


async def call_over_http(port: int, count: int) -> list[float]:
    (reader, writer), body, times = await asyncio.open_connection("127.0.0.1", port), request(1, "count"), []
    head = (
        "POST /mcp HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\n"
        "accept: application/json, text/event-stream\r\nmcp-protocol-version: 2026-07-28\r\n"
        f"mcp-method: tools/call\r\nmcp-name: count\r\ncontent-length: {len(body)}\r\n\r\n"
    )
    for _ in range(count):
        began = time.perf_counter()
        writer.write(head.encode() + body)
        length = re.findall(rb"content-length: (\d+)", await reader.readuntil(b"\r\n\r\n"))[0]
        check(await reader.readexactly(int(length)))
        times.append(1000 * (time.perf_counter() - began))
    writer.close()
    return times


def http(_: pathlib.Path) -> None:
    async def load(port: int, connections: int) -> list[list[float]]:
        return await asyncio.gather(*(call_over_http(port, 20_000 // connections) for _ in range(connections)))

    for label, command in {"Nexus": [*SERVERS["on disk"], "--http", "0"], "TypeScript SDK": [*COUNTER, "http"]}.items():
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                port = next(int(port) for line in server.stderr or [] for port in re.findall(r":(\d+)/mcp", line))
                for connections in [20, 200]:
                    began = time.perf_counter()
                    times = sorted(own for each in asyncio.run(load(port, connections)) for own in each)
                    rate, median, p99 = len(times) / (time.perf_counter() - began), times[10_000], times[19_800]
                    print(f"{label}, {connections} connections: {rate:.0f} calls/s,", end=" ")
                    print(f"median {median:.1f} ms, p99 {p99:.1f} ms")
            finally:
                server.terminate()


parser = argparse.ArgumentParser(prog="tests/run bench host")
parser.add_argument("names", nargs="*", metavar="MEASUREMENT")
parser.add_argument("--rows", nargs="+", type=int, default=ROWS, metavar="COUNT", help="for `collections`, `tables`")
parser.add_argument("--jobs", type=int, default=WAITING, metavar="COUNT", help="how many jobs wait in `jobs`")
options = parser.parse_args()
if min(options.rows) < 1000:
    parser.error("--rows takes counts of 1000 or more")
if options.jobs < 10_000:
    parser.error("--jobs takes a count of 10000 or more")

MEASUREMENTS: dict[str, Callable[[pathlib.Path], None]] = {
    each.__name__: each
    for each in [calls, compute, imports, lists, objects, panels, large_state, million, checking, first_start, http]
}
MEASUREMENTS["collections"] = functools.partial(collections, rows=options.rows)
MEASUREMENTS["tables"] = functools.partial(tables, rows=options.rows)
MEASUREMENTS["jobs"] = functools.partial(jobs, count=options.jobs)
for name in options.names or MEASUREMENTS:
    if name not in MEASUREMENTS:
        sys.exit(f"there is no measurement {name}; there are {', '.join(MEASUREMENTS)}")
    with tempfile.TemporaryDirectory() as folder, Scratch(folder) as user:
        os.environ["NEXUS_HOME"] = str(user.home)
        MEASUREMENTS[name](user.folder)
