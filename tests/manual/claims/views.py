"""The pages on views, files, widgets, background work and authoring."""

import hmac
import json
import re
import shlex

from blocks import PANELS, ROOT, find
from harness.eventually import eventually

from claims.support import claim


@claim("guides/testing.md", "nexus dev todo.nxml")
def a_new_panel_is_shown_and_installed(reader, block):
    reader.follow(block)
    opened = reader.folder / "opened"
    assert reader.get(eventually(lambda: opened.exists() and opened.read_text().strip())).url.path == "/p/todo"
    assert "todo" in json.loads((reader.folder / ".claude.json").read_text())["mcpServers"]


@claim("guides/testing.md", "calls run again")
def a_replay_lists_what_differs(reader, block):
    reader.succeeds("call", "counter.nxml", "increment", "by=4")
    reader.succeeds("call", "counter.nxml", "reset")
    reader.write("counter.nxml", PANELS["counter"].replace("+= $args.by", "+= 2 * $args.by"))
    assert reader.succeeds("check", "counter.nxml", "--replay") == block.text


@claim("guides/background.md", "nexus jobs list")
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
    reader.configure(find("guides/background.md", "GITHUB_WEBHOOK_SECRET").text)


@claim("guides/background.md", "/r/inbox/forms/contact")
def a_form_is_posted_and_read_back(reader, block):
    give_the_inbox_its_secret(reader)
    _, posted = reader.follow(block)
    row = {"id": 1, "source": "contact", "text": "Hello"}
    assert json.loads(posted) == row
    assert json.loads(reader.succeeds("read", "inbox.nxml", "db/entries"))["rows"] == [row]


@claim("guides/background.md", "GITHUB_WEBHOOK_SECRET")
def a_signed_delivery_needs_no_token_and_counts_once(reader, _):
    give_the_inbox_its_secret(reader)
    reader.serve(f"nexus serve inbox.nxml --http {reader.node} --auth")
    body = '{"issue": {"title": "It leaks"}}'
    header = "X-Hub-Signature-256: sha256=" + hmac.new(b"hook-secret", body.encode(), "sha256").hexdigest()
    for _ in range(2):
        reader.shell(shlex.join(["curl", "--fail", f"{reader.url}/r/inbox/github", "-H", header, "-d", body]))
    stored = json.loads(reader.succeeds("read", "inbox.nxml", "db/entries"))
    assert [row["text"] for row in stored["rows"]] == ["It leaks"]


@claim("reference/background.md", '"afterVersion"')
def a_read_gives_the_events_since_a_version(reader, block):
    loans = reader.serve("nexus serve loans.nxml")
    reader.succeeds("call", "loans.nxml", "lend", "book=Emma")
    read = loans.call("nexus_read", **json.loads(block.text))
    assert (read["version"], read["events"]) == (1, [{"name": "lent", "payload": {"book": "Emma"}}])


@claim("guides/views.md", "# Shopping")
def the_text_view_is_as_shown(reader, block):
    assert reader.succeeds("read", "shopping.nxml", "view") == block.text


@claim("guides/widgets.md", "export function Stars")
def the_widget_is_the_one_that_the_gallery_draws(_reader, block):
    assert block.text == (ROOT / "docs/gallery/stars.js").read_text()


@claim("guides/files.md", "file=@draft.txt")
def an_uploaded_file_is_joined_and_read_by_its_uri(reader, block):
    reader.follow(block)
    papers = reader.serve("nexus serve papers.nxml")
    papers.call("keep", file={"name": "more.txt", "text": "four"})
    [joined] = papers.ask("resources/read", uri=papers.call("join")["value"]["uri"])["contents"]
    assert joined["text"] == "one two three\n\nfour"


@claim("guides/agents.md", "--author")
def the_installed_server_takes_panels_and_holds_back_one_with_an_extension(reader, block):
    reader.follow(block)
    [entry] = json.loads((reader.folder / ".claude.json").read_text())["mcpServers"].values()
    apps = reader.serve(shlex.join(["nexus", *entry["args"]]))
    for name, status in {"shopping": "live", "weather": "pending"}.items():
        assert apps.call("nexus_put", source=reader.localize(PANELS[name]))["value"]["status"] == status
    assert [path.name for path in (reader.folder / "apps").glob("*.nxml")] == ["shopping.nxml"]
