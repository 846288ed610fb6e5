"""Requests to the API under `/v0.1`. Whatever goes wrong with one is a `NexusError`."""

import ipaddress
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import httpx

from ._errors import NexusError

T = TypeVar("T")


class Api:
    def __init__(self, url: str, token: str | None, timeout_seconds: float) -> None:
        base = httpx.URL(f"{url.rstrip('/')}/v0.1/")
        self._options: dict[str, Any] = {
            "base_url": base,
            "headers": {"Authorization": f"Bearer {token.strip()}"} if token else {},
            "timeout": timeout_seconds,
            "verify": httpx.create_ssl_context(),
            # A proxy cannot reach our loopback, and must not see the token.
            "trust_env": not _is_loopback(base.host),
        }
        self._client = httpx.Client(**self._options)

    def get(self, path: str, etag: str | None) -> httpx.Response:
        with _reaching():
            return self._client.get(path, headers={"If-None-Match": etag} if etag else {})

    def post(self, path: str, body: object) -> httpx.Response:
        with _reaching():
            return self._client.post(path, json=body)

    async def apost(self, path: str, body: object) -> httpx.Response:
        # Connections belong to one event loop, and callers may come from several.
        with _reaching():
            async with httpx.AsyncClient(**self._options) as client:
                return await client.post(path, json=body)

    def close(self) -> None:
        self._client.close()


def read(response: httpx.Response, convert: Callable[[Any], T]) -> T:
    status = response.status_code
    if not response.is_success:
        raise NexusError(f"Nexus answered {status}: {_reason(response)}", status)
    try:
        return convert(response.json())
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise NexusError("the reply is not that of a Nexus; check the URL", status) from error


def _reason(response: httpx.Response) -> str:
    try:
        return str(response.json()["error"])
    except (LookupError, TypeError, ValueError):
        return response.text.strip()[:300] or response.reason_phrase


@contextmanager
def _reaching() -> Iterator[None]:
    try:
        yield
    except httpx.HTTPError as error:
        raise NexusError(f"Nexus gave no answer: {str(error) or type(error).__name__}") from error


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
