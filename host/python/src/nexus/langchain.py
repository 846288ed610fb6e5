"""A panel's tools as LangChain tools. This needs the package's extra `langchain`."""

import json
from typing import Any

from ._async_host import AsyncPanel
from ._host import Panel
from ._langchain_tool import Answer, BaseTool, adapt
from ._types import Outcome, ToolInfo

__all__ = ["langchain_tools"]


def langchain_tools(panel: Panel | AsyncPanel) -> list[BaseTool]:
    """The tools that the panel's caller has now. A call that fails gives the model an error message."""
    both = Panel(panel._connection, panel._handle), AsyncPanel(panel._connection, panel._handle)
    return [_adapt(*both, tool) for tool in both[0].tools()]


def _adapt(panel: Panel, async_panel: AsyncPanel, tool: ToolInfo) -> BaseTool:
    def invoke(arguments: dict[str, Any]) -> Answer:
        return _answer(panel.call(tool.name, arguments))

    async def ainvoke(arguments: dict[str, Any]) -> Answer:
        return _answer(await async_panel.call(tool.name, arguments))

    return adapt(invoke, ainvoke, tool.input_schema, name=tool.name, description=tool.description)


def _answer(outcome: Outcome) -> Answer:
    """The model reads the texts from `$reply`, or else the value."""
    texts = [block["text"] for block in outcome.content if block["type"] == "text"]
    value = {} if outcome.value is None else {"value": outcome.value}
    return "\n".join(texts) or json.dumps({"success": True, **value}, ensure_ascii=False), outcome
