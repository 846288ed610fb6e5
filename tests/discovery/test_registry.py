"""The registry's listings and `invoke`, on a workspace that does not change."""

import pytest
from greeter import write_greeter
from harness.mock_server import MockServer
from harness.scratch import ADMIN_TOKEN, names
from harness.server import ADMIN, Server, text
from harness.upstream import Upstream, tool

ALL = ["local.nexus/" + name for name in ["alpha", "beta", "down", "weather", "wx"]]
SKY = tool("sky.now", city={"type": "string", "minLength": 2})


@pytest.fixture(scope="module")
def nexus(shared_user):
    for name in ["weather", "beta", "alpha"]:
        write_greeter(shared_user, name, "Long " * 40)
    command, *arguments = Upstream(shared_user, SKY).words
    with MockServer() as broken:
        servers = {
            "servers.wx": {"command": command, "args": arguments, "tool_context": {"sky.now": {"whenToUse": "Rain"}}},
            "servers.down": {"url": f"{broken.url}/mcp", "headers": {"X-Key": "made-up-value"}},
        }
        shared_user.configure(tables=servers)
        shared_user.run("server", "check")
        yield Server(shared_user)


def listed(page):
    return names(row["server"] for row in page["servers"])


def test_the_listing_is_paged_in_name_order(nexus):
    first = nexus.get("servers", limit=3)
    second = nexus.get("servers", limit=3, cursor=first["metadata"]["nextCursor"])
    assert listed(first) + listed(second) == ALL
    assert second["metadata"] == {"count": 2}
    assert all(1 <= len(row["server"]["description"]) <= 100 for row in first["servers"])


def test_search_is_a_substring_of_the_name(nexus):
    assert listed(nexus.get("servers", search="ALP")) == ["local.nexus/alpha"]
    assert listed(nexus.get("servers", search="Long")) == []


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("servers?limit=0", 400),
        ("servers?limit=101", 400),
        ("servers?cursor=x", 400),
        ("servers?updated_since=yesterday", 400),
        ("servers?updated_since=2026-01-05T10:00:00Z&include_deleted=false", 400),
        ("events?after=x", 400),
        ("servers/local.nexus%2Fnobody/versions", 404),
        ("servers/local.nexus%2Falpha/versions/9", 404),
    ],
)
def test_a_bad_request_gets_an_error_in_json(nexus, path, status):
    response = nexus.request("GET", path)
    assert (response.status_code, list(response.json())) == (status, ["error"])


def test_orchestrators_get_schemas_context_and_real_health(nexus):
    servers = nexus.servers()
    [greet] = servers["alpha"]["tools"]
    context = {"coreResponsibility": "Courtesy", "outputContext": "One line", "whenToUse": "Somebody arrives"}
    assert (greet["name"], greet["toolContext"], greet["inputSchema"]["required"]) == ("greet", context, ["who"])
    assert servers["wx"]["tools"] == [{**SKY, "toolContext": {"whenToUse": "Rain"}}]
    health = [servers[name]["metadata"]["healthCheck"] for name in ["alpha", "wx", "down"]]
    assert health == ["healthy", "healthy", "unhealthy"]


def test_listings_carry_header_names_and_never_values(nexus):
    assert nexus.servers()["down"]["metadata"]["httpHeaders"] == ["X-Key"]
    assert "made-up-value" not in str([nexus.servers(), nexus.get("servers"), nexus.get("events")])


def test_an_endpoint_serves_just_its_server(nexus):
    endpoint = nexus.servers()["alpha"]["endpoint"]
    tools = nexus.mcp_names(endpoint)
    assert [name for name in tools if not name.startswith("nexus_")] == ["greet"]
    assert not {"nexus_discover", "nexus_request"} & set(tools)
    for name, is_error in [("greet", False), ("beta__greet", True), ("wx__sky_now", True)]:
        asked = {"tool": name, "arguments": {"who": "Ann"}}
        text(nexus.mcp(lambda client, asked=asked: client.call_tool("nexus_call", asked), endpoint), is_error)
    resources = str(nexus.mcp(lambda client: client.list_resources(), endpoint))
    assert "alpha" in resources and "beta" not in resources


def test_an_unchanged_listing_is_not_sent_again(nexus):
    tag = nexus.request("GET", "servers?for_orchestrator=true").headers["etag"]
    again = nexus.request("GET", "servers?for_orchestrator=true", {**ADMIN, "If-None-Match": tag})
    assert (again.status_code, again.content) == (304, b"")


def test_invoke_calls_a_tool_by_its_own_name(nexus):
    assert "Hello Ann" in text(nexus.invoke("alpha", "greet", {"who": "Ann"}).json()["result"])
    assert "Oslo" in text(nexus.invoke("wx", "sky.now", {"city": "Oslo"}).json()["result"])
    assert "who" in text(nexus.invoke("alpha", "greet").json()["result"], is_error=True)


def test_invoke_refuses_what_is_not_there(nexus):
    wrong = [("nobody", "greet"), ("alpha", "nothing"), ("alpha", "beta__greet"), ("alpha", "nexus_request")]
    assert [nexus.invoke(*own).status_code for own in wrong] == [404] * 4
    assert nexus.request("POST", "invoke", json={"tool": "greet"}).status_code == 400


def test_without_the_token_there_are_only_panels(nexus):
    assert list(nexus.servers(headers={})) == ["alpha", "beta", "weather"]
    assert "local.nexus/wx" not in str([nexus.get("servers", {}), nexus.get("events", {})])
    assert nexus.invoke("wx", "sky.now", headers={}).status_code == 404
    assert nexus.request("GET", "servers", {"Authorization": f"Bearer not-{ADMIN_TOKEN}"}).status_code == 401


def test_one_nexus_is_anothers_source(user, nexus):
    user.configure(endpoints={"mcp_registry": nexus.url})
    assert names(user.discover()) == ["local.nexus/weather"]
    user.admit("local.nexus/weather", "far")
    assert "Hello Ann" in text(Server(user).call("far__greet", {"who": "Ann"}))
