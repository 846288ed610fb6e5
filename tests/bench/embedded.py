"""Times a call from Python, as embedded.rs does from Rust: tests/run bench packages."""

import asyncio
import pathlib
import time

from nexus import AsyncHost, Host

PANEL = pathlib.Path(__file__).with_name("bench.nxml")
CALLS = 20_000


def report(label: str, began: float) -> None:
    print(f"a call from {label}, in memory: {(time.perf_counter() - began) / CALLS * 1e6:.0f} µs")


async def with_asyncio() -> None:
    async with AsyncHost() as host:
        panel = await host.load_file(PANEL)
        await panel.call("count")
        began = time.perf_counter()
        for _ in range(CALLS):
            await panel.call("count")
        report("asyncio", began)


def without_asyncio() -> None:
    with Host() as host:
        panel = host.load_file(PANEL)
        panel.call("count")
        began = time.perf_counter()
        for _ in range(CALLS):
            panel.call("count")
        report("Python", began)


without_asyncio()
asyncio.run(with_asyncio())
