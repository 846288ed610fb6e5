"""A LangChain tool whose arguments are described by JSON Schema, and passed on as they are."""

import copy
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeAlias

try:
    from langchain_core.tools import BaseTool, ToolException
    from pydantic import PrivateAttr
except ModuleNotFoundError as error:
    error.add_note("install this package with its extra `langchain`")
    raise

from ._errors import NexusError

__all__ = ["BaseTool", "ToolException", "adapt"]

Answer: TypeAlias = tuple[str, object]
"""What the model reads, and the artifact."""
Invoke: TypeAlias = Callable[[dict[str, Any]], Answer]
AsyncInvoke: TypeAlias = Callable[[dict[str, Any]], Awaitable[Answer]]


def adapt(invoke: Invoke, ainvoke: AsyncInvoke, input_schema: Mapping[str, Any], **fields: Any) -> BaseTool:
    """A `NexusError` reaches the model as an error message."""
    schema = {"properties": {}, **copy.deepcopy(dict(input_schema))}
    tool = _NexusTool(args_schema=schema, response_format="content_and_artifact", handle_tool_error=True, **fields)
    tool._invoke, tool._ainvoke = invoke, ainvoke
    return tool


class _NexusTool(BaseTool):
    """`StructuredTool` would keep an argument named `config` for itself."""

    _invoke: Invoke = PrivateAttr()
    _ainvoke: AsyncInvoke = PrivateAttr()

    def _run(self, /, **arguments: Any) -> Answer:
        try:
            return self._invoke(arguments)
        except NexusError as error:
            raise ToolException(str(error)) from error

    async def _arun(self, /, **arguments: Any) -> Answer:
        try:
            return await self._ainvoke(arguments)
        except NexusError as error:
            raise ToolException(str(error)) from error
