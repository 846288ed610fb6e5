//! Collections as time passes: beside other calls and processes, through edits, and on their way out and in.
//! `row_model.rs` has the queries, and `cases/collections.toml` the language.

use futures_util::future::join_all;
use nexus_core::{Caller, DbMethod, Panel, UndoScope};
use nexus_reactor::view::{Audience, BindingCache, ViewState};
use serde_json::{Value as Json, json};

use crate::support::{Scratch, assert_fails, builder, eventually, guest, load, load_with, tool};

const NOTES: &str = "<Collection name='notes' search='text'><Index fields='tag, n'/></Collection>";
const OWNED: &str = "<Collection name='notes' owner='by' roles='staff'/>";

fn source(data: &str, logic: &str) -> String {
    let common = tool("add", "return $db.notes.insert(x)")
        + &tool("fill", "for (let n = 0; n < x; n++) $db.notes.insert({n, tag: 'ab'[n % 2], text: `note w${n}`})")
        + &tool("all", "return $db.notes.find(x)");
    format!("<NexusPanel id='p'><Data>{data}</Data><Logic>{common}{logic}</Logic></NexusPanel>")
}

async fn call(panel: &Panel, tool: &str, x: Json) -> Json {
    json!(panel.call(tool, json!({ "x": x })).await.unwrap_or_else(|error| panic!("{error}")).value)
}

fn staff() -> Caller {
    Caller::new("staff-1").with_roles(["staff"]).authenticated()
}

fn stored_keys(scratch: &Scratch) -> u64 {
    let database = rusqlite::Connection::open(scratch.path("home/state.db")).unwrap();
    database.query_row("SELECT count(*) FROM row_data", [], |row| row.get(0)).unwrap()
}

#[test]
fn a_reader_sees_one_version_while_another_process_writes() {
    let look = "const look = () => [$db.notes.find(), $db.notes.find({where: {tag: 'a'}, orderBy: '-n', limit: 2}), $db.notes.search('w0 new')];";
    let slow = format!(
        "<Extension name='nexus.fs'/>{}",
        tool(
            "slow",
            &format!(
                "{look} const before = look(); await $ext.fs.writeFile('begun', '');
        while (!(await $ext.fs.readDir('.')).includes('done')) await $time.sleep(5); return [before, look()]"
            )
        )
    );
    let churn = tool(
        "churn",
        "$db.notes.delete(x); $db.notes.update(5, {tag: 'z' + x, text: 'new'}); $db.notes.insert({tag: 'a', n: 9, text: 'new'})",
    );
    let scratch = Scratch::with(&source(NOTES, &(slow + &churn)));
    scratch.json("call p.nxml fill x=6");
    let mut client = scratch.serve("p.nxml --allow-write . --allow-read .");
    let slow = client.begin("slow", json!({}));
    eventually("the reader has begun", || scratch.path("begun").exists());
    (1..=3).for_each(|id| drop(scratch.json(&format!("call p.nxml churn x={id}"))));
    scratch.write("done", "");
    let seen = client.finish(slow)["value"].take();
    assert_eq!((&seen[0], seen[0][0].as_array().map(Vec::len)), (&seen[1], Some(6)));
    assert_eq!(client.value("all")[0]["id"], 4);
}

#[tokio::test]
async fn calls_build_on_rows_that_are_not_synced_yet() {
    let home = tempfile::tempdir().unwrap();
    let next = tool(
        "next",
        "const n = $db.notes.find({where: {tag: 'a'}, orderBy: '-n', limit: 1})[0]?.n ?? 0; $db.notes.insert({tag: 'a', n: n + 1}); return n",
    );
    let panel = builder().sqlite(home.path()).build().unwrap().load(source(NOTES, &next)).await.unwrap();
    assert_eq!(
        join_all((0..200).map(|_| call(&panel, "next", Json::Null))).await,
        Vec::from_iter((0..200).map(Json::from))
    );
}

#[tokio::test]
async fn a_write_evaluates_only_the_bindings_whose_rows_it_can_change() {
    let queries = ["find({where: {tag: 'a'}, orderBy: 'n', limit: 2})", "get(2)", "count({where: {tag: 'b'}})"];
    let texts = String::from_iter(queries.map(|query| format!("<Text>{{($db.notes.{query}, Math.random())}}</Text>")));
    let panel = load(
        &source(NOTES, &tool("poke", "$db.notes.update(x, {poked: true})"))
            .replace("</Logic>", &format!("</Logic><View>{texts}</View>")),
    )
    .await;
    call(&panel, "fill", 8.into()).await;
    let (view_state, mut cache) = (ViewState::new(Audience::Page, Caller::new("viewer")), BindingCache::default());
    let mut shown = async || {
        let root = panel.reactor().view(&view_state, &mut cache).await.unwrap().root;
        Vec::from_iter(root.children.iter().map(|text| format!("{text:?}")))
    };
    let mut before = shown().await;
    for (id, evaluated) in
        [(7, [false, false, false]), (3, [true, false, false]), (4, [false, false, true]), (2, [false, true, true])]
    {
        call(&panel, "poke", id.into()).await;
        let after = shown().await;
        assert_eq!(
            Vec::from_iter(before.iter().zip(&after).map(|(before, after)| before != after)),
            evaluated,
            "row {id}"
        );
        before = after;
    }
}

#[tokio::test]
async fn events_history_and_undo_keep_to_those_who_may_see_the_rows() {
    let logic = "<Tool name='tell'><Arg name='x' type='any'/><Handler audience='all'>$emit('row', $db.notes.update(x, {told: true}))</Handler></Tool>";
    let panel = load(&source(OWNED, &(logic.to_owned() + &tool("give", "$db.notes.update(1, {by: x})")))).await;
    let viewers = [Caller::new("one"), Caller::new("two"), staff()];
    let [one, two, staff] = viewers.clone().map(|caller| panel.with_caller(caller));
    call(&one, "add", json!({ "text": "tangerine" })).await;
    let mut feeds = [(); 3].map(|()| panel.changes());
    call(&staff, "tell", 1.into()).await;
    for ((feed, viewer), hears) in feeds.iter_mut().zip(&viewers).zip([true, false, true]) {
        assert_eq!(feed.next().await.for_viewer(viewer).events.len(), usize::from(hears), "{viewer:?}");
    }
    let history = async |panel: &Panel| panel.read("nexus://p/history").await.unwrap().to_string();
    assert!(history(&one).await.contains("tangerine") && history(&staff).await.contains("tangerine"));
    assert!(!history(&two).await.contains("tangerine") && !history(&two).await.contains("one"));

    assert_eq!(one.call("give", json!({ "x": "two" })).await.unwrap_err().code(), "PERMISSION_DENIED");
    call(&staff, "give", "two".into()).await;
    assert_eq!(
        one.read("nexus://p/history").await.unwrap()[0]["patch"],
        json!([{ "op": "remove", "path": "/notes/1" }])
    );
    for viewer in &viewers[..2] {
        assert!(panel.reactor().undo(Some(1), viewer, UndoScope::Shared).await.is_err());
    }
    assert_eq!(call(&two, "all", Json::Null).await[0]["text"], "tangerine");
}

#[tokio::test]
async fn an_edit_builds_indexes_and_converts_rows_or_changes_nothing() {
    let panel = load(&source("<Collection name='notes'/>", "")).await;
    call(&panel, "fill", 1500.into()).await;
    let query = json!({ "x": { "where": { "tag": "a" }, "orderBy": "-n", "limit": 1 } });
    assert!(panel.call("all", query.clone()).await.unwrap().warnings[0].contains("<Index fields=\"tag, n\"/>"));
    let refusals = [
        (NOTES.replace("'tag, n'", "'tag' unique='true'"), "`tag` is not unique"),
        (NOTES.replace("search=", "version='2' migrate='$old.n == 900 ? null : $old' search="), "row 901"),
        (NOTES.replace("search=", r#"schema='{"required": ["title"]}' search="#), "title"),
        ("<State name='notes' type='list'/>".into(), "collection"),
    ];
    for (data, words) in refusals {
        let refusal = panel.reload(source(&data, "")).await.unwrap_err().to_string();
        assert!(refusal.contains(words), "{refusal}");
    }
    panel.reload(source(NOTES, "")).await.unwrap();
    assert_eq!(panel.call("all", query).await.unwrap().warnings, [""; 0]);

    let renamed = source(
        &NOTES.replace("'notes'", "'memos' was='notes' version='2' migrate='({text: $old.text + \" old\"})'"),
        "",
    );
    panel.reload(renamed).await.unwrap();
    let found = panel.use_rows("memos", DbMethod::Search, &"w7".into(), &Json::Null).await.unwrap();
    assert_eq!(found, json!([{ "id": 8, "text": "note w7 old" }]));
}

#[test]
fn a_reset_can_be_restored_and_that_undone_until_it_is_erased() {
    let scratch = Scratch::with(&source(NOTES, &tool("drop", "$db.notes.delete(x)")));
    let ids = || {
        Vec::from_iter(scratch.json("call p.nxml all")["value"].as_array().unwrap().iter().map(|row| row["id"].clone()))
    };
    ["call p.nxml fill x=3", "call p.nxml drop x=2", "reset p.nxml --yes"]
        .into_iter()
        .for_each(|command| drop(scratch.json(command)));
    assert_eq!(stored_keys(&scratch), 2, "the rows stay, and their indexes go");
    scratch.json("call p.nxml fill x=1");
    assert_eq!(scratch.json("restore p.nxml 1")["changed"], json!(["notes"]));
    assert_eq!(ids(), [1, 2, 3]);
    scratch.json("undo p.nxml");
    assert_eq!(ids(), [1]);
    scratch.json("reset p.nxml --yes --erase");
    assert_eq!(stored_keys(&scratch), 0);
    assert!(!String::from_utf8_lossy(&std::fs::read(scratch.path("home/state.db")).unwrap()).contains("note w"));
}

#[test]
fn an_export_comes_back_whole_or_not_at_all() {
    let scratch = Scratch::with(&source(NOTES, &tool("drop", "$db.notes.delete(x)")));
    ["call p.nxml fill x=3000", "call p.nxml drop x=3000"].into_iter().for_each(|command| drop(scratch.json(command)));
    let (text, keys) = (scratch.run("export p.nxml", 0).0, stored_keys(&scratch));
    let mut sorted: Json = serde_json::from_str(&text).unwrap();
    sorted.sort_all_objects();
    let in_utf16 = format!("\u{FEFF}{sorted:#}").replace('\n', "\r\n");
    scratch.write("saved.json", Vec::from_iter(in_utf16.encode_utf16().flat_map(u16::to_le_bytes)));

    for (broken, words) in
        [(text.replace("\"id\":2999", "\"id\":5"), "two rows"), (text[..text.len() - 900].into(), "not a whole export")]
    {
        scratch.write("broken.json", broken);
        assert!(scratch.refusal("import p.nxml broken.json").contains(words));
        assert_eq!((scratch.run("export p.nxml", 0).0, stored_keys(&scratch)), (text.clone(), keys));
    }
    scratch.json("reset p.nxml --yes");
    scratch.json("import p.nxml saved.json");
    assert_eq!(scratch.json("export p.nxml")["collections"], sorted["collections"]);
    assert_eq!(scratch.json("call p.nxml add x={}")["value"]["id"], 3001, "an id is never given out twice");
}

#[tokio::test]
async fn each_limit_refuses_clearly_and_keeps_what_there_was() {
    let panel = load_with(&source(NOTES, ""), |limits| {
        (limits.collection_rows, limits.write_bytes, limits.state_bytes) = (150, 50_000, 5000)
    })
    .await;
    call(&panel, "fill", 100.into()).await;
    for (tool, x, limit) in [
        ("fill", json!(51), "collection_rows"),
        ("add", json!({ "text": "x".repeat(60_000) }), "write_bytes"),
        ("all", Json::Null, "state_bytes"),
    ] {
        assert_fails(&json!(panel.call(tool, json!({ "x": x })).await.unwrap_err()), "RESOURCE_LIMIT", limit);
    }
    assert_eq!(panel.read("nexus://p/db/notes").await.map_err(|error| error.code()), Err("RESOURCE_LIMIT"));
    assert_eq!(panel.use_rows("notes", DbMethod::Count, &Json::Null, &Json::Null).await.unwrap(), 100);
}

#[tokio::test]
async fn an_app_reads_and_writes_rows_as_its_caller() {
    let panel = nexus::Host::builder()
        .cache(crate::support::cache().join("nexus"))
        .build()
        .unwrap()
        .load(source(OWNED, ""))
        .await
        .unwrap();
    let [all, own] = [panel.clone(), panel.with_caller(Caller::new("one"))].map(|panel| panel.collection("notes"));
    assert_eq!(all.insert(json!({ "n": 1, "by": "two" })).await.unwrap(), json!({ "id": 1, "n": 1, "by": "two" }));
    own.put(json!({ "id": "k", "n": 2 })).await.unwrap();
    assert_eq!(
        (own.get(1).await.unwrap(), own.delete(1).await.unwrap(), all.count(Json::Null).await.unwrap()),
        (None, false, 2)
    );
    assert!(matches!(own.update(1, json!({})).await, Err(nexus::CallError::NotFound(_))));
    assert_eq!(own.aggregate(json!({ "sum": "n" })).await.unwrap(), [json!({ "count": 1, "sum": { "n": 2 } })]);
    assert_eq!(panel.read("nexus://p/history").await.unwrap()[0]["tool"], "notes.put");
}

#[test]
fn a_rust_handler_uses_rows_under_its_tokens() {
    let handler = |name: &str, tokens: &str| {
        format!(
            "<Tool name='{name}'><Arg name='x'/><Handler wasm='g.wasm' export='rows' capabilities='{tokens}'/></Tool>"
        )
    };
    let logic = handler("rust", "state:read:notes, state:write:notes") + &handler("reader", "state:read:notes");
    let scratch =
        Scratch::with(&source(OWNED, &(logic + &tool("outer", "return $tools.rust({x}).catch(error => error.code)"))));
    scratch.write("g.wasm", guest("tests/guests/test_guest.wasm"));
    let mut client = scratch.serve("p.nxml --as one --role clerk");
    assert_fails(&client.call("reader", json!({ "x": "k" })), "PERMISSION_DENIED", "state:write:notes");
    assert_eq!(
        client.call("rust", json!({ "x": "k" }))["value"],
        json!([[{ "id": "k", "by": "one" }], true, ["clerk"]])
    );
    assert_fails(&client.call("rust", json!({ "x": "k" })), "CONFLICT", "\"k\"");
    assert_eq!(client.call("outer", json!({ "x": "k" }))["value"], "CONFLICT");
}

#[tokio::test]
async fn a_tool_that_history_hides_is_not_named_by_an_undo_or_a_replay() {
    let (data, inc) = (format!("{OWNED}<State name='n' type='number'/>"), tool("inc", "$state.n++"));
    let panel = load(&source(&data, &(inc.clone() + &tool("resign", "$state.n++; $db.notes.insert({})")))).await;
    let [ann, bo] = ["ann", "bo"].map(|name| Caller::new(name).authenticated());
    call(&panel.with_caller(ann.clone()), "inc", Json::Null).await;
    call(&panel.with_caller(bo), "resign", Json::Null).await;

    let conflict = panel.reactor().undo(None, &ann, UndoScope::Own).await.unwrap_err().to_string();
    assert!(conflict.contains("(hidden)") && !conflict.contains("resign"), "{conflict}");
    let edited = load(&source(&data, &inc)).await.reactor().program();
    let replayed = panel.reactor().replay(&edited, &ann).await.unwrap();
    assert_eq!(replayed.different, [json!({ "version": 2, "tool": "(hidden)" })]);
}
