"""Someone who follows the manual in a scratch checkout, with a stand-in for all that it names outside."""

import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import httpx
import tomlkit
from blocks import PANELS, ROOT, commands
from harness.eventually import PATIENCE
from harness.formats import operation, registry_page, registry_row, spec
from harness.mock_server import Reply
from harness.process import Process
from harness.scratch import ADMIN_TOKEN, NEXUS, REMOTE_SOURCES, Scratch, names
from harness.upstream import Upstream, tool

BASH = [shutil.which("bash"), "--norc", "-euao", "pipefail", "-c"]
# With the stand-ins below, these are all that is on the PATH.
PROGRAMS = ["cat", "cp", "curl", "dirname", "env", "mkdir", "nginx", "openssl", "sqlite3"]
DATABASE = "postgres://nexus@db.example.com/nexus?sslmode=require"
SEARCH = tool("search", "Searches the notes")
# It needs nothing but the shell, and so starts in a sandbox. It gives one answer to every request.
SELF_CONTAINED_SERVER = """while read -r line; do
  id=${line#*'"id":'}
  answer='"result":{"protocolVersion":"2025-11-25","capabilities":{}}'
  [ "$id" = "$line" ] || printf '{"jsonrpc":"2.0","id":%s,%s}\\n' "${id%%,*}" "$answer"
done"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def remote_server(request):
    """The least of an MCP server on Streamable HTTP."""
    if request.method != "POST" or "id" not in request.json:
        return Reply("", 202 if request.method == "POST" else 405)
    about = {
        "protocolVersion": "2025-11-25",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "x", "version": "1"},
    }
    result = {"initialize": about, "tools/list": {"tools": [SEARCH]}, "ping": {}}.get(request.json["method"])
    answer = {"error": {"code": -32601, "message": "no such method"}} if result is None else {"result": result}
    return {"jsonrpc": "2.0", "id": request.json["id"], **answer}


class Command(Process):
    """A command line that runs until it is stopped. If it serves MCP on stdio, it can be asked."""

    def __init__(self, reader, line):
        super().__init__(reader, *BASH, f"exec {line}")
        self.notices = []

    def send(self, **message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.stdin, flush=True)

    def ask(self, method, **params):
        """The result of an MCP request on stdio."""
        self.send(id=1, method=method, params=params)
        timer = threading.Timer(3 * PATIENCE, self.kill)
        timer.start()
        while (line := self.stdout.readline()) and "id" not in (message := json.loads(line)):
            self.notices.append(message)
        timer.cancel()
        assert line and "result" in message, line + self.log.read_text()
        return message["result"]

    def tools(self):
        return names(self.ask("tools/list")["tools"])

    def call(self, tool, /, **arguments):
        return self.ask("tools/call", name=tool, arguments=arguments)["structuredContent"]


class Reader(Scratch):
    def __init__(self, folder, site):
        self.site, self.servers, self.database = site, [], None
        super().__init__(folder)
        # A reader has set neither variable, so the examples cannot count on them.
        del self.env["NEXUS_HOME"], self.env["NEXUS_ADMIN_TOKEN"]
        self.env["XDG_DATA_HOME"] = str(self.folder)
        assert self.succeeds("config", "path").strip() == str(self.home / "config.toml")
        self.write("nexus/admin-token", ADMIN_TOKEN).chmod(0o600)

        self.node, self.other_node, self.listener, self.proxy = (f"127.0.0.1:{free_port()}" for _ in range(4))
        self.url = f"http://{self.node}"
        self.stand_ins = {
            r"cargo run --release --": "nexus",
            r"(127\.0\.0\.1|10\.0\.0\.11):8080": self.node,
            r"10\.0\.0\.12:8080": self.other_node,
            r"127\.0\.0\.1:9000": self.listener,
            r"tools\.example\.com": self.proxy,
            r"https://[\w.]+\.example(\.com)?": site.url,
            r"api\.example\.com|localhost:(8888|11434)": site.host,
            r"/srv/panels": "panels",
            r"/etc/ssl": str(self.folder),
            r"(?<==)\.\.\.": ADMIN_TOKEN,
            r"/tmp/nexus-db": lambda _: self.database_folder(),
            re.escape(DATABASE): lambda _: self.shell(f"tests/postgres start {self.database_folder()}").strip(),
            r"(?<=introspect )NAME\b": lambda _: self.discover("weather forecast")[0]["name"],
            r"(?<=show )ID\b|(?<=approve )ID\b": lambda _: self.pending("server")[0]["id"],
        }
        self.furnish()

    def furnish(self):
        shutil.copytree(ROOT / "panels", self.folder / "panels", ignore=shutil.ignore_patterns("similar"))
        (self.folder / "host").symlink_to(ROOT / "host")
        shutil.copytree(ROOT / "docs", self.folder / "docs", ignore=shutil.ignore_patterns("images", "*.md"))
        shutil.copytree(ROOT / "docs/gallery", self.folder / "gallery")
        for name, source in PANELS.items():
            self.write(f"{name}.nxml", source)
        for folder in ["bin", "notes", "reports", ".vscode/extensions"]:
            (self.folder / folder).mkdir(parents=True)

        for name, path in {"nexus": NEXUS, **{name: shutil.which(name) for name in PROGRAMS}}.items():
            (self.folder / "bin" / name).symlink_to(path)
        server = shlex.join(Upstream(self, SEARCH, tool("delete_all")).words)
        real = shlex.join(
            f"{name}={os.environ[name]}" for name in ["PATH", "HOME", "NEXUS_TOOLS"] if name in os.environ
        )
        scripts = {
            "bin/node": f"exec {server}",
            "bin/npx": f"exec {server}",
            "bin/report-server": SELF_CONTAINED_SERVER,
            "bin/npm": "echo '\"1.2.0\"'",
            "bin/xdg-open": 'echo "$1" >opened',
            "bin/pip": f'{sys.executable} -m pip --isolated "$@" --no-index --no-build-isolation --prefix ~/python',
            "tests/postgres": f'env {real} {ROOT}/tests/postgres "$@"',
        }
        for path, script in scripts.items():
            self.write(path, f"#!/bin/sh\n{script}\n").chmod(0o755)
        self.env |= {"TRACKER_TOKEN": "tracker-token", "NOTES_KEY": "notes-key", "QUEUE_TOKEN": "queue-token"}

        remotes = [{"type": "streamable-http", "url": f"{self.site.url}/mcp"}]
        api = {"info": {"title": "Wx", "description": "Forecasts", "version": "1"}, "servers": [{"url": self.site.url}]}
        self.site.routes = {
            "/mcp": remote_server,
            "/v0.1/servers": registry_page([registry_row("com.example/weather-forecast", remotes=remotes)]),
            "/openapi.json": spec({"/forecast": {"get": operation("forecast")}}, **api),
            "/v1/queue": {"length": 7},
        }

    def __exit__(self, *_):
        super().__exit__()
        if self.database:
            if Path(self.database, "data/postmaster.pid").exists():
                self.shell(f"tests/postgres stop {self.database}")
            shutil.rmtree(self.database)

    def database_folder(self):
        # Not in the scratch folder, which PostgreSQL's user cannot enter when the tests run as root.
        self.database = self.database or tempfile.mkdtemp()
        return self.database

    def configure(self, text=""):
        """Writes the config. Whatever it says, the one source of discovery outside the home is the stand-in."""
        config = tomlkit.parse(self.localize(text) if text else "").unwrap()
        pipeline = config.setdefault("server_discovery_pipeline", {})
        off = [*REMOTE_SOURCES, "known_apis", "filesystem"]
        pipeline.setdefault("sources", {}).update({source: source == "mcp_registry" for source in off})
        pipeline.setdefault("endpoints", {})["mcp_registry"] = self.site.url
        self.write("nexus/config.toml", tomlkit.dumps(config))

    def localize(self, text):
        """Puts the stand-ins into an example, and refuses one that would still reach anything else."""
        for pattern, stand_in in self.stand_ins.items():
            text = re.sub(pattern, stand_in, text)
        ours = {self.node, self.other_node, self.listener, self.proxy, self.site.host, "nexus"}
        if self.database and Path(self.database, "port").exists():
            ours.add("nexus@127.0.0.1:" + Path(self.database, "port").read_text().strip())
        named = re.findall(r"(?:(?:https?|postgres\w*)://|(?=\b\d+\.\d+\.\d+\.\d+))([\w.:@-]+)", text)
        assert set(named) <= ours, "give these addresses a stand-in in reader.py"
        return text

    def shell(self, line):
        """Runs a line that must succeed, keeps the variables that it set, and gives what it printed."""
        options = {"env": self.env, "cwd": self.folder, "stdin": subprocess.DEVNULL, "timeout": 3 * PATIENCE}
        # `set -e` overlooks a failure in `a && b`, and one in `export NAME=$(a)` shows only as an empty variable.
        command = [*BASH, f"{line}\n(exit $?)\nenv -0 >~/variables"]
        result = subprocess.run(command, check=False, capture_output=True, text=True, **options)
        assert result.returncode == 0, f"{line}\n{result.stdout}{result.stderr}"
        self.env = dict(own.split("=", 1) for own in (self.folder / "variables").read_text().split("\0")[:-1])
        assert all(self.env.values()), f"{line}\n{result.stderr}"
        return result.stdout

    def serve(self, line):
        """Starts a `nexus serve` or `nexus dev`, and waits until it answers."""
        server = Command(self, line)
        self.servers.append(server)
        if "--http" in line or line.startswith("nexus dev"):
            server.url = server.origin()
            assert self.get(f"{server.url}/healthz").text.strip() == "ok"
        else:
            me = {"name": "ida", "version": "1"}
            server.ask("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=me)
            server.send(method="notifications/initialized")
            assert server.tools()
        return server

    def follow(self, block):
        """Runs a `sh` block. Gives what each command printed, or for one that serves, its process."""
        return [self.type(command) for command in commands(block)]

    def type(self, command):
        line = self.localize(command)
        if re.match(r"nexus (serve|dev)\b", line):
            return self.serve(line)
        return self.shell(re.sub(r"^curl ", "curl --fail-with-body ", line))

    def stop_servers(self):
        """Each must end cleanly, having found nothing to complain of but the number of the examples' tools."""
        while self.servers:
            server = self.servers.pop()
            assert server.stop() == 0, server.log.read_text()
            log = re.sub(r".*there are \d+ tools, .*", "", server.log.read_text())
            assert not re.search(r"(?i)\b(warn|warning|error)\b", log)

    def get(self, url, token=ADMIN_TOKEN, verify=False):
        headers = {"Authorization": f"Bearer {token}"}
        return httpx.get(url, headers=headers, verify=verify, trust_env=False, timeout=PATIENCE).raise_for_status()
