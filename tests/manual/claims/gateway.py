"""The pages on MCP, the gateway, discovery and the registry."""

import json
import tomllib

from blocks import find
from harness.eventually import eventually
from harness.upstream import tool
from reader import remote_server

from claims.support import assert_shows, claim


@claim("guides/discovery.md", "nexus approvals approve ID")
def an_approved_api_reaches_a_running_workspace(reader, block):
    workspace = reader.serve("nexus serve")
    reader.follow(block)
    eventually(lambda: "wx__forecast" in workspace.tools())


@claim("reference/discovery.md", '"matches"')
def an_override_scores_one(reader, block):
    reader.write("nexus/overrides.json", reader.localize(block.text))
    first = reader.discover("weather")[0]
    assert (first["name"], first["score"]) == ("com.example/wx", 1)


@claim("guides/gateway.md", "nexus server add tracker")
def three_servers_are_relayed(reader, block):
    workspace = reader.follow(block)[-1]
    assert {"notes__search", "files__search", "tracker__search"} <= set(workspace.tools())
    assert reader.site.requests[0].headers["authorization"] == "Bearer tracker-token"


@claim("guides/gateway.md", "nexus detect --import")
def an_import_leaves_the_secret_behind(reader, block):
    secret = "sk-0123456789abcdefghijklmnop"
    servers = {"theirs": {"command": "node", "env": {"API_KEY": secret}}, "off": {"command": "node", "disabled": True}}
    reader.write(".config/Claude/claude_desktop_config.json", {"mcpServers": servers})
    assert "theirs" in reader.follow(block)[0]
    config = (reader.home / "config.toml").read_text()
    assert list(tomllib.loads(config)["servers"]) == ["theirs"]
    assert secret not in config


@claim("guides/gateway.md", "await tools.notes__search")
def a_script_calls_a_relayed_tool(reader, block):
    reader.configure(find(block.page, "[servers.notes]").text)
    reader.succeeds("server", "check")
    workspace = reader.serve("nexus serve --compact")
    assert all(name.startswith("nexus_") for name in workspace.tools())
    assert "budget" in workspace.call("nexus_run", code=block.text)["value"]


@claim("reference/gateway.md", "cache_ms")
def only_the_matching_tools_are_cached(reader, block):
    calls = []

    def tracker(request):
        method = request.json.get("method") if request.method == "POST" else None
        if method == "tools/list":
            result = {"tools": [tool("get_issue"), tool("get_status")]}
        elif method == "tools/call":
            calls.append(request.json["params"]["name"])
            result = {"content": [], "structuredContent": {}}
        else:
            return remote_server(request)
        return {"jsonrpc": "2.0", "id": request.json["id"], "result": result}

    reader.site.routes["/mcp"] = tracker
    reader.succeeds("server", "check")
    workspace = reader.serve("nexus serve")
    for name in 2 * ["get_issue", "get_status"]:
        workspace.call(f"tracker__{name}")
    assert calls == ["get_issue", "get_status", "get_status"]


@claim("guides/gateway.md", '"radar"')
def the_kit_loads(reader, block):
    reader.write("nexus/kit.d/weather.json", reader.localize(block.text))
    reader.succeeds("kit", "load", "weather")
    reader.succeeds("server", "check", "wx", "radar")


@claim("reference/mcp.md", '"success":true')
def results_are_as_shown(reader, block):
    counter, loans = reader.serve("nexus serve counter.nxml"), reader.serve("nexus serve loans.nxml")
    counter.call("increment")
    loans.call("lend", book="Emma")
    real = [counter.call("increment", by=4), loans.call("lend", book="Emma")]
    assert [json.loads(line) for line in block.text.splitlines()] == real


@claim("reference/mcp.md", '"where"')
def a_read_picks_rows_and_fields(reader, block):
    reader.succeeds("call", "loans.nxml", "lend", "book=Ulysses")
    loans = reader.serve("nexus serve loans.nxml")
    due = loans.call("lend", book="Emma")["value"]
    assert loans.call("nexus_read", **json.loads(block.text))["value"] == [{"book": "Emma", "due": due}]


@claim("reference/registry.md", "/v0.1/invoke")
def a_listed_tool_is_invoked(reader, block):
    _, listing, answer = reader.follow(block)
    assert "local.nexus/counter" in [server["serverId"] for server in json.loads(listing)["servers"]]
    assert json.loads(answer)["result"]["structuredContent"]["value"] == 2
    first = reader.get(f"{reader.url}/v0.1/servers?search=counter").json()["servers"][0]
    assert first["server"]["remotes"] == [{"type": "streamable-http", "url": f"{reader.url}/mcp/counter"}]
    assert first["_meta"]["io.modelcontextprotocol.registry/official"]["isLatest"]


@claim("reference/registry.md", '"totalServers"')
def the_listing_for_orchestrators_is_as_shown(reader, block):
    reader.configure(find("guides/gateway.md", "[servers.notes]").text)
    reader.succeeds("server", "check")
    reader.serve(f"nexus serve --http {reader.node}")
    assert_shows(reader, block, reader.get(f"{reader.url}/v0.1/servers?for_orchestrator=true").json())


@claim("reference/registry.md", '"server.registered"')
def a_webhook_gets_the_event_as_shown(reader, block):
    reader.stand_ins[r"127\.0\.0\.1:9000"] = reader.site.host
    reader.site.routes["/nexus"] = "thanks"
    reader.follow(find("reference/registry.md", '"webhookUrl"'))
    reader.admit(f"{reader.site.url}/openapi.json", "wx")
    [delivery] = eventually(lambda: [request for request in reader.site.requests if request.path == "/nexus"])
    assert_shows(reader, block, delivery.json)
