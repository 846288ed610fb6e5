"""What the client raises."""


class NexusError(Exception):
    """Nexus refused a request or cannot be reached, or there is no such tool."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status
        """The HTTP status, if Nexus answered."""


class WebhookError(NexusError):
    """A delivery was not signed with the secret, or not just now."""
