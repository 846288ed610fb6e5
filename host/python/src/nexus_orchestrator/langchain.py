"""A registry's tools as LangChain tools. This needs the extra: `pip install 'nexus-orchestrator[langchain]'`."""

import copy
from typing import Any

try:
    from langchain_core.tools import BaseTool, ToolException
    from pydantic import PrivateAttr
except ModuleNotFoundError as error:
    error.add_note("install it with: pip install 'nexus-orchestrator[langchain]'")
    raise

from ._errors import NexusError
from ._registry import Registry
from ._tools import Result, Tool

__all__ = ["langchain_tools"]

_LABELS = {"coreResponsibility": "Responsibility", "whenToUse": "When to use", "outputContext": "Output"}


def langchain_tools(registry: Registry) -> list[BaseTool]:
    """The tools that the registry has now. A call that fails gives the model an error message, and does not raise."""
    return [_adapt(registry, tool) for tool in registry.tools.values()]


def _adapt(registry: Registry, tool: Tool) -> BaseTool:
    # A model sees the description and not the metadata, so the context is in both.
    context = [f"{label}: {tool.context[key]}" for key, label in _LABELS.items() if tool.context.get(key)]
    adapted = _NexusTool(
        name=tool.name,
        description="\n".join([tool.description or tool.own_name, *context]),
        args_schema={"properties": {}, **copy.deepcopy(dict(tool.input_schema))},
        metadata={"serverId": tool.server_id, "toolContext": dict(tool.context)},
        response_format="content_and_artifact",
        handle_tool_error=True,
    )
    adapted._registry = registry
    return adapted


class _NexusTool(BaseTool):
    """`StructuredTool` would keep an argument named `config` for itself."""

    _registry: Registry = PrivateAttr()

    def _run(self, /, **arguments: Any) -> tuple[str, Result]:
        try:
            return _answer(self._registry.invoke(self.name, arguments))
        except NexusError as error:
            raise ToolException(str(error)) from error

    async def _arun(self, /, **arguments: Any) -> tuple[str, Result]:
        try:
            return _answer(await self._registry.ainvoke(self.name, arguments))
        except NexusError as error:
            raise ToolException(str(error)) from error


def _answer(result: Result) -> tuple[str, Result]:
    if result.is_error:
        raise ToolException(result.text)
    return result.text, result
