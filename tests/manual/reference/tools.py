"""The `nexus_` tools, as a server lists them.

What agents read of a tool is short, since every conversation pays for it. The rest is in plain comments on the struct
of its arguments, which for `nexus_read` is `ReadArguments`.
"""

import json
from collections.abc import Iterator
from typing import Any

from harness.process import Process
from harness.scratch import NEXUS, Scratch

from reference.markdown import code, link, table
from reference.source import Item, SourceError, described, item, read

SOURCE = "`tools/list`, and the comments on the structs of the tools' arguments"
FILES = [
    "host/catalog/src/builtin_tools.rs",
    "host/catalog/src/read_query.rs",
    "host/catalog/src/search.rs",
    "host/approvals/src/agent_tools.rs",
    "host/authoring/src/agent/arguments.rs",
]


def page(user: Scratch) -> Iterator[str]:
    tools = list_tools(user)
    yield "# The `nexus_` tools"
    yield "A server lists these tools beside those of its panels. Each entry starts with the words that an agent reads."
    yield ", ".join(link(code(tool["name"])) for tool in tools)
    for tool in tools:
        name, schema = tool["name"], tool["inputSchema"]
        struct = arguments_of(name)
        yield f"## {code(name)}"
        yield f"> {described(tool['description'], name)}"
        yield described(struct.comment("//"), f"{struct.name} in {struct.place}")
        rows = []
        for argument, own in schema["properties"].items():
            meaning = described(struct.serialized()[argument].comment("//"), f"`{argument}` in {struct.name}")
            rows.append([code(argument), own["type"], "Yes" if argument in schema.get("required", []) else "", meaning])
        yield table(["Argument", "Type", "Required", "Meaning"], rows)


def arguments_of(tool: str) -> Item:
    opening = f"struct {tool.removeprefix('nexus_').title()}Arguments"
    for path in FILES:
        if f"{opening} {{" in read(path):
            return item(path, opening)
    raise SourceError(f"none of the files in {__file__} has `{opening}`")


def list_tools(user: Scratch) -> list[Any]:
    """Those of a workspace that has no panels, and lets agents write some."""
    server = Process(user, NEXUS, "serve", "--author")
    client = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "manual", "version": "1"}}
    messages: list[dict[str, object]] = [
        {"id": 1, "method": "initialize", "params": client},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/list"},
    ]
    for message in messages:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
    for answer in map(json.loads, server.stdout or []):
        if answer.get("id") == 2:
            return list(answer["result"]["tools"])
    raise SourceError(f"the server ended: {server.log.read_text()}")
