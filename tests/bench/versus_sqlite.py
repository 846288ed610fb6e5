"""Times a collection beside a server on the TypeScript SDK and SQLite, and checks that both give the same answers."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import json
import pathlib
import random
import statistics
import string
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence

from client import Client, running
from harness.scratch import NEXUS

SOURCES = pathlib.Path(__file__).with_name("notes")
ROWS = [1000, 1_000_000]
BATCH, BATCHES_A_TURN = 1000, 20
ROUNDS, CALLS_A_TURN = 7, 30
CALLS = ["insert", "update", "page", "search"]
STATUSES = ["open", "waiting", "done"]
VOCABULARY = 50_000
MOST_GROWTH, LEAST_BULK_RATE = 2, 20_000
# Each figure's unit and decimal places.
FIGURES = {
    "bulk": ("rows/s", 0),
    "disk": ("MiB", 1),
    "start": ("ms", 0),
    "memory": ("MiB", 0),
    **dict.fromkeys(CALLS, ("ms", 3)),
}

Arguments = dict[str, object]


class Notes:
    """Makes the arguments of calls, the same on every run. Note N is written at the time N, and gets the id N."""

    def __init__(self) -> None:
        self.random, self.count = random.Random(0), 0
        spellings = (self.random.choices(string.ascii_lowercase, k=self.length(rank)) for rank in range(VOCABULARY))
        self.words = ["".join(letters) for letters in spellings]
        self.zipf = list(itertools.accumulate(1 / rank for rank in range(1, VOCABULARY + 1)))

    def length(self, rank: int) -> int:
        """Common words are short."""
        return len(str(rank)) + self.random.randint(1, 4)

    @staticmethod
    def unique_word(number: int) -> str:
        """Scattered, so that new words do not all land at the end of the search index."""
        return f"n{number * 2_654_435_761 % 2**32:010}"

    def fields(self, number: int) -> Arguments:
        words = self.random.choices(self.words, cum_weights=self.zipf, k=self.random.randint(7, 15))
        words.insert(self.random.randrange(len(words)), self.unique_word(number))
        return {"text": " ".join(words), "status": self.random.choice(STATUSES)}

    def new(self) -> Arguments:
        self.count += 1
        return {**self.fields(self.count), "written": self.count}

    def arguments(self, tool: str) -> Arguments:
        number = self.random.randint(1, self.count)
        match tool:
            case "insert":
                return self.new()
            case "update":
                return {"id": number, **self.fields(number)}
            case "page":
                # Far enough from the first note for the page to be full.
                return {"status": self.random.choice(STATUSES), "before": max(number, 200)}
            case _:
                return {"words": self.unique_word(number)}


@dataclasses.dataclass
class Server:
    folder: pathlib.Path
    command: list[str]
    samples: defaultdict[str, list[float]] = dataclasses.field(default_factory=lambda: defaultdict(list))

    @contextlib.contextmanager
    def started(self) -> Iterator[tuple[Client, float]]:
        """A client, and the milliseconds that it took to get a first page."""
        self.folder.mkdir(exist_ok=True)
        began = time.perf_counter()
        with running(self.command, NEXUS_HOME=str(self.folder)) as client:
            client.ms("page", status="open", before=2**31)
            yield client, 1000 * (time.perf_counter() - began)

    def figure(self, name: str) -> float:
        return statistics.median(self.samples[name])


class Comparison:
    """Both servers, at one number of rows."""

    def __init__(self, folder: pathlib.Path, rows: int) -> None:
        (folder := folder / str(rows)).mkdir()
        self.rows, self.notes = rows, Notes()
        self.nexus = Server(folder / "nexus", [NEXUS, "serve", str(SOURCES / "notes.nxml")])
        self.sdk = Server(folder / "sdk", ["node", str(SOURCES / "server.js"), str(folder / "sdk" / "notes.db")])

    def load(self) -> None:
        with self.nexus.started() as (ours, _), self.sdk.started() as (theirs, _):
            turns = [(self.nexus, ours), (self.sdk, theirs)]
            sizes = [min(BATCH, self.rows - done) for done in range(0, self.rows, BATCH)]
            for first in range(0, len(sizes), BATCHES_A_TURN):
                batches = [[self.notes.new() for _ in range(size)] for size in sizes[first : first + BATCHES_A_TURN]]
                take_turns(turns, "load", [{"notes": batch} for batch in batches])
                turns.reverse()
        for server in (self.nexus, self.sdk):
            server.samples["bulk"].append(1000 * self.rows / sum(server.samples["load"]))
            files = (path for path in server.folder.rglob("*") if path.is_file())
            server.samples["disk"].append(sum(file.stat().st_size for file in files) / 2**20)

    def play_round(self, number: int) -> None:
        with contextlib.ExitStack() as processes:
            turns = []
            for server in (self.sdk, self.nexus) if number % 2 else (self.nexus, self.sdk):
                client, start = processes.enter_context(server.started())
                server.samples["start"].append(start)
                turns.append((server, client))
            for tool in CALLS:
                take_turns(turns, tool, [self.notes.arguments(tool) for _ in range(CALLS_A_TURN)])
            for server, client in turns:
                server.samples["memory"].append(client.resident_mib())


def take_turns(turns: list[tuple[Server, Client]], tool: str, calls: list[Arguments]) -> None:
    """Makes all the calls to one server, then to the other."""
    answers = []
    for server, client in turns:
        timed = [client.timed(tool, **arguments) for arguments in calls]
        server.samples[tool] += [ms for ms, _ in timed]
        answers.append([json.loads(reply)["result"]["structuredContent"] for _, reply in timed])
    for one, other in zip(*answers, strict=True):
        if one["value"] != other["value"] or not one["value"]:
            sys.exit(f"the answers to {tool} differ or are empty:\n{one['value']}\n{other['value']}")
        if warnings := one.get("warnings") or other.get("warnings"):
            sys.exit(f"{tool} gave warnings: {warnings}")


def report(comparisons: list[Comparison]) -> None:
    smallest, largest = comparisons[0], comparisons[-1]
    missed = []
    for each in comparisons:
        heading = f"{each.rows:,} rows"
        print(f"{heading:16}{'Nexus':>12}{'SDK':>12}{'Nexus / SDK':>14}{f'Nexus / at {smallest.rows:,}':>20}")
        for name, (unit, places) in FIGURES.items():
            ours, theirs = each.nexus.figure(name), each.sdk.figure(name)
            ratio, growth = ours / theirs, ours / smallest.nexus.figure(name)
            print(f"{f'{name}, {unit}':16}{ours:12,.{places}f}{theirs:12,.{places}f}{ratio:14.2f}{growth:20.2f}")
            if name in CALLS and ratio > 1:
                missed.append(f"{name} at {heading} takes {ratio:.2f} times the SDK's time (target: at most 1)")
            if name in ("start", "memory", *CALLS) and growth > MOST_GROWTH:
                cost = f"{growth:.2f} times its cost at {smallest.rows:,}"
                missed.append(f"{name} at {heading} is {cost} (target: at most {MOST_GROWTH})")
            if name == "bulk" and each is largest and ours < LEAST_BULK_RATE:
                missed.append(f"bulk at {heading} is {ours:,.0f} rows/s (target: at least {LEAST_BULK_RATE:,})")
        print()
    print("\n".join(f"missed: {target}" for target in missed) or "every target is met")


def collections(folder: pathlib.Path, rows: Sequence[int] = ROWS) -> None:
    probe = "new (require('node:sqlite').DatabaseSync)(':memory:').exec('CREATE VIRTUAL TABLE t USING fts5 (a)')"
    if subprocess.run(["node", "--eval", probe], check=False, capture_output=True).returncode:
        sys.exit("collections needs a Node on the PATH whose node:sqlite has FTS5, such as the latest Node 22")
    comparisons = [Comparison(folder, count) for count in sorted(set(rows))]
    for comparison in comparisons:
        comparison.load()
    for number in range(ROUNDS):
        for comparison in comparisons:
            comparison.play_round(number)
    report(comparisons)
