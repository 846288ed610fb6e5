//! What each release stored opens, whole. `tests/released/freeze` made the folders that this reads; never change them.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};

use crate::support::postgres::{execute, new_database, try_execute};
use crate::support::{Mock, Scratch, eventually, fetch, repository};

/// Where the stored API and webhook were.
const FROZEN_ADDRESS: &str = "127.0.0.1:18765";

fn releases() -> Vec<PathBuf> {
    let entries = fs::read_dir(repository().join("tests/released")).unwrap();
    let folders = Vec::from_iter(entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()));
    assert!(!folders.is_empty());
    folders
}

fn scratch_with(release: &Path, files: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    for file in files {
        scratch.write(file, fs::read(release.join(file.trim_start_matches("home/"))).unwrap());
    }
    scratch
}

/// A later version may add members to an object, and nothing else.
fn covers(now: &Json, then: &Json) -> bool {
    match (now, then) {
        (Json::Object(_), Json::Object(then)) => then.iter().all(|(key, then)| covers(&now[key], then)),
        (Json::Array(now), Json::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| covers(now, then))
        }
        _ => now == then,
    }
}

/// The retry key and the pending request would expire, so their ends are moved centuries ahead.
fn revival(replace_in_record: impl Fn(&str, &str) -> String, mock: &Mock) -> String {
    format!(
        "UPDATE records SET record = {}; UPDATE records SET record = {};
        UPDATE receipts SET record = {}, expires = expires + 10000000000000",
        replace_in_record(FROZEN_ADDRESS, &mock.address),
        replace_in_record("\"expires_at\":\"20", "\"expires_at\":\"24"),
        replace_in_record("\"expires\":", "\"expires\":1"),
    )
}

fn is_whole(release: &Path, scratch: &Scratch, store: &str, mock: &Mock) {
    let run = |command: &str| scratch.json(&format!("{command}{store}"));
    for line in fs::read_to_string(release.join("answers.jsonl")).unwrap().lines() {
        let (command, then): (String, Json) =
            serde_json::from_str(&line.replace(FROZEN_ADDRESS, &mock.address)).unwrap();
        let now = run(&command);
        assert!(covers(&now, &then), "{command}\nnow: {now}\nthen: {then}");
    }
    let frozen = run("export notes.nxml");
    let retried = run(r#"call notes.nxml nexus_call {"tool":"add","arguments":{"text":"once"},"key":"first"}"#);
    assert_eq!(retried["version"], frozen["version"]);
    run("undo notes.nxml");
    assert_eq!(run("read notes.nxml computed")["count"], retried["value"].as_u64().unwrap() - 1);
    run("restore notes.nxml 2");
    assert_eq!(run("read notes.nxml state")["notes"][0]["text"], "gone");

    let approvals = run("approvals list --json");
    let pending = approvals.as_array().unwrap().iter().find(|approval| approval["status"] == "pending").unwrap();
    assert_eq!(pending["server_id"], "toys");
    assert!(pending["expires_at"].as_str().unwrap().starts_with("24"), "{pending}");

    let (_server, address) = scratch.serve_http(&format!("notes.nxml own.nxml --auth{store}"));
    let call = |token: PathBuf, tool: &str, arguments: Json| {
        let header = format!("Authorization: Bearer {}", fs::read_to_string(token).unwrap().trim());
        fetch(&address, "/mcp", &[&header], Some(("tools/call", json!({ "name": tool, "arguments": arguments })))).1
    };
    assert!(call(release.join("token"), "own__inc", json!({})).contains(r#""value":2"#));
    assert!(call(scratch.path("home/admin-token"), "pets__get", json!({ "id": 7 })).contains("GET /pets/7"));
    scratch.write("own.nxml", fs::read_to_string(release.join("own.nxml")).unwrap() + "<!-- edited -->");
    eventually("the webhook hears of the edit", || mock.requests().iter().any(|sent| sent.contains("server.updated")));
}

#[test]
fn a_released_home_opens_whole() {
    for release in releases() {
        let scratch = scratch_with(&release, &["notes.nxml", "own.nxml", "home/config.toml", "home/state.db"]);
        let (mock, database) = (Mock::echo(), rusqlite::Connection::open(scratch.path("home/state.db")).unwrap());
        database.execute_batch(&revival(|old, new| format!("replace(record, '{old}', '{new}')"), &mock)).unwrap();
        drop(database);
        is_whole(&release, &scratch, "", &mock);
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL: tests/run starts one"]
async fn a_released_postgres_database_opens_whole() {
    for release in releases() {
        let scratch = scratch_with(&release, &["notes.nxml", "own.nxml", "home/config.toml"]);
        let (mock, url) = (Mock::echo(), new_database().await);
        execute(&url, &fs::read_to_string(release.join("postgres.sql")).unwrap()).await;
        let replace = |old: &str, new: &str| {
            format!("convert_to(replace(convert_from(record, 'UTF8'), '{old}', '{new}'), 'UTF8')")
        };
        execute(&url, &format!("SET search_path = nexus; {}", revival(replace, &mock))).await;
        is_whole(&release, &scratch, &format!(" --store {url}"), &mock);
    }
}

#[test]
fn a_released_export_goes_into_a_released_built_panel() {
    for release in releases() {
        let scratch = scratch_with(&release, &["notes.wasm", "export.json", "home/config.toml"]);
        assert_eq!(scratch.run("config show", 0).1, "");
        scratch.json("import notes.wasm export.json");
        let export: Json = serde_json::from_slice(&fs::read(release.join("export.json")).unwrap()).unwrap();
        assert_eq!(scratch.json("export notes.wasm")["state"], export["state"]);
        assert_eq!(
            scratch.json("call notes.wasm add text=new")["value"],
            export["state"]["notes"].as_array().unwrap().len() + 1
        );
    }
}

#[test]
fn a_released_rust_guest_runs() {
    for release in releases() {
        let scratch = scratch_with(&release, &["similar.wasm"]);
        scratch.json("check --strict --json similar.wasm");
        assert!(scratch.run("test similar.wasm", 0).0.contains("ok "));
    }
}

/// Each of them would migrate it.
fn open_together(scratch: &Scratch, store: &str) {
    let call = || scratch.json(&format!("call notes.nxml add text=new{store}"))["version"].as_u64().unwrap();
    let versions = std::thread::scope(|scope| [(); 6].map(|()| scope.spawn(call)).map(|call| call.join().unwrap()));
    assert_eq!(std::collections::BTreeSet::from(versions).len(), 6);
}

const UPGRADE: &str = "upgrade this Nexus";

#[test]
fn a_home_is_migrated_once_and_then_refuses_the_writes_of_format_1() {
    let scratch =
        scratch_with(&repository().join("tests/released/1"), &["notes.nxml", "home/config.toml", "home/state.db"]);
    let old = rusqlite::Connection::open(scratch.path("home/state.db")).unwrap();
    let writes =
        ["UPDATE instances SET version = version, mounted = mounted", "UPDATE revision SET number = number + 1"];
    writes.iter().for_each(|write| old.execute_batch(write).unwrap());
    open_together(&scratch, "");
    writes.iter().for_each(|write| assert!(old.execute_batch(write).unwrap_err().to_string().contains(UPGRADE)));
}

#[tokio::test]
#[ignore = "needs PostgreSQL: tests/run starts one"]
async fn a_postgres_database_is_migrated_once_and_then_refuses_the_writes_of_format_1() {
    let (release, url) = (repository().join("tests/released/1"), new_database().await);
    execute(&url, &fs::read_to_string(release.join("postgres.sql")).unwrap()).await;
    let writes = [
        "SELECT nexus.write_records(-1, 1, '{}', '{}', '{}')",
        "SELECT nexus.append('', 'p', '', 1, 7, true, '{}', '{}', '{}', '{}', '{}', 0, 1, 1)",
    ];
    execute(&url, &writes.join(";")).await;
    open_together(&scratch_with(&release, &["notes.nxml", "home/config.toml"]), &format!(" --store {url}"));
    for write in writes {
        assert!(format!("{:?}", try_execute(&url, write).await.unwrap_err()).contains(UPGRADE));
    }
}
