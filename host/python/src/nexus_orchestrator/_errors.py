"""What the client raises."""

from nexus import NexusError

__all__ = ["NexusError", "WebhookError"]


class WebhookError(NexusError):
    """A delivery was not signed with the secret, or not just now."""
