"""Real LangChain tools, from the Python client."""

import asyncio
import json

import pytest
from greeter import write_greeter
from harness.eventually import eventually
from harness.scratch import ADMIN_TOKEN
from harness.server import Server
from harness.upstream import Upstream, tool
from langchain_core.utils.function_calling import convert_to_openai_tool
from nexus_orchestrator import Registry
from nexus_orchestrator.langchain import langchain_tools


@pytest.fixture(params=["sync", "async"])
def call(request):
    """Calls a tool as an agent does, and gives the message for the model."""

    def run(own, arguments):
        asked = {"type": "tool_call", "id": "call_1", "name": own.name, "args": arguments}
        return own.invoke(asked) if request.param == "sync" else asyncio.run(own.ainvoke(asked))

    return run


def test_a_panel_added_after_the_client_started_is_a_tool_until_it_goes(user, call):
    with Registry(Server(user).url, poll_seconds=0.05) as registry:
        assert langchain_tools(registry) == []
        path = write_greeter(user, "door")
        [greet] = eventually(lambda: langchain_tools(registry))

        shown = convert_to_openai_tool(greet)["function"]
        assert (shown["name"], shown["parameters"]["required"]) == ("door__greet", ["who"])
        context = {"coreResponsibility": "Courtesy", "outputContext": "One line", "whenToUse": "Somebody arrives"}
        assert greet.metadata == {"serverId": "local.nexus/door", "toolContext": context}
        assert all(words in shown["description"] for words in ["says this tool", *context.values()])

        answer = call(greet, {"who": "Ann"})
        assert (answer.status, json.loads(answer.content)["value"]) == ("success", "Hello Ann")
        assert answer.artifact.structured_content["value"] == "Hello Ann"
        refusal = call(greet, {})
        assert refusal.status == "error" and "who" in refusal.content

        path.unlink()
        eventually(lambda: not langchain_tools(registry))
        late = call(greet, {"who": "Ann"})
        assert late.status == "error" and "removed" in late.content


def test_odd_names_and_the_arguments_that_langchain_uses_itself_get_through(user, call):
    arguments = {name: name.upper() for name in ["config", "callbacks", "run_manager", "self", "args", "a-b"]}
    upstream = Upstream(user, tool("sky.now", **{name: {"type": "string"} for name in arguments}))
    user.admit(upstream.command, "wx")
    with Registry(Server(user).url, token=ADMIN_TOKEN, poll_seconds=0.05) as registry:
        [sky] = eventually(lambda: langchain_tools(registry))
        assert json.loads(call(sky, arguments).content) == arguments
    assert upstream.seen("call") == ["sky.now"]
