"""A host and its panels, for code that waits. Threads may share them."""

from collections.abc import Iterable, Mapping
from typing import Any, Self, TypeVar, Unpack

from . import _requests
from ._connection import Connection
from ._feed import Feed
from ._requests import Handle, Request, query
from ._types import CallOptions, Change, HostOptions, McpServer, Outcome, Query, Row, StoredFile, StrPath, ToolInfo

T = TypeVar("T")


class Host:
    """Loads panels, and holds the sandbox and the store that they share. Use it in a `with`, or call `close`."""

    def __init__(self, **options: Unpack[HostOptions]) -> None:
        self._connection = Connection(options)
        try:
            self._connection.opened.result()
        except BaseException:
            self.close()
            raise

    def load_file(self, path: StrPath) -> "Panel":
        """Loads a panel from its file, with all that it imports."""
        return Panel(self._connection, Handle(_ask(self._connection, _requests.load_file(path))))

    def load(self, source: str | bytes) -> "Panel":
        """Loads a panel from its NXML, or from the bytes of a built panel."""
        return Panel(self._connection, Handle(_ask(self._connection, _requests.load(source))))

    def unload(self, panel: "Panel") -> None:
        """Stops offering a panel. Its state stays in the store."""
        _ask(self._connection, _requests.unload(panel.id))

    def close(self) -> None:
        """Waits for the calls under way, and ends the host."""
        self._connection.close().result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Panel:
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

    def call(self, tool: str, arguments: Mapping[str, Any] | None = None, **options: Unpack[CallOptions]) -> Outcome:
        """Runs a tool as one transaction. If that fails, it raises `NexusError`, and the state is untouched."""
        return _ask(self._connection, self._handle.call(tool, arguments, options))

    def tools(self) -> list[ToolInfo]:
        """The tools that this caller can see."""
        return _ask(self._connection, self._handle.tools())

    def state(self) -> dict[str, Any]:
        """The state, without private keys."""
        return dict(self.read("state"))

    def read(self, resource: str) -> Any:
        """Reads `computed`, `view`, `meta`, `history` or `jobs`."""
        return _ask(self._connection, self._handle.read(resource))

    def collection(self, name: str) -> "Collection":
        """One of its collections."""
        return Collection(self, name)

    def changes(self) -> "Changes":
        """Follows the panel from now on, whichever process changes it."""
        return Changes(Feed(self._connection, self._handle))

    def upload(self, name: str, content: str | bytes, media_type: str = "") -> StoredFile:
        """Stores a file. It goes after an hour unless a commit has mentioned it by then."""
        return _ask(self._connection, self._handle.upload(name, content, media_type))

    def read_file(self, uri: str) -> bytes:
        """The content of a stored file, if this caller can see a reference to it."""
        return _ask(self._connection, self._handle.read_file(uri))

    def reload(self, source: str | bytes) -> None:
        """Gives the panel new NXML, and keeps its state. After an error the old code stays."""
        _ask(self._connection, self._handle.reload(source))

    def mcp_server(self) -> McpServer:
        """The URL and the headers with which an MCP client on this machine uses the panel, as this handle's caller."""
        return _ask(self._connection, self._handle.mcp_server())


class Collection:
    """The methods of `$db` for one collection. Each is a transaction of its own."""

    def __init__(self, panel: Panel, name: str) -> None:
        self._panel, self._name = panel, name

    def insert(self, row: Mapping[str, Any]) -> Row:
        """Adds a row, and gives it with its id."""
        return dict(self._use("insert", dict(row)))

    def put(self, row: Mapping[str, Any]) -> Row:
        """Adds a row, or replaces the one that has its id."""
        return dict(self._use("put", dict(row)))

    def get(self, id: int | str) -> Row | None:
        """The row with this id, if there is one."""
        return self._use("get", id) or None

    def update(self, id: int | str, fields: Mapping[str, Any]) -> Row:
        """Merges fields into a row, and gives the row."""
        return dict(self._use("update", id, dict(fields)))

    def delete(self, id: int | str) -> bool:
        """Deletes a row, and gives whether there was one."""
        return bool(self._use("delete", id))

    def find(self, **options: Unpack[Query]) -> list[Row]:
        """The rows for `where`, `order_by`, `limit` and `after`."""
        return list(self._use("find", query(options)))

    def count(self, **options: Unpack[Query]) -> int:
        """How many rows match `where`."""
        return int(self._use("count", query(options)))

    def aggregate(self, **options: Unpack[Query]) -> list[Row]:
        """The groups for `where`, `group_by`, `sum`, `min` and `max`."""
        return list(self._use("aggregate", query(options)))

    def search(self, text: str, **options: Unpack[Query]) -> list[Row]:
        """The rows with any of the words, best match first, within `where` and `limit`."""
        return list(self._use("search", text, query(options)))

    def _use(self, method: str, first: object, second: object = None) -> Any:
        return _ask(self._panel._connection, self._panel._handle.rows(self._name, method, first, second))


class Changes:
    """An iterator over a panel's changes. It ends when it or its host is closed."""

    def __init__(self, feed: Feed) -> None:
        self._feed = feed

    def next(self, timeout: float | None = None) -> Change | None:
        """The next change, or `None` at the end. After `timeout` seconds it raises `TimeoutError`, and loses none."""
        self._feed.pending().exception(timeout)
        return self._feed.take()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Change:
        if (change := self.next()) is None:
            raise StopIteration
        return change

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stops following, also for whoever waits for the next change."""
        self._feed.close()


def _ask(connection: Connection, request: Request[T]) -> T:
    _, future = connection.send(request)
    try:
        return request.read(future.result())
    except KeyboardInterrupt:
        future.cancel()
        raise
