//! Handlers in WebAssembly. The same checks of tokens, limits and rollback run on a Rust handler, whose source is in
//! `guest-sdk/test-guest`, and on its JavaScript twin.

use std::sync::Arc;
use std::time::Instant;

use nexus_core::{Extension, ExtensionContext, ExtensionError, Limits, Panel};
use serde_json::{Value as Json, json};

use crate::support::{Scratch, builder, eventually, guest, load, panel, repository, tool};

const TOKENS: &str = "state:read:n, state:write:n, state:read:rows, state:write:rows, state:read:twice, events:emit:ping, ext:app, ask:elicit";

const TWIN: &str = "$state.n++; $emit('ping', {n: $state.n}); $log.warn('acting');
const actions = {
  succeed: () => [$state.twice, $caller.name],
  append: () => void $state.rows.push(7),
  clock: () => Date.now() > 1.7e12,
  overlap: async () => (await Promise.all([$ext.app.meet(1), $ext.app.meet(2)])).reverse(),
  async ask() { const answer = await $ask.elicit('sure', 'Go on?'); $progress(1, 2, 'half'); $reply.image('AAAA', 'image/png'); return answer },
  sample: () => $ask.sample('poem', 'Write one'),
  catch: () => $ext.app.fail().catch(error => error.message),
  read: () => $state.secret, write: () => $state.secret = 'x', emit: () => $emit('other'), view: () => $view.focus('box'),
  extension: () => $ext.other.meet(), ungranted: () => $ext.app.deny().catch(() => {}),
  type: () => $state.n = 'text', undeclared: () => $state.typo = 1, nan: () => void ($state.rows = [NaN]),
  reject: () => $fail('no thanks'), panic() { throw new Error('it broke') },
  spin() { for (;;); }, hoard() { for (const all = [];;) all.push(new Uint8Array(1e7)) }, recurse: () => actions.recurse() + 1,
  flood() { for (;;) $emit('ping') }, large: () => 'x'.repeat(5e6), deep: () => Array(200).fill().reduce(inner => [inner], 0),
};
return await actions[x]() ?? null";

fn twins() -> Scratch {
    let handler = |name: &str, rest: &str| {
        format!("<Tool name='{name}'><Arg name='x'/><Handler timeout_ms='1500' capabilities='{TOKENS}' {rest}</Tool>")
    };
    let logic = [
        "<Extension name='test.app'/><Extension name='test.app' alias='other'/>".into(),
        handler("js", &format!(">{TWIN}</Handler>")),
        handler("rust", "wasm='g.wasm' export='act'/>"),
        tool("stale", "const rows = $state.rows; await $tools.rust({ x: 'append' }); rows.push(8)"),
        tool(
            "both",
            "$state.n = 10; $state.rows.push(1); const nap = $time.sleep(1); const got = await $tools.rust({x}).catch(e => e.message); await nap; return [got, $state.n, $state.rows.slice(-2)]",
        ),
    ];
    let source = panel(&["n:number", "secret:string", &format!("rows:list default='{:?}'", [0; 100])], &logic.concat());
    let scratch = Scratch::with(&source.replace("</Data>", "<Computed name='twice' value='$state.n * 2'/></Data>"));
    scratch.write("g.wasm", guest("tests/guests/test_guest.wasm"));
    scratch
}

async fn open(scratch: &Scratch) -> Panel {
    let meeting = Arc::new(tokio::sync::Barrier::new(2));
    let meet = move |context: ExtensionContext, n: u32| {
        let meeting = meeting.clone();
        async move {
            meeting.wait().await;
            Ok(format!("{n} {} {}", context.panel, context.caller.name()))
        }
    };
    let app = Extension::new()
        .method("meet", meet)
        .method("fail", async |_, ()| Err::<(), _>(ExtensionError::Failed("it is down".into())))
        .method("deny", async |_, ()| Err::<(), _>(ExtensionError::Denied("not granted".into())));
    // Small enough to be filled well within the handlers' timeout, on a busy machine too.
    let mut limits = Limits::default();
    limits.memory_bytes = 48 << 20;
    builder()
        .limits(limits)
        .extension("test.app", app)
        .build()
        .unwrap()
        .load_file(scratch.path("p.nxml"))
        .await
        .unwrap()
}

#[tokio::test]
async fn both_kinds_of_handler_succeed_alike() {
    let scratch = twins();
    let (js, rust) = (open(&scratch).await, open(&scratch).await);
    let expected = [
        ("succeed", json!([2, "app"])),
        ("append", json!(null)),
        ("clock", json!(true)),
        ("overlap", json!(["2 p app", "1 p app"])),
        ("catch", json!("it is down")),
    ];
    for (action, value) in expected {
        let outcome = json!(rust.call("rust", json!({ "x": action })).await.unwrap());
        assert_eq!(
            json!([outcome["value"], outcome["events"][0]["name"], outcome["logs"][0]["level"]]),
            json!([value, "ping", "warn"])
        );
        assert_eq!(outcome, json!(js.call("js", json!({ "x": action })).await.unwrap()));
    }
}

#[tokio::test]
async fn a_list_from_before_a_guest_changed_it_cannot_be_changed_in_vain() {
    let error = open(&twins()).await.call("stale", json!({})).await.unwrap_err();
    assert!(error.to_string().contains("TypeError"), "{error}");
}

#[tokio::test]
async fn both_kinds_of_handler_fail_alike_and_roll_back() {
    let failures = [
        ("read", "PERMISSION_DENIED", "state:read:secret"),
        ("write", "PERMISSION_DENIED", "state:write:secret"),
        ("emit", "PERMISSION_DENIED", "events:emit:other"),
        ("view", "PERMISSION_DENIED", "view:update:box"),
        ("extension", "PERMISSION_DENIED", "ext:other"),
        ("ungranted", "PERMISSION_DENIED", "not granted"),
        ("type", "STATE_ERROR", "`n`"),
        ("undeclared", "STATE_ERROR", "`typo`"),
        ("nan", "SERIALIZATION_ERROR", "`rows`"),
        ("reject", "REJECTED", "no thanks"),
        ("panic", "EXECUTION_ERROR", "it broke"),
        ("spin", "TIMEOUT", "timeout_ms"),
        ("hoard", "MEMORY_LIMIT", "memory_bytes"),
        ("recurse", "RECURSION_LIMIT", "recursed"),
        ("flood", "RESOURCE_LIMIT", "`events`"),
        ("large", "RESOURCE_LIMIT", "value_bytes"),
        ("deep", "RESOURCE_LIMIT", "value_depth"),
    ];
    let scratch = twins();
    let panel = open(&scratch).await;
    let (before, mut changes) = (panel.state().await.unwrap(), panel.changes());
    for (tool, (action, code, words)) in
        ["js", "rust"].into_iter().flat_map(|tool| failures.map(|failure| (tool, failure)))
    {
        let error = panel.call(tool, json!({ "x": action })).await.unwrap_err();
        assert!(error.code() == code && error.to_string().contains(words), "{tool} {action}: {error:?}");
        assert_eq!((&panel.state().await.unwrap(), error.failure().logs.len()), (&before, 1), "{tool} {action}");
    }
    panel.call("rust", json!({ "x": "succeed" })).await.unwrap();
    assert_eq!(changes.next().await.events.len(), 1);
}

#[tokio::test]
async fn javascript_calls_a_rust_tool_in_one_transaction() {
    let scratch = twins();
    let panel = open(&scratch).await;
    let outcome = panel.call("both", json!({ "x": "append" })).await.unwrap();
    assert_eq!((outcome.value, outcome.version), (Some(json!([null, 11, [1, 7]])), 1));
    assert!(
        panel.call("both", json!({ "x": "panic" })).await.unwrap().value.unwrap()[0]
            .as_str()
            .unwrap()
            .contains("it broke")
    );
    assert_eq!(panel.call("both", json!({ "x": "read" })).await.unwrap_err().code(), "PERMISSION_DENIED");
}

#[tokio::test]
async fn an_apps_extension_cannot_take_the_host_down() {
    let app = Extension::new().method("divide", async |_, (a, b): (u32, u32)| Ok(a / b));
    let source = panel(
        &[],
        &format!(
            "<Extension name='app'/>{}",
            tool("t", "return [await $ext.app[x[0]](...x.slice(1)).catch(e => e.message), $ext.list()]")
        ),
    );
    let panel = builder().extension("app", app).build().unwrap().load(source).await.unwrap();
    for (call, words) in [
        (json!(["divide", 6, 3]), "[2,[\"app\"]]"),
        (json!(["divide", 6, 0]), "panicked"),
        (json!(["divide", "6"]), "do not fit"),
        (json!(["devide"]), "did you mean"),
    ] {
        let value = panel.call("t", json!({ "x": call })).await.unwrap().value.unwrap();
        assert!(value.to_string().contains(words), "{value}");
    }
}

/// A guest written by hand. `body` runs, and then the handler returns the digit at address 100.
fn module(imports: &str, body: &str) -> Vec<u8> {
    let text = format!(
        r#"(module {imports} (memory (export "memory") 1)
        (data (i32.const 100) "0") (data (i32.const 200) "\d0\00\00\00\0c\00\00\00hello\nworld!")
        (data (i32.const 300) "\00\00\00\00\01\00\00\00\64\00\00\00\01\00\00\00")
        (func (export "cabi_realloc") (param i32 i32 i32 i32) (result i32) (i32.shl (memory.grow (i32.const 2)) (i32.const 16)))
        (func (export "nexus:guest/handlers@1.0.0#call") (param i32 i32 i32 i32 i32 i32) (result i32) {body} (i32.const 300)))"#
    );
    wat::parse_str(text).unwrap()
}

fn with_module(wasm: impl AsRef<[u8]>) -> Scratch {
    let scratch = Scratch::with(&panel(&[], "<Handler name='t' wasm='g.wasm' export='t' capabilities=''/>"));
    scratch.write("g.wasm", wasm);
    scratch
}

#[test]
fn wasi_has_a_clock_randomness_and_output_and_nothing_else() {
    let imports = [
        ("fd_write", "i32 i32 i32 i32"),
        ("clock_time_get", "i32 i64 i32"),
        ("random_get", "i32 i32"),
        ("environ_sizes_get", "i32 i32"),
        ("fd_prestat_get", "i32 i32"),
    ];
    let imports = imports.map(|(name, types)| {
        format!(r#"(import "wasi_snapshot_preview1" "{name}" (func ${name} (param {types}) (result i32)))"#)
    });
    // The digit counts the facts that hold: a time, random bits, no environment, no folder.
    let body = "(drop (call $fd_write (i32.const 1) (i32.const 200) (i32.const 1) (i32.const 0)))
        (drop (call $clock_time_get (i32.const 0) (i64.const 1) (i32.const 8)))
        (drop (call $random_get (i32.const 16) (i32.const 8)))
        (i32.store (i32.const 24) (i32.const 9)) (drop (call $environ_sizes_get (i32.const 24) (i32.const 28)))
        (i32.store8 (i32.const 100) (i32.add (i32.const 48) (i32.add
          (i32.add (i64.gt_u (i64.load (i32.const 8)) (i64.const 1700000000000000000)) (i64.ne (i64.load (i32.const 16)) (i64.const 0)))
          (i32.add (i32.eqz (i32.load (i32.const 24))) (i32.eq (call $fd_prestat_get (i32.const 3) (i32.const 32)) (i32.const 8))))))";
    let result = with_module(module(&imports.concat(), body)).json("call p.nxml t --allow-read .");
    assert_eq!(
        json!([result["value"], result["logs"]]),
        json!([4, [{ "level": "info", "message": "hello" }, { "level": "info", "message": "world!" }]])
    );
}

/// A component that asks WASI for a PROTOCOL socket. It returns the error's place in the enum, or `0` if it got one.
const OPENS_A_SOCKET: &str = r#"(component
  (import "wasi:sockets/PROTOCOL@0.2.0" (instance $types (export "PROTOCOL-socket" (type (sub resource)))))
  (alias export $types "PROTOCOL-socket" (type $resource))
  (import "wasi:sockets/PROTOCOL-create-socket@0.2.0" (instance $sockets
    (export "PROTOCOL-socket" (type $socket (eq $resource)))
    (type $families (enum "ipv4" "ipv6"))
    (export "ip-address-family" (type $family (eq $families)))
    (type $codes (enum "unknown" "access-denied" "not-supported" "invalid-argument" "out-of-memory" "timeout"
      "concurrency-conflict" "not-in-progress" "would-block" "invalid-state" "new-socket-limit" "address-not-bindable"
      "address-in-use" "remote-unreachable" "connection-refused" "connection-reset" "connection-aborted"
      "datagram-too-large" "name-unresolvable" "temporary-resolver-failure" "permanent-resolver-failure"))
    (export "error-code" (type $code (eq $codes)))
    (export "create-PROTOCOL-socket"
      (func (param "address-family" $family) (result (result (own $socket) (error $code)))))))
  (core module $heap (memory (export "memory") 1)
    (func (export "realloc") (param i32 i32 i32 i32) (result i32) (i32.shl (memory.grow (i32.const 1)) (i32.const 16))))
  (core instance $heap (instantiate $heap))
  (alias core export $heap "memory" (core memory $memory))
  (alias core export $heap "realloc" (core func $realloc))
  (core func $create (canon lower (func $sockets "create-PROTOCOL-socket") (memory $memory)))
  (core module $main (import "heap" "memory" (memory 1)) (import "wasi" "create" (func $create (param i32 i32)))
    (data (i32.const 300) "\00\00\00\00\01\00\00\00\64\00\00\00\01\00\00\00")
    (func (export "call") (param i32 i32 i32 i32 i32 i32) (result i32)
      (call $create (i32.const 0) (i32.const 8))
      (i32.store8 (i32.const 100)
        (i32.add (i32.const 48) (i32.mul (i32.load8_u (i32.const 8)) (i32.load8_u (i32.const 12)))))
      (i32.const 300)))
  (core instance $main
    (instantiate $main (with "heap" (instance $heap)) (with "wasi" (instance (export "create" (func $create))))))
  (type $failure (variant
    (case "failed" string) (case "rejected" string) (case "invalid-argument" string) (case "not-json" string)))
  (func $call (param "name" string) (param "arguments" string) (param "caller" string)
    (result (result (option string) (error $failure)))
    (canon lift (core func $main "call") (memory $memory) (realloc $realloc)))
  (instance $handlers (export "failure" (type $failure)) (export "call" (func $call)))
  (export "nexus:guest/handlers@1.0.0" (instance $handlers)))"#;

#[test]
fn a_guest_is_denied_a_socket_even_with_a_grant() {
    for protocol in ["tcp", "udp"] {
        let scratch = with_module(wat::parse_str(OPENS_A_SOCKET.replace("PROTOCOL", protocol)).unwrap());
        assert_eq!(scratch.json("call p.nxml t --allow-net 127.0.0.1")["value"], 1, "{protocol} is not access-denied");
    }
}

#[test]
fn a_component_is_taken_as_well_as_a_core_module() {
    let core = guest("tests/guests/test_guest.wasm");
    let component = wit_component::ComponentEncoder::default().module(&core).unwrap().encode().unwrap();
    let scratch = Scratch::with(&panel(&[], "<Handler name='t' wasm='g.wasm' export='nothing' capabilities=''/>"));
    scratch.write("g.wasm", component);
    assert_eq!(scratch.json("call p.nxml t"), json!({ "success": true, "version": 0, "changed": [] }));
}

#[test]
fn a_module_that_cannot_be_used_is_a_diagnostic() {
    let import = |module: &str, name: &str| self::module(&format!(r#"(import "{module}" "{name}" (func))"#), "");
    let cases = [
        (b"plain text".to_vec(), "not valid WebAssembly"),
        (module("", "")[..60].to_vec(), "not valid WebAssembly"),
        (vec![0; 17 << 20], "module_bytes"),
        (import("env", "system"), "`env.system`"),
        (import("nexus:guest/host@1.0.0", "launch"), "launch"),
        (import("nexus:guest/host@1.0.0", "now"), "type mismatch"),
        (import("nexus:guest/host@2.0.0", "now"), "built for `nexus:guest/host@2.0.0`"),
        (wat::parse_str("(module)").unwrap(), "does not implement"),
        (wat::parse_str("(component)").unwrap(), "does not implement"),
        (guest("tests/guests/test_guest.wasm"), "no handler `t`; the choices are: act, nothing"),
    ];
    for (wasm, words) in cases {
        let shown = with_module(wasm).run("check p.nxml", 1).0;
        assert!(shown.contains("p.nxml:3:") && shown.contains("INVALID_MODULE") && shown.contains(words), "{shown}");
    }

    let scratch = with_module(module("", ""));
    #[cfg(unix)]
    std::fs::create_dir(scratch.path("w"))
        .and_then(|()| std::os::unix::fs::symlink("../g.wasm", scratch.path("w/link.wasm")))
        .unwrap();
    let attributes = [
        ("wasm='none.wasm' export='t' capabilities=''", "cannot be found"),
        ("wasm='../g.wasm' export='t' capabilities=''", "inside the panel's folder"),
        ("wasm='link.wasm' export='t' capabilities=''", "INVALID_MODULE"),
        ("wasm='g.wasm' export='t'", "UNDECLARED_CAPABILITIES"),
        ("wasm='g.wasm' capabilities=''", "`export`"),
    ];
    for (attributes, words) in attributes {
        scratch.write("w/p.nxml", panel(&[], &format!("<Handler name='t' {attributes}/>")));
        assert!(scratch.run("check w/p.nxml", 1).0.contains(words), "{attributes}");
    }
}

#[test]
fn a_rebuilt_module_is_reloaded() {
    let scratch = with_module(module("", ""));
    let mut client = scratch.serve("p.nxml");
    assert_eq!(client.value("t"), 0);
    scratch.write("g.wasm", module("", "(i32.store8 (i32.const 100) (i32.const 49))"));
    eventually("the new module runs", || client.value("t") == 1);
}

/// Each crate needs the file inside itself to be packaged.
#[test]
fn the_sdk_and_the_host_have_the_same_abi() {
    assert_eq!(
        include_str!("../../guest-sdk/rust/wit/guest.wit"),
        include_str!("../../runtime/sandbox/src/component/guest.wit")
    );
}

const FIND_DUPLICATES: &str = "const folded = x.map(entry => [...entry.toLowerCase()]), pairs = [];
function distance(a, b) {
  const row = b.map((_, j) => j + 1);
  for (let i = 0; i < a.length; i++)
    for (let j = 0, diagonal = i, left = i + 1; j < b.length; j++) {
      left = Math.min(left + 1, row[j] + 1, diagonal + (a[i] === b[j] ? 0 : 1));
      diagonal = row[j];
      row[j] = left;
    }
  return row.at(-1);
}
folded.forEach((a, i) => folded.slice(i + 1).forEach((b, k) => {
  const similarity = 1 - distance(a, b) / Math.max(a.length, b.length);
  if (similarity >= 0.8) pairs.push({a: x[i], b: x[i + 1 + k], similarity: Math.round(similarity * 100) / 100});
}));
return pairs.sort((p, q) => q.similarity - p.similarity).slice(0, 50)";

/// `NEXUS_ENTRIES` sets the size, for the timings in the manual.
#[tokio::test]
#[expect(clippy::print_stdout, reason = "the timings are for a person to read")]
async fn the_similar_panel_finds_what_javascript_would() {
    let count: u64 = std::env::var("NEXUS_ENTRIES").map_or(40, |count| count.parse().unwrap());
    let entry = |n: u64| format!("{:x} item {}", (n / 2 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15), n % 3);
    let entries: Json = (0..count).map(entry).collect();
    let scratch = Scratch::with(&std::fs::read_to_string(repository().join("panels/similar.nxml")).unwrap());
    scratch.write("similar.wasm", guest("panels/similar.wasm"));
    let rust = builder().strict(true).build().unwrap().load_file(scratch.path("p.nxml")).await.unwrap();
    let js = load(&panel(&[], &tool("t", FIND_DUPLICATES).replace("<Handler>", "<Handler timeout_ms='0'>"))).await;
    // The first call of each compiles it.
    rust.call("findDuplicates", json!({})).await.unwrap();
    js.call("t", json!({ "x": [] })).await.unwrap();
    rust.call("add", json!({ "texts": entries })).await.unwrap();

    let started = Instant::now();
    let (found, rust_time) = (rust.call("findDuplicates", json!({})).await.unwrap().value.unwrap(), started.elapsed());
    assert_eq!(Some(&found), js.call("t", json!({ "x": entries })).await.unwrap().value.as_ref());
    println!("{count} entries: Rust {rust_time:.0?}, JavaScript {:.0?}", started.elapsed() - rust_time);
    assert!(found.as_array().unwrap().len() as u64 >= 50.min(count / 2), "each entry has a near twin");
}

#[tokio::test]
async fn both_kinds_ask_and_reply_alike() {
    for tool in ["js", "rust"] {
        let scratch = twins();
        let panel = open(&scratch).await;
        let asked = panel.call(tool, json!({ "x": "ask" })).await.unwrap_err();
        let question = &asked.failure().questions[0];
        assert_eq!((&*question.key, &question.params["message"]), ("sure", &json!("Go on?")));
        assert_eq!(panel.state().await.unwrap()["n"], 0);

        let mut options = nexus_core::CallOptions::default();
        options.answers.insert("sure".into(), json!({ "action": "decline" }));
        let outcome = panel.call_with(tool, json!({ "x": "ask" }), &options).await.unwrap();
        assert_eq!((outcome.version, outcome.value), (1, Some(json!({ "action": "decline" }))));
        assert_eq!(outcome.content, [json!({ "type": "image", "data": "AAAA", "mimeType": "image/png" })]);
        assert_eq!(panel.call(tool, json!({ "x": "sample" })).await.unwrap_err().code(), "PERMISSION_DENIED");
    }
}

#[test]
fn a_rust_handler_reads_and_stores_files() {
    let reverse = "<Tool name='reverse'><Arg name='file' type='file'/><Handler wasm='g.wasm' export='reverse' capabilities=''/></Tool>";
    let read = tool("read", "return $files.text(await $tools.reverse({ file: { name: 'a.txt', text: x } }))");
    let scratch = Scratch::with(&panel(&[], &(read + reverse)));
    scratch.write("g.wasm", guest("tests/guests/test_guest.wasm"));
    assert_eq!(scratch.json("call p.nxml read x=abc")["value"], "cba");
}
