//! `nexus.fs` and its grants.

use std::fs;

use serde_json::{Value as Json, json};

use crate::support::{Client, Scratch, assert_fails, panel, tool};

fn scratch() -> Scratch {
    let scratch = Scratch::new();
    let call = tool(
        "fs",
        "try { return await $ext.fs[x[0]](...x.slice(1)) } catch (error) { return {caught: error.message} }",
    );
    scratch.write("w/p.nxml", panel(&[], &format!("<Extension name='nexus.fs'/>{call}")));
    scratch.write("w/data/a.txt", "\u{FEFF}inside");
    scratch.write("outside/b.txt", "outside");
    scratch
}

fn call(client: &mut Client, call: Json) -> Json {
    client.call("p__fs", json!({ "x": call }))
}

#[test]
fn files_are_read_and_written_relative_to_the_panel() {
    let scratch = scratch();
    scratch.write("home/config.toml", "[panels.p]\nallow_read = ['../w/data']\nallow_write = ['../w/data']");
    scratch.write("w/data/large", vec![b'x'; (16 << 20) + 1]);
    scratch.write("w/data/binary", b"\x89PNG\xFF");
    let mut client = scratch.serve("w");
    let mut value = |arguments: Json| call(&mut client, arguments)["value"].clone();
    assert_eq!(value(json!(["readFile", "data/a.txt"])), "inside");
    for content in ["first", "é"] {
        value(json!(["writeFile", "./data/new/../sub/c.txt", content]));
    }
    assert_eq!(fs::read_to_string(scratch.path("w/data/sub/c.txt")).unwrap(), "é");
    assert_eq!(value(json!(["readDir", scratch.path("w/data/sub")])), json!(["c.txt"]));
    let stat = value(json!(["stat", "data/sub/c.txt"]));
    assert_eq!(
        json!([stat["size"], stat["isFile"], stat["isDirectory"], stat["modified"].is_u64()]),
        json!([2, true, false, true])
    );
    for (method, path, words) in [
        ("remove", "data/sub", "not empty"),
        ("readFile", "data/none", "data/none"),
        ("readFile", "data", "not a file"),
        ("readFile", "data/large", "16 MiB"),
        ("readFile", "data/binary", "encoding"),
        ("writeFile", "data/x", "content"),
    ] {
        let caught = value(json!([method, path]));
        assert!(caught["caught"].as_str().is_some_and(|message| message.contains(words)), "{method} {path}: {caught}");
    }
    for path in ["data/sub/c.txt", "data/sub", "data/large", "data/binary"] {
        value(json!(["remove", path]));
    }
    assert_eq!(value(json!(["readDir", "data"])), json!(["a.txt"]));
}

#[test]
#[cfg(unix)]
fn no_link_leads_out_of_a_granted_folder() {
    let scratch = scratch();
    for (target, link) in
        [("outside", "folder"), ("outside/b.txt", "file"), ("outside/none", "dangling"), ("w/data/a.txt", "inner")]
    {
        std::os::unix::fs::symlink(scratch.path(target), scratch.path("w/data").join(link)).unwrap();
    }
    let mut client = scratch.serve("w --allow-read w/data --allow-write w/data");
    let attempts = [
        ("readFile", "file"),
        ("readDir", "folder"),
        ("stat", "dangling"),
        ("writeFile", "file"),
        ("writeFile", "folder/new/c"),
        ("writeFile", "dangling/c"),
        ("remove", "folder/b.txt"),
        ("readFile", "../../outside/b.txt"),
    ];
    for (method, path) in attempts {
        let result = call(&mut client, json!([method, format!("data/{path}"), "x"]));
        assert!(
            result["code"] == "PERMISSION_DENIED" || (path == "dangling/c" && result["value"]["caught"].is_string()),
            "{method} {path}: {result}"
        );
    }
    assert_eq!(call(&mut client, json!(["readFile", "data/inner"]))["value"], "inside");
    call(&mut client, json!(["remove", "data/file"]));
    assert!(!scratch.path("w/data/file").is_symlink());
    assert_eq!(
        (
            fs::read_dir(scratch.path("outside")).unwrap().count(),
            fs::read_to_string(scratch.path("outside/b.txt")).unwrap()
        ),
        (1, "outside".into())
    );
}

#[test]
fn no_grant_reaches_the_home_or_what_is_served() {
    let scratch = scratch();
    let mut client = scratch.serve("w --allow-read . --allow-write .");
    for (method, path) in [
        ("readFile", "../home/state.db"),
        ("writeFile", "../home/config.toml"),
        ("readDir", "../home"),
        ("readFile", "p.nxml"),
        ("remove", "p.nxml"),
        ("writeFile", "data/new.NXML"),
        ("writeFile", "built.wasm"),
    ] {
        assert_fails(&call(&mut client, json!([method, path, "x"])), "PERMISSION_DENIED", "no --allow-read");
    }
    assert_eq!(call(&mut client, json!(["writeFile", "notes.txt", "x"]))["success"], true);
    assert_fails(
        &call(&mut scratch.serve("w --allow-write ."), json!(["readFile", "notes.txt"])),
        "PERMISSION_DENIED",
        "--allow-read",
    );
    assert!(scratch.refusal("serve w --allow-read nowhere").contains("not a folder"));
}

#[test]
#[cfg(unix)]
fn no_link_brings_the_config_or_a_panel_within_a_grant() {
    let scratch = scratch();
    scratch.write("outside/config.toml", "");
    scratch.write("outside/real-home/.keep", "");
    let links = [
        ("outside/real-home", "outside/hop"),
        ("outside/hop", "home"),
        ("outside/config.toml", "home/config.toml"),
        ("outside/later.txt", "w/later.nxml"),
    ];
    for (target, link) in links {
        std::os::unix::fs::symlink(scratch.path(target), scratch.path(link)).unwrap();
    }
    let mut client = scratch.serve("w --allow-write .");
    for (method, path) in [
        ("writeFile", "outside/config.toml"),
        ("remove", "outside/hop"),
        ("remove", "home"),
        ("writeFile", "outside/later.txt"),
        ("writeFile", "outside/other.nxml"),
    ] {
        assert_fails(
            &call(&mut client, json!([method, scratch.path(path), "x"])),
            "PERMISSION_DENIED",
            "no --allow-read",
        );
    }
    assert_eq!(call(&mut client, json!(["remove", scratch.path("outside/b.txt")]))["success"], true);
}

#[test]
fn no_grant_reaches_the_cache_or_the_processes() {
    let scratch = scratch();
    let mut client = scratch.serve("w --memory --allow-read /");
    let cache = crate::support::cache().join("nexus");
    for folder in [Some(cache), cfg!(target_os = "linux").then(|| "/proc/self".into())].into_iter().flatten() {
        assert_fails(&call(&mut client, json!(["readDir", folder])), "PERMISSION_DENIED", "no --allow-read");
    }
}

#[test]
fn a_handler_that_declares_only_reading_cannot_write() {
    let look = "<Tool name='look'><Handler capabilities='fs:read'>await $ext.fs.writeFile('data/b', await $ext.fs.readFile('data/a'))</Handler></Tool>";
    let scratch = Scratch::with(&panel(&[], &format!("<Extension name='nexus.fs'/>{look}")));
    scratch.write("data/a", "text");
    let (result, _) = scratch.run("call p.nxml look --allow-read data --allow-write data", 1);
    assert!(result.contains("PERMISSION_DENIED") && !scratch.path("data/b").exists(), "{result}");
}
