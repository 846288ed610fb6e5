"""A registry's tools as LangChain tools. This needs the package's extra `langchain`."""

from typing import Any

from nexus._langchain_tool import Answer, BaseTool, ToolException, adapt

from ._registry import Registry
from ._tools import Result, Tool

__all__ = ["langchain_tools"]

_LABELS = {"coreResponsibility": "Responsibility", "whenToUse": "When to use", "outputContext": "Output"}


def langchain_tools(registry: Registry) -> list[BaseTool]:
    """The tools that the registry has now. A call that fails gives the model an error message, and does not raise."""
    return [_adapt(registry, tool) for tool in registry.tools.values()]


def _adapt(registry: Registry, tool: Tool) -> BaseTool:
    def invoke(arguments: dict[str, Any]) -> Answer:
        return _answer(registry.invoke(tool.name, arguments))

    async def ainvoke(arguments: dict[str, Any]) -> Answer:
        return _answer(await registry.ainvoke(tool.name, arguments))

    # A model sees the description and not the metadata, so the context is in both.
    context = [f"{label}: {tool.context[key]}" for key, label in _LABELS.items() if tool.context.get(key)]
    description = "\n".join([tool.description or tool.own_name, *context])
    metadata = {"serverId": tool.server_id, "toolContext": dict(tool.context)}
    return adapt(invoke, ainvoke, tool.input_schema, name=tool.name, description=description, metadata=metadata)


def _answer(result: Result) -> Answer:
    if result.is_error:
        raise ToolException(result.text)
    return result.text, result
