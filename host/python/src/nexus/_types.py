"""The plain data that goes into a host and comes out of one."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias, TypedDict

StrPath: TypeAlias = str | os.PathLike[str]
Row: TypeAlias = dict[str, Any]
Extensions: TypeAlias = Mapping[str, Mapping[str, Callable[..., Any]]]
"""By each extension's name, its functions by theirs."""


class HostOptions(TypedDict, total=False):
    """What `Host` and `AsyncHost` take."""

    sqlite: StrPath
    """The folder in which state is kept. Without it or `postgres`, state ends with the host."""
    postgres: str
    """The URL of the database in which state is kept."""
    extensions: Extensions
    allow_net: Sequence[str]
    allow_read: Sequence[StrPath]
    allow_write: Sequence[StrPath]
    limits: Mapping[str, int]
    """As under `[limits]` in the config."""
    strict: bool
    """Whether handlers that declare no capabilities are refused."""
    timers: bool
    """Whether this host runs jobs, schedules and timers. By default it does."""


class CallOptions(TypedDict, total=False):
    """The rare options of a call."""

    dry_run: bool
    """Report what would happen, but commit nothing and reach no extension."""
    if_version: int
    """Fail with `CONFLICT` if a key that the call may touch has changed since this version."""
    key: str
    """For a day, a call with the same caller and key gets this one's result and does not run."""
    answers: Mapping[str, Any]
    """By key, the answers to the `questions` in an earlier attempt's error."""


class Query(TypedDict, total=False):
    """The options of a collection's methods, as `$db` has them. Each method takes some."""

    where: Mapping[str, Any]
    order_by: str
    limit: int
    after: Row
    group_by: str
    sum: str | Sequence[str]
    min: str | Sequence[str]
    max: str | Sequence[str]


class StoredFile(TypedDict):
    """A reference to a file, to pass for an `<Arg type="file">`."""

    uri: str
    name: str
    type: str
    size: int


class McpServer(TypedDict):
    """How an MCP client reaches a panel, over Streamable HTTP."""

    url: str
    headers: dict[str, str]


@dataclass(frozen=True, slots=True)
class Event:
    """From `$emit`."""

    name: str
    payload: Any = None


@dataclass(frozen=True, slots=True)
class Outcome:
    """A call that succeeded. Whatever it changed is stored."""

    value: Any
    version: int
    changed: list[str]
    """The keys and collections that it changed."""
    patch: list[dict[str, Any]]
    events: list[Event]
    content: list[dict[str, Any]]
    """The blocks from `$reply`, as MCP has them."""
    jobs: list[dict[str, Any]]
    """For a dry run, the jobs that it would queue."""
    logs: list[dict[str, str]]
    warnings: list[str]

    @classmethod
    def _of(cls, result: Any) -> Self:
        lists = {name: result.get(name, []) for name in ("changed", "patch", "content", "jobs", "logs", "warnings")}
        return cls(result.get("value"), result["version"], events=_events(result), **lists)


@dataclass(frozen=True, slots=True)
class Change:
    """What has happened to a panel since the change before. A slow follower gets several commits as one."""

    version: int
    changed: list[str]
    patch: list[dict[str, Any]]
    """The JSON Patch of the state, without private keys and without rows."""
    events: list[Event]
    is_reload: bool

    @classmethod
    def _of(cls, change: Any) -> Self:
        return cls(change["version"], change["changed"], change["patch"], _events(change), change["isReload"])


@dataclass(frozen=True, slots=True)
class ToolInfo:
    """A tool, as MCP lists it."""

    name: str
    description: str
    input_schema: dict[str, Any]
    output_schema: Any
    read_only: bool
    open_world: bool

    @classmethod
    def _of(cls, tool: Any) -> Self:
        return cls(
            *(tool[key] for key in ("name", "description", "inputSchema", "outputSchema", "readOnly", "openWorld"))
        )


def _events(result: Any) -> list[Event]:
    return [Event(**event) for event in result.get("events", ())]
