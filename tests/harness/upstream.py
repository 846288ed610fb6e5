"""An MCP server on stdio, run as a script, and the test's handle on it. It keeps a journal."""

import json
import os
import shlex
import sys
from pathlib import Path


def tool(name, description="Does a thing", **properties):
    return {"name": name, "description": description, "inputSchema": {"type": "object", "properties": properties}}


class Upstream:
    def __init__(self, scratch, *tools):
        self.scratch, self.journal = scratch, scratch.folder / "upstream.journal"
        self.words = [sys.executable, "-IS", __file__, str(self.offer(*tools)), str(self.journal)]
        self.command = shlex.join(self.words)

    def offer(self, *tools):
        """A running server says that its list has changed when it is next called."""
        return self.scratch.write("upstream.tools", tools)

    def seen(self, kind):
        entries = map(json.loads, self.journal.read_text().splitlines() if self.journal.exists() else [])
        return [entry[kind] for entry in entries if kind in entry]


def serve(tools, journal):
    def note(**entry):
        with journal.open("a") as file:
            print(json.dumps(entry), file=file)

    def send(**message):
        print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)

    note(start={"key": os.environ.get("WX_KEY")})
    listed = None
    for message in map(json.loads, sys.stdin):
        parameters = message.get("params", {})
        match message.get("method") if "id" in message else None:
            case None:
                continue
            case "initialize":
                about = {"capabilities": {"tools": {"listChanged": True}}, "serverInfo": {"name": "wx", "version": "1"}}
                result = {"protocolVersion": parameters["protocolVersion"], **about}
            case "ping":
                result = {}
            case "tools/list":
                listed = tools.read_text()
                result = {"tools": json.loads(listed)}
            case "tools/call":
                note(call=parameters["name"])
                if listed != tools.read_text():
                    send(method="notifications/tools/list_changed")
                result = {"content": [{"type": "text", "text": json.dumps(parameters.get("arguments", {}))}]}
            case _:
                send(id=message["id"], error={"code": -32601, "message": "no such method"})
                continue
        send(id=message["id"], result=result)


if __name__ == "__main__":
    serve(*map(Path, sys.argv[1:3]))
