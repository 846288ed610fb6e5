"""A host and its panels, for asyncio. A call whose task is cancelled is rolled back, or committed in full."""

import asyncio
from collections.abc import Iterable, Mapping
from typing import Any, Self, TypeVar, Unpack

from . import _requests
from ._connection import Connection
from ._feed import Feed
from ._requests import Handle, Request, query
from ._types import CallOptions, Change, HostOptions, McpServer, Outcome, Query, Row, StoredFile, StrPath, ToolInfo

T = TypeVar("T")


class AsyncHost:
    """Loads panels, and holds the sandbox and the store that they share. Use it in an `async with`, or call `close`."""

    def __init__(self, **options: Unpack[HostOptions]) -> None:
        """It must be made in a running event loop, on which async extensions then run."""
        self._connection = Connection(options, asyncio.get_running_loop())

    async def load_file(self, path: StrPath) -> "AsyncPanel":
        """Loads a panel from its file, with all that it imports."""
        return AsyncPanel(self._connection, Handle(await _ask(self._connection, _requests.load_file(path))))

    async def load(self, source: str | bytes) -> "AsyncPanel":
        """Loads a panel from its NXML, or from the bytes of a built panel."""
        return AsyncPanel(self._connection, Handle(await _ask(self._connection, _requests.load(source))))

    async def unload(self, panel: "AsyncPanel") -> None:
        """Stops offering a panel. Its state stays in the store."""
        await _ask(self._connection, _requests.unload(panel.id))

    async def close(self) -> None:
        """Waits for the calls under way, and ends the host."""
        await asyncio.wrap_future(self._connection.close())

    async def __aenter__(self) -> Self:
        try:
            await asyncio.wrap_future(self._connection.opened)
        except BaseException:
            await self.close()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


class AsyncPanel:
    """A handle on a loaded panel, for one caller. The first handle's caller is `app`, and sees every row."""

    def __init__(self, connection: Connection, handle: Handle) -> None:
        self._connection, self._handle = connection, handle

    @property
    def id(self) -> str:
        """The panel's id."""
        return self._handle.id

    def with_caller(self, name: str, roles: Iterable[str] = ()) -> Self:
        """The same panel for one of your users, who is kept apart from the others."""
        return type(self)(self._connection, self._handle.with_caller(name, roles))

    def instance(self, key: str) -> Self:
        """The same panel with a separate state, such as one tenant's."""
        return type(self)(self._connection, self._handle.of_instance(key))

    async def call(
        self, tool: str, arguments: Mapping[str, Any] | None = None, **options: Unpack[CallOptions]
    ) -> Outcome:
        """Runs a tool as one transaction. If that fails, it raises `NexusError`, and the state is untouched."""
        return await _ask(self._connection, self._handle.call(tool, arguments, options))

    async def tools(self) -> list[ToolInfo]:
        """The tools that this caller can see."""
        return await _ask(self._connection, self._handle.tools())

    async def state(self) -> dict[str, Any]:
        """The state, without private keys."""
        return dict(await self.read("state"))

    async def read(self, resource: str) -> Any:
        """Reads `computed`, `view`, `meta`, `history` or `jobs`."""
        return await _ask(self._connection, self._handle.read(resource))

    def collection(self, name: str) -> "AsyncCollection":
        """One of its collections."""
        return AsyncCollection(self, name)

    def changes(self) -> "AsyncChanges":
        """Follows the panel from now on, whichever process changes it."""
        return AsyncChanges(Feed(self._connection, self._handle))

    async def upload(self, name: str, content: str | bytes, media_type: str = "") -> StoredFile:
        """Stores a file. It goes after an hour unless a commit has mentioned it by then."""
        return await _ask(self._connection, self._handle.upload(name, content, media_type))

    async def read_file(self, uri: str) -> bytes:
        """The content of a stored file, if this caller can see a reference to it."""
        return await _ask(self._connection, self._handle.read_file(uri))

    async def reload(self, source: str | bytes) -> None:
        """Gives the panel new NXML, and keeps its state. After an error the old code stays."""
        await _ask(self._connection, self._handle.reload(source))

    async def mcp_server(self) -> McpServer:
        """The URL and the headers with which an MCP client on this machine uses the panel, as this handle's caller."""
        return await _ask(self._connection, self._handle.mcp_server())


class AsyncCollection:
    """The methods of `$db` for one collection. Each is a transaction of its own."""

    def __init__(self, panel: AsyncPanel, name: str) -> None:
        self._panel, self._name = panel, name

    async def insert(self, row: Mapping[str, Any]) -> Row:
        """Adds a row, and gives it with its id."""
        return dict(await self._use("insert", dict(row)))

    async def put(self, row: Mapping[str, Any]) -> Row:
        """Adds a row, or replaces the one that has its id."""
        return dict(await self._use("put", dict(row)))

    async def get(self, id: int | str) -> Row | None:
        """The row with this id, if there is one."""
        return await self._use("get", id) or None

    async def update(self, id: int | str, fields: Mapping[str, Any]) -> Row:
        """Merges fields into a row, and gives the row."""
        return dict(await self._use("update", id, dict(fields)))

    async def delete(self, id: int | str) -> bool:
        """Deletes a row, and gives whether there was one."""
        return bool(await self._use("delete", id))

    async def find(self, **options: Unpack[Query]) -> list[Row]:
        """The rows for `where`, `order_by`, `limit` and `after`."""
        return list(await self._use("find", query(options)))

    async def count(self, **options: Unpack[Query]) -> int:
        """How many rows match `where`."""
        return int(await self._use("count", query(options)))

    async def aggregate(self, **options: Unpack[Query]) -> list[Row]:
        """The groups for `where`, `group_by`, `sum`, `min` and `max`."""
        return list(await self._use("aggregate", query(options)))

    async def search(self, text: str, **options: Unpack[Query]) -> list[Row]:
        """The rows with any of the words, best match first, within `where` and `limit`."""
        return list(await self._use("search", text, query(options)))

    async def _use(self, method: str, first: object, second: object = None) -> Any:
        return await _ask(self._panel._connection, self._panel._handle.rows(self._name, method, first, second))


class AsyncChanges:
    """An iterator over a panel's changes. It ends when it or its host is closed."""

    def __init__(self, feed: Feed) -> None:
        self._feed = feed

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Change:
        # Unlike awaiting it, this leaves the request open if the task is cancelled, so that no change is lost.
        arrival = asyncio.wrap_future(self._feed.pending())
        arrival.add_done_callback(lambda _: arrival.exception())
        await asyncio.wait([arrival])
        if (change := self._feed.take()) is None:
            raise StopAsyncIteration
        return change

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stops following, also for whoever waits for the next change."""
        self._feed.close()


async def _ask(connection: Connection, request: Request[T]) -> T:
    return request.read(await asyncio.wrap_future(connection.send(request)[1]))
