"""Follows the tools that a Nexus serves, and calls them. `nexus_orchestrator.langchain` offers them to LangChain."""

from ._errors import NexusError, WebhookError
from ._registry import Registry
from ._tools import Changes, Result, Tool

__all__ = ["Changes", "NexusError", "Registry", "Result", "Tool", "WebhookError"]
