//! The sandbox on machines that are not ideal.

use std::fs;

use serde_json::{Value as Json, json};

use crate::support::{Scratch, assert_fails, counter, load, panel, tool};

#[test]
#[cfg(target_os = "linux")]
fn a_damaged_or_unwritable_cache_costs_only_time() {
    let scratch = Scratch::with(&counter(""));
    let call_with_cache = |folder: &str| {
        let output = scratch.command("call p.nxml inc").env("XDG_CACHE_HOME", scratch.path(folder)).output().unwrap();
        serde_json::from_slice::<Json>(&output.stdout).unwrap()["value"].clone()
    };
    assert_eq!(call_with_cache("cache"), 1);
    let mut files = fs::read_dir(scratch.path("cache/nexus")).unwrap().map(|entry| entry.unwrap().path());
    let file = files.find(|file| file.extension().unwrap() == "cwasm").unwrap();
    let whole = fs::read(&file).unwrap();
    let mut damaged = whole.clone();
    damaged[100_000..2_000_000].fill(0xCC);
    fs::write(&file, damaged).unwrap();
    assert_eq!(call_with_cache("cache"), 2);
    assert!(fs::read(&file).unwrap() == whole, "the cache is mended");
    assert_eq!(call_with_cache("p.nxml/not-a-folder"), 3);
}

#[test]
#[cfg(target_os = "linux")]
fn it_runs_and_keeps_its_limits_with_little_address_space() {
    // On a busy machine the default timeout would come before the memory limit.
    let hoard = "<Handler name='hoard' timeout_ms='0'>for (const all = [];;) all.push(new Uint8Array(1e7))</Handler>";
    let scratch = Scratch::with(&counter(hoard));
    let mut client = scratch.start(scratch.command_after("ulimit -v 1500000", "serve p.nxml"));
    assert_eq!(client.value("inc"), 1);
    assert_fails(&client.call("hoard", json!({})), "MEMORY_LIMIT", "memory_bytes");
    assert_eq!(client.value("inc"), 2);
}

#[tokio::test]
async fn prototypes_that_are_no_longer_used_are_freed() {
    let body = "for (let n = 0; n < 40; n++) Object.create({data: new Uint8Array(2e7)}).own = n; return true";
    let panel = load(&panel(&[], &format!("<Handler name='churn' timeout_ms='0'>{body}</Handler>"))).await;
    assert_eq!(panel.call("churn", json!({})).await.unwrap().value, Some(json!(true)));
}

/// One whose memory grew a little is kept for the next run.
#[tokio::test]
async fn memory_that_an_earlier_call_added_is_empty_and_used_again() {
    let body = "const bytes = new Uint8Array(x), wasEmpty = !bytes.includes(7) && !('mark' in Math);
        Math.mark = bytes.fill(7);
        return wasEmpty";
    let panel = load(&panel(&[], &tool("fill", body))).await;
    for x in [1 << 20, 1 << 20, 2 << 20, 10, 10, 1 << 20, 9 << 20, 1 << 20].repeat(6) {
        assert_eq!(panel.call("fill", json!({ "x": x })).await.unwrap().value, Some(json!(true)), "{x} bytes");
    }
}

/// An instance in steady use is restored only where it was written, and starts that count anew every few thousand runs.
#[tokio::test]
async fn an_instance_in_steady_use_keeps_nothing() {
    let body =
        "const owners = [Object.prototype, Math, JSON, RegExp, Map.prototype, Date, Float64Array, Symbol, Reflect];
        const seen = owners.filter(own => 'mark' in own).length, deep = n => n && 1 + deep(n - 1);
        if (x % 61 === 0) owners[x % owners.length].mark = 'x'.repeat(x);
        return [seen, deep(x % 997 ? 1 : 900)]";
    let panel = load(&panel(&[], &tool("probe", body))).await;
    for x in 1..4400 {
        let seen = panel.call("probe", json!({ "x": x })).await.unwrap().value;
        assert_eq!(seen, Some(json!([0, if x % 997 == 0 { 900 } else { 1 }])), "call {x}");
    }
}
