//! `fetch` and timers. Every address here is that of a server which the test started.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::{Value as Json, json};

use crate::support::{Client, Mock, Scratch, assert_fails, panel, tool};

const HTTP: &str = "<Extension name='nexus.http'/>";
const PAUSE: &str = "<Script>const pause = (ms) => new Promise((done) => setTimeout(done, ms))</Script>";

/// A panel with the key `n`, and the tools `t0`, `t1` and so on.
fn scratch(more: &str, bodies: &[&str]) -> Scratch {
    let tools = String::from_iter(bodies.iter().enumerate().map(|(at, body)| tool(&format!("t{at}"), body)));
    Scratch::with(&panel(&["n:number"], &format!("{more}{tools}")))
}

fn with_tokens(name: &str, tokens: &str, body: &str) -> String {
    tool(name, body).replace("<Handler>", &format!("<Handler capabilities='{tokens}'>"))
}

fn call(client: &mut Client, name: &str, mock: &Mock) -> Json {
    client.call(name, json!({ "x": mock.url("") }))
}

fn granted(scratch: &Scratch, mock: &Mock) -> Client {
    scratch.serve(&format!("p.nxml --allow-net {}", mock.address))
}

/// It answers with the request, apart from `/moved` and `/mute`.
fn site() -> Mock {
    Mock::start(|request| match request.split(' ').nth(1).unwrap() {
        "/moved" => ("302 Found\r\nLocation: /here".into(), Vec::new()),
        "/mute" => loop {
            std::thread::park();
        },
        _ => ("200 OK".into(), request.into()),
    })
}

#[track_caller]
fn assert_values(more: &str, cases: &[(&str, Json)]) {
    let (mock, scratch) = (site(), scratch(more, &Vec::from_iter(cases.iter().map(|case| case.0))));
    let mut client = granted(&scratch, &mock);
    for (at, (body, expected)) in cases.iter().enumerate() {
        let result = call(&mut client, &format!("t{at}"), &mock);
        assert_eq!(&result["value"], expected, "{body}\n{result}");
    }
}

#[test]
fn fetch_needs_the_token_wherever_it_is_called() {
    let logic = [
        format!("{HTTP}<Script>import {{ status }} from './m.js'</Script>"),
        tool("inferred", "return status(x)"),
        with_tokens("declared", "ext:http", "return status(x)"),
        with_tokens("bare", "", "await null; return (await fetch(x)).status"),
        with_tokens("bare_module", "", "return status(x)"),
        with_tokens("bare_timer", "", "await new Promise((done) => setTimeout(done, 1)); return status(x)"),
        with_tokens("to_bare", "ext:http", "return $tools.bare({ x })"),
        with_tokens("to_module", "ext:http", "return $tools.bare_module({ x })"),
        with_tokens("to_timer", "ext:http", "return $tools.bare_timer({ x })"),
        with_tokens("from_bare", "", "return $tools.declared({ x })"),
    ];
    let (mock, scratch) = (site(), scratch(&logic.concat(), &[]));
    scratch.write("m.js", "export const status = async (url) => (await fetch(url)).status");
    let mut client = granted(&scratch, &mock);
    for name in ["bare", "bare_module", "to_bare", "to_module", "to_timer", "from_bare"] {
        assert_fails(&call(&mut client, name, &mock), "PERMISSION_DENIED", "ext:http");
    }
    assert!(mock.requests().is_empty());
    for name in ["inferred", "declared"] {
        assert_eq!(call(&mut client, name, &mock)["value"], 200);
    }
}

#[test]
fn a_callee_does_not_borrow_its_callers_token_after_an_await() {
    let logic = with_tokens("bare", "", "await null; return (await globalThis.fetch(x)).status")
        + &with_tokens("outer", "ext:http", "return $tools.bare({ x })");
    let (mock, scratch) = (site(), scratch(&format!("{HTTP}{logic}"), &[]));
    assert_fails(&call(&mut granted(&scratch, &mock), "outer", &mock), "PERMISSION_DENIED", "ext:http");
}

#[test]
fn no_redirect_and_no_star_reaches_what_is_not_granted() {
    let (other, scratch) = (site(), scratch(HTTP, &["await fetch(x).catch(() => {})"]));
    let location = format!("302 Found\r\nLocation: {}", other.url("/"));
    let mock = Mock::start(move |_| (location.clone(), Vec::new()));
    assert_fails(&call(&mut granted(&scratch, &mock), "t0", &mock), "PERMISSION_DENIED", &other.address);
    let mut client = scratch.serve("p.nxml --allow-net *");
    for url in [other.url("/"), other.url("/").replace("127.0.0.1", "localhost")] {
        assert_fails(&client.call("t0", json!({ "x": url })), "PERMISSION_DENIED", "--allow-net");
    }
    assert!(other.requests().is_empty());
    scratch.write("home/config.toml", "[panels.p.headers.'*']\nX-Key = 'a'");
    assert!(scratch.refusal("call p.nxml t0").contains("every host"));
}

#[test]
fn redirects_forms_and_signals_work_as_on_the_web() {
    let form = "const body = new FormData(); body.append('a', 'é'); body.append('f', new Blob(['AB']), 'n.bin');
        const sent = await (await fetch(x, { method: 'POST', body })).text();
        return ['multipart/form-data; boundary=', 'é', 'filename=\"n.bin\"'].map((part) => sent.includes(part))";
    let abort = "const stop = new AbortController(); setTimeout(() => stop.abort(), 1);
        return fetch(x + '/mute', { signal: stop.signal }).catch((error) => error.name)";
    let cases = [
        ("const r = await fetch(x + '/moved'); return [r.redirected, r.url.slice(x.length)]", json!([true, "/here"])),
        ("return (await fetch(x + '/moved', { redirect: 'manual' })).status", json!(302)),
        ("return fetch(x + '/moved', { redirect: 'error' }).catch((error) => error.name)", json!("TypeError")),
        (form, json!([true, true, true])),
        (abort, json!("AbortError")),
        ("return fetch(x + '/mute', { signal: AbortSignal.timeout(1) }).catch((e) => e.name)", json!("TimeoutError")),
        ("return (await fetch(x, { signal: AbortSignal.timeout(1e9) })).status", json!(200)),
    ];
    assert_values(HTTP, &cases);
}

#[test]
fn a_configured_secret_is_sent_and_never_shown() {
    let mock = Mock::start(|request| ("200 OK\r\nSet-Cookie: k=tangerine-key".into(), request.into()));
    let scratch = scratch(HTTP, &["const r = await fetch(x); return [r.url, [...r.headers], await r.text()]"]);
    scratch.write("home/config.toml", format!("[panels.p.headers.'{}']\nX-Key = '${{KEY}}'", mock.address));
    let mut command = scratch.command(&format!("serve p.nxml --allow-net {}", mock.address));
    command.env("KEY", "tangerine-key");
    let shown = call(&mut scratch.start(command), "t0", &mock).to_string();
    assert!(shown.contains("x-key: [secret]") && !shown.contains("tangerine"), "{shown}");
    assert!(mock.requests()[0].contains("x-key: tangerine-key"));
}

#[test]
fn dry_runs_and_replays_send_nothing() {
    let body = "setTimeout(() => ($state.n += Date.now() % 1000), 1);
        await fetch(x, { signal: AbortSignal.timeout(1e9) });
        await Promise.all([pause(2), pause(2)]);
        $state.n = $state.n * 2 + crypto.getRandomValues(new Uint16Array(1))[0]";
    let (mock, scratch) = (site(), scratch(&format!("{HTTP}{PAUSE}"), &[body]));
    let mut client = granted(&scratch, &mock);
    for _ in 0..3 {
        assert_eq!(call(&mut client, "t0", &mock)["success"], true);
    }
    let trial = json!({ "tool": "t0", "arguments": { "x": mock.url("") }, "dryRun": true });
    assert_fails(&client.call("nexus_call", trial), "EXECUTION_ERROR", "a dry run cannot");
    assert_eq!(scratch.json("check p.nxml --replay --json")["replay"], json!({ "calls": 3, "different": [] }));
    assert_eq!(mock.requests().len(), 3);
}

#[test]
fn tests_fake_fetch_and_time() {
    let tests = "<Tests><Test name='a'>
        $fake.returns('http.request', { status: 201, data: { a: 1 } }); $fake.fails('http.request', 'no route');
        $assert.equal(await $tools.get(), { a: 1 });
        await $assert.rejects($tools.get(), 'no route');
        $assert.equal(await $tools.wait(), 20000);
    </Test><Test name='b'>
        $fake.returns('http.request', { ok: false }); $fake.returns('http.request', { json: { a: 1 } });
        $assert.equal(await $tools.status(), 500);
        await $assert.rejects($tools.status(), 'give its body as `data`');
    </Test></Tests></NexusPanel>";
    let logic = tool("get", "return (await fetch('/a', { signal: AbortSignal.timeout(5) })).json()")
        + &tool("status", "return (await fetch('/a')).status")
        + &tool("wait", "const start = Date.now(); await pause(20000); return Date.now() - start");
    Scratch::with(&panel(&[], &format!("{HTTP}{PAUSE}{logic}")).replace("</NexusPanel>", tests)).run("test p.nxml", 0);
}

#[test]
fn a_connection_is_used_again() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for (number, stream) in listener.incoming().flatten().enumerate() {
            std::thread::spawn(move || {
                for _ in BufReader::new(&stream).lines().map_while(Result::ok).filter(String::is_empty) {
                    let reply = format!("HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\n{number:4}");
                    drop((&stream).write_all(reply.as_bytes()));
                }
            });
        }
    });
    let body = "const seen = new Set(); for (const _ of Array(10)) seen.add(await (await fetch(x)).text());
        return seen.size";
    let scratch = scratch(HTTP, &[body]);
    let mut client = scratch.serve(&format!("p.nxml --allow-net {address}"));
    let result = client.call("t0", json!({ "x": format!("http://{address}/") }));
    // A request may start before the last one's connection is back in the pool.
    assert!(result["value"].as_u64().is_some_and(|connections| connections < 10), "{result}");
}

#[test]
fn timers_fire_in_nodes_order() {
    let order = "const seen = [], note = (word) => seen.push(word);
        setTimeout(note, 20, 'last');
        setTimeout(() => (note('first'), queueMicrotask(() => note('its job')), clearTimeout(cleared)), 1);
        const cleared = setTimeout(note, 1, 'cleared');
        setTimeout(note, 0, 'second');
        queueMicrotask(() => note('job'));
        await pause(20); return seen";
    let many = "return (await Promise.all(Array.from({ length: 2000 }, (_, at) => pause(at % 7)))).length";
    let cases = [
        (order, json!(["job", "first", "its job", "second", "last"])),
        (many, json!(2000)),
        ("return Promise.race([pause(1).then(() => 'won'), pause(1e9)])", json!("won")),
        ("clearTimeout(setTimeout(() => {}, 1e9)); setTimeout(() => ($state.n = 5), 1); return $state.n", json!(0)),
        ("return $state.n", json!(5)),
    ];
    assert_values(PAUSE, &cases);
}

#[test]
fn a_cleared_timeout_excuses_no_other_work() {
    let body = "let timer;
        await Promise.race([fetch(x), new Promise((_, fail) => (timer = setTimeout(fail, 1e9)))]);
        clearTimeout(timer);
        fetch(x).then((response) => ($state.n = response.status))";
    assert_values(HTTP, &[(body, json!(null)), ("return $state.n", json!(200))]);
}

#[test]
fn a_callback_that_throws_fails_the_call() {
    let scratch = scratch("", &["$state.n = 1; setTimeout(() => { throw new Error('boom') }, 1)"]);
    let mut client = scratch.serve("p.nxml");
    assert_fails(&client.call("t0", json!({})), "EXECUTION_ERROR", "boom");
    assert_eq!(client.read("state"), json!({ "n": 0 }));
}

#[test]
fn no_code_is_made_from_text() {
    let body = "const samples = [() => {}, async () => {}, function* () {}, async function* () {}];
        const ways = [globalThis.eval, setTimeout, globalThis.Function, ...samples.map((sample) => sample.constructor)];
        return ways.filter((way) => { try { return way('1'), true } catch { return false } }).length";
    assert_values("", &[(body, json!(0))]);
}
