"""Each request that a host takes, with the way to read its result. The sync and the async classes share them."""

import base64
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Generic, Self, TypeVar

from ._types import CallOptions, HostOptions, McpServer, Outcome, StoredFile, StrPath, ToolInfo

T = TypeVar("T")


def _unchanged(result: Any) -> Any:
    return result


@dataclass(frozen=True, slots=True)
class Request(Generic[T]):
    method: str
    params: object = None
    read: Callable[[Any], T] = _unchanged


def opening(options: HostOptions) -> Request[None]:
    params = {"timers": True, **_camel_case(options, HostOptions.__annotations__)}
    if "sqlite" in params:
        params["sqlite"] = _absolute(options["sqlite"])
    params["allowNet"] = _several("allow_net", options.get("allow_net", ()))
    params["allowRead"] = [_absolute(folder) for folder in _several("allow_read", options.get("allow_read", ()))]
    params["allowWrite"] = [_absolute(folder) for folder in _several("allow_write", options.get("allow_write", ()))]
    params["limits"] = dict(options.get("limits", {}))
    params["extensions"] = {name: list(methods) for name, methods in options.get("extensions", {}).items()}
    return Request("open", params)


def load(source: str | bytes) -> Request[str]:
    return Request("load", {"base64": _base64(source)})


def load_file(path: StrPath) -> Request[str]:
    return Request("loadFile", {"path": _absolute(path)})


def unload(id: str) -> Request[None]:
    return Request("unload", {"id": id})


@dataclass(frozen=True, slots=True)
class Handle:
    """A panel, for one caller."""

    id: str
    instance: str | None = None
    caller: dict[str, object] | None = None

    def with_caller(self, name: str, roles: Iterable[str]) -> Self:
        return replace(self, caller={"name": name, "roles": _several("roles", roles)})

    def of_instance(self, key: str) -> Self:
        # A key that is missing must not lead to the state that everyone shares.
        if not isinstance(key, str):
            raise TypeError(f"the key of an instance must be a str, not {key!r}")
        return replace(self, instance=key)

    def request(self, what: object, read: Callable[[Any], T] = _unchanged) -> Request[T]:
        return Request("panel", [{"id": self.id, "instance": self.instance, "caller": self.caller}, what], read)

    def call(self, tool: str, arguments: Mapping[str, Any] | None, options: CallOptions) -> Request[Outcome]:
        call = {"tool": tool, "arguments": dict(arguments or {}), **_camel_case(options, CallOptions.__annotations__)}
        return self.request({"call": call}, Outcome._of)

    def tools(self) -> Request[list[ToolInfo]]:
        return self.request("tools", lambda tools: [ToolInfo._of(tool) for tool in tools])

    def read(self, resource: str) -> Request[Any]:
        return self.request({"read": resource})

    def rows(self, collection: str, method: str, first: object, second: object = None) -> Request[Any]:
        return self.request({"rows": {"collection": collection, "method": method, "arguments": [first, second]}})

    def upload(self, name: str, content: str | bytes, media_type: str) -> Request[StoredFile]:
        return self.request({"upload": {"name": name, "type": media_type, "base64": _base64(content)}})

    def read_file(self, uri: str) -> Request[bytes]:
        return self.request({"readFile": uri}, base64.b64decode)

    def reload(self, source: str | bytes) -> Request[None]:
        return self.request({"reload": {"base64": _base64(source)}})

    def mcp_server(self) -> Request[McpServer]:
        return self.request("mcpServer")


def query(options: Mapping[str, object]) -> dict[str, Any]:
    """The host names an option that it does not know."""
    return _camel_case(options, options)


def _camel_case(options: Mapping[str, object], known: Iterable[str]) -> dict[str, Any]:
    converted = {}
    for name, value in options.items():
        if name not in known:
            raise TypeError(f"there is no option `{name}`; the choices are: {', '.join(known)}")
        first, *others = name.split("_")
        if value is not None:
            converted[first + "".join(map(str.capitalize, others))] = value
    return converted


def _several(name: str, values: Any) -> list[Any]:
    """Each letter of a text would count as one value, and the first of "/srv/data" would grant everything."""
    if isinstance(values, str | bytes | os.PathLike):
        raise TypeError(f"{name} takes a list, such as [{values!r}]")
    return list(values)


def _absolute(path: StrPath) -> str:
    return os.path.abspath(os.path.expanduser(path))


def _base64(content: str | bytes) -> str:
    return base64.b64encode(content.encode() if isinstance(content, str) else content).decode()
