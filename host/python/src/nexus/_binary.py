"""Finds the `nexus` binary."""

import os
import shutil
from importlib import metadata

from ._errors import NexusError


def find_binary() -> str:
    """`$NEXUS_BINARY`, or the wheel's own, or for a package from a checkout the one on the PATH."""
    found = os.environ.get("NEXUS_BINARY") or _installed() or shutil.which("nexus")
    if found is None:
        raise NexusError(
            "there is no `nexus` on the PATH; install a wheel that has it, or set NEXUS_BINARY", code="CLOSED"
        )
    return found


def _installed() -> str | None:
    try:
        files = metadata.files("nexus-panels") or []
    except metadata.PackageNotFoundError:
        return None
    paths = (str(file.locate()) for file in files if file.name in ("nexus", "nexus.exe"))
    return next(filter(os.path.isfile, paths), None)
