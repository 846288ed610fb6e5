"""Each limit from just under and from far over, with the server's memory capped.

The messages are written by hand, since the official clients cannot send some of them.
"""

import http.client
import json
import os
import re
import socket
import threading
import tomllib
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing, contextmanager

import pytest
from harness.process import Process
from harness.scratch import NEXUS

KIB, MIB = 1 << 10, 1 << 20
MEMORY_CAP, SECONDS = 1536 * MIB, 180
MODERN = "2026-07-28"
META = {"io.modelcontextprotocol/protocolVersion": MODERN, "io.modelcontextprotocol/clientCapabilities": {}}

SCRIPT = """
function spin(ms) { for (const end = Date.now() + ms; Date.now() < end; ) for (let i = 0; i < 1e4; i++); return true; }
function nest(depth) { let value = 0; while (depth--) value = [value]; return value; }
"""
# Each first counts itself in the state, which shows whether it was committed.
HANDLERS = {
    "take": "",
    "spin": "spin(x)",
    "compute": "$state.ms = x; try { return $state.slow } catch (error) { return error.message }",
    "sleep": "for (let ms = 0; ms < x; ms += 100) await $time.sleep(100)",
    "fetch": "try { return (await $ext.http.get(x)).status } catch (error) { return error.message }",
    "allocate": "const kept = []; while (kept.length < x) kept.push(new ArrayBuffer(1 << 20))",
    "recurse": "(function down(n) { return n && down(n - 1) + 1 })(x)",
    "give": "return 'x'.repeat(x)",
    "store": "$state.slot = 'x'.repeat(x)",
    "giveDeep": "return nest(x)",
    "storeDeep": "$state.slot = nest(x)",
    "emit": "while (x--) $emit('e')",
    "emitLarge": "while (x--) $emit('e', 'x'.repeat(1e6))",
    "log": "while (x--) $log('line')",
}


def tool(name, code, attributes=""):
    handler = f"<Handler {attributes}>$state.calls++; {code}</Handler>"
    return f'<Tool name="{name}"><Arg name="x" type="any" />{handler}</Tool>'


PANEL = f"""
<NexusPanel id="p">
  <Data>
    <State name="calls" type="integer" /><State name="ms" type="integer" /><State name="slot" type="any" />
    <Computed name="slow" value="spin($state.ms)" />
  </Data>
  <Logic>
    <Extension name="nexus.http" />
    <Script>{SCRIPT}</Script>
    {"".join(tool(name, code) for name, code in HANDLERS.items())}
    {tool("spinLongest", "spin(x)", 'timeout_ms="0"')}
  </Logic>
  <View><Text>Spun: {{spin($state.ms)}}</Text></View>
</NexusPanel>
"""


@contextmanager
def nexus(user, *args):
    """The cap is on data and not on address space, of which the sandbox reserves far more than it uses."""
    process = Process(user, "/bin/sh", "-c", f'ulimit -d {MEMORY_CAP // KIB} && exec "$@"', "sh", NEXUS, *args)
    deadline = threading.Timer(SECONDS, process.kill)
    deadline.start()
    try:
        yield process
    finally:
        deadline.cancel()
        process.kill()


def request(name, arguments):
    """`arguments` is JSON text."""
    params = f'{{"_meta": {json.dumps(META)}, "name": "{name}", "arguments": {arguments}}}'
    return f'{{"jsonrpc": "2.0", "id": "{os.urandom(8).hex()}", "method": "tools/call", "params": {params}}}\n'


def outcome(reply):
    """The result object, or the JSON-RPC error. Both have a `code` if the call failed."""
    message = json.loads(reply)
    return message.get("error") or message["result"]["structuredContent"]


class RawClient:
    def __init__(self, process, over):
        self.process = process
        self.address = process.origin().removeprefix("http://") if over == "http" else None

    def write(self, text):
        self.process.stdin.write(text)
        self.process.stdin.flush()

    def next(self):
        line = self.process.stdout.readline()
        assert line, f"the server ended:\n{self.process.log.read_text()}"
        return outcome(line)

    def send(self, name, arguments):
        if not self.address:
            self.write(request(name, arguments))
            return self.next()
        headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
        headers |= {"MCP-Protocol-Version": MODERN, "Mcp-Method": "tools/call", "Mcp-Name": name}
        with closing(http.client.HTTPConnection(self.address)) as connection:
            try:
                connection.request("POST", "/mcp", request(name, arguments), headers)
            except ConnectionError:
                pass  # A request that is too long is answered before its end.
            response = connection.getresponse()
            if response.status != 200:
                return {"code": response.status}
            return outcome(re.findall(r"\{.*", response.read().decode())[-1])

    def call(self, name, x=0):
        return self.send(name, json.dumps({"x": x}))

    def read(self, resource, **part):
        return self.send("nexus_read", json.dumps({"uri": f"nexus://p/{resource}", **part}))["value"]

    def assert_goes_on(self, commits):
        assert self.read("state", pointer="/calls") == commits
        assert self.call("take")["version"] == commits + 1


@pytest.fixture(params=["stdio", "http"])
def serve(request, user):
    @contextmanager
    def start(config="", *options):
        user.configure(tables={"limits": tomllib.loads(config)})
        transport = ["--http", "127.0.0.1:0"] if request.param == "http" else []
        with nexus(user, "serve", user.write("p.nxml", PANEL), *transport, *options) as process:
            yield RawClient(process, request.param)

    return start


def nest(depth):
    return [nest(depth - 1)] if depth else 0


# So that a slow machine meets the limit under test, and not that of time.
PATIENT = "call_ms = 60_000"

# The limit, the config, the tool, its argument under and over the limit, and the code. Slow limits are lowered.
CALLS = [
    ("timeout_ms", "call_ms = 1000", "spin", 100, 1_000_000, "TIMEOUT"),
    ("1500 ms", "call_ms = 200\nmax_call_ms = 1500", "spinLongest", 400, 1_000_000, "TIMEOUT"),
    ("wait_ms", "wait_ms = 1000", "sleep", 200, 1_000_000, "TIMEOUT"),
    ("memory_bytes", PATIENT, "allocate", 240, 256_000, "MEMORY_LIMIT"),
    ("stack_bytes", PATIENT, "recurse", 3000, 3_000_000, "RECURSION_LIMIT"),
    ("value_bytes", PATIENT, "take", "x" * (4 * MIB - 20), "x" * (12 * MIB), "RESOURCE_LIMIT"),
    ("value_bytes", PATIENT, "give", 4 * MIB - 20, 40 * MIB, "RESOURCE_LIMIT"),
    ("value_bytes", PATIENT, "emitLarge", 4, 1000, "RESOURCE_LIMIT"),
    ("state_bytes", f"{PATIENT}\nstate_bytes = {MIB}", "store", MIB - 100, 10 * MIB, "RESOURCE_LIMIT"),
    ("value_depth", PATIENT, "take", nest(64), nest(120), "RESOURCE_LIMIT"),
    ("value_depth", PATIENT, "giveDeep", 64, 64_000, "RESOURCE_LIMIT"),
    ("value_depth", PATIENT, "storeDeep", 64, 64_000, "RESOURCE_LIMIT"),
    ("events", PATIENT, "emit", 1000, 1_000_000, "RESOURCE_LIMIT"),
]


@pytest.mark.parametrize("row", CALLS, ids=lambda row: f"{row[2]}-{row[0]}")
def test_a_call_works_under_a_limit_and_changes_nothing_over_it(serve, row):
    limit, config, name, under, over, code = row
    with serve(config) as server:
        assert server.call(name, under).get("error") is None
        failure = server.call(name, over)
        assert failure.get("code") == code
        assert limit in failure["error"]
        server.assert_goes_on(commits=1)


def test_a_request_too_long_or_deep_to_read_is_refused_by_the_transport(serve):
    with serve("value_bytes = 100_000") as server:
        assert server.call("take", "x" * 10 * MIB)["code"] == (413 if server.address else -32600)
        deep = '{"x": ' + "[" * 64_000 + "]" * 64_000 + "}"
        assert server.send("take", deep)["code"] == (400 if server.address else -32700)
        server.assert_goes_on(commits=0)


def test_a_request_of_millions_of_parts_is_refused_before_it_is_parsed(serve):
    with serve() as server:
        failure = server.send("take", '{"x": [' + '{"a":0},' * 3_900_000 + "0]}")
        assert (failure["code"], "value_bytes" in failure["error"]) == ("RESOURCE_LIMIT", True)
        server.assert_goes_on(commits=0)


def test_a_slow_computed_value_throws_and_a_slow_binding_is_empty(serve):
    with serve() as server:
        assert server.call("compute", 200)["value"] is True
        assert "Spun: true" in server.read("view")
        assert "`slow` failed" in server.call("compute", 1_000_000)["value"]
        assert "ran for over 1000 ms" in server.read("view")
        server.assert_goes_on(commits=2)


def test_a_slow_extension_throws_what_the_handler_can_catch(serve):
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        listener.settimeout(SECONDS)
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        with serve("extension_ms = 1500", "--allow-net", address) as server:
            answered = pool.submit(server.call, "fetch", f"http://{address}/")
            with listener.accept()[0] as connection:
                connection.recv(KIB)
                connection.sendall(b"HTTP/1.1 204 No Content\r\n\r\n")
                assert answered.result()["value"] == 204
            assert "extension_ms" in server.call("fetch", f"http://{address}/")["value"]
            server.assert_goes_on(commits=2)


def test_log_lines_over_the_limit_are_dropped_with_a_warning(serve):
    with serve(PATIENT) as server:
        for lines, warns in [(200, False), (20_000, True)]:
            result = server.call("log", lines)
            assert (len(result["logs"]), "log_lines" in str(result.get("warnings"))) == (200, warns)
        server.assert_goes_on(commits=2)


def test_calls_over_the_queue_are_busy_and_the_rest_are_made(serve):
    room, sent = 10, 100
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(sent + 1) as pool:
        listener.settimeout(SECONDS)
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        with serve(f"queued_calls = {room + 1}", "--allow-net", address) as server:
            # One call holds up the others until its connection is closed.
            first = pool.submit(server.call, "fetch", f"http://{address}/") if server.address else None
            if not first:
                server.write(request("fetch", json.dumps({"x": f"http://{address}/"})))
            with listener.accept()[0]:
                if first:
                    calls = [first, *(pool.submit(server.call, "take") for _ in range(sent))]
                    results = (call.result() for call in as_completed(calls))
                else:
                    server.write("".join(request("take", '{"x": 0}') for _ in range(sent)))
                    results = (server.next() for _ in range(sent + 1))
                assert [next(results).get("code") for _ in range(sent - room)] == ["BUSY"] * (sent - room)
            assert [result["success"] for result in results] == [True] * (room + 1)
            server.assert_goes_on(commits=room + 1)


def source(code="return 1", view=""):
    logic = f'<Logic><Tool name="t"><Handler>{code}</Handler></Tool></Logic>'
    return f'<NexusPanel id="p">{logic}<View>{view}</View></NexusPanel>'


# How a source of some size is made, a size under the limit, and one over it.
SOURCES = {
    "bytes": (lambda n: source().ljust(n), MIB, 10 * MIB),
    "elements": (lambda n: source(view="<Row>" * n + "</Row>" * n), 195, 50_000),
    "binding": (lambda n: source(view="<Text>{" + "(" * n + "1" + ")" * n + "}</Text>"), 195, 200_000),
    "lists": (lambda n: source("[" * n + "]" * n), 195, 200_000),
    "blocks": (lambda n: source("{" * n + "}" * n), 195, 200_000),
    "operators": (lambda n: source("!" * n + "1"), 195, 200_000),
    "functions": (lambda n: source("a => " * n + "1"), 195, 20_000),
    "templates": (lambda n: source("`${" * n + "1" + "}`" * n), 195, 20_000),
}


@pytest.mark.parametrize("shape", SOURCES)
def test_a_source_runs_under_a_limit_and_is_refused_over_it(user, shape):
    make, under, over = SOURCES[shape]
    file = user.write("p.nxml", make(under))
    with nexus(user, "call", file, "t") as process:
        printed, _ = process.communicate()
        assert process.returncode == 0, printed + process.log.read_text()
    file.write_text(make(over))
    with nexus(user, "check", file, "--json") as process:
        report, _ = process.communicate()
        assert process.returncode == 1, process.log.read_text()
    assert [found["code"] for found in json.loads(report)["diagnostics"]] == ["LIMIT_EXCEEDED"]
