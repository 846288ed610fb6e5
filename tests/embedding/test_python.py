"""The Python package, on the real binary."""

import asyncio
import json
import math
import os
import pathlib
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import httpx2
import pytest
from harness.eventually import PATIENCE
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from nexus import AsyncHost, Denied, Event, Host, NexusError, extension_context
from nexus.langchain import langchain_tools

SHOP = pathlib.Path(__file__).with_name("shop.nxml")
NOTES = '<NexusPanel id="notes"><Data><State name="n" type="number"/></Data><Logic>{}</Logic></NexusPanel>'


def crm(**methods):
    return {"app.crm": {"wait": lambda: None, **methods}}


@pytest.fixture
def shop():
    with Host(extensions=crm()) as host:
        yield host.load_file(SHOP)


def failure(work):
    with pytest.raises(NexusError) as caught:
        work()
    return caught.value


def test_state_lasts_and_the_command_shares_it(user):
    for expected in [2, 4]:
        with Host(sqlite=user.home, extensions=crm()) as host:
            outcome = host.load_file(SHOP).call("add", {"by": 2})
        assert (outcome.value, outcome.changed, outcome.events) == (expected, ["count"], [Event("added", 2)])
    assert json.loads(user.succeeds("read", SHOP, "state"))["count"] == 4


def test_reading(shop):
    shop.call("add")
    assert (shop.state()["count"], shop.read("computed")) == (1, {"double": 2})
    assert [entry["tool"] for entry in shop.read("history")] == ["add"]
    assert "`state`" in str(failure(lambda: shop.read("stat")))
    add = shop.tools()[0]
    assert (add.name, add.description, list(add.input_schema["properties"])) == ("add", "Adds to the count.", ["by"])


def test_a_failure_has_its_code_and_changes_nothing(shop):
    error = failure(lambda: shop.call("refuse"))
    assert (error.code, error.details["logs"][0]["message"]) == ("REJECTED", "about to refuse")
    assert "sold out" in str(error) and shop.state()["count"] == 0
    assert failure(lambda: shop.call("ad")).code == "NOT_FOUND"
    assert failure(lambda: shop.call("add", {"by": "many"})).code == "INVALID_ARGUMENT"
    assert "allow_read" in str(failure(lambda: shop.call("readFile", {"path": "/etc/hostname"})))


def test_values_arrive_as_they_are_or_are_refused(shop):
    for value in ["é🍑\n\u2028", 0.1, 2**53 - 1, [None, {"a": []}], "x" * 300_000]:
        assert shop.call("note", {"value": value}).value == value
    assert failure(lambda: shop.call("note", {"value": 2**53 + 1})).code == "INVALID_ARGUMENT"
    for value, error in [(math.nan, ValueError), (b"bytes", TypeError), ([{1: "a"}], TypeError)]:
        with pytest.raises(error):
            shop.call("note", {"value": value})
    assert len(shop.state()["log"]) == 5


def test_the_options_of_a_call(shop):
    assert shop.call("add", dry_run=True).value == 1
    assert [shop.call("add", key="once").value for _ in range(2)] == [1, 1]
    assert failure(lambda: shop.call("add", if_version=0)).code == "CONFLICT"
    assert failure(lambda: shop.call("confirm")).details["questions"][0]["key"] == "sure"
    assert shop.call("confirm", answers={"sure": {"action": "decline"}}).value == "decline"
    with pytest.raises(TypeError, match="dry_run"):
        shop.call("add", dryrun=True)


def test_what_is_wrong_with_a_host_or_a_panel_is_named(tmp_path, monkeypatch):
    assert "call_ms" in str(failure(lambda: Host(limits={"cal_ms": 1})))
    assert "missing" in str(failure(lambda: Host(allow_read=[tmp_path / "missing"])))
    with pytest.raises(TypeError, match="takes a list"):
        Host(allow_read="/srv")
    with Host() as host:
        error = failure(lambda: host.load(NOTES.format("<Tol/>")))
        assert (error.code, error.details["diagnostics"][0]["line"]) == ("INVALID_PANEL", 1)
        assert failure(lambda: host.load_file(tmp_path / "missing.nxml")).code == "NOT_FOUND"
    monkeypatch.setenv("NEXUS_BINARY", str(tmp_path / "missing"))
    assert "cannot be started" in str(failure(Host))


def test_callers_and_instances_are_kept_apart(shop):
    ann, bob, staff = shop.with_caller("ann"), shop.with_caller("bob"), shop.with_caller("sam", roles=["staff"])
    order = ann.collection("orders").insert({"item": "green tea"})
    bob.collection("orders").put({"id": "b", "item": "coffee"})
    assert (ann.collection("orders").find(), bob.collection("orders").get(order["id"])) == ([order], None)
    assert (staff.call("audit").value, "audit" in [tool.name for tool in ann.tools()]) == (2, False)
    assert [shop.instance(key).call("add").value for key in ["acme", "acme", "other"]] == [1, 2, 1]
    assert shop.state()["count"] == 0
    with pytest.raises(TypeError):
        shop.instance(None)
    for shared in [shop.instance(""), shop.with_caller("app")]:
        assert failure(shared.state).code == "INVALID_ARGUMENT"


def test_a_state_for_each_caller_is_reached_only_through_its_caller():
    with Host() as host:
        notes = host.load(NOTES.format("").replace(">", ' scope="caller">', 1))
        for work in [notes.instance("ann").state, notes.mcp_server]:
            assert "with_caller" in str(failure(work))
        changes = notes.changes()
        host.unload(notes)
        assert (changes.next(), failure(notes.state).code) == (None, "NOT_FOUND")


def test_no_grant_reaches_the_users_nexus_home(user, monkeypatch):
    monkeypatch.setenv("NEXUS_HOME", str(user.home))
    with Host(allow_read=[user.folder], extensions=crm()) as host:
        shop = host.load_file(SHOP)
        assert shop.call("readFile", {"path": str(user.write("a.txt", "hello"))}).value == "hello"
        assert (
            failure(lambda: shop.call("readFile", {"path": str(user.home / "config.toml")})).code == "PERMISSION_DENIED"
        )


def test_collections_and_files(shop):
    orders = shop.collection("orders")
    ids = [orders.insert({"item": item, "price": price})["id"] for item, price in [("tea", 2), ("cake", 3)]]
    assert orders.update(ids[0], {"price": 4})["price"] == 4
    assert [row["item"] for row in orders.find(order_by="-price", limit=1)] == ["tea"]
    assert (orders.count(where={"price": {"lt": 4}}), orders.search("CAKE")[0]["id"]) == (1, ids[1])
    assert orders.aggregate(sum="price") == [{"count": 2, "sum": {"price": 7}}]
    assert [orders.delete(ids[0]) for _ in range(2)] == [True, False]
    file = shop.upload("receipt.pdf", bytes(range(256)) * 5000)
    assert (file["type"], shop.call("keep", {"file": file}).value) == ("application/pdf", 1_280_000)
    assert shop.read_file(file["uri"]) == bytes(range(256)) * 5000


def test_extensions_are_plain_functions():
    def fail():
        raise KeyError("no such customer")

    def deny():
        raise Denied("only sales may")

    async def later(number):
        return [number, extension_context().caller]

    methods = {"echo": lambda *given: given, "fail": fail, "deny": deny, "later": later, "unfit": lambda: {1, 2}}
    with Host(extensions=crm(**methods, again=lambda: shop.call("add").value)) as host:
        shop = host.load_file(SHOP)

        def call(method, *args):
            return shop.with_caller("ann").call("crm", {"method": method, "args": args}).value

        assert [call("echo"), call("echo", [1, 2]), call("echo", 1, 2)] == [[], [[1, 2]], [1, 2]]
        assert (call("later", 5), call("again")) == ([5, "ann"], 1)
        assert "no such customer" in call("fail") and "not JSON serializable" in call("unfit")
        assert failure(lambda: call("deny")).code == "PERMISSION_DENIED"


def test_following_hears_jobs_and_reloads_and_ends_with_the_host():
    with Host(extensions=crm()) as host:
        shop = host.load_file(SHOP)
        changes = shop.changes()
        with pytest.raises(TimeoutError):
            changes.next(timeout=0.05)
        shop.call("addLater")
        change = next(change for change in changes if change.events)
        assert (change.events, change.patch) == ([Event("added", 7)], [{"op": "replace", "path": "/count", "value": 7}])
        shop.reload(SHOP.read_text().replace("+= by", "-= by"))
        assert next(change for change in changes if change.is_reload) and shop.call("add").value == 6
        rest = ThreadPoolExecutor().submit(list, shop.changes())
    assert rest.result(PATIENCE) == [] and changes.next() is None


def test_threads_share_a_host(shop):
    with ThreadPoolExecutor(8) as threads:
        assert sorted(threads.map(lambda _: shop.call("add").value, range(400))) == list(range(1, 401))


def test_closing_waits_for_the_calls_under_way():
    arrived, release = threading.Event(), threading.Event()
    host = Host(extensions=crm(wait=lambda: (arrived.set(), release.wait(PATIENCE))))
    shop = host.load_file(SHOP)
    with ThreadPoolExecutor() as threads:
        call = threads.submit(shop.call, "addAfterCrm")
        assert arrived.wait(PATIENCE)
        threading.Timer(0.2, release.set).start()
        host.close()
        assert call.result().value == 100
    assert failure(shop.state).code == "CLOSED"
    host.close()


def test_a_host_that_dies_fails_its_calls():
    def kill():
        os.kill(host._connection._process.pid, signal.SIGKILL)

    with Host(extensions=crm(wait=kill)) as host:
        error = failure(lambda: host.load_file(SHOP).call("addAfterCrm"))
    assert error.code == "CLOSED" and "may have been committed" in str(error)


def test_ctrl_c_leaves_the_host_to_its_app(shop):
    os.kill(shop._connection._process.pid, signal.SIGINT)
    assert [shop.call("add").value for _ in range(50)][-1] == 50


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_process_is_told_and_does_not_keep_the_host_open():
    reading, writing = os.pipe()
    with Host(extensions=crm()) as host:
        shop = host.load_file(SHOP)
        if not (child := os.fork()):
            try:
                os.read(reading, 1)
                shop.state()
            except NexusError as error:
                os._exit(0 if "after forking" in str(error) else 1)
            finally:
                os._exit(2)
    os.write(writing, b"!")
    assert os.waitpid(child, 0)[1] == 0


def test_async_calls_keep_their_order_and_a_cancelled_one_rolls_back():
    async def main():
        arrived, abandoned = asyncio.Event(), asyncio.Event()

        async def wait():
            arrived.set()
            try:
                await asyncio.Event().wait()
            finally:
                abandoned.set()

        async with AsyncHost(extensions=crm(wait=wait)) as host:
            shop = await host.load_file(SHOP)
            await asyncio.gather(*(shop.call("note", {"value": number}) for number in range(100)))
            assert (await shop.state())["log"] == list(range(100))

            async with shop.changes() as changes:
                with pytest.raises(TimeoutError):
                    await asyncio.wait_for(anext(changes), 0.05)
                call = asyncio.create_task(shop.call("addAfterCrm"))
                await arrived.wait()
                call.cancel()
                await abandoned.wait()
                assert (await shop.call("add")).value == 1
                assert (await anext(changes)).changed == ["count"]
            assert [change async for change in changes] == []
            assert await shop.collection("orders").get(1) is None

    asyncio.run(asyncio.wait_for(main(), PATIENCE))


def test_langchain_gets_the_tools_in_one_line(shop):
    tools = {tool.name: tool for tool in langchain_tools(shop.with_caller("ann"))}

    def message(name, **args):
        return {"type": "tool_call", "id": "1", "name": name, "args": args}

    assert tools["add"].invoke(message("add", by=2)).content == '{"success": true, "value": 2}'
    assert asyncio.run(tools["who"].ainvoke(message("who"))).artifact.value == "ann"
    refused = tools["refuse"].invoke(message("refuse"))
    assert (refused.status, "sold out" in refused.content, "audit" in tools) == ("error", True, False)


def test_an_mcp_client_gets_one_panel_as_one_caller():
    async def who(server):
        async with (
            httpx2.AsyncClient(headers=server["headers"], trust_env=False) as http,
            Client(streamable_http_client(server["url"], http_client=http)) as client,
        ):
            return (await client.call_tool("who", {})).structured_content["value"]

    with Host(extensions=crm()) as host:
        shop, notes = host.load_file(SHOP), host.load(NOTES.format(""))
        server = shop.with_caller("ann").mcp_server()
        assert [asyncio.run(who(own)) for own in [server, shop.mcp_server()]] == ["ann", "app"]
        forged = {"Authorization": server["headers"]["Authorization"][:-1]}
        others = [notes.mcp_server()["url"], server["url"].removesuffix("/shop")]
        for url, headers in [
            (server["url"], {}),
            (server["url"], forged),
            *((url, server["headers"]) for url in others),
        ]:
            assert httpx.post(url, headers=headers, json={}, trust_env=False).status_code == 401
        assert "instance" in str(failure(shop.instance("acme").mcp_server))
