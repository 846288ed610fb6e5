"""The pages on MCP, the gateway, discovery and the registry."""

import json

from blocks import find

from claims.support import assert_shows, claim
from harness.eventually import eventually


@claim("discovery.md", "nexus approvals approve ID")
def an_approved_api_reaches_a_running_workspace(reader, block):
    workspace = reader.serve("nexus serve")
    reader.follow(block)
    eventually(lambda: "wx__forecast" in workspace.tools())


@claim("discovery.md", '"matches"')
def an_override_scores_one(reader, block):
    reader.write("nexus/overrides.json", reader.localize(block.text))
    first = reader.discover("weather")[0]
    assert (first["name"], first["score"]) == ("com.example/wx", 1)


@claim("gateway.md", "nexus server add tracker")
def three_servers_are_relayed(reader, block):
    workspace = reader.follow(block)[-1]
    assert {"notes__search", "files__search", "tracker__search"} <= set(workspace.tools())
    assert reader.site.requests[0].headers["authorization"] == "Bearer tracker-token"


@claim("clients.md", '"radar"')
def the_kit_loads(reader, block):
    reader.write("nexus/kit.d/weather.json", reader.localize(block.text))
    reader.succeeds("kit", "load", "weather")
    reader.succeeds("server", "check", "wx", "radar")


@claim("mcp.md", '"success":true')
def results_are_as_shown(reader, block):
    counter, loans = reader.serve("nexus serve counter.nxml"), reader.serve("nexus serve loans.nxml")
    counter.call("increment")
    loans.call("lend", book="Emma")
    real = [counter.call("increment", by=4), loans.call("lend", book="Emma")]
    assert [json.loads(line) for line in block.text.splitlines()] == real


@claim("mcp.md", '"where"')
def a_read_picks_rows_and_fields(reader, block):
    reader.succeeds("call", "loans.nxml", "lend", "book=Ulysses")
    loans = reader.serve("nexus serve loans.nxml")
    due = loans.call("lend", book="Emma")["value"]
    assert loans.call("nexus_read", **json.loads(block.text))["value"] == [{"book": "Emma", "due": due}]


@claim("registry.md", '"isLatest"')
def the_listing_is_as_shown(reader, block):
    reader.serve(f"nexus serve counter.nxml --http {reader.node}")
    assert_shows(reader, block, reader.get(f"{reader.url}/v0.1/servers").json())


@claim("registry.md", '"totalServers"')
def the_listing_for_orchestrators_is_as_shown(reader, block):
    reader.configure(find("gateway.md", "[servers.notes]").text)
    reader.succeeds("server", "check")
    reader.serve(f"nexus serve --http {reader.node}")
    assert_shows(reader, block, reader.get(f"{reader.url}/v0.1/servers?for_orchestrator=true").json())


@claim("registry.md", '"server.registered"')
def a_webhook_gets_the_event_as_shown(reader, block):
    reader.stand_ins[r"127\.0\.0\.1:9000"] = reader.site.host
    reader.site.routes["/nexus"] = "thanks"
    reader.follow(find("registry.md", '"webhookUrl"'))
    reader.admit(f"{reader.site.url}/openapi.json", "wx")
    [delivery] = eventually(lambda: [request for request in reader.site.requests if request.path == "/nexus"])
    assert_shows(reader, block, delivery.json)
