"""Puts the binary into the wheel, if host/package/assemble.py names one."""

import os
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BinaryHook(BuildHookInterface):  # type: ignore[type-arg]  # Its parameters differ between releases.
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if binary := os.environ.get("NEXUS_WHEEL_BINARY"):
            build_data["shared_scripts"][binary] = os.path.basename(binary)
            build_data["extra_metadata"][os.environ["NEXUS_WHEEL_NOTICE"]] = "NOTICE.md"
            build_data.update(pure_python=False, tag=f"py3-none-{os.environ['NEXUS_WHEEL_PLATFORM']}")
