"""Times the first page of a table over a collection, as a view that has just been opened gets it."""

from __future__ import annotations

import contextlib
import pathlib
import statistics
import sys
from collections.abc import Sequence

from client import Client, serving

PANEL = str(pathlib.Path(__file__).with_name("table.nxml"))
BATCH, ROUNDS, VIEWS_A_TURN = 5000, 7, 30
MOST_GROWTH = 2


def first_page_ms(client: Client, rows: int) -> float:
    """Each call opens a session of its own, so no binding's value is kept from the last."""
    ms, reply = client.timed("nexus_view", panel="table")
    if f"Remove {rows}".encode() not in reply:
        sys.exit(f"the first page lacks the last of {rows:,} rows")
    return ms


def tables(folder: pathlib.Path, rows: Sequence[int]) -> None:
    times: dict[int, list[float]] = {count: [] for count in sorted(set(rows))}
    homes = {count: str(folder / f"table-{count}") for count in times}
    for count, home in homes.items():
        with serving(PANEL, NEXUS_HOME=home) as client:
            for first in range(0, count, BATCH):
                client.ms("fill", first=first, count=min(BATCH, count - first))
    for _ in range(ROUNDS):
        with contextlib.ExitStack() as processes:
            for count, home in homes.items():
                client = processes.enter_context(serving(PANEL, NEXUS_HOME=home))
                times[count] += [first_page_ms(client, count) for _ in range(VIEWS_A_TURN)]
    medians = {count: statistics.median(samples) for count, samples in times.items()}
    for count, median in medians.items():
        print(f"first page of {count:,} rows: {median:.2f} ms")
    growth = medians[max(medians)] / medians[min(medians)]
    print(f"{'missed' if growth > MOST_GROWTH else 'met'}: {growth:.2f} times as long (target: at most {MOST_GROWTH})")
