"""The pages on history, storage, teams, deploying, embedding and sharing."""

import json
import os
import shlex
import ssl
import sys

from blocks import ROOT, commands, find
from harness.scratch import ADMIN_TOKEN, names
from reader import Command
from websockets.sync.client import connect

from claims.support import claim


@claim("guides/deploying.md", "upstream nexus")
def the_proxy_serves_two_nodes(reader, block):
    *settings, node = find("guides/deploying.md", "--public-url").text.splitlines()
    for line in [*settings, node, node.replace("10.0.0.11", "10.0.0.12")]:
        reader.type(line)
    files = {name: reader.folder / f"tools.{name}" for name in ["pem", "key"]}
    subject = "-subj /CN=tools -addext subjectAltName=IP:127.0.0.1"
    reader.shell(f"openssl req -x509 -nodes -newkey rsa:2048 {subject} -out {files['pem']} -keyout {files['key']}")
    http = reader.localize(block.text.replace("listen 443", f"listen {reader.proxy}"))
    paths = "".join(f"{kind}_temp_path .;" for kind in ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"])
    main = "daemon off; master_process off; pid nginx.pid; error_log stderr info; events {}"
    # Started by root, nginx would look for the group `nobody`, which Debian lacks.
    main += " user root root;" if os.geteuid() == 0 else ""
    reader.write("nginx.conf", f"{main} http {{ access_log off; {paths} {http} }}")
    Command(reader, "nginx -e stderr -p ~ -c nginx.conf").logged("nginx/")

    trust = ssl.create_default_context(cafile=files["pem"])
    listing = reader.get(f"https://{reader.proxy}/v0.1/servers?search=counter", verify=trust).json()
    assert listing["servers"][0]["server"]["remotes"][0]["url"] == f"https://{reader.proxy}/mcp/counter"
    headers = {"Authorization": f"Bearer {ADMIN_TOKEN}", "Origin": f"https://{reader.proxy}"}
    with connect(f"wss://{reader.proxy}/p/counter/socket", ssl=trust, additional_headers=headers, proxy=None) as page:
        assert page.ping().wait(20)


@claim("reference/storage.md", '"nexus-export"')
def an_export_is_as_shown(reader, block):
    reader.succeeds("import", "counter.nxml", reader.write("export.json", block.text))
    assert json.loads(reader.succeeds("export", "counter.nxml")) == json.loads(block.text) | {"version": 1}


@claim("guides/history.md", ".backup")
def a_backup_can_be_put_back(reader, block):
    counter = reader.serve("nexus serve counter.nxml")
    counter.call("increment")
    reader.follow(block)
    counter.call("increment")
    reader.stop_servers()
    for file in reader.home.glob("state.db*"):
        file.unlink()
    (reader.folder / "saved.db").rename(reader.home / "state.db")
    assert json.loads(reader.succeeds("read", "counter.nxml", "state")) == {"count": 1}


@claim("guides/teams.md", "nexus token create")
def a_token_sees_only_its_panel(reader, block):
    token, server = reader.follow(block)
    listing = reader.get(f"{server.url}/v0.1/servers", token.strip()).json()
    assert names(row["server"] for row in listing["servers"]) == ["local.nexus/tasks"]


@claim("guides/deploying.md", "nexus migrate")
def a_home_moves_with_its_state(reader, block):
    reader.succeeds("call", "counter.nxml", "increment")
    [line] = reader.localize(block.text).splitlines()
    reader.shell(line)
    assert json.loads(reader.succeeds("read", "counter.nxml", "state", "--store", shlex.split(line)[-1])) == {
        "count": 1
    }


def count(reader):
    return json.loads(reader.succeeds("read", "panels/counter.nxml", "state"))["count"]


@claim("guides/history.md", "nexus undo")
def a_call_is_undone_and_restored(reader, block):
    counts = []
    for command in commands(block):
        reader.type(command)
        counts.append(count(reader))
    assert counts == [5, 105, 105, 5, 105]


@claim("guides/history.md", "nexus export")
def an_import_brings_back_what_was_exported(reader, block):
    save, load = commands(block)
    reader.succeeds("call", "panels/counter.nxml", "increment")
    reader.type(save)
    reader.succeeds("call", "panels/counter.nxml", "increment")
    reader.type(load)
    assert count(reader) == 1


@claim("guides/embedding.md", "with Host(")
def each_customer_has_a_count(reader, block):
    reader.env["PYTHONPATH"] = str(ROOT / "host/python/src")
    printed = reader.shell(shlex.join([sys.executable, str(reader.write("example.py", block.text))]))
    assert printed.splitlines() == [line.partition("# ")[2] for line in block.text.splitlines() if "# " in line]
