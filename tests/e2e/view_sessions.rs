//! What the server does for an open view.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::json;

use crate::support::{OpenView, assert_fails, host_with, tool};

const SET: &str = "Object.assign($state, x)";

#[tokio::test]
async fn patches_always_lead_to_the_view_that_a_new_page_gets() {
    let view = r#"<Text content="{$state.rows.length}"/><Table data="{$state.rows}"/><LogStream data="{$state.rows}"/>
        <Iterate items="{[...$state.rows].reverse()}" as="row">
          <If condition="row.n === $state.chosen">{rowIndex}<Else><Input bind="row.n"/></Else></If>
          <Iterate items="row.tags" as="tag">{tag} of {row.n} at {$scope.rowIndex}.{index}</Iterate><Else>bare</Else>
        </Iterate>"#;
    let edit = "if (x.row) $state.rows.splice(x.at, x.drop, x.row); else if (x.drop) $state.rows.splice(x.at, 1); else $state.chosen = x.at";
    let (host, panel) = host_with(&["rows:list", "chosen:number"], &tool("edit", edit), view).await;
    let row = (proptest::option::of(0..4), 0..3, prop::collection::vec(0..2, 0..3))
        .prop_map(|(id, n, tags)| json!({ "id": id, "n": n, "tags": tags }));
    let edits = prop::collection::vec((proptest::option::weighted(0.6, row), 0..5, 0..2), 120);
    let mut view = OpenView::of(&host).await;
    for (row, at, drop) in edits.new_tree(&mut TestRunner::deterministic()).unwrap().current() {
        panel.call("edit", json!({ "x": { "row": row, "at": at, "drop": drop } })).await.unwrap();
        view.send(json!([])).await;
        assert_eq!(view.root, OpenView::of(&host).await.root);
    }
}

#[tokio::test]
async fn a_click_follows_its_row_or_does_nothing() {
    let view = r#"<Iterate items="$state.rows"><Button trigger="drop" args="[itemIndex]"/></Iterate>"#;
    let logic = tool("set", SET) + &tool("drop", "$state.rows.splice(x, 1)");
    let (host, panel) = host_with(&["rows:list default='a, b, c, c'"], &logic, view).await;
    let mut view = OpenView::of(&host).await;
    let seen = view.controls("Button");
    panel.call("set", json!({ "x": { "rows": ["b", "z", "c"] } })).await.unwrap();
    for gone in [&seen[0], &seen[2], &seen[3]] {
        assert_fails(&view.click(gone).await["result"], "CONFLICT", "changed or gone");
    }
    assert_eq!(view.click(&seen[1]).await["result"]["success"], true);
    assert_eq!(panel.state().await.unwrap()["rows"], json!(["z", "c"]));
}

#[tokio::test]
async fn only_what_is_shown_and_enabled_can_be_operated() {
    let view =
        r#"<If condition="$state.n < 1"><Button trigger="inc"/></If><Button trigger="inc" disabled="{$state.n > 0}"/>"#;
    let (host, panel) = host_with(&["n:number"], &tool("inc", "$state.n++"), view).await;
    let mut view = OpenView::of(&host).await;
    let buttons = view.controls("Button");
    view.click(&buttons[0]).await;
    assert_fails(&view.click(&buttons[0]).await["result"], "CONFLICT", "gone");
    assert_fails(&view.click(&buttons[1]).await["result"], "CONFLICT", "disabled");
    assert_fails(&view.enter(&buttons[1], "9").await["result"], "CONFLICT", "");
    let call = json!({ "type": "call", "tool": "inc", "arguments": {} });
    assert_fails(&view.operate(call).await["result"], "PERMISSION_DENIED", "inspector");
    assert_eq!(panel.state().await.unwrap()["n"], 1);
}

#[tokio::test]
async fn typing_into_a_sorted_list_without_keys_stays_with_its_row() {
    let view = r#"<Iterate items="{$state.rows.toSorted((a, b) => a.name < b.name ? -1 : 1)}"><Input bind="item.name"/></Iterate>"#;
    let (host, panel) = host_with(&[r#"rows:list default='[{"name":"m"},{"name":"b"}]'"#], "", view).await;
    let mut view = OpenView::of(&host).await;
    let mut at = view.controls("Input").remove(0);
    at["rows"][0] = view.enter(&at, "z").await["renamed"][0][1].clone();
    view.enter(&at, "zz").await;
    assert_eq!(panel.state().await.unwrap()["rows"], json!([{ "name": "m" }, { "name": "zz" }]));
}

#[tokio::test]
async fn a_local_key_belongs_to_one_view_and_is_reset_by_success() {
    let view = r#"<Input bind="$state.draft"/><Button trigger="add" args="[$state.draft]" reset="draft"/>"#;
    let add = tool("add", "if (x === 'bad') $fail('no'); $state.rows.push(x)");
    let (host, panel) = host_with(&["rows:list", "draft:string local='true'"], &add, view).await;
    let mut view = OpenView::of(&host).await;
    let (input, button) = (view.controls("Input").remove(0), view.controls("Button").remove(0));
    let draft = |view: &OpenView| view.root["children"][0]["props"]["value"].clone();
    view.enter(&input, "bad").await;
    assert_fails(&view.click(&button).await["result"], "REJECTED", "no");
    assert_eq!((draft(&view), draft(&OpenView::of(&host).await)), (json!("bad"), json!("")));
    view.enter(&input, "good").await;
    view.click(&button).await;
    assert_eq!((draft(&view), panel.state().await.unwrap()), (json!(""), json!({ "rows": ["good"] })));
}

#[tokio::test]
async fn a_form_asks_for_what_args_leave_out_and_cannot_replace_the_rest() {
    let pay = r#"<Tool name="pay"><Arg name="to"/><Arg name="sum" type="number"/><Handler>$state.paid = $args</Handler></Tool>"#;
    let (host, panel) = host_with(&["paid:object"], pay, r#"<Button trigger="pay" args="{ to: 'shop' }"/>"#).await;
    let mut view = OpenView::of(&host).await;
    let at = view.controls("Button").remove(0);
    assert_eq!(view.click(&at).await["form"]["schema"]["properties"], json!({ "sum": { "type": "number" } }));
    view.operate(
        json!({ "type": "event", "at": at, "event": { "type": "click" }, "arguments": { "to": "me", "sum": 5 } }),
    )
    .await;
    assert_eq!(panel.state().await.unwrap()["paid"], json!({ "to": "shop", "sum": 5 }));
}

#[tokio::test]
async fn an_arrow_function_gets_the_event_and_its_row() {
    let view = r#"<Iterate items="{['row']}"><Input onKeyPress="(e) => { e.preventDefault(); $tools.note({x: [item, e.key, e.target.value]}) }"/></Iterate>"#;
    let (host, panel) = host_with(&["noted:list"], &tool("note", "await $time.sleep(1); $state.noted = x"), view).await;
    let mut view = OpenView::of(&host).await;
    let event = json!({ "type": "keypress", "key": "Enter", "value": "hi" });
    view.operate(json!({ "type": "event", "at": view.controls("Input")[0], "event": event })).await;
    assert_eq!(panel.state().await.unwrap()["noted"], json!(["row", "Enter", "hi"]));
}

#[tokio::test]
async fn the_writes_of_a_waiting_call_are_shown_and_taken_back() {
    let slow = tool("slow", "$state.status = 'working'; await $time.sleep(1e5)");
    let (host, panel) =
        host_with(&["status:string default='idle'"], &slow, r#"<Text content="{$state.status}"/>"#).await;
    let mut view = OpenView::of(&host).await;
    let call = tokio::spawn({
        let panel = panel.clone();
        async move { panel.call("slow", json!({})).await }
    });
    view.until(json!([]), |message| message["busy"] == json!(["slow"])).await;
    assert_eq!(
        (&view.root["props"]["content"], panel.state().await.unwrap()),
        (&json!("working"), json!({ "status": "idle" }))
    );
    call.abort();
    view.until(json!([]), |message| message["busy"] == json!([])).await;
    assert_eq!(view.root["props"]["content"], "idle");
}

#[tokio::test]
async fn an_app_is_sent_no_private_key_and_cannot_use_one() {
    let view =
        r#"<Input bind="$state.pin"/><Button trigger="echo" args="[$state.pin]"/><Table data="{[$state.pin]}"/>"#;
    let (host, _panel) =
        host_with(&["pin:string private='true' default='4711x'"], &tool("echo", "$fail(x)"), view).await;
    let mut view = OpenView::of(&host).await;
    assert_fails(&view.click(&view.controls("Button")[0]).await["result"], "PERMISSION_DENIED", "private");
    assert_eq!(view.enter(&view.controls("Input")[0], "0").await["result"]["success"], false);
    view.send(json!([{ "type": "inspect", "open": true }])).await;
    assert!(!json!(view.heard).to_string().contains("4711x"));
}

#[tokio::test]
async fn one_row_of_a_thousand_makes_a_small_patch_and_the_rest_comes_on_request() {
    let logic = tool("fill", "$state.rows = Array.from({length: 1500}, (_, id) => ({id, n: 0}))")
        + &tool("bump", "$state.rows[x].n++");
    let (host, panel) =
        host_with(&["rows:list"], &logic, r#"<Iterate items="$state.rows"><Text content="{item.n}"/></Iterate>"#).await;
    panel.call("fill", json!({})).await.unwrap();
    let mut view = OpenView::of(&host).await;
    assert_eq!((view.controls("Text").len(), &view.root["props"]["total"]), (1000, &json!(1500)));
    panel.call("bump", json!({ "x": 500 })).await.unwrap();
    let patch = json!({ "children": { "500": { "children": { "0": { "props": { "content": "1" } } } } } });
    assert_eq!(view.send(json!([])).await, [json!({ "type": "patch", "patch": patch })]);
    view.send(json!([{ "type": "more", "component": view.root["props"]["component"] }])).await;
    assert_eq!(view.controls("Text").len(), 1500);
}

#[tokio::test]
async fn markdown_keeps_html_as_text_and_links_only_to_the_web() {
    let view = r#"<Markdown content="{'&lt;b>x&lt;/b> [a](javascript:go()) ![b](https://example.com/b.png)'}"/>"#;
    let markup = OpenView::of(&host_with(&[], "", view).await.0).await.root["props"]["markup"].clone();
    let link = json!({ "tag": "a", "href": "https://example.com/b.png", "children": ["b"] });
    assert_eq!(markup, json!([{ "tag": "p", "children": ["<b>", "x", "</b>", " ", "a", " ", link] }]));
}

#[tokio::test]
async fn a_control_that_an_edit_inserts_never_takes_anothers_identity() {
    let identities = async |amounts: &[u32]| {
        let buttons =
            String::from_iter(amounts.iter().map(|x| format!("<Button label='Pay' trigger='pay' args='[{x}]'/>")));
        let root = OpenView::of(&host_with(&[], &tool("pay", "return x"), &buttons).await.0).await.root;
        Vec::from_iter(
            root["children"].as_array().unwrap().iter().map(|button| button["props"]["identity"].to_string()),
        )
    };
    let (before, after) = (identities(&[1, 2]).await, identities(&[900, 1, 2]).await);
    assert!(before == after[1..] && !before.contains(&after[0]), "{before:?} {after:?}");
}
