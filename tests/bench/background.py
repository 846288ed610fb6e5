"""Times jobs on disk: their rate, their punctuality, and what they cost a server and its live calls."""

from __future__ import annotations

import contextlib
import itertools
import json
import pathlib
import random
import statistics
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any

from client import Client, serving, start_ms
from harness.mock_server import MockServer

PANEL = str(pathlib.Path(__file__).with_name("jobs.nxml"))
DESK = str(pathlib.Path(__file__).parents[2] / "panels" / "desk.nxml")
WAITING = 1_000_000
BATCH = 2000
DAY_MS = 86_400_000
ROUNDS, CALLS_A_TURN = 10, 50
IDLE_SECONDS, PATIENCE_SECONDS = 10, 120
LEAST_RATE, MOST_DELAY_MS, MOST_SLOWDOWN = 2000, 50, 2

# A measurement prints its figures, and yields the targets that it missed.
Missed = Iterator[str]


@contextlib.contextmanager
def warm_server(home: pathlib.Path) -> Iterator[Client]:
    with serving(PANEL, NEXUS_HOME=str(home)) as client:
        client.median_ms("count", 100)
        yield client


def progress(client: Client) -> Any:
    return json.loads(client.timed("progress")[1])["result"]["structuredContent"]["value"]


def once_done(client: Client, count: int) -> Any:
    """It asks seldom, since a backlog makes way for live calls."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while (noted := progress(client))["done"] < count:
        if time.monotonic() > deadline:
            sys.exit(f"only {noted['done']:,} of {count:,} jobs have run after {PATIENCE_SECONDS} s")
        time.sleep(0.5)
    return noted


def queue(client: Client, total: int, after: int = 0) -> None:
    for queued in range(0, total, BATCH):
        client.ms("queue", count=min(BATCH, total - queued), total=total, after=after)


def turn(client: Client, tool: str, **arguments: object) -> list[float]:
    """With pauses, or most calls would fall into the gaps that a backlog leaves for them."""
    times = []
    for _ in range(CALLS_A_TURN):
        time.sleep(random.uniform(0.002, 0.008))
        times.append(client.ms(tool, **arguments))
    return times


def p99(times: list[float]) -> float:
    return statistics.quantiles(times, n=100, method="inclusive")[-1]


def described(times: list[float]) -> str:
    return f"median {statistics.median(times):.2f} ms, p99 {p99(times):.2f} ms"


def throughput(folder: pathlib.Path, count: int) -> Missed:
    with warm_server(folder / "throughput") as client:
        began = time.time()
        queue(client, count)
        rate = count / (once_done(client, count)["ended"] / 1000 - began)
    print(f"{count:,} small jobs, queued and run: {rate:,.0f} jobs/s")
    if rate < LEAST_RATE:
        yield f"{rate:,.0f} jobs/s (target: at least {LEAST_RATE:,})"


def punctuality(folder: pathlib.Path) -> Missed:
    # The gaps are uneven, so that the times cannot fall in step with a timer of the host's.
    gaps = (random.randint(10, 70) for _ in range(299))
    with warm_server(folder / "punctuality") as client:
        times = list(itertools.accumulate(gaps, initial=int(1000 * time.time()) + 1000))
        client.ms("plan", times=times)
        time.sleep(max(0, times[-1] / 1000 - time.time()))
        delays = once_done(client, len(times))["delays"]
    print(f"a due job starts late by: {described(delays)}")
    if p99(delays) > MOST_DELAY_MS:
        yield f"the p99 of a due job's delay is {p99(delays):.0f} ms (target: at most {MOST_DELAY_MS})"


def waiting(folder: pathlib.Path, count: int) -> None:
    homes = {size: folder / f"waiting-{size}" for size in (0, count)}
    for size, home in homes.items():
        with warm_server(home) as client:
            queue(client, size, after=DAY_MS)
    starts: dict[int, list[float]] = {size: [] for size in homes}
    for _, (size, home) in itertools.product(range(ROUNDS), homes.items()):
        starts[size].append(start_ms("count", PANEL, runs=1, NEXUS_HOME=str(home)))
    for size, home in homes.items():
        with warm_server(home) as client:
            time.sleep(1)
            before = client.cpu_seconds()
            time.sleep(IDLE_SECONDS)
            load, memory = (client.cpu_seconds() - before) / IDLE_SECONDS, client.resident_mib()
        start = statistics.median(starts[size])
        print(f"{size:,} waiting jobs: first result {start:.0f} ms, idle {load:.1%} of a core, {memory:.0f} MiB")


def backlog(folder: pathlib.Path, count: int) -> Missed:
    with warm_server(folder / "backlog") as client:
        quiet = [ms for _ in range(ROUNDS) for ms in turn(client, "count")]
        queue(client, count)
        began, before = time.perf_counter(), progress(client)["done"]
        busy: list[float] = []
        for _ in range(ROUNDS):
            times = turn(client, "count")
            if (done := progress(client)["done"]) == count:
                break
            busy += times
            rate = (done - before) / (time.perf_counter() - began)
    if not busy:
        sys.exit("the backlog was gone before any calls could be timed; raise --jobs")
    ratio = statistics.median(busy) / statistics.median(quiet)
    print(f"a live call without a backlog: {described(quiet)}")
    print(f"a live call during one: {described(busy)}, {ratio:.2f} times the median, beside {rate:,.0f} jobs/s")
    if ratio > MOST_SLOWDOWN:
        yield f"a backlog makes a live call take {ratio:.2f} times as long (target: at most {MOST_SLOWDOWN})"


def desk(folder: pathlib.Path) -> None:
    paths = {"no receiver": "", "a receiver that answers": "/answers", "a receiver that hangs": "/hangs"}
    times: dict[str, list[float]] = {label: [] for label in paths}
    with MockServer() as receiver, contextlib.ExitStack() as servers:
        is_over, clients = threading.Event(), {}
        receiver.routes = {"/answers": {}, "/hangs": lambda _: is_over.wait()}
        flags = ["--allow-net", receiver.host, "--as", "staff-1", "--role", "staff"]
        for label, path in paths.items():
            clients[label] = servers.enter_context(serving(DESK, *flags, NEXUS_HOME=str(folder / f"desk{path}")))
            clients[label].ms("set_receiver", url=path and receiver.url + path)
        servers.callback(is_over.set)
        for _, (label, client) in itertools.product(range(ROUNDS), clients.items()):
            times[label] += turn(client, "open_ticket", subject="No invoice", body="March is missing.")
        if unasked := set(receiver.routes) - {request.path for request in receiver.requests}:
            sys.exit(f"the desk sent nothing to {', '.join(unasked)}")
    for label, own in times.items():
        print(f"opening a ticket with {label}: {described(own)}")


def jobs(folder: pathlib.Path, count: int = WAITING) -> None:
    """`count` jobs wait, and the other sizes follow from it."""
    missed = [*throughput(folder, count // 20), *punctuality(folder), *backlog(folder, count // 10)]
    waiting(folder, count)
    desk(folder)
    print("\n".join(f"missed: {target}" for target in missed) or "the targets for rate, delay and backlog are met")
