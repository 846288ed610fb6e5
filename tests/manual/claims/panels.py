"""The pages on the language, collections, JavaScript, extensions and Rust."""

import json
import re

from blocks import PANELS, find, panel_around

from claims.support import claim, serve_example, with_a_loan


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


@claim("javascript.md", "export function split")
def a_panel_imports_the_typescript_beside_it(reader, block):
    reader.write("split.ts", block.text)
    reader.write("bill.nxml", PANELS["bill"])
    assert reader.serve("nexus serve bill.nxml").call("share", cents=101, people=2)["value"] == ["£0.51", "£0.50"]
