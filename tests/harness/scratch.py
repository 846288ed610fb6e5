"""A scratch user with a Nexus home, in which every source of discovery is off until a test gives it a stand-in."""

import json
import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from harness.eventually import PATIENCE

NEXUS = os.path.abspath(os.environ["NEXUS"])
ADMIN_TOKEN = "the-admin-token-of-these-tests-0123456789"

REMOTE_SOURCES = ["mcp_registry", "npm", "github", "apis_guru", "web_search", "llm_suggest", "mdns"]
LOCAL_SOURCES = ["known_apis", "overrides", "kits", "filesystem", "clients"]


def names(things):
    return [thing["name"] for thing in things]


def toml(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{json.dumps(key)} = {toml(own)}" for key, own in value.items()) + " }"
    return json.dumps(value)


class Scratch:
    """A home folder, with `nexus/` as the Nexus home. The processes that it starts end when its `with` does."""

    def __init__(self, folder):
        self.folder = Path(folder).resolve()
        self.home = self.folder / "nexus"
        self.processes = []
        # Nothing else of the real environment gets through: no npm, no browser, no proxy and no token.
        self.env = {
            "PATH": str(self.folder / "bin"),
            "HOME": str(self.folder),
            "NEXUS_HOME": str(self.home),
            "NEXUS_ADMIN_TOKEN": ADMIN_TOKEN,
            # Compiling the engine anew would take longer than all the tests.
            "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache")),
        }
        (self.home / "panels").mkdir(parents=True)
        self.configure()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.kill()
            process.wait()
            process.stdout.close()
            with suppress(BrokenPipeError):
                process.stdin.close()

    def write(self, relative, content):
        """Replaces a file at once. What is not text is written as JSON."""
        path, draft = self.folder / relative, self.folder / "draft"
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_text(content if isinstance(content, str) else json.dumps(content))
        return draft.replace(path)

    def program(self, name, python):
        """Puts a program on the PATH."""
        self.write(f"bin/{name}", f"#!{sys.executable} -IS\n{python}\n").chmod(0o755)

    def configure(self, *, endpoints=None, on=(), tables=None, **options):
        """Turns on the sources that have `endpoints`, and those in `on`, which have no address."""
        endpoints = endpoints or {}
        assert all(re.match(r"(http://)?127\.0\.0\.1\b", address) for address in endpoints.values())
        assert set(on) <= {*LOCAL_SOURCES, "npm"}, "npm alone may do without an address, as its program is our own"
        sources = {source: source in endpoints or source in on for source in REMOTE_SOURCES + LOCAL_SOURCES}
        pipeline = {**options, "sources": sources, "endpoints": endpoints}
        tables = {"server_discovery_pipeline": pipeline, **(tables or {})}
        lines = (f"[{name}]\n" + "".join(f"{k} = {toml(v)}\n" for k, v in own.items()) for name, own in tables.items())
        self.write("nexus/config.toml", "".join(lines))

    def run(self, *arguments):
        command = [NEXUS, *map(str, arguments)]
        options = {"env": self.env, "cwd": self.folder, "stdin": subprocess.DEVNULL, "timeout": 3 * PATIENCE}
        return subprocess.run(command, check=False, capture_output=True, text=True, **options)

    def succeeds(self, *arguments):
        result = self.run(*arguments)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def fails(self, *arguments):
        """The message of a command that must exit with 1."""
        result = self.run(*arguments)
        assert result.returncode == 1, result.stdout + result.stderr
        return result.stderr

    def json(self, *arguments):
        return json.loads(self.succeeds(*arguments, "--json"))

    def discover(self, query="weather", *flags):
        """The candidates of a search that must give no warning."""
        search = self.json("discover", query, *flags)
        assert search["warnings"] == []
        return search["candidates"]

    def show(self, request):
        return self.json("approvals", "show", request)

    def approve(self, request, *flags):
        return self.json("approvals", "approve", request, *flags)

    def pending(self, kind):
        return [own for own in self.json("approvals", "list") if (own["status"], own["kind"]) == ("pending", kind)]

    def admit(self, target, name, *flags):
        """Introspects a target, and approves it and its secrets."""
        staged = self.json("introspect", target, "--name", name, *flags)
        for request in [*staged["secret_approval_ids"], staged["approval_id"]]:
            self.approve(request)
        return staged
