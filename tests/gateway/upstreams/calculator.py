"""calculator.py stdio|http: a server on the official Python SDK. calculator.js offers the same."""

import socket
import sys

import uvicorn
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("calculator")


@server.tool()
def add(a: int, b: int) -> int:
    return a + b


@server.tool()
def refuse() -> str:
    raise ToolError("not today")


@server.resource("calculator://pi")
def pi() -> str:
    return "3.14"


@server.prompt()
def explain(topic: str) -> str:
    return f"Explain {topic}."


if sys.argv[1] == "stdio":
    server.run()
else:
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"serving MCP at http://127.0.0.1:{listener.getsockname()[1]}/mcp", file=sys.stderr, flush=True)
    uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="error")).run([listener])
