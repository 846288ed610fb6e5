"""A server whose one tool evaluates Python, so that a test can see what a confined program can do."""

import json
import sys


def attempt(code):
    names = {name: __import__(name) for name in ["ctypes", "os", "shutil", "socket", "subprocess", "tempfile"]}
    try:
        return {"value": eval(code, names)}
    except OSError as error:
        return {"refused": str(error)}


for line in sys.stdin:
    request = json.loads(line)
    if "id" not in request:
        continue
    result = {}
    if request["method"] == "initialize":
        result = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}}
    elif request["method"] == "tools/list":
        result = {"tools": [{"name": "attempt", "inputSchema": {"type": "object"}}]}
    elif request["method"] == "tools/call":
        result = {"content": [], "structuredContent": attempt(**request["params"]["arguments"])}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}, default=str), flush=True)
