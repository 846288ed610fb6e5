"""One follower's place in a panel's changes. The host sends the next only when asked, so no backlog builds up."""

import weakref
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from ._connection import Connection
from ._errors import NexusError
from ._requests import Handle, Request
from ._types import Change


class Feed:
    def __init__(self, connection: Connection, handle: Handle) -> None:
        self._connection = connection
        self._id, self._opened = connection.send(handle.request("follow"))
        self._next: Future[Any] | None = None
        self._forgotten = weakref.finalize(self, connection.forget_feed, self._id)

    def pending(self) -> Future[Any]:
        """The request for the next change. It stays the same until `take`."""
        if self._next is None:
            self._next = self._connection.send(Request("next", {"feed": self._id}))[1]
        return self._next

    def take(self) -> Change | None:
        answered, self._next = self.pending(), None
        self._opened.result()
        if answered.exception() and self._connection.is_closing:
            return None
        change = answered.result()
        return None if change is None else Change._of(change)

    def close(self) -> None:
        self._forgotten.detach()
        with suppress(NexusError):
            self._connection.send(Request("unfollow", {"feed": self._id}))
