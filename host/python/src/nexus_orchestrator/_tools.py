"""Tools, their names, and what comes of calling them."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

_MAX_NAME = 64


@dataclass(frozen=True, kw_only=True)
class Tool:
    """One tool of a panel or a server."""

    name: str
    """`SERVER__TOOL`: unique in the registry, and safe to show to a model."""
    server_id: str
    own_name: str
    """What its server calls it."""
    description: str
    input_schema: Mapping[str, Any]
    context: Mapping[str, str]
    """Those of `coreResponsibility`, `outputContext` and `whenToUse` that it has."""


@dataclass(frozen=True, kw_only=True)
class Changes:
    """How one listing differs from the one before. It is false if they are the same."""

    added: tuple[Tool, ...] = ()
    updated: tuple[Tool, ...] = ()
    removed: tuple[Tool, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.added or self.updated or self.removed)


@dataclass(frozen=True, kw_only=True)
class Result:
    """What a tool answered, as MCP has it."""

    content: tuple[Mapping[str, Any], ...]
    structured_content: Any
    is_error: bool

    @property
    def text(self) -> str:
        """The text blocks, one a line."""
        return "\n".join(block["text"] for block in self.content if block.get("type") == "text")


def safe_name(server_id: str, own_name: str) -> str:
    """It depends on no other tool, so a name keeps its meaning as servers come and go."""
    server = server_id.rpartition("/")[2]
    name = f"{server}__{own_name}"
    safe = re.sub(r"[^A-Za-z0-9_-]|^(?=[0-9-])", "_", name)
    # The tool `b__c` of `a` must differ from the tool `c` of `a__b`.
    if safe == name and len(name) <= _MAX_NAME and name.partition("__")[0] == server:
        return name
    digest = hashlib.sha256(f"{server_id}\n{own_name}".encode()).hexdigest()[:8]
    return f"{safe[: _MAX_NAME - len(digest) - 1]}_{digest}"


def tools_of(listing: Any) -> dict[str, Tool]:
    tools = (
        Tool(
            name=safe_name(server["serverId"], tool["name"]),
            server_id=server["serverId"],
            own_name=tool["name"],
            description=tool.get("description") or "",
            input_schema=tool["inputSchema"],
            context=tool.get("toolContext") or {},
        )
        for server in listing["servers"]
        for tool in server["tools"]
    )
    return {tool.name: tool for tool in tools}


def result_of(reply: Any) -> Result:
    result = reply["result"]
    return Result(
        content=tuple(result.get("content", ())),
        structured_content=result.get("structuredContent"),
        is_error=result["isError"],
    )


def compare(old: Mapping[str, Tool], new: Mapping[str, Tool]) -> Changes:
    return Changes(
        added=tuple(tool for name, tool in new.items() if name not in old),
        updated=tuple(tool for name, tool in new.items() if old.get(name, tool) != tool),
        removed=tuple(tool for name, tool in old.items() if name not in new),
    )
