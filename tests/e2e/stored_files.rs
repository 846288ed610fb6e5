//! `$files` and `<Arg type="file">`: what is stored, who may read it, and when it goes.

use nexus_core::{Caller, Panel, UndoScope};
use nexus_reactor::{File, PIECE_BYTES};
use serde_json::{Value as Json, json};

use crate::support::{Scratch, assert_fails, builder, load, load_with, panel, postgres, send, tool};

fn source() -> String {
    let with_file = |name: &str, body: &str| {
        format!("<Tool name='{name}'><Arg name='file' type='file'/><Handler>{body}</Handler></Tool>")
    };
    let logic = [
        tool("keep", "$state.doc = $files.put(x, { name: 'a.txt' })"),
        tool("hide", "$state.secret = $files.put(x)"),
        tool("reveal", "return $state.secret"),
        tool("report", "return $files.put(x, { name: 'r.csv' })"),
        tool("regret", "$files.put('never'); $state.n++; $fail('no')"),
        tool("note", "$state.doc = x"),
        tool("read", "return $files.text($state.doc, x)"),
        tool("tick", "$state.n++"),
        tool("file_row", "$db.rows.insert({ file: $files.put(x) })"),
        tool("drop_rows", "$db.rows.find().forEach(row => $db.rows.delete(row.id))"),
        tool("read_rows", "return $db.rows.find().map(row => $files.text(row.file))"),
        tool("later", "$jobs.run('take', { file: $files.put(x) }, { after: 1e9 })"),
        with_file("take", "$state.doc = file; return [file.name, file.type, $files.bytes(file).length]"),
        "<Tool name='count'><Arg name='all' type='list' items='file'/><Handler>return all.map(one => $files.text(one))</Handler></Tool>".into(),
    ];
    panel(&["doc:any", "secret:any private='true'", "n:number"], &logic.concat())
        .replace("</Data>", "<Collection name='rows' owner='by'/></Data>")
}

async fn call(panel: &Panel, tool: &str, x: Json) -> Json {
    panel.call(tool, json!({ "x": x })).await.unwrap().value.unwrap_or_default()
}

async fn exported(panel: &Panel) -> Json {
    let mut bytes = Vec::new();
    nexus_core::export::export(panel.reactor(), &mut bytes, false).await.unwrap();
    serde_json::from_slice(&bytes).unwrap()
}

async fn reads(panel: &Panel, file: &Json) -> bool {
    panel.open_file(file["uri"].as_str().unwrap()).await.is_ok()
}

/// Whether it is stored, whoever may read it.
async fn is_stored(panel: &Panel, file: &Json) -> bool {
    !panel.reactor().files_of(nexus_reactor::Mentions::of([&file.into()])).await.unwrap().is_empty()
}

#[tokio::test]
async fn only_a_caller_who_can_see_a_reference_reads_a_file() {
    let operator = load(&source()).await;
    let [ann, bob] = ["ann", "bob"].map(|name| operator.with_caller(Caller::new(name).authenticated()));
    for tool in ["keep", "hide", "file_row"] {
        call(&ann, tool, json!(tool)).await;
    }
    let (report, all) = (call(&ann, "report", json!("a;b")).await, exported(&operator).await);
    let [shared, hidden, owned] =
        [&all["state"]["doc"], &all["state"]["secret"], &all["collections"]["rows"]["rows"][0]["file"]];
    for (file, by_ann, by_bob) in
        [(shared, true, true), (hidden, false, false), (owned, true, false), (&report, true, false)]
    {
        assert_eq!([reads(&ann, file).await, reads(&bob, file).await], [by_ann, by_bob], "{file}");
    }

    let in_a_text = format!("see {}", owned["uri"].as_str().unwrap());
    for (tool, arguments) in [
        ("take", json!({ "file": owned })),
        ("note", json!({ "x": in_a_text.replace('/', "%2f") })),
        ("note", json!({ "x": in_a_text })),
    ] {
        assert_fails(&json!(bob.call(tool, arguments).await.unwrap_err()), "NOT_FOUND", "there is no file");
    }
    call(&bob, "reveal", Json::Null).await;
    assert_eq!([reads(&ann, hidden).await, reads(&bob, hidden).await], [false, true]);
}

#[tokio::test]
async fn a_file_goes_when_neither_state_nor_history_refers_to_it() {
    let panel = load_with(&source(), |limits| limits.history_commits = 4).await;
    let outlast_history = async || {
        for _ in 0..200 {
            call(&panel, "tick", Json::Null).await;
        }
    };
    for (tool, text) in [("keep", "first"), ("file_row", "row"), ("later", "job")] {
        call(&panel, tool, json!(text)).await;
    }
    let all = exported(&panel).await;
    let files =
        [&all["state"]["doc"], &all["collections"]["rows"]["rows"][0]["file"], &all["jobs"][0]["arguments"]["file"]];
    let stored = async || {
        [is_stored(&panel, files[0]).await, is_stored(&panel, files[1]).await, is_stored(&panel, files[2]).await]
    };
    outlast_history().await;
    assert_eq!(stored().await, [true; 3]);

    call(&panel, "keep", json!("second")).await;
    panel.reactor().undo(None, &Caller::new("app"), UndoScope::Shared).await.unwrap();
    assert_eq!(call(&panel, "read", Json::Null).await, "first");
    call(&panel, "keep", json!("third")).await;
    call(&panel, "drop_rows", Json::Null).await;
    outlast_history().await;
    assert_eq!(stored().await, [false, false, true]);
    assert_eq!(call(&panel, "read", Json::Null).await, "third");

    panel.reactor().erase(&Caller::new("app")).await.unwrap();
    assert_eq!(stored().await, [false; 3]);
}

#[tokio::test]
async fn files_stay_within_their_limits_and_a_failed_call_stores_none() {
    let panel = load_with(&source(), |limits| (limits.file_bytes, limits.total_file_bytes) = (2000, 4000)).await;
    for _ in 0..5 {
        assert_eq!(panel.call("regret", Json::Null).await.unwrap_err().code(), "REJECTED");
    }
    let keep = async |bytes: usize| {
        json!(
            panel
                .call("keep", json!({ "x": "x".repeat(bytes) }))
                .await
                .map_or_else(|error| json!(error), |_| Json::Null)
        )
    };
    assert_fails(&keep(2001).await, "RESOURCE_LIMIT", "`file_bytes`");
    assert_eq!(keep(2000).await, Json::Null);
    assert_fails(&keep(1000).await, "RESOURCE_LIMIT", "`total_file_bytes`");
}

#[tokio::test]
async fn a_text_in_another_encoding_is_refused_unless_that_is_named() {
    let panel = load(&source()).await;
    let taken = panel.call("take", json!({ "file": { "name": "C:\\x\\Umsätze.csv", "blob": "/CCA" } })).await.unwrap();
    assert_eq!(taken.value.unwrap(), json!(["Umsätze.csv", "text/csv", 3]));
    assert_fails(&json!(panel.call("read", Json::Null).await.unwrap_err()), "EXECUTION_ERROR", "name its encoding");
    assert_eq!(call(&panel, "read", json!("windows-1252")).await, "ü €");
    for file in [json!({ "name": "a" }), json!({ "blob": "!" }), json!({ "uri": "file:///a" })] {
        assert_fails(
            &json!(panel.call("take", json!({ "file": file })).await.unwrap_err()),
            "INVALID_ARGUMENT",
            "`file`",
        );
    }
}

#[tokio::test]
async fn an_upload_is_of_no_use_until_it_is_whole() {
    let host = builder().build().unwrap();
    let (panel, caller, piece) = (host.load(source()).await.unwrap(), Caller::new("app"), vec![7; PIECE_BYTES]);
    let upload = async |file: &File, offset: usize, piece: &[u8], caller: &Caller| {
        panel.reactor().upload(file, offset as u64, piece, caller).await
    };
    let file = upload(&File::new("a.bin", "", PIECE_BYTES as u64 + 2), 0, &piece, &caller).await.unwrap();
    assert!(panel.call("take", json!({ "file": file })).await.is_err());
    assert!(upload(&file, PIECE_BYTES, b"ab", &Caller::new("other")).await.is_err());
    assert!(upload(&file, 0, &piece, &caller).await.is_err());
    assert!(upload(&file, PIECE_BYTES, b"abc", &caller).await.is_err());
    upload(&file, PIECE_BYTES, b"ab", &caller).await.unwrap();
    let taken = panel.call("take", json!({ "file": { "uri": file.uri, "size": 1 } })).await.unwrap();
    assert_eq!(taken.value.unwrap()[2], PIECE_BYTES + 2);
}

#[tokio::test]
async fn an_old_upload_outlasts_the_call_that_uses_it() {
    let scratch = Scratch::new();
    let slow = tool("slow", "await $ext.gate.pass(); $state.doc = x");
    let (arrived, opened) =
        (std::sync::Arc::new(tokio::sync::Notify::new()), std::sync::Arc::new(tokio::sync::Notify::new()));
    let signals = (arrived.clone(), opened.clone());
    let gate = nexus_core::Extension::new().method("pass", move |_, (): ()| {
        let (arrived, opened) = signals.clone();
        async move {
            arrived.notify_one();
            opened.notified().await;
            Ok::<_, nexus_reactor::ExtensionError>(true)
        }
    });
    let source = source().replace("</Logic>", &format!("<Extension name='gate'/>{slow}</Logic>"));
    let panel =
        builder().sqlite(scratch.path("home")).extension("gate", gate).build().unwrap().load(&source).await.unwrap();
    let [used, unused] = [call(&panel, "report", json!("used")).await, call(&panel, "report", json!("unused")).await];
    let age = "UPDATE row_data SET value = CAST(json_set(CAST(value AS TEXT), '$.time', 1) AS BLOB) WHERE CAST(value AS TEXT) LIKE '%r.csv%'";
    assert_eq!(rusqlite::Connection::open(scratch.path("home/state.db")).unwrap().execute(age, []).unwrap(), 2);

    let sweep = async {
        arrived.notified().await;
        while is_stored(&panel, &unused).await {
            call(&panel, "report", json!("another")).await;
        }
        opened.notify_one();
    };
    tokio::join!(call(&panel, "slow", used), sweep);
    assert_eq!(call(&panel, "read", json!("utf-8")).await, "used");
}

fn files_travel_with_an_export(store: &str) {
    let (scratch, large) = (Scratch::with(&source()), "ü".repeat(PIECE_BYTES));
    scratch.write("large.txt", &large);
    scratch.write("small.txt", "");
    let call = |panel: &str, words: &str| scratch.json(&format!("call {panel}.nxml {words}{store}"))["value"].clone();
    assert_eq!(call("p", "take file=@large.txt"), json!(["large.txt", "text/plain", large.len()]));
    assert_eq!(call("p", "count all=@small.txt all=@large.txt"), json!(["", large]));
    call("p", "file_row x=row");
    call("p", "later x=job");
    scratch.write("export.json", scratch.run(&format!("export p.nxml{store}"), 0).0);

    scratch.write("q.nxml", source().replace("id=\"p\"", "id=\"q\""));
    for _ in 0..2 {
        scratch.run(&format!("import q.nxml export.json{store}"), 0);
    }
    assert_eq!([call("q", "read"), call("q", "read_rows")], [json!(large), json!(["row"])]);
    let again = scratch.json(&format!("export q.nxml{store}"));
    assert_eq!(again["files"].as_array().unwrap().len(), 3, "the uploads that nothing refers to are left out");
    assert!(again["state"]["doc"]["uri"].as_str().unwrap().starts_with("nexus://q/files/"));
    assert!(again["jobs"].to_string().contains("nexus://q/files/"), "{}", again["jobs"]);
}

#[test]
fn files_travel_with_an_export_on_sqlite() {
    files_travel_with_an_export("");
}

#[test]
#[ignore = "needs PostgreSQL; tests/run starts one"]
fn files_travel_with_an_export_on_postgres() {
    files_travel_with_an_export(&postgres::new_store());
}

#[test]
fn a_page_gets_a_file_only_as_a_download_that_cannot_run() {
    let scratch = Scratch::with(&source());
    scratch.write("ä\".html", "<script>1</script>");
    scratch.run("call p.nxml take file=@ä\".html", 0);
    let uri = scratch.json("export p.nxml")["state"]["doc"]["uri"].as_str().unwrap().to_owned();
    let (_server, address) = scratch.serve_http("p.nxml");
    let (status, head, body) = send(&address, &uri.replace("nexus://", "GET /p/"), &[], b"");
    assert_eq!((status, &*body), (200, "<script>1</script>"));
    for part in ["application/octet-stream", "attachment; filename*=UTF-8''%C3%A4%22%2Ehtml", "; sandbox", "nosniff"] {
        assert!(head.contains(part), "{head}");
    }
    assert_eq!(send(&address, &format!("GET /p/p/files/{}", "0".repeat(32)), &[], b"").0, 404);
}

#[tokio::test]
async fn the_files_of_results_leave_room_for_those_that_are_kept() {
    let panel = load_with(&source(), |limits| limits.total_file_bytes = 80_000).await;
    let mut reports = 0;
    while panel.call("report", json!({ "x": "x".repeat(3000) })).await.is_ok() {
        reports += 1;
    }
    assert!((2..=4).contains(&reports), "{reports}");
    call(&panel, "keep", json!("x".repeat(50_000))).await;
}
