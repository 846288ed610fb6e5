"""Nothing that an agent or a search has named runs before a person agrees to it."""

import base64
import json

import pytest
from greeter import write_greeter
from harness.eventually import eventually
from harness.formats import operation, package, registry_page, registry_row, repository, server_json, spec
from harness.scratch import names
from harness.server import Server, text
from harness.upstream import Upstream, tool


@pytest.fixture
def upstream(user):
    """It is also what `npx` starts."""
    own = Upstream(user, tool("forecast"))
    user.program("npx", f"import os; os.execv({own.words[0]!r}, {own.words!r})")
    return own


def list_package(user, site, **more):
    site.routes["/v0.1/servers"] = registry_page([registry_row("com.acme/weather", packages=[package(**more)])])
    user.configure(endpoints={"mcp_registry": site.url}, cache_minutes=0)


def request(nexus, target):
    return json.loads(text(nexus.call("nexus_request", {"target": str(target)})))["value"]["approvalId"]


def test_an_agent_finds_and_asks_and_a_person_approves_twice(user, site, upstream):
    list_package(user, site)
    nexus = Server(user)
    found = json.loads(text(nexus.call("nexus_discover", {"query": "weather"})))["value"]
    first = request(nexus, *names(found["candidates"]))
    assert (user.show(first)["command"], upstream.seen("start")) == ("npx -y @acme/wx@1.2.0", [])
    second = user.approve(first, "--no-sandbox")["staged"]["approval_id"]
    assert (user.show(second)["tools"], nexus.servers()) == (["forecast"], {})
    user.approve(second)
    eventually(lambda: "weather__forecast" in nexus.mcp_names())
    assert not [name for name in nexus.mcp_names() if "approv" in name]


def test_a_request_runs_fetches_and_reads_nothing(user, site, upstream):
    site.routes["/api.json"] = spec({"/now": {"get": operation("now")}})
    nexus = Server(user)
    targets = [
        upstream.command,
        f"{site.url}/api.json",
        write_greeter(user, "door", folder="drafts"),
        user.folder / "no.json",
    ]
    shown = [user.show(request(nexus, target)) for target in targets]
    assert [(own["kind"], own["status"], own["tools"]) for own in shown] == [("introspection", "pending", [])] * 4
    user.succeeds("approvals", "reject", shown[0]["id"])
    assert (upstream.seen("start"), site.requests, (user.home / "capabilities").exists()) == ([], [], False)


def test_the_command_that_was_shown_is_the_one_that_runs(user, site, upstream):
    list_package(user, site)
    user.discover()
    asked = user.json("introspect", "com.acme/weather")
    assert (asked["source"], upstream.seen("start")) == (None, [])
    list_package(user, site, version="2.0.0")
    user.discover()
    second = user.approve(asked["approval_id"], "--no-sandbox")["staged"]["approval_id"]
    assert (user.show(second)["command"], len(upstream.seen("start"))) == ("npx -y @acme/wx@1.2.0", 1)


def test_a_variable_that_a_listing_names_is_withheld_until_approved(user, site, upstream):
    list_package(user, site, environmentVariables=[{"name": "WX_KEY", "isRequired": True, "isSecret": True}])
    user.env["WX_KEY"] = "made-up"
    user.discover()
    asked = user.json("introspect", "com.acme/weather")
    user.approve(asked["approval_id"], "--no-sandbox")
    assert upstream.seen("start") == [{"key": None}]
    assert [own["secrets"] for own in user.pending("secret")] == [["WX_KEY"]]


@pytest.mark.parametrize(
    ("path", "content", "command"),
    [
        ("contents/server.json", json.dumps(server_json("a/wx", packages=[package()])), "npx -y @acme/wx@1.2.0"),
        ("readme", "Run `npx -y @acme/wx` to start", "npx -y @acme/wx@3.1.4"),
        ("readme", '{"command": "uvx", "args": ["wx==2.0"]}', "uvx wx==2.0"),
    ],
    ids=["server.json", "npx", "uvx"],
)
def test_a_github_hit_gives_an_exact_command_and_waits(user, site, upstream, path, content, command):
    site.routes["/search/repositories"] = {"total_count": 1, "items": [repository("acme/weather")]}
    site.routes[f"/repos/acme/weather/{path}"] = {"content": base64.encodebytes(content.encode()).decode()}
    user.program("npm", """print('"3.1.4"')""")
    user.configure(endpoints={"github": site.url})
    user.discover()
    asked = user.json("introspect", "acme/weather")
    assert (user.show(asked["approval_id"])["command"], upstream.seen("start")) == (command, [])
