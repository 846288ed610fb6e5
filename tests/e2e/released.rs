//! What each release stored opens, whole. `tests/released/freeze` made the folders that this reads; never change them.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};

use crate::support::postgres::{execute, new_database, try_execute};
use crate::support::{Mock, Scratch, assert_fails, eventually, fetch, repository, send};

/// Where the stored API and webhook were.
const FROZEN_ADDRESS: &str = "127.0.0.1:18765";
/// The id of the schedule in `shop.nxml`.
const SCHEDULE: &str = "cron-6903ea23fe2d";
const SHOP: [&str; 5] = ["shop.nxml", "lib/currency.json", "lib/price.ts", "lib/till.css", "lib/till.js"];

fn releases() -> Vec<PathBuf> {
    let entries = fs::read_dir(repository().join("tests/released")).unwrap();
    let folders = Vec::from_iter(entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()));
    assert!(!folders.is_empty());
    for folder in &folders {
        assert!(
            folder.join("state.db").exists(),
            "{} has no state.db; fill it with tests/released/freeze",
            folder.display()
        );
    }
    folders
}

/// Whether it holds what format 2 added.
fn has_shop(release: &Path) -> bool {
    release.join("shop.nxml").exists()
}

fn panels_and(release: &Path, files: &[&str]) -> Scratch {
    let shop: &[&str] = if has_shop(release) { &SHOP } else { &[] };
    scratch_with(release, &[&["notes.nxml", "own.nxml"][..], shop, files].concat())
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

/// The retry key, the delivery and the pending request would expire, so their ends are moved centuries ahead. The schedule's
/// next beat loses its first digit, so that it has been missed whatever the date.
fn revival(release: &Path, replace_in: impl Fn(&str, &str, &str) -> String, mock: &Mock) -> String {
    let beat = replace_in("header", &format!("\"{SCHEDULE}\":1"), &format!("\"{SCHEDULE}\":"));
    format!(
        "UPDATE records SET record = {}; UPDATE records SET record = {};
        UPDATE receipts SET record = {}, expires = expires + 10000000000000; {}",
        replace_in("record", FROZEN_ADDRESS, &mock.address),
        replace_in("record", "\"expires_at\":\"20", "\"expires_at\":\"24"),
        replace_in("record", "\"expires\":", "\"expires\":1"),
        if has_shop(release) { format!("UPDATE instances SET header = {beat}") } else { String::new() },
    )
}

fn is_whole(release: &Path, scratch: &Scratch, store: &str, mock: &Mock) {
    let run = |command: &str| scratch.json(&format!("{command}{store}"));
    for line in fs::read_to_string(release.join("answers.jsonl")).unwrap().lines() {
        let (command, mut then): (String, Json) =
            serde_json::from_str(&line.replace(FROZEN_ADDRESS, &mock.address)).unwrap();
        // An export is always written in the current format.
        if let Some(members) = then.as_object_mut() {
            members.shift_remove("formatVersion");
        }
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

    let (server, address) = scratch.serve_http(&format!("notes.nxml own.nxml --auth{store}"));
    let call = |token: PathBuf, tool: &str, arguments: Json| {
        let header = format!("Authorization: Bearer {}", fs::read_to_string(token).unwrap().trim());
        fetch(&address, "/mcp", &[&header], Some(("tools/call", json!({ "name": tool, "arguments": arguments })))).1
    };
    assert!(call(release.join("token"), "own__inc", json!({})).contains(r#""value":2"#));
    assert!(call(scratch.path("home/admin-token"), "pets__get", json!({ "id": 7 })).contains("GET /pets/7"));
    scratch.write("own.nxml", fs::read_to_string(release.join("own.nxml")).unwrap() + "<!-- edited -->");
    eventually("the webhook hears of the edit", || mock.requests().iter().any(|sent| sent.contains("server.updated")));
    drop(server);

    if has_shop(release) {
        // The next server's address is the first in the log.
        fs::remove_file(scratch.path("stderr")).unwrap();
        rows_keep_their_rules_and_history(scratch, store);
        background_work_goes_on(release, scratch, store);
    }
}

/// The frozen answers have already shown the rows, the indexes, the file and the events.
fn rows_keep_their_rules_and_history(scratch: &Scratch, store: &str) {
    let run = |command: &str| scratch.json(&format!("{command}{store}"));
    let look = || run("call shop.nxml look")["value"].clone();
    let (frozen, version) = (look(), run("export shop.nxml")["version"].clone());
    let taken = scratch.run(&format!("call shop.nxml order code=a text=again cost=1 --as ann{store}"), 1).0;
    assert_fails(&serde_json::from_str(&taken).unwrap(), "CONFLICT", "code");
    assert_eq!(run("call shop.nxml order code=e text=new cost=1")["value"], 5);

    // Version 10 closed the dearest order, and at version 1 there was one, in cents.
    run("undo shop.nxml 10");
    assert_eq!(look()["open"][0], "12.00 EUR");
    run("restore shop.nxml 1");
    assert_eq!(look()["open"], json!(["3.50 EUR"]));
    assert_eq!(run("read shop.nxml state")["takings"], 3.5);
    run(&format!("restore shop.nxml {version}"));
    assert_eq!(look(), frozen);
}

fn background_work_goes_on(release: &Path, scratch: &Scratch, store: &str) {
    let run = |command: &str| scratch.json(&format!("{command}{store}"));
    let text = |file: &str| fs::read_to_string(release.join(file)).unwrap().trim().to_owned();
    let done = || run("read shop.nxml state")["done"].as_array().unwrap().clone();
    let jobs = || run("export shop.nxml")["jobs"].as_array().unwrap().clone();
    let job = |key: &str| jobs().into_iter().find(|job| job["key"] == key).unwrap()["id"].as_str().unwrap().to_owned();

    // It fell due at the freeze, which a machine whose clock is behind has not reached.
    if jobs().iter().any(|job| job["key"] == "due" && job["due"].as_u64().unwrap() > nexus_reactor::now_ms()) {
        run(&format!("jobs retry shop.nxml {}", job("due")));
    }
    let (_server, address) = scratch.serve_http(&format!("shop.nxml --auth{store}"));
    let awaited = |entry: &str| eventually(entry, || done().contains(&json!(entry)));
    awaited("due cal clerk");
    awaited("leap");
    run(&format!("jobs retry shop.nxml {}", job("failing")));
    awaited("failing ann");

    // A job with the same key takes the place of the one that waits.
    let frozen = job("later");
    run("call shop.nxml queue key=later at=2500-01-01T00:00Z");
    assert_ne!(job("later"), frozen);
    assert_eq!(jobs().len(), 1);

    let (status, _, body) = send(&address, "POST /r/shop/paid", &[&text("signature")], b"{}");
    assert_eq!((status, body.as_str()), (200, "1"));
    assert_eq!(done().iter().filter(|entry| **entry == "paid").count(), 1);

    let header = format!("Authorization: Bearer {}", text("clerk-token"));
    let close = json!({ "name": "close", "arguments": { "id": 2 } });
    let closed = fetch(&address, "/mcp", &[&header], Some(("tools/call", close))).1;
    assert!(closed.contains(r#""value":"bob""#), "{closed}");
}

#[test]
fn a_released_home_opens_whole() {
    for release in releases() {
        let scratch = panels_and(&release, &["home/config.toml", "home/state.db"]);
        let (mock, database) = (Mock::echo(), rusqlite::Connection::open(scratch.path("home/state.db")).unwrap());
        let replace = |column: &str, old: &str, new: &str| format!("replace({column}, '{old}', '{new}')");
        database.execute_batch(&revival(&release, replace, &mock)).unwrap();
        drop(database);
        is_whole(&release, &scratch, "", &mock);
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL: tests/run starts one"]
async fn a_released_postgres_database_opens_whole() {
    for release in releases() {
        let scratch = panels_and(&release, &["home/config.toml"]);
        let (mock, url) = (Mock::echo(), new_database().await);
        execute(&url, &fs::read_to_string(release.join("postgres.sql")).unwrap()).await;
        let replace = |column: &str, old: &str, new: &str| {
            format!("convert_to(replace(convert_from({column}, 'UTF8'), '{old}', '{new}'), 'UTF8')")
        };
        execute(&url, &format!("SET search_path = nexus; {}", revival(&release, replace, &mock))).await;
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
fn a_released_export_with_rows_jobs_and_files_goes_into_a_released_built_panel_with_imports() {
    for release in releases().into_iter().filter(|release| has_shop(release)) {
        let scratch = scratch_with(&release, &["shop.wasm", "shop.json", "home/config.toml"]);
        scratch.json("import shop.wasm shop.json");
        let mut export: Json = serde_json::from_slice(&fs::read(release.join("shop.json")).unwrap()).unwrap();
        // An import counts these afresh.
        export.as_object_mut().unwrap().shift_remove("version");
        for job in export["jobs"].as_array_mut().unwrap() {
            job.as_object_mut().unwrap().retain(|name, _| name != "version" && name != "sequence");
        }
        let now = scratch.json("export shop.wasm");
        assert!(covers(&now, &export), "now: {now}\nthen: {export}");
        assert_eq!(scratch.json("call shop.wasm look --as ann")["value"]["open"], json!(["3.50 EUR"]));
        assert!(scratch.run("read shop.wasm view", 0).0.contains("20.25 EUR"));

        // The widget and its style sheet get into a new build only if they were found and linked.
        scratch.run("build shop.wasm -o again.wasm", 0);
        let again = String::from_utf8_lossy(&fs::read(scratch.path("again.wasm")).unwrap()).into_owned();
        assert!(again.contains("In the till") && again.contains("tabular-nums"));
    }
}

#[test]
fn released_settings_for_oauth_are_read() {
    for settings in releases().iter().filter_map(|release| fs::read(release.join("oauth.toml")).ok()) {
        let scratch = Scratch::new();
        scratch.write("home/config.toml", settings);
        assert_eq!(scratch.run("config show", 0).1, "");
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
