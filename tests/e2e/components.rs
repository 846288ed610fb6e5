//! The server's side of forms, dialogs, tables, moves, widgets and the conversation.

use nexus_core::{Caller, Host, Panel};
use serde_json::{Value as Json, json};

use crate::support::{OpenView, Scratch, assert_fails, builder, host_with, panel_with_view, tool};

/// A tool that keeps its arguments in `got`. A name that ends in `?` is optional.
fn recorder(names: &str) -> String {
    let arg = |name: &str| {
        format!("<Arg name='{}' type='any' required='{}'/>", name.trim_end_matches('?'), !name.ends_with('?'))
    };
    format!(
        "<Tool name='record'>{}<Handler>$state.got = {{ ...$args }}</Handler></Tool>",
        String::from_iter(names.split(' ').map(arg))
    )
}

async fn got(panel: &Panel) -> Json {
    panel.state().await.unwrap()["got"].take()
}

async fn text(panel: &Panel) -> String {
    panel.read("nexus://p/view").await.unwrap().as_str().unwrap().into()
}

#[tokio::test]
async fn a_form_fills_what_its_args_leave_and_says_which_field_is_wrong() {
    let view = r#"<Form trigger="record" args="{ id: 1 }"><Input name="title"/></Form>"#;
    let (host, panel) = host_with(&["got:any"], &recorder("id title note?"), view).await;
    let mut view = OpenView::of(&host).await;
    assert_eq!(view.root["props"]["schema"]["required"], json!(["title"]));
    let at = view.controls("Form").remove(0);
    let submit = |fields| json!({ "type": "event", "at": at, "event": { "type": "submit" }, "arguments": fields });
    assert_eq!(view.operate(submit(json!({}))).await["invalid"], json!({ "title": "This is required." }));
    view.operate(submit(json!({ "id": 2, "title": "a", "note": "b" }))).await;
    assert_eq!(got(&panel).await, json!({ "id": 1, "title": "a", "note": "b" }));
}

#[tokio::test]
async fn what_is_in_a_closed_dialog_cannot_be_operated() {
    let view = r#"<Dialog bind="$state.open"><Button trigger="record" args="{ id: $state.open }"/><Input bind="$state.got"/></Dialog>"#;
    let (host, panel) = host_with(&["got:any", "open:any default='7'"], &recorder("id"), view).await;
    let mut view = OpenView::of(&host).await;
    let (dialog, button) = (view.controls("Dialog").remove(0), view.controls("Button").remove(0));
    view.operate(json!({ "type": "input", "at": dialog, "value": false })).await;
    assert_eq!((&view.root["children"], &panel.state().await.unwrap()["open"]), (&Json::Null, &Json::Null));
    assert_fails(&view.click(&button).await["result"], "CONFLICT", "changed or gone");
    assert!(panel.reactor().input("/got", &json!("x"), None, &Caller::new("agent")).await.is_err());
}

#[tokio::test]
async fn an_agent_can_enter_only_what_a_control_offers() {
    let view = r#"<Slider bind="$state.level" min="0.1" max="0.9" step="0.2"/><Checkbox bind="$state.on"/>
        <Select bind="$state.tags" multiple="true" options="a, b"/><RadioGroup bind="$state.size" options="[1, 2]"/>
        <FileInput bind="$state.doc"/>"#;
    let (_host, panel) =
        host_with(&["level:number", "on:boolean", "tags:list", "size:number", "doc:any"], "", view).await;
    let cases = [
        ("/level", json!(0.7), json!(0.8)),
        ("/level", json!(0.9), json!(1.1)),
        ("/on", json!(true), json!("perhaps")),
        ("/tags", json!(["b", "a"]), json!(["a", "a"])),
        ("/size", json!("2"), json!(3)),
        ("/doc", json!({ "name": "a.txt", "text": "abc" }), json!("a.txt")),
    ];
    for (pointer, right, wrong) in cases {
        let enter = async |value| panel.reactor().input(pointer, value, None, &Caller::new("agent")).await;
        assert_eq!(enter(&wrong).await.unwrap_err().code(), "INVALID_ARGUMENT", "{wrong}");
        enter(&right).await.unwrap();
    }
    let text = text(&panel).await;
    for part in
        ["0.9 (from 0.1 to 0.9, in steps of 0.2) `/level`", "[x]", r#"["b","a"] (a list of some of"#, "a.txt (3 bytes"]
    {
        assert!(text.contains(part), "{text}");
    }
}

async fn ledger(table: &str) -> (Host, Panel) {
    let fill = "for (let n = 1; n <= 7; n++) $db.rows.insert({ n: n % 4, word: n % 2 ? 'odd' : 'even' })";
    let source =
        panel_with_view(&["got:any", "least:number local='true'"], &(tool("fill", fill) + &recorder("id word")), table);
    let host = builder().build().unwrap();
    let panel = host.load(source.replace("</Data>", "<Collection name='rows' search='word'/></Data>")).await.unwrap();
    panel.call("fill", Json::Null).await.unwrap();
    (host, panel)
}

#[tokio::test]
async fn a_table_pages_sorts_and_searches_a_collection() {
    let table = r#"<Table collection="rows" where="{ n: { gte: $state.least } }" orderBy="-id" pageSize="3" columns="id, n"/>
        <Input bind="$state.least"/>"#;
    let (host, _panel) = ledger(table).await;
    let mut view = OpenView::of(&host).await;
    let component = view.controls("Table")[0]["component"].clone();
    let ids = |view: &OpenView| {
        Json::from_iter(
            view.root["children"][0]["children"]
                .as_array()
                .into_iter()
                .flatten()
                .map(|row| row["props"]["cells"][0].clone()),
        )
    };
    assert_eq!(ids(&view), json!([7, 6, 5]));
    let (next, back) = (json!({ "type": "page", "forward": true }), json!({ "type": "page", "forward": false }));
    let steps = [
        (&next, json!([4, 3, 2])),
        (&next, json!([1])),
        (&next, json!([1])),
        (&back, json!([4, 3, 2])),
        (&json!({ "type": "sort", "column": "n" }), json!([4, 1, 5])),
        (&next, json!([2, 6, 3])),
        (&json!({ "type": "search", "text": "odd" }), json!([1, 5, 3])),
        (&next, json!([7])),
        (&json!({ "type": "search", "text": "" }), json!([4, 1, 5])),
        (&next, json!([2, 6, 3])),
    ];
    for (message, expected) in steps {
        let mut message = message.clone();
        message["component"] = component.clone();
        view.send(json!([message])).await;
        assert_eq!(ids(&view), expected, "{message}");
    }
    view.enter(&view.controls("Input")[0], "1").await;
    assert_eq!(ids(&view), json!([1, 5, 2]), "another `where` starts at its first page");
}

#[tokio::test]
async fn the_rows_of_a_table_have_controls_for_people_and_agents() {
    let table = r#"<Table collection="rows" pageSize="2" onRowClick="record"><Column key="word" label="Word"/>
        <Column label="Do"><Button label="Mark {row.id}" trigger="record" args="{ id: -row.id, word: 'cell' }"/></Column></Table>"#;
    let (host, panel) = ledger(table).await;
    let mut view = OpenView::of(&host).await;
    assert_eq!(view.root["props"]["page"], json!({ "number": 0, "size": 2, "hasNext": true, "total": 7 }));
    view.send(json!([{ "type": "page", "component": view.root["props"]["component"], "forward": true }])).await;
    view.click(&view.controls("cells")[1]).await;
    assert_eq!(got(&panel).await, json!({ "id": 4, "word": "even" }));
    view.click(&view.controls("Button")[0]).await;
    assert_eq!(got(&panel).await, json!({ "id": -3, "word": "cell" }));

    let row = r#"| odd | [Mark 1] `record {"id":-1,"word":"cell"}` | `record {"id":1,"word":"odd"}`"#;
    let text = text(&panel).await;
    assert!(
        text.contains(row) && text.contains("The first 2 of 7 rows") && text.contains("nexus://p/db/rows"),
        "{text}"
    );
    let described = view.operate(json!({ "type": "describe" })).await;
    assert!(described["text"].as_str().unwrap().contains("Page 2, with 2 of 7 rows"), "{described}");
}

#[tokio::test]
async fn a_move_tells_its_tool_where_the_row_came_from_and_goes() {
    let list = |name: &str, group: &str| {
        format!(
            r#"<Iterate items="$state.{name}" group="{group}" onMove="record" args="{{ to: '{name}' }}">{{item.id}}</Iterate>"#
        )
    };
    let keys = ["got:any", "a:list default='[{id: 1}, {id: 2}, {id: 3}]'", "b:list", "c:list"];
    let view = [list("a", "cards"), list("b", "cards"), list("c", "other")].concat();
    let (host, panel) = host_with(&keys, &recorder("id to from index before? after?"), &view).await;
    let mut view = OpenView::of(&host).await;
    let (lists, rows) = (view.controls("SortableList"), view.controls("row"));
    let moved = |row: usize, to: usize, before: Option<usize>| {
        let details =
            json!({ "from": lists[0], "row": rows[row]["rows"][0], "before": before.map(|row| &rows[row]["rows"][0]) });
        json!({ "type": "event", "at": lists[to], "event": { "type": "move", "move": details } })
    };
    view.operate(moved(0, 0, Some(2))).await;
    assert_eq!(
        got(&panel).await,
        json!({ "id": 1, "to": "a", "from": { "to": "a" }, "index": 1, "before": 3, "after": 2 })
    );
    view.operate(moved(2, 1, None)).await;
    assert_eq!(got(&panel).await, json!({ "id": 3, "to": "b", "from": { "to": "a" }, "index": 0 }));
    for refused in [moved(0, 2, None), moved(0, 1, Some(1))] {
        assert_fails(&view.operate(refused).await["result"], "CONFLICT", "changed or gone");
    }
}

#[tokio::test]
async fn a_prompt_reaches_only_the_view_whose_click_made_it() {
    let (host, panel) = host_with(&[], &tool("ask", "$view.prompt('Why?')"), r#"<Button trigger="ask"/>"#).await;
    let (mut view, mut other) = (OpenView::of(&host).await, OpenView::of(&host).await);
    assert_eq!(view.click(&view.controls("Button")[0]).await["prompts"], json!(["Why?"]));
    assert!(!json!(panel.call("ask", Json::Null).await.unwrap()).to_string().contains("Why?"));
    other.send(json!([])).await;
    assert!(!json!(other.heard).to_string().contains("Why?"));
}

#[tokio::test]
async fn a_view_is_sent_only_the_chunks_that_it_uses() {
    for (view, expected) in [
        ("<Text>a</Text>", json!([])),
        ("<If condition='false'><Code/></If><Select multiple='true'/>", json!(["choices", "code"])),
    ] {
        let heard = OpenView::of(&host_with(&[], "", view).await.0).await.heard;
        assert_eq!(
            Json::from_iter(heard[0]["chunks"].as_array().unwrap().iter().map(|chunk| chunk["name"].clone())),
            expected
        );
    }
}

#[test]
fn an_app_asks_its_host_only_for_the_hosts_of_its_own_panel() {
    let show = "<Tool name='find' show='true'><Handler>return 1</Handler></Tool>";
    let scratch = Scratch::with(&panel_with_view(&[], show, "<CustomComponent module='./w.js'/>"));
    scratch.write("w.js", "import './w.css'; export default () => {}");
    scratch.write("w.css", "a { color: red }");
    assert_eq!(scratch.json("check p.nxml --json")["diagnostics"], json!([]));
    let mut client = scratch.serve("p.nxml --allow-net *.example.com");
    let mut policy = |id: &str| {
        client.request("resources/read", json!({ "uri": format!("ui://{id}/view") }))["result"]["contents"][0]["_meta"]
            ["ui"]["csp"]
            .take()
    };
    assert_eq!([&policy("p")["resourceDomains"], &policy("nexus")], [&json!(["https://*.example.com"]), &Json::Null]);
    let tools = client.request("tools/list", json!({}));
    assert_eq!(tools["result"]["tools"][0]["_meta"]["ui"]["resourceUri"], "ui://p/view");
    assert_eq!(client.call("find", json!({}))["tool"], "find");
}

#[tokio::test]
async fn a_table_goes_back_to_its_first_page_when_shared_state_changes_its_where() {
    let table = r#"<Table collection="rows" where="{ word: $state.got?.word ?? 'odd' }" pageSize="2" columns="id"/>"#;
    let (host, panel) = ledger(table).await;
    let mut view = OpenView::of(&host).await;
    view.send(json!([{ "type": "page", "component": view.root["props"]["component"], "forward": true }])).await;
    assert_eq!(view.root["children"][0]["props"]["cells"], json!([5]));
    panel.call("record", json!({ "id": 0, "word": "even" })).await.unwrap();
    view.send(json!([])).await;
    assert_eq!(view.root["children"][0]["props"]["cells"], json!([2]));
}

#[tokio::test]
async fn a_slider_gives_its_tool_only_a_value_in_its_range() {
    let (host, panel) = host_with(&["got:any"], &recorder("n"), r#"<Slider trigger="record" max="10"/>"#).await;
    let mut view = OpenView::of(&host).await;
    for n in [7, 11] {
        view.operate(
            json!({ "type": "event", "at": view.controls("Slider")[0], "event": { "type": "change", "value": n } }),
        )
        .await;
    }
    assert_eq!(got(&panel).await, json!({ "n": 7 }));
}

#[tokio::test]
async fn code_between_tags_loses_the_indentation_of_its_file() {
    let (host, _panel) = host_with(&[], "", "<Code>\n    if a:\n      b\n  </Code>").await;
    assert_eq!(OpenView::of(&host).await.root["children"][0]["props"]["text"], "if a:\n  b");
}

#[tokio::test]
async fn a_button_sets_a_local_key_to_its_own_value() {
    let view = r#"<Iterate items="[1, 2]"><Button bind="$state.open" value="{item}"/></Iterate><Text content="{$state.open}"/>"#;
    let mut view = OpenView::of(&host_with(&["open:any local='true'"], "", view).await.0).await;
    view.enter(&view.controls("Button")[1], "ignored").await;
    assert_eq!(view.root["children"][1]["props"]["content"], "2");
}
