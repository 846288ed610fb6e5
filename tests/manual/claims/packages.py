"""The READMEs of the Python and Node packages."""

import json
import shlex
import shutil
import sys

from blocks import PANELS, ROOT, find
from harness.scratch import ADMIN_TOKEN
from reader import Command

from claims.support import claim


def python(reader, source):
    """Installs the client and serves the panels, as its README says, and gives the command that runs this source."""
    reader.follow(find("host/python/README.md", "pip install"))
    [reader.env["PYTHONPATH"]] = map(str, reader.folder.glob("python/**/site-packages"))
    return shlex.join([sys.executable, str(reader.write("example.py", reader.localize(source)))])


@claim("host/python/README.md", "with Host(")
def python_keeps_a_count(reader, block):
    command = python(reader, block.text)
    assert [reader.shell(command) for _ in range(2)] == ["2\n", "4\n"]


@claim("host/python/README.md", "async with AsyncHost(")
def python_offers_a_function(reader, block):
    assert reader.shell(python(reader, block.text)) == "company 7\n"


def node(reader, source):
    (reader.folder / "node_modules").mkdir()
    (reader.folder / "node_modules/nexus-panels").symlink_to(ROOT / "host/node")
    return shlex.join([shutil.which("node"), str(reader.write("example.mjs", source))])


@claim("host/node/README.md", "loadFile")
def node_keeps_a_count(reader, block):
    command = node(reader, block.text)
    assert [reader.shell(command) for _ in range(2)] == ["2\n", "4\n"]


@claim("host/node/README.md", "extensionContext")
def node_offers_a_function(reader, block):
    assert reader.shell(node(reader, block.text)) == "company 7\n"


@claim("host/python/README.md", "langchain_tools(registry)")
def the_client_calls_a_tool(reader, block):
    printed = reader.shell(python(reader, block.text + "assert 'counter__reset' in [tool.name for tool in tools]"))
    assert json.loads(printed)["value"] == 2


@claim("host/python/README.md", "handle_webhook")
def the_client_follows_a_webhook(reader, block):
    before = f"""
import os, sys, uvicorn
os.environ["NEXUS_ADMIN_TOKEN"], sys.stdout = "{ADMIN_TOKEN}", sys.stderr
"""
    after = f"uvicorn.run(app, port={reader.listener.partition(':')[2]})"
    orchestrator = Command(reader, python(reader, before + block.text + after))
    orchestrator.logged("Uvicorn running")
    reader.write("panels/loans.nxml", PANELS["loans"])
    orchestrator.logged("loans__lend")
