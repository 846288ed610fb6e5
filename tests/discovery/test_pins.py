"""An approved server whose tools are no longer the ones that were approved."""

import pytest
from harness.eventually import eventually
from harness.formats import operation, spec
from harness.server import Server, text
from harness.upstream import Upstream, tool

CHANGED = [tool("steady"), tool("shifty", "Does another thing"), tool("fresh")]


@pytest.fixture
def upstream(user):
    own = Upstream(user, tool("steady"), tool("shifty"))
    user.admit(own.command, "wx")
    return own


def is_refused(nexus, name):
    response = nexus.invoke("wx", name)
    return response.status_code == 404 or response.json()["result"]["isError"]


def test_tools_that_change_while_it_runs_are_held_until_approved(user, upstream):
    nexus = Server(user)
    text(nexus.call("wx__shifty"))
    upstream.offer(*CHANGED)
    text(nexus.call("wx__steady"))
    assert is_refused(nexus, "shifty") and is_refused(nexus, "fresh")
    [held] = eventually(lambda: user.pending("tools"))
    assert sorted(held["tools"]) == ["fresh", "shifty"]
    assert [name for name in nexus.mcp_names() if name.startswith("wx__")] == ["wx__steady"]
    text(nexus.call("wx__steady"))
    assert upstream.seen("call") == ["shifty", "steady", "steady"]
    user.approve(held["id"])
    eventually(lambda: len(nexus.tools("wx")) == 3)
    assert not is_refused(nexus, "fresh")


def test_the_first_call_after_a_start_is_not_relayed_to_a_changed_tool(user, upstream):
    earlier = Server(user)
    text(earlier.call("wx__steady"))
    earlier.stop()
    upstream.offer(tool("steady"), tool("shifty", notes={"type": "string"}))
    assert is_refused(Server(user), "shifty")
    assert upstream.seen("call") == ["steady"]


def test_a_rejected_change_stays_held_and_is_not_asked_again(user, upstream):
    upstream.offer(*CHANGED)
    earlier = Server(user)
    text(earlier.call("wx__steady"))
    [held] = eventually(lambda: user.pending("tools"))
    user.succeeds("approvals", "reject", held["id"])
    earlier.stop()
    nexus = Server(user)
    assert is_refused(nexus, "shifty")
    eventually(lambda: "held back" in nexus.log.read_text())
    assert (list(nexus.tools("wx")), user.pending("tools")) == (["steady"], [])


def test_an_edited_spec_changes_nothing_that_was_approved(user, site):
    site.routes["/api.json"] = spec({"/now": {"get": operation("now")}})
    staged = user.json("introspect", f"{site.url}/api.json")
    site.routes["/api.json"] = spec({"/all": {"delete": operation("wipe")}})
    user.approve(staged["approval_id"])
    assert list(Server(user).tools("wx")) == ["now"]
