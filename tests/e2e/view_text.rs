//! The view as an agent reads it and types into it.

use nexus_catalog::Catalog;
use nexus_core::Caller;
use nexus_core::tool_names::Naming;
use serde_json::{Value as Json, json};

use crate::support::{Scratch, assert_fails, builder, fetch, panel_with_view, tool};

struct Agent(Catalog);

impl Agent {
    async fn of(keys: &[&str], logic: &str, view: &str) -> Self {
        let host = builder().build().unwrap();
        host.load(panel_with_view(keys, logic, view)).await.unwrap_or_else(|error| panic!("{error}"));
        Self(Catalog::new(&host, Naming::Prefixed))
    }

    async fn call(&self, tool: &str, arguments: Json) -> Json {
        self.0.call(tool, &arguments, &Caller::new("agent").into()).await.unwrap().into_object()
    }

    async fn input(&self, pointer: &str, value: Json) -> Json {
        self.call("nexus_input", json!({ "panel": "p", "pointer": pointer, "value": value })).await
    }

    async fn view(&self) -> String {
        self.0.read("nexus://p/view", &Caller::new("agent").into()).await.unwrap()["contents"][0]["text"]
            .as_str()
            .unwrap()
            .into()
    }

    async fn state(&self) -> Json {
        self.call("nexus_read", json!({ "uri": "nexus://p/state" })).await["value"].clone()
    }
}

#[track_caller]
fn assert_shows(text: &str, lines: &[&str]) {
    lines.iter().for_each(|line| assert!(text.contains(line), "`{line}` is not in:\n{text}"));
}

#[tokio::test]
async fn every_component_has_a_text_form() {
    let keys =
        [r#"rows:list default='[{"id":7,"x":"a|b","y":2},{"id":8,"x":"`c`","y":3}]'"#, "size:string default='m'"];
    let view = r#"<Card title="Stock">
        <Metric label="Rows" value="{$state.rows.length}" unit="pcs" trend="up"/>
        <StatusBadge label="Disk" value="full" status="error"/><Progress label="Done" value="{1 + 2}" max="4"/>
        <Table data="{$state.rows}" columns="x:Name, y"/><Chart data="{$state.rows}"/>
        <LogStream data="{[{level: 'warn', message: 'low'}, 'plain']}"/><Markdown content="**bold**"/>
        <Select label="Size" bind="$state.size" options="{['s', {value: 'm', label: 'Medium'}]}"/>
        <If condition="$state.rows.length > 5">many</If><Else>few</Else>
        <Iterate over="$state.rows" as="row"><Text>{rowIndex}/{$state.rows.indexOf(row)}</Text><Button label="Go" trigger="go" args="[row.id]"/></Iterate>
        <Iterate items="{[]}">never</Iterate><Else>nothing</Else>
    </Card>"#;
    let text = Agent::of(&keys, &tool("go", ""), view).await.view().await;
    assert_shows(
        &text,
        &[
            "## Stock\nRows: 2 pcs (up)\nDisk: full (error)\nDone: 3 of 4\n",
            "| Name | y |\n| - | - |\n| a\\|b | 2 |\n| \\`c\\` | 3 |\n",
            "Chart: a|b: 2, ",
            "- warn low\n- plain\n> **bold**\n",
            "Size: \"m\" (one of \"s\", \"m\" for Medium) `/size`\nfew\n",
            "- 0/0 · [Go] `p__go {\"x\":7}`\n- 1/1 · [Go] `p__go {\"x\":8}`\nnothing\n",
        ],
    );
}

#[tokio::test]
async fn a_failing_binding_leaves_the_others_as_they_would_be() {
    let view = r#"<Text content="{$state.list.reverse()}"/><Text content="first {$state.list[0]}"/>
        <Text content="a{$state.list.nothing.here}b"/><Text content="c{$state.list = []}d"/>
        <Text content="e{(function deep() { return deep() + 1 })()}f"/><Metric label="nan" value="{0 / 0}"/>
        <Iterate items="$state.list"><Text content="g{(() => { for (;;); })()}{item}"/></Iterate>"#;
    let text = Agent::of(&["list:list default='[1,2,3]'"], "", view).await.view().await;
    assert_shows(
        &text,
        &["3,2,1\nfirst 1\nab\ncd\nef\nnan\n- g1\n- g2\n- g3\n", "TypeError", "(line 5, column", "computed_ms"],
    );
}

#[tokio::test]
async fn a_long_list_is_cut_and_all_its_rows_can_be_typed_into() {
    let fill = tool("fill", "$state.rows = Array.from({length: 300}, (_, id) => ({id, on: false}))");
    let view = r#"<Iterate items="{$state.rows.filter(row => row.id % 2)}"><Switch label="{item.id}" bind="item.on"/></Iterate>"#;
    let agent = Agent::of(&["rows:list"], &fill, view).await;
    agent.call("p__fill", json!({})).await;
    let rest = r#"(The first 50 of 150 rows. For the rest, page through `nexus_read {"uri":"nexus://p/state","pointer":"/rows"}`"#;
    assert_shows(&agent.view().await, &["- [ ] 99 `/rows/99/on`\n", rest]);
    assert_eq!(
        agent.input("/rows/299/on", json!("true")).await["patch"],
        json!([{ "op": "replace", "path": "/rows/299/on", "value": true }])
    );
    assert_fails(&agent.input("/rows/298/on", json!(true)).await, "PERMISSION_DENIED", "nexus://p/view");
}

#[tokio::test]
async fn input_does_only_what_a_person_could() {
    let keys = [
        "n:number",
        "size:string",
        "form:object",
        "off:string",
        "unseen:string",
        "pin:string private='true'",
        "draft:string local='true'",
    ];
    let view = r#"<Input bind="$state.n"/><Select bind="$state.size" options="s, m"/><Input bind="$state.form.to['a/b']"/>
        <Input bind="$state.off" disabled="true"/><If condition="$state.n > 9"><Input bind="$state.unseen"/></If>
        <Input bind="$state.pin"/><Input bind="$state.draft"/>"#;
    let agent = Agent::of(&keys, "", view).await;
    for pointer in ["/off", "/unseen", "/pin", "/form", "/form/to", "", "n"] {
        assert_fails(&agent.input(pointer, json!("x")).await, "PERMISSION_DENIED", "no control");
    }
    assert_fails(&agent.input("/draft", json!("x")).await, "PERMISSION_DENIED", "is local");
    assert_fails(&agent.input("/n", json!("many")).await, "INVALID_ARGUMENT", "a number");
    assert_fails(&agent.input("/size", json!("xl")).await, "INVALID_ARGUMENT", r#"["s","m"]"#);
    for (pointer, value) in
        [("/n", json!("10")), ("/unseen", json!(5)), ("/size", json!("s")), ("/form/to/a~1b", json!("x"))]
    {
        assert_eq!(agent.input(pointer, value).await["success"], true, "{pointer}");
    }
    assert_eq!(
        agent.state().await,
        json!({ "n": 10, "size": "s", "form": { "to": { "a/b": "x" } }, "off": "", "unseen": "5" })
    );

    let late = json!({ "panel": "p", "pointer": "/n", "value": 1, "ifVersion": 0 });
    assert_fails(&agent.call("nexus_input", late).await, "CONFLICT", "`n` has changed");
    assert_eq!(agent.call("nexus_undo", json!({ "panel": "p" })).await["changed"], json!(["form"]));
}

#[tokio::test]
async fn nothing_in_the_text_depends_on_a_private_key() {
    let keys = ["pin:string private='true' default='4711'", "pins:list private='true'"];
    let view = r#"<Text content="pin {$state.pin}"/><If condition="$state.pin > 5000">high<Else>low</Else></If>
        <Iterate items="$state.pins">{item}</Iterate><Else>none</Else><Input bind="$state.pin"/>
        <Text content="{$state.pin[9].length}"/><Text content="{JSON.stringify($state)} {$state['p' + 'in']}"/>
        <Button trigger="set" args="[$state.pin]" disabled="{$state.pins.length}"/>"#;
    let agent = Agent::of(&keys, &tool("set", "$state.pin = '1234567890123'; $state.pins = ['x']"), view).await;
    let before = agent.view().await;
    assert_eq!(agent.call("p__set", json!({})).await["version"], 1);
    assert_eq!(agent.view().await, before);
    assert!(!before.contains("4711"), "{before}");
}

#[test]
fn the_pages_are_guarded_and_keep_text_as_text() {
    let scratch = Scratch::with(r#"<NexusPanel id="p" title="&lt;/title>{{panel}}"/>"#);
    let (_server, address) = scratch.serve_http("p.nxml --memory");
    assert!(fetch(&address, "/p/p", &[], None).1.contains("&#60;/title&#62;&#123;&#123;panel}}"));
    assert_eq!(fetch(&address, "/p/other", &[], None).0, 404);
    for path in ["/", "/socket", "/p/p", "/p/p/socket", "/assets/page.js"] {
        for header in ["Host: other.example", "Origin: http://other.example"] {
            assert_eq!(fetch(&address, path, &[header], None).0, 403, "{path} {header}");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_app_can_nest_the_pages() {
    let pages = nexus::web::Pages::new(&nexus::Host::new());
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    tokio::spawn(axum::serve(listener, axum::Router::new().nest("/{team}/panels", pages.router())).into_future());
    for path in ["/red/panels", "/red/panels/p/any"] {
        assert!(fetch(&address, path, &[], None).1.contains("\"/red/panels/assets/page.js\""), "{path}");
    }
    assert_eq!(fetch(&address, "/red/panels/assets/page.js", &[], None).0, 200);
}

#[tokio::test]
async fn a_number_inside_a_key_stays_a_number() {
    let agent =
        Agent::of(&[r#"order:object default='{"count":2}'"#], "", r#"<Input bind="$state.order.count"/>"#).await;
    for typed in ["", "3"] {
        agent.input("/order/count", json!(typed)).await;
    }
    assert_eq!(agent.state().await["order"], json!({ "count": 3 }));
}

#[tokio::test]
async fn the_empty_option_takes_away_a_number_inside_a_key() {
    let view = r#"<Select bind="$state.task.owner" options="[{value: null, label: 'Nobody'}, 1, 2]"/>"#;
    let agent = Agent::of(&[r#"task:object default='{"owner":1}'"#], "", view).await;
    agent.input("/task/owner", Json::Null).await;
    assert_eq!(agent.state().await["task"], json!({ "owner": null }));
}

#[tokio::test]
async fn a_log_is_cut_by_the_size_of_its_latest_lines() {
    let view = r#"<LogStream data="{Array.from({length: 60}, (_, n) => n < 10 ? 'x'.repeat(2000) : `line ${n}`)}"/>"#;
    assert_shows(&Agent::of(&[], "", view).await.view().await, &["line 10\n", "line 59"]);
}

#[tokio::test]
async fn a_chart_says_when_its_points_are_not_all() {
    let view = r#"<Chart label="many" data="{Array(2001).fill(1)}"/><Chart label="all" data="{Array(2000).fill(1)}"/>"#;
    let lines = ["Chart of many (thinned out from 2001 rows) (the last", "Chart of all (the last 30 of 2000)"];
    assert_shows(&Agent::of(&[], "", view).await.view().await, &lines);
}

/// A guest that is left anywhere but at a question may hold its lane, which the next compilation waits for.
#[tokio::test(flavor = "multi_thread")]
async fn a_view_of_many_bindings_renders_from_cold() {
    let view = String::from_iter((0..1500).map(|number| format!("<Text content=\"{{[{number}].map(String)}}\"/>")));
    let rendering = async { Agent::of(&[], "", &view).await.view().await };
    assert_shows(&tokio::time::timeout(crate::support::TIMEOUT, rendering).await.unwrap(), &["\n1499\n"]);
}

#[tokio::test]
async fn options_and_columns_that_are_left_out_are_a_problem() {
    for more in [0, 1] {
        let view = r#"<Select bind="$state.pick" options="{Array(10000 + $state.more).fill('a')}"/>
            <Table data="{[Array(100 + $state.more).fill(0)]}"/>"#;
        let key = format!("more:number default='{more}'");
        let text = Agent::of(&["pick:string", key.as_str()], "", view).await.view().await;
        for words in ["has over 10000 options", "has over 100 columns"] {
            assert_eq!(text.contains(words), more == 1, "{text}");
        }
    }
}
