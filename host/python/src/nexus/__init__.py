"""Runs Nexus panels inside a Python program. `nexus.langchain` offers a panel's tools to LangChain."""

from ._async_host import AsyncChanges, AsyncCollection, AsyncHost, AsyncPanel
from ._errors import Denied, NexusError
from ._extensions import ExtensionContext, extension_context
from ._host import Changes, Collection, Host, Panel
from ._types import CallOptions, Change, Event, Extensions, HostOptions, McpServer, Outcome, Query, StoredFile, ToolInfo

__all__ = [
    "AsyncChanges",
    "AsyncCollection",
    "AsyncHost",
    "AsyncPanel",
    "CallOptions",
    "Change",
    "Changes",
    "Collection",
    "Denied",
    "Event",
    "ExtensionContext",
    "Extensions",
    "Host",
    "HostOptions",
    "McpServer",
    "NexusError",
    "Outcome",
    "Panel",
    "Query",
    "StoredFile",
    "ToolInfo",
    "extension_context",
]
