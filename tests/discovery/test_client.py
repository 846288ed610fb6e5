"""The Python client, as pip installs it."""

import asyncio
import re
from datetime import UTC, datetime, timedelta
from importlib import metadata, resources

import nexus_orchestrator
import pytest
from greeter import write_greeter
from harness.eventually import eventually
from harness.mock_server import Reply, in_turn
from harness.scratch import ADMIN_TOKEN
from harness.server import Server
from harness.upstream import tool
from nexus_orchestrator import NexusError, Registry, WebhookError
from standardwebhooks import Webhook

LISTING = "/v0.1/servers"
SECRET = "whsec_" + "QUJD" * 8


def listing(**servers):
    return {
        "servers": [{"serverId": f"local.nexus/{id}", "tools": list(map(tool, own))} for id, own in servers.items()]
    }


def summary(changes):
    return [[own.name for own in tools] for tools in [changes.added, changes.updated, changes.removed]]


def signed(body, secret=SECRET, age=timedelta()):
    time = datetime.now(UTC) - age
    signature = Webhook(secret).sign("evt_1", time, body)
    return {"Webhook-Id": "evt_1", "Webhook-Timestamp": str(int(time.timestamp())), "Webhook-Signature": signature}


def test_the_distribution_is_typed_licensed_and_small():
    assert resources.files(nexus_orchestrator).joinpath("py.typed").is_file()
    assert metadata.metadata("nexus-panels")["License-Expression"] == "MIT"
    assert nexus_orchestrator.__all__ == ["Changes", "NexusError", "Registry", "Result", "Tool", "WebhookError"]


def test_polling_adds_updates_and_drops_tools_and_outlasts_a_restart(user, caplog):
    nexus, heard = Server(user), []
    with Registry(nexus.url, poll_seconds=0.05, on_change=heard.append) as registry:
        path = write_greeter(user, "door")
        eventually(lambda: len(heard) == 1)
        write_greeter(user, "door", greeting="Welcome")
        eventually(lambda: len(heard) == 2)
        assert registry.invoke("door__greet", {"who": "Ann"}).structured_content["value"] == "Welcome Ann"
        assert asyncio.run(registry.ainvoke("door__greet")).is_error
        nexus.stop()
        eventually(lambda: "out of date" in caplog.text)
        assert list(registry.tools) == ["door__greet"]
        path.unlink()
        Server(user, port=nexus.port)
        eventually(lambda: len(heard) == 3)
        with pytest.raises(NexusError, match="no tool"):
            registry.invoke("door__greet")
    greet = ["door__greet"]
    assert list(map(summary, heard)) == [[greet, [], []], [[], greet, []], [[], [], greet]]


def test_webhooks_alone_keep_the_tools_in_step(user, site):
    with Registry(Server(user).url, token=ADMIN_TOKEN) as registry:
        secret = registry.subscribe("planner", f"{site.url}/hook")
        site.routes["/hook"] = lambda request: summary(registry.handle_webhook(request.body, request.headers, secret))
        path = write_greeter(user, "door")
        assert list(eventually(lambda: registry.tools)) == ["door__greet"]
        path.unlink()
        eventually(lambda: not registry.tools)


def test_a_refusal_has_its_status(user, site):
    nexus = Server(user)
    with pytest.raises(NexusError, match="token is not known") as wrong:
        Registry(nexus.url, token="wrong")
    with Registry(nexus.url) as registry, pytest.raises(NexusError, match="admin token") as missing:
        registry.subscribe("planner", site.url)
    assert (wrong.value.status, missing.value.status) == (401, 401)


def test_only_a_genuine_and_recent_delivery_refreshes(site):
    site.routes[LISTING] = in_turn(listing(), listing(wx=["now"]))
    forged = [
        {},
        signed("another body"),
        signed("{}", secret="whsec_" + "WFla" * 8),
        signed("{}", age=timedelta(minutes=6)),
        signed("{}", age=timedelta(minutes=-6)),
        signed("{}") | {"Webhook-Id": "evt_2"},
        signed("{}") | {"Webhook-Timestamp": "soon"},
        signed("{}") | {"Webhook-Signature": "v1,é"},
    ]
    with Registry(site.url) as registry:
        for headers in forged:
            with pytest.raises(WebhookError):
                registry.handle_webhook(b"{}", headers, SECRET)
        assert len(site.requests) == 1
        rotated = signed("{}")
        rotated["Webhook-Signature"] = "v1,b2xk " + rotated["Webhook-Signature"]
        assert summary(registry.handle_webhook(b"{}", rotated, SECRET)) == [["wx__now"], [], []]
        assert not registry.handle_webhook(b"{}", rotated, SECRET)


def test_the_etag_is_sent_and_a_bad_reply_changes_nothing(site):
    bad = ["<html>", {"servers": [7]}, Reply("", 503), Reply("", 302, {"location": "/elsewhere"})]
    site.routes[LISTING] = in_turn(Reply(listing(wx=["now"]), 200, {"etag": '"one"'}), *bad, Reply("", 304))
    with Registry(site.url + "/") as registry:
        for _ in bad:
            with pytest.raises(NexusError):
                registry.refresh()
        assert not registry.refresh()
        assert list(registry.tools) == ["wx__now"]
    assert [request.headers["if-none-match"] for request in site.requests] == [None] + ['"one"'] * 5


def test_a_callback_that_fails_does_not_end_the_polling(site, caplog):
    site.routes[LISTING] = in_turn(listing(), listing(a=["now"]), listing(b=["now"]))
    with Registry(site.url, poll_seconds=0.01, on_change=lambda _: 1 / 0) as registry:
        eventually(lambda: "b__now" in registry.tools)
    assert "ZeroDivisionError" in caplog.text


def test_loopback_is_never_reached_through_a_proxy(site, other_site, monkeypatch):
    site.routes[LISTING] = listing()
    monkeypatch.setenv("http_proxy", other_site.url)
    monkeypatch.setenv("no_proxy", "")
    Registry(site.url, token="made-up").close()
    assert (len(site.requests), other_site.requests) == (1, [])


def test_names_are_safe_and_distinct(site):
    tools = ["b__c", "x.y", "x y", "x_y", "天気", "z" * 80 + "1", "z" * 80 + "2"]
    site.routes[LISTING] = listing(**{"a": tools, "a__b": ["c"], "3d": ["c"]})
    with Registry(site.url) as registry:
        assert [own.own_name for own in registry.tools.values()] == [*tools, "c", "c"]
        assert all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", name) for name in registry.tools)
