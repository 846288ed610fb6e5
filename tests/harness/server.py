"""A `nexus serve --http` of a scratch user, and ways to talk to it."""

import asyncio
from urllib.parse import urlsplit

import httpx
import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from harness.eventually import PATIENCE
from harness.process import Process
from harness.scratch import ADMIN_TOKEN, NEXUS, names

ADMIN = {"Authorization": f"Bearer {ADMIN_TOKEN}"}
# Nothing here speaks TLS, and loading the certificates for each client would take most of a test's time.
PLAIN = {"verify": False, "trust_env": False, "timeout": PATIENCE}


class Server(Process):
    def __init__(self, scratch, *arguments, port=0):
        super().__init__(scratch, NEXUS, "serve", "--http", f"127.0.0.1:{port}", *arguments)
        self.url = self.origin()
        self.port = urlsplit(self.url).port

    def request(self, method, path, headers=ADMIN, **more):
        return httpx.request(method, f"{self.url}/v0.1/{path}", headers=headers, **PLAIN, **more)

    def get(self, path, headers=ADMIN, **query):
        response = self.request("GET", path, headers, params=query)
        assert response.status_code == 200, response.text
        return response.json()

    def servers(self, headers=ADMIN):
        """The orchestrators' listing, by id."""
        listing = self.get("servers", headers, for_orchestrator="true")
        return {server["serverId"].removeprefix("local.nexus/"): server for server in listing["servers"]}

    def tools(self, server):
        return {tool["name"]: tool for tool in self.servers().get(server, {"tools": []})["tools"]}

    def invoke(self, server, tool, arguments=None, headers=ADMIN):
        invocation = {"serverId": f"local.nexus/{server}", "tool": tool, "arguments": arguments or {}}
        return self.request("POST", "invoke", headers, json=invocation)

    def events(self):
        return [(own["type"], own["data"]["serverId"]) for own in self.get("events")["events"]]

    def mcp(self, ask, url=None):
        """What `ask` gets from the official client, as JSON."""

        async def session():
            async with (
                httpx2.AsyncClient(headers=ADMIN, **PLAIN) as http,
                Client(streamable_http_client(url or f"{self.url}/mcp", http_client=http)) as client,
            ):
                return await ask(client)

        return asyncio.run(session()).model_dump(by_alias=True, exclude_none=True)

    def mcp_names(self, url=None):
        return names(self.mcp(lambda client: client.list_tools(), url)["tools"])

    def call(self, tool, arguments=None):
        return self.mcp(lambda client: client.call_tool(tool, arguments or {}))


def text(result, is_error=False):
    """The first block of a tool's result."""
    assert result.get("isError", False) == is_error, result
    return result["content"][0]["text"]
