"""Waiting for what another process does."""

import time

# Only a failing test waits this many seconds.
PATIENCE = 20


def eventually(check):
    """Tries `check` until it gives something true, and gives that."""
    deadline = time.monotonic() + PATIENCE
    while not (value := check()):
        assert time.monotonic() < deadline, f"it did not come true within {PATIENCE} s"
        time.sleep(0.03)
    return value
