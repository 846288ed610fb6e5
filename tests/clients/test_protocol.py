"""The Python client in each era over each transport. protocol.test.js asks the same of the TypeScript clients."""

import json
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path

import anyio
import pytest
from harness.scratch import NEXUS, Scratch
from harness.server import Server
from mcp import Client, MCPError, StdioServerParameters, types

LEGACY, MODERN = "2025-11-25", "2026-07-28"
STATE = "nexus://probe/state"

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


class Session:
    def __init__(self, server, era):
        self.sink, self.notices = anyio.create_memory_object_stream(100)
        self.client = Client(
            server,
            mode="auto" if era == MODERN else "legacy",
            client_info=types.Implementation(name="tester", version="1.0.0"),
            message_handler=self.sink.send,
        )

    async def call(self, tool, /, **arguments):
        """A tool's result object, once it is seen to agree with the text block and with `isError`."""
        result = await self.client.call_tool(tool, arguments)
        assert json.loads(result.content[0].text) == result.structured_content
        assert result.is_error != result.structured_content["success"]
        return result.structured_content

    async def value(self, tool, /, **arguments):
        result = await self.call(tool, **arguments)
        assert result["success"], result
        return result.get("value")

    async def read(self, uri):
        [content] = (await self.client.read_resource(uri)).contents
        assert (content.uri, content.mime_type) == (uri, "application/json")
        return json.loads(content.text)

    async def next(self, kind):
        async for notice in self.notices:
            if isinstance(notice, kind):
                return notice


@dataclass
class Probe:
    """A scratch user's copy of the panel, and how to reach it."""

    user: Scratch
    file: Path
    era: str
    over: str

    @asynccontextmanager
    async def connect(self, over=None):
        with anyio.fail_after(25), self.serve(over or self.over) as server:
            session = Session(server, self.era)
            with session.sink, session.notices:
                async with session.client:
                    yield session

    @contextmanager
    def serve(self, over):
        arguments = [str(self.file), "--strict"]
        if over == "stdio":
            yield StdioServerParameters(command=NEXUS, args=["serve", *arguments], env=self.user.env)
            return
        server = Server(self.user, *arguments)
        yield f"{server.url}/mcp"
        server.stop()


@pytest.fixture(params=[(era, over) for era in (LEGACY, MODERN) for over in ("stdio", "http")], ids="-".join)
def probe(request, user):
    return Probe(user, user.write("probe.nxml", Path(__file__).with_name("probe.nxml").read_text()), *request.param)


async def test_negotiates_its_era_and_lists_tools(probe):
    async with probe.connect() as session:
        assert session.client.protocol_version == probe.era
        assert session.client.server_info.name == "nexus"
        tools = {tool.name: tool for tool in (await session.client.list_tools()).tools}
    hints = {name: (tool.annotations.read_only_hint, tool.annotations.open_world_hint) for name, tool in tools.items()}
    assert [name for name in tools if not name.startswith("nexus_")] == ["add", "whoami", "refuse", "stall", "outside"]
    assert hints["add"] == (False, False)
    assert hints["whoami"] == hints["nexus_read"] == (True, False)
    assert hints["outside"] == (False, True)
    assert tools["add"].input_schema["properties"] == {"by": {"type": "integer", "default": 1, "minimum": 0}}


async def test_calls_succeed_or_fail_and_change_nothing(probe):
    async with probe.connect() as session:
        patch = [{"op": "replace", "path": "/count", "value": 2}]
        result = await session.call("add", by=2)
        assert result == {"success": True, "value": 2, "version": 1, "changed": ["count"], "patch": patch}
        assert await session.value("whoami") == "tester"
        assert (await session.call("refuse"))["code"] == "REJECTED"
        assert (await session.call("add", by=-1))["code"] == "INVALID_ARGUMENT"
        with pytest.raises(MCPError) as unknown:
            await session.call("absent")
        assert unknown.value.code == -32602
        assert await session.read(STATE) == {"count": 2}


async def test_the_fixed_tools_read_call_and_undo(probe):
    async with probe.connect() as session:
        for options, count in [({"dryRun": True}, 0), ({"key": "once"}, 5), ({"key": "once"}, 5)]:
            assert await session.value("nexus_call", tool="add", arguments={"by": 5}, **options) == 5
            assert await session.value("nexus_read", uri=STATE, pointer="/count") == count
        assert (await session.call("nexus_call", tool="add", ifVersion=0))["code"] == "CONFLICT"
        await session.value("nexus_undo", panel="probe")
        assert await session.value("nexus_read", uri=STATE) == {"count": 0}
        assert (await session.call("nexus_undo", panel="probe"))["code"] == "NOT_FOUND"


async def test_lists_and_reads_resources(probe):
    async with probe.connect() as session:
        await session.value("add", by=3)
        uris = {resource.uri for resource in (await session.client.list_resources()).resources}
        assert uris >= {f"nexus://probe/{end}" for end in ("state", "computed", "meta", "history")}
        assert await session.read("nexus://probe/computed") == {"double": 6}
        assert (await session.read("nexus://probe/meta"))["title"] == "Probe"
        [commit] = await session.read("nexus://probe/history")
        assert (commit["tool"], commit["arguments"], commit["caller"]) == ("add", {"by": 3}, "tester")
        with pytest.raises(MCPError, match="absent"):
            await session.read("nexus://absent/state")


@pytest.mark.filterwarnings("ignore:resources.subscribe is removed")
async def test_a_subscriber_hears_of_changes_by_any_process(probe):
    async with probe.connect() as session, probe.connect("stdio") as other, AsyncExitStack() as stack:
        if probe.era == MODERN:
            events = await stack.enter_async_context(session.client.listen(resource_subscriptions=[STATE]))
        else:
            await session.client.subscribe_resource(STATE)
        for writer in (session, other):
            count = await writer.value("add")
            if probe.era == MODERN:
                assert (await anext(events)).uri == STATE
            else:
                assert (await session.next(types.ResourceUpdatedNotification)).params.uri == STATE
            assert await session.read(STATE) == {"count": count}


async def test_an_edit_of_the_file_changes_the_list_and_keeps_the_state(probe):
    async with probe.connect() as session, AsyncExitStack() as stack:
        if probe.era == MODERN:
            events = await stack.enter_async_context(session.client.listen(tools_list_changed=True))
        await session.value("add")
        probe.file.write_text(probe.file.read_text().replace('name="add"', 'name="plus"'))
        await (anext(events) if probe.era == MODERN else session.next(types.ToolListChangedNotification))
        assert {tool.name for tool in (await session.client.list_tools()).tools} & {"add", "plus"} == {"plus"}
        assert await session.value("plus") == 2


async def test_a_cancelled_call_rolls_back(probe):
    async with probe.connect() as session:
        await session.value("add")
        async with anyio.create_task_group() as stalled:
            stalled.start_soon(session.call, "stall")
            # Nothing shows that the call has begun, except that it holds up other writers.
            while True:
                with anyio.move_on_after(0.2) as wait:
                    await session.call("add", by=0)
                if wait.cancelled_caught:
                    break
            stalled.cancel_scope.cancel()
        result = await session.call("add")
        assert (result["value"], result["version"]) == (2, 2)


async def test_state_survives_a_restart(probe):
    for version in (1, 2):
        async with probe.connect() as session:
            result = await session.call("add", by=7)
        assert (result["value"], result["version"]) == (7 * version, version)
