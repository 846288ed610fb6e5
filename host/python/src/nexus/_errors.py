"""What the package raises, and what an extension may."""

from collections.abc import Mapping
from typing import Any


class NexusError(Exception):
    """Nexus refused a request, or cannot be reached. A failed call has changed nothing, unless this says so."""

    def __init__(
        self, message: str, status: int | None = None, code: str | None = None, details: Mapping[str, Any] | None = None
    ) -> None:
        super().__init__(message)
        self.code = code
        """What kind of failure it is, such as `INVALID_ARGUMENT` or `TIMEOUT`."""
        self.details: Mapping[str, Any] = details or {}
        """Those of `location`, `logs`, `warnings`, `questions` and `diagnostics` that the failure has."""
        self.status = status
        """The HTTP status, if a registry answered."""


class Denied(Exception):
    """Raised by an extension, it fails the whole call with `PERMISSION_DENIED`. A handler cannot catch it."""


def error_of(failure: Mapping[str, Any]) -> NexusError:
    details = {key: value for key, value in failure.items() if key not in ("success", "code", "error")}
    message = failure["error"]
    if place := failure.get("location"):
        message += f" ({place['file'] + ', ' if 'file' in place else ''}line {place['line']}, column {place['column']})"
    return NexusError(message, code=failure["code"], details=details)
