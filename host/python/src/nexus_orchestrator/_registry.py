"""The set of tools, kept in step with a Nexus."""

import logging
import threading
from collections.abc import Callable, Mapping
from http import HTTPStatus
from types import MappingProxyType
from typing import Any, Self

from ._errors import NexusError
from ._http import Api, read
from ._signature import verify
from ._tools import Changes, Result, Tool, compare, result_of, tools_of

_log = logging.getLogger("nexus_orchestrator")


class Registry:
    """The tools of the Nexus at `url`, such as `http://127.0.0.1:8080`. Threads and event loops may share it.

    They are listed at once, and then every `poll_seconds` if that is given. Without a `token` only panels are seen.
    `on_change` hears of each difference in order, the first listing included, on the thread that refreshed.
    What it raises is logged.
    """

    def __init__(
        self,
        url: str,
        *,
        token: str | None = None,
        poll_seconds: float | None = None,
        on_change: Callable[[Changes], object] | None = None,
        timeout_seconds: float = 90,
    ) -> None:
        if poll_seconds is not None and not poll_seconds > 0:
            raise ValueError("poll_seconds must be above 0, or None for no polling")
        self._api = Api(url, token, timeout_seconds)
        self._on_change = on_change
        self._tools: Mapping[str, Tool] = {}
        self._etag: str | None = None
        self._refreshing = threading.RLock()
        self._closed = threading.Event()
        try:
            self.refresh()
        except BaseException:
            self.close()
            raise
        if poll_seconds is not None:
            threading.Thread(target=self._poll, args=(poll_seconds,), name="nexus-poll", daemon=True).start()

    @property
    def tools(self) -> Mapping[str, Tool]:
        """The tools by name, as they were last listed. A later refresh leaves this mapping as it is."""
        return MappingProxyType(self._tools)

    def refresh(self) -> Changes:
        """Lists the tools now. If that fails, they stay as they were."""
        with self._refreshing:
            response = self._api.get("servers?for_orchestrator=true", self._etag)
            if response.status_code == HTTPStatus.NOT_MODIFIED:
                return Changes()
            tools = read(response, tools_of)
            changes = compare(self._tools, tools)
            self._tools, self._etag = tools, response.headers.get("etag")
            if changes and self._on_change is not None:
                try:
                    self._on_change(changes)
                except Exception:  # noqa: BLE001 - the app's error must not end the polling
                    _log.exception("on_change failed")
            return changes

    def invoke(self, name: str, arguments: Mapping[str, Any] | None = None) -> Result:
        """Calls a tool, and never repeats the call. A failure of the tool itself is a result with `is_error`."""
        return read(self._api.post("invoke", self._invocation(name, arguments)), result_of)

    async def ainvoke(self, name: str, arguments: Mapping[str, Any] | None = None) -> Result:
        """As `invoke`, without blocking the event loop."""
        return read(await self._api.apost("invoke", self._invocation(name, arguments)), result_of)

    def subscribe(self, orchestrator_id: str, webhook_url: str) -> str:
        """Asks for a delivery at each change from now on, and returns their secret. It needs the admin token."""
        subscription = {"orchestratorId": orchestrator_id, "webhookUrl": webhook_url}
        return read(self._api.post("webhooks/orchestrators", subscription), lambda reply: str(reply["secret"]))

    def handle_webhook(self, body: bytes, headers: Mapping[str, str], secret: str) -> Changes:
        """Refreshes if the delivery is genuine, and raises `WebhookError` if not. `body` is as it was received."""
        verify(body, headers, secret)
        return self.refresh()

    def close(self) -> None:
        """Ends the polling and the connections. It waits for a refresh that is under way."""
        self._closed.set()
        with self._refreshing:
            self._api.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _invocation(self, name: str, arguments: Mapping[str, Any] | None) -> dict[str, Any]:
        tool = self._tools.get(name)
        if tool is None:
            raise NexusError(f"there is no tool `{name}`; its server may have been removed")
        return {"serverId": tool.server_id, "tool": tool.own_name, "arguments": dict(arguments or {})}

    def _poll(self, seconds: float) -> None:
        while not self._closed.wait(seconds):
            with self._refreshing:
                if self._closed.is_set():
                    return
                try:
                    self.refresh()
                except NexusError as error:
                    _log.warning("the tools may be out of date: %s", error)
