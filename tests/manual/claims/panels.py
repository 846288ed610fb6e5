"""The pages on the language, collections, JavaScript, extensions and Rust."""

import json
import re

from blocks import PANELS, find, panel_around

from claims.support import claim, serve_example, with_a_loan


@claim("guides/collections.md", "--role caretaker")
def a_fault_is_its_tenants_and_the_caretakers(reader, block):
    reported, found, closed, stored = map(json.loads, reader.follow(block))
    assert (reported["value"], found["value"], closed["changed"]) == (1, [], ["faults"])
    assert [(row["tenant"], row["status"]) for row in stored["rows"]] == [("ann", "mended")]
    reader.fails("call", "repairs.nxml", "close", "id=1", "--as", "ann")


@claim("guides/collections.md", "nexus://repairs/db/faults")
def a_read_filters_the_callers_rows(reader, block):
    for tenant, text in [("ida", "A door sticks"), ("ann", "A lamp is out"), ("ida", "The tap drips")]:
        reader.succeeds("call", "repairs.nxml", "report", f"text={text}", "--as", tenant)
    reader.succeeds("call", "repairs.nxml", "close", "id=1")
    read = reader.serve("nexus serve repairs.nxml").call("nexus_read", **json.loads(block.text))
    assert (read["total"], read["value"]) == (1, [{"id": 3, "text": "The tap drips"}])


@claim("reference/collections.md", 'was="invoices"')
def a_list_becomes_a_collection_and_is_converted(reader, block):
    reader.write("bills.nxml", '<NexusPanel id="bills"><Data><State name="invoices" type="list" /></Data></NexusPanel>')
    export = {"format": "nexus-export", "formatVersion": 1, "panel": "bills", "state": {"invoices": [{"cost": 250}]}}
    reader.succeeds("import", "bills.nxml", reader.write("export.json", export))
    reader.write("bills.nxml", block.text)
    stored = json.loads(reader.succeeds("read", "bills.nxml", "db/bills"))
    assert stored["rows"] == [{"id": 1, "cost": 2.5}]


@claim("guides/services.md", "--allow-net api.example.com")
def a_flag_grants_the_queue_its_host(reader, block):
    reader.write("queue.nxml", reader.localize(PANELS["queue"]))
    refused = reader.run("call", "queue.nxml", "refresh")
    assert re.search(r"(?s)PERMISSION_DENIED.*--allow-net", refused.stdout + refused.stderr)
    reader.follow(block)
    assert json.loads(reader.succeeds("read", "queue.nxml", "state")) == {"waiting": 7}


@claim("guides/services.md", "QUEUE_TOKEN")
def the_config_grants_the_host_and_adds_the_secret(reader, _):
    reader.write("queue.nxml", reader.localize(PANELS["queue"]))
    reader.succeeds("call", "queue.nxml", "refresh")
    assert json.loads(reader.succeeds("read", "queue.nxml", "state")) == {"waiting": 7}
    assert reader.site.requests[-1].headers["authorization"] == "Bearer queue-token"


@claim("guides/services.md", "--allow-mcp notes")
def a_panel_saves_what_another_server_found(reader, block):
    reader.configure(find("guides/gateway.md", "[servers.notes]").text)
    reader.fails("call", "recall.nxml", "save", "query=rain", "--allow-mcp", "notes")
    reader.fails("call", "recall.nxml", "save", "query=rain", "--allow-write", "reports")
    reader.follow(block)
    assert json.loads((reader.folder / "reports/note.txt").read_text()) == {"query": "rain"}


@claim("reference/language.md", '<NexusPanel id="loans"')
def a_book_is_lent_and_taken_back(reader, block):
    loans = serve_example(reader, block)
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT.*", loans.call("lend", book="Emma")["value"])
    assert loans.call("takeBack", book="Emma")["changed"] == ["loans"]


@claim("reference/language.md", '<State name="scores"')
def a_schema_refuses_what_does_not_fit(reader, _):
    export = {"format": "nexus-export", "formatVersion": 1, "panel": "loans", "version": 1}
    reader.succeeds("import", "example.nxml", reader.write("good.json", {**export, "state": {"scores": [0, 3]}}))
    reader.fails("import", "example.nxml", reader.write("bad.json", {**export, "state": {"scores": [-1]}}))


@claim("reference/language.md", '<Tool name="sum"')
def amounts_are_added_up(reader, block):
    assert serve_example(reader, block).call("sum", rent=2, food=3.5)["value"] == 5.5


@claim("reference/language.md", '<Tool name="reminders"')
def reminders_come_with_progress(reader, block):
    loans = with_a_loan(reader, block)
    _, text, link = loans.ask("tools/call", name="reminders", _meta={"progressToken": 1})["content"]
    assert (text["text"], link["uri"]) == ("Dear ida, please bring back Emma.", "nexus://loans/state")
    assert {"progressToken": 1, "progress": 1, "total": 1, "message": "Emma"} in [
        own["params"] for own in loans.notices
    ]


@claim("reference/language.md", "--answer sure=")
def a_question_is_answered_on_the_command_line(reader, block):
    reader.write("loans.nxml", panel_around(find("reference/language.md", '<Tool name="clear"')))
    assert json.loads(reader.run("call", "loans.nxml", "clear").stdout)["questions"][0]["key"] == "sure"
    assert json.loads(reader.follow(block)[0])["value"] == "a new year"


@claim("reference/language.md", "<Resource uri=")
def a_resource_has_one_readers_loans(reader, block):
    [content] = with_a_loan(reader, block).ask("resources/read", uri="loans://by-reader/ida")["contents"]
    assert [loan["book"] for loan in json.loads(content["text"])] == ["Emma"]


@claim("reference/language.md", "<Prompt name=")
def a_prompt_has_the_loans(reader, block):
    [message] = with_a_loan(reader, block).ask("prompts/get", name="remind", arguments={"tone": "kind"})["messages"]
    assert re.match("Write a kind reminder .*Emma", message["content"]["text"])


@claim("reference/language.md", "<Capabilities>")
def elements_give_tokens(reader, block):
    assert serve_example(reader, block).call("look")["events"][0]["name"] == "seen"


@claim("reference/language.md", 'was="tag"')
def a_key_is_renamed_and_converted(reader, block):
    reader.write("loans.nxml", PANELS["loans"].replace("</Data>", '<State name="tag" /></Data>'))
    export = {"format": "nexus-export", "formatVersion": 1, "panel": "loans", "version": 1, "state": {"tag": "old"}}
    reader.succeeds("import", "loans.nxml", reader.write("export.json", export))
    assert serve_example(reader, block).call("nexus_read", uri="nexus://loans/state")["value"]["tags"] == ["old"]


@claim("guides/packages.md", "export function split")
def a_panel_imports_the_typescript_beside_it(reader, block):
    reader.write("split.ts", block.text)
    reader.write("bill.nxml", PANELS["bill"])
    assert reader.serve("nexus serve bill.nxml").call("share", cents=101, people=2)["value"] == ["£0.51", "£0.50"]
