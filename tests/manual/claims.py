"""What the pages say of their examples, held against the real thing. A claim names its block by some words in it."""

import hmac
import json
import os
import re
import shlex
import shutil
import ssl
import sys

from blocks import PANELS, ROOT, find, panel_around, tutorial_at
from harness.eventually import eventually
from harness.scratch import ADMIN_TOKEN, names
from reader import Command
from websockets.sync.client import connect

CLAIMS = {}


def claim(page, words):
    return lambda check: CLAIMS.setdefault((page, words), check)


def serve_example(reader, block):
    reader.write("loans.nxml", panel_around(block))
    return reader.serve("nexus serve loans.nxml")


def with_a_loan(reader, block):
    loans = serve_example(reader, block)
    assert loans.call("lend", book="Emma")["success"]
    return loans


def assert_shows(reader, block, real):
    """The block is the real JSON, but for its times and its address."""
    shown = block.text.replace("127.0.0.1:8080", reader.node)
    shown, real = (json.loads(re.sub(r"\d{4}-[\d-]+T[\d:]+\.\d{3}Z", "", own)) for own in [shown, json.dumps(real)])
    assert shown == real


@claim("README.md", '<NexusPanel id="tally"')
def the_tally_counts(reader, block):
    tally = serve_example(reader, block)
    assert [tally.call("add")["value"] for _ in range(3)] == [1, 2, 3]


@claim("README.md", "nexus detect --import")
def imported_and_added_servers_are_relayed(reader, block):
    reader.write(".config/Claude/claude_desktop_config.json", {"mcpServers": {"theirs": {"command": "node"}}})
    workspace = reader.follow(block)[-1]
    eventually(lambda: {"theirs__search", "notes__search"} <= set(workspace.tools()))


@claim("authoring.md", "nexus dev todo.nxml")
def a_new_panel_is_shown_and_installed(reader, block):
    reader.follow(block)
    opened = reader.folder / "opened"
    assert reader.get(eventually(lambda: opened.exists() and opened.read_text().strip())).url.path == "/p/todo"
    assert "todo" in json.loads((reader.folder / ".claude.json").read_text())["mcpServers"]


@claim("authoring.md", "calls run again")
def a_replay_lists_what_differs(reader, block):
    reader.succeeds("call", "counter.nxml", "increment", "by=4")
    reader.succeeds("call", "counter.nxml", "reset")
    reader.write("counter.nxml", PANELS["counter"].replace("+= $args.by", "+= 2 * $args.by"))
    assert reader.succeeds("check", "counter.nxml", "--replay") == block.text


@claim("background.md", "nexus jobs list")
def a_queued_order_is_sent_by_the_next_server(reader, block):
    reader.write("orders.nxml", reader.localize(PANELS["orders"]))
    assert re.search(r"\bsend +waiting\b", reader.follow(block)[1])
    reader.site.routes["/v1/orders"] = {}
    [job] = reader.json("jobs", "list", "orders.nxml")
    orders = reader.serve(f"nexus serve orders.nxml --allow-net {reader.site.host}")
    eventually(lambda: orders.call("nexus_read", uri="nexus://orders/db/orders")["value"][0]["status"] == "sent")
    assert [request.headers["idempotency-key"] for request in reader.site.requests] == [job["id"]]


def give_the_inbox_its_secret(reader):
    reader.env["GITHUB_WEBHOOK_SECRET"] = "hook-secret"
    reader.configure(find("background.md", "GITHUB_WEBHOOK_SECRET").text)


@claim("background.md", "/r/inbox/forms/contact")
def a_form_is_posted_and_read_back(reader, block):
    give_the_inbox_its_secret(reader)
    _, posted, read = reader.follow(block)
    assert (json.loads(posted), read) == ({"id": 1, "source": "contact", "text": "Hello"}, "Hello")


@claim("background.md", "GITHUB_WEBHOOK_SECRET")
def a_signed_delivery_needs_no_token_and_counts_once(reader, _):
    give_the_inbox_its_secret(reader)
    reader.serve(f"nexus serve inbox.nxml --http {reader.node} --auth")
    body = '{"issue": {"title": "It leaks"}}'
    header = "X-Hub-Signature-256: sha256=" + hmac.new(b"hook-secret", body.encode(), "sha256").hexdigest()
    for _ in range(2):
        reader.shell(shlex.join(["curl", "--fail", f"{reader.url}/r/inbox/github", "-H", header, "-d", body]))
    stored = json.loads(reader.succeeds("read", "inbox.nxml", "db/entries"))
    assert [row["text"] for row in stored["rows"]] == ["It leaks"]


@claim("background.md", '"afterVersion"')
def a_read_gives_the_events_since_a_version(reader, block):
    loans = reader.serve("nexus serve loans.nxml")
    reader.succeeds("call", "loans.nxml", "lend", "book=Emma")
    read = loans.call("nexus_read", **json.loads(block.text))
    assert (read["version"], read["events"]) == (1, [{"name": "lent", "payload": {"book": "Emma"}}])


@claim("collections.md", "--role caretaker")
def a_fault_is_its_tenants_and_the_caretakers(reader, block):
    reported, found, closed, stored = map(json.loads, reader.follow(block))
    assert (reported["value"], found["value"], closed["changed"]) == (1, [], ["faults"])
    assert [(row["tenant"], row["status"]) for row in stored["rows"]] == [("ann", "mended")]
    reader.fails("call", "repairs.nxml", "close", "id=1", "--as", "ann")


@claim("collections.md", "nexus://repairs/db/faults")
def a_read_filters_the_callers_rows(reader, block):
    for tenant, text in [("ida", "A door sticks"), ("ann", "A lamp is out"), ("ida", "The tap drips")]:
        reader.succeeds("call", "repairs.nxml", "report", f"text={text}", "--as", tenant)
    reader.succeeds("call", "repairs.nxml", "close", "id=1")
    read = reader.serve("nexus serve repairs.nxml").call("nexus_read", **json.loads(block.text))
    assert (read["total"], read["value"]) == (1, [{"id": 3, "text": "The tap drips"}])


@claim("collections.md", 'was="invoices"')
def a_list_becomes_a_collection_and_is_converted(reader, block):
    reader.write("bills.nxml", '<NexusPanel id="bills"><Data><State name="invoices" type="list" /></Data></NexusPanel>')
    export = {"format": "nexus-export", "formatVersion": 1, "panel": "bills", "state": {"invoices": [{"cost": 250}]}}
    reader.succeeds("import", "bills.nxml", reader.write("export.json", export))
    reader.write("bills.nxml", block.text)
    stored = json.loads(reader.succeeds("read", "bills.nxml", "db/bills"))
    assert stored["rows"] == [{"id": 1, "cost": 2.5}]


@claim("deploying.md", "upstream nexus")
def the_proxy_serves_two_nodes(reader, block):
    *settings, node = find("deploying.md", "--public-url").text.splitlines()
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


@claim("discovery.md", "nexus approvals approve ID")
def an_approved_api_reaches_a_running_workspace(reader, block):
    workspace = reader.serve("nexus serve")
    reader.follow(block)
    eventually(lambda: "wx__forecast" in workspace.tools())


@claim("discovery.md", '"matches"')
def an_override_scores_one(reader, block):
    reader.write("nexus/overrides.json", reader.localize(block.text))
    first = reader.discover("weather")[0]
    assert (first["name"], first["score"]) == ("com.example/wx", 1)


def fetch_the_queue(reader, config="", *flags):
    reader.configure(config)
    reader.write("queue.nxml", reader.localize(PANELS["queue"]))
    reader.succeeds("call", "queue.nxml", "refresh", *flags)
    assert json.loads(reader.succeeds("read", "queue.nxml", "state")) == {"waiting": 7}


@claim("extensions.md", "allow_net")
def the_config_grants_the_queue_its_host(reader, block):
    fetch_the_queue(reader, block.text)


@claim("extensions.md", "QUEUE_TOKEN")
def the_secret_is_sent(reader, block):
    fetch_the_queue(reader, block.text, "--allow-net", reader.site.host)
    assert reader.site.requests[-1].headers["authorization"] == "Bearer queue-token"


@claim("extensions.md", "nexus serve panels/monitor.nxml")
def the_monitor_polls_the_granted_host(reader, block):
    reader.stand_ins[r"127\.0\.0\.1:9000"] = reader.site.host
    [monitor] = reader.follow(block)
    assert monitor.call("watch", url=f"{reader.site.url}/v1/queue", field="length")["value"]["value"] == 7


@claim("extensions.md", '<NexusPanel id="recall"')
def a_panel_calls_another_server(reader, _):
    reader.configure(find("gateway.md", "[servers.notes]").text)
    result = json.loads(reader.succeeds("call", "recall.nxml", "search", "query=rain", "--allow-mcp", "notes"))
    assert json.loads(result["value"]) == {"query": "rain"}


@claim("gateway.md", "nexus server add tracker")
def three_servers_are_relayed(reader, block):
    workspace = reader.follow(block)[-1]
    assert {"notes__search", "files__search", "tracker__search"} <= set(workspace.tools())
    assert reader.site.requests[0].headers["authorization"] == "Bearer tracker-token"


@claim("clients.md", '"radar"')
def the_kit_loads(reader, block):
    reader.write("nexus/kit.d/weather.json", reader.localize(block.text))
    reader.succeeds("kit", "load", "weather")
    reader.succeeds("server", "check", "wx", "radar")


@claim("language.md", '<NexusPanel id="loans"')
def a_book_is_lent_and_taken_back(reader, block):
    loans = serve_example(reader, block)
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT.*", loans.call("lend", book="Emma")["value"])
    assert loans.call("takeBack", book="Emma")["changed"] == ["loans"]


@claim("language.md", '<State name="scores"')
def a_schema_refuses_what_does_not_fit(reader, _):
    export = {"format": "nexus-export", "formatVersion": 1, "panel": "loans", "version": 1}
    reader.succeeds("import", "example.nxml", reader.write("good.json", {**export, "state": {"scores": [0, 3]}}))
    reader.fails("import", "example.nxml", reader.write("bad.json", {**export, "state": {"scores": [-1]}}))


@claim("language.md", '<Tool name="sum"')
def amounts_are_added_up(reader, block):
    assert serve_example(reader, block).call("sum", rent=2, food=3.5)["value"] == 5.5


@claim("language.md", 'enabledBy="isOpen"')
def a_tool_switches_itself_off(reader, block):
    library = serve_example(reader, block)
    assert "close" in library.tools() and library.call("close")["success"]
    assert "close" not in library.tools()


@claim("language.md", '<Tool name="reminders"')
def reminders_come_with_progress(reader, block):
    loans = with_a_loan(reader, block)
    _, text, link = loans.ask("tools/call", name="reminders", _meta={"progressToken": 1})["content"]
    assert (text["text"], link["uri"]) == ("Dear ida, please bring back Emma.", "nexus://loans/state")
    assert {"progressToken": 1, "progress": 1, "total": 1, "message": "Emma"} in [
        own["params"] for own in loans.notices
    ]


@claim("language.md", "--answer sure=")
def a_question_is_answered_on_the_command_line(reader, block):
    reader.write("loans.nxml", panel_around(find("language.md", '<Tool name="clear"')))
    assert json.loads(reader.run("call", "loans.nxml", "clear").stdout)["questions"][0]["key"] == "sure"
    assert json.loads(reader.follow(block)[0])["value"] == "a new year"


@claim("language.md", "<Resource uri=")
def a_resource_has_one_readers_loans(reader, block):
    [content] = with_a_loan(reader, block).ask("resources/read", uri="loans://by-reader/ida")["contents"]
    assert [loan["book"] for loan in json.loads(content["text"])] == ["Emma"]


@claim("language.md", "<Prompt name=")
def a_prompt_has_the_loans(reader, block):
    [message] = with_a_loan(reader, block).ask("prompts/get", name="remind", arguments={"tone": "kind"})["messages"]
    assert re.match("Write a kind reminder .*Emma", message["content"]["text"])


@claim("language.md", "<Capabilities>")
def elements_give_tokens(reader, block):
    assert serve_example(reader, block).call("look")["events"][0]["name"] == "seen"


@claim("language.md", 'was="tag"')
def a_key_is_renamed_and_converted(reader, block):
    reader.write("loans.nxml", PANELS["loans"].replace("</Data>", '<State name="tag" /></Data>'))
    export = {"format": "nexus-export", "formatVersion": 1, "panel": "loans", "version": 1, "state": {"tag": "old"}}
    reader.succeeds("import", "loans.nxml", reader.write("export.json", export))
    assert serve_example(reader, block).call("nexus_read", uri="nexus://loans/state")["value"]["tags"] == ["old"]


@claim("mcp.md", '"success":true')
def results_are_as_shown(reader, block):
    counter, loans = reader.serve("nexus serve counter.nxml"), reader.serve("nexus serve loans.nxml")
    counter.call("increment")
    loans.call("lend", book="Emma")
    real = [counter.call("increment", by=4), loans.call("lend", book="Emma")]
    assert [json.loads(line) for line in block.text.splitlines()] == real


@claim("mcp.md", '"where"')
def a_read_picks_rows_and_fields(reader, block):
    reader.succeeds("call", "loans.nxml", "lend", "book=Ulysses")
    loans = reader.serve("nexus serve loans.nxml")
    due = loans.call("lend", book="Emma")["value"]
    assert loans.call("nexus_read", **json.loads(block.text))["value"] == [{"book": "Emma", "due": due}]


@claim("registry.md", '"isLatest"')
def the_listing_is_as_shown(reader, block):
    reader.serve(f"nexus serve counter.nxml --http {reader.node}")
    assert_shows(reader, block, reader.get(f"{reader.url}/v0.1/servers").json())


@claim("registry.md", '"totalServers"')
def the_listing_for_orchestrators_is_as_shown(reader, block):
    reader.configure(find("gateway.md", "[servers.notes]").text)
    reader.succeeds("server", "check")
    reader.serve(f"nexus serve --http {reader.node}")
    assert_shows(reader, block, reader.get(f"{reader.url}/v0.1/servers?for_orchestrator=true").json())


@claim("registry.md", '"server.registered"')
def a_webhook_gets_the_event_as_shown(reader, block):
    reader.stand_ins[r"127\.0\.0\.1:9000"] = reader.site.host
    reader.site.routes["/nexus"] = "thanks"
    reader.follow(find("registry.md", '"webhookUrl"'))
    reader.admit(f"{reader.site.url}/openapi.json", "wx")
    [delivery] = eventually(lambda: [request for request in reader.site.requests if request.path == "/nexus"])
    assert_shows(reader, block, delivery.json)


@claim("storage.md", '"nexus-export"')
def an_export_is_as_shown(reader, block):
    reader.succeeds("import", "counter.nxml", reader.write("export.json", block.text))
    assert json.loads(reader.succeeds("export", "counter.nxml")) == json.loads(block.text) | {"version": 1}


@claim("storage.md", ".backup")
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


@claim("teams.md", "nexus token create")
def a_token_sees_only_its_panel(reader, block):
    token, server = reader.follow(block)
    listing = reader.get(f"{server.url}/v0.1/servers", token.strip()).json()
    assert names(row["server"] for row in listing["servers"]) == ["local.nexus/tasks"]


@claim("teams.md", "nexus migrate")
def a_home_moves_with_its_state(reader, block):
    reader.succeeds("call", "counter.nxml", "increment")
    [line] = reader.localize(block.text).splitlines()
    reader.shell(line)
    assert json.loads(reader.succeeds("read", "counter.nxml", "state", "--store", shlex.split(line)[-1])) == {
        "count": 1
    }


@claim("views.md", "# Shopping")
def the_text_view_is_as_shown(reader, block):
    assert reader.succeeds("read", "shopping.nxml", "view") == block.text


@claim("widgets.md", "export function Stars")
def the_widget_is_the_one_that_the_gallery_draws(_reader, block):
    assert block.text == (ROOT / "docs/gallery/stars.js").read_text()


def follow_tutorial(reader, block):
    reader.write("plants.nxml", tutorial_at(block))
    return reader.follow(block)


@claim("tutorial.md", "add name=Fern")
def a_second_process_sees_the_row(reader, block):
    assert json.loads(follow_tutorial(reader, block)[-1])["rows"][0]["name"] == "Fern"
    for days, code in [(3, "CONFLICT"), (0, "INVALID_ARGUMENT")]:
        assert json.loads(reader.run("call", "plants.nxml", "add", "name=Fern", f"days={days}").stdout)["code"] == code


@claim("tutorial.md", "nexus undo")
def the_cactus_is_thirsty_again(reader, block):
    assert json.loads(follow_tutorial(reader, block)[-1])["value"] == ["Cactus"]


@claim("tutorial.md", "nexus test")
def the_tutorials_test_passes(reader, block):
    assert "reminds me" in follow_tutorial(reader, block)[0]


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


@claim("javascript.md", "export function split")
def a_panel_imports_the_typescript_beside_it(reader, block):
    reader.write("split.ts", block.text)
    reader.write("bill.nxml", PANELS["bill"])
    assert reader.serve("nexus serve bill.nxml").call("share", cents=101, people=2)["value"] == ["£0.51", "£0.50"]


@claim("architecture.md", "runtime/")
def a_crate_uses_only_those_after_it_in_the_picture(_reader, block):
    order = re.findall(r"\b[a-z]+\b(?!/)", block.text)
    manifests = {path.parent.name: path for top in ["host", "runtime"] for path in ROOT.glob(f"{top}/*/Cargo.toml")}
    assert sorted(order) == sorted(manifests)
    for position, crate in enumerate(order):
        used = re.findall(r"^nexus-(\w+)", manifests[crate].read_text().split("[dev-dependencies]")[0], re.MULTILINE)
        assert not set(used) & set(order[:position]), crate
