//! `<Route>`.

use serde_json::{Value as Json, json};

use crate::support::{Client, Scratch, guest, panel, send, with_tests};

fn route(head: &str, body: &str) -> String {
    let (method, rest) = head.split_once(' ').unwrap();
    let (path, more) = rest.split_once(' ').unwrap_or((rest, ""));
    format!("<Route method='{method}' path='{path}' {more}><Handler>{body}</Handler></Route>")
}

fn serve(routes: &[String], config: &str, options: &str) -> (Scratch, Client, String) {
    let scratch = Scratch::with(&panel(&["log:list"], &routes.concat()));
    scratch.write("home/config.toml", config);
    let (server, address) = scratch.serve_http(&format!("p.nxml{options}"));
    (scratch, server, address)
}

fn parsed((status, _, body): (u16, String, String)) -> (u16, Json) {
    (status, serde_json::from_str(&body).unwrap_or(body.into()))
}

#[test]
fn a_handler_gets_the_request_without_credentials() {
    let routes = [
        route(
            "POST /any/{+rest}",
            "const {method, query, headers} = $request; return [rest, method, query, headers['x-one'], Object.keys(headers).sort()]",
        ),
        route("POST /any/{kind}/body", "return kind == 'bytes' ? [...$request.bytes] : $request[kind]"),
    ];
    let (_scratch, _server, address) = serve(&routes, "", "");
    let post = |path: &str, headers: &[&str], body: &[u8]| {
        parsed(send(&address, &format!("POST /r/p/any/{path}"), headers, body))
    };
    let headers = ["X-One: a", "X-One: b", "Authorization: Basic x", "Cookie: nexus_session=x"];
    assert_eq!(
        post("a%20b/%C3%A4?q=1&q=2&r=x+y", &headers, b""),
        (200, json!(["a b/ä", "POST", { "q": ["1", "2"], "r": "x y" }, "a, b", ["content-length", "host", "x-one"]]))
    );
    assert_eq!(post("bytes/body", &[], b"\xff\0"), (200, json!([255, 0])));
    assert_eq!(post("json/body", &[], b"\xef\xbb\xbf{\"a\":1}"), (200, json!({ "a": 1 })));
    assert_eq!(post("text/body", &["Content-Type: text/plain; charset=windows-1252"], b"\xe4"), (200, json!("ä")));
    let form = ["Content-Type: application/x-www-form-urlencoded"];
    assert_eq!(post("form/body", &form, b"a=1&b=%C3%A4&a=2"), (200, json!({ "a": ["1", "2"], "b": "ä" })));
    let multipart = b"--b\r\nContent-Disposition: form-data; name=\"a\"\r\n\r\n1\r\n--b--\r\n";
    assert_eq!(
        post("form/body", &["Content-Type: multipart/form-data; boundary=b"], multipart),
        (200, json!({ "a": "1" }))
    );
    for (path, body) in [("json/body", &b"{"[..]), ("text/body", b"\xff"), ("%ff", b"")] {
        let (status, refusal) = post(path, &[], body);
        assert_eq!((status, &refusal["code"]), (400, &json!("INVALID_ARGUMENT")), "{refusal}");
    }
    assert_eq!([send(&address, "GET /r/p/any/x", &[], b"").0, send(&address, "GET /r/p/x", &[], b"").0], [405, 404]);
    assert_eq!(post("x", &["Origin: https://elsewhere.example"], b"").0, 403);
}

#[test]
fn a_failure_has_its_status_and_changes_nothing() {
    let failing = |name: &str, body: &str| route(&format!("PUT /{name}"), &format!("$state.log.push(1); {body}"));
    let (scratch, _server, address) = serve(&[failing("refuse", "$fail('no')"), failing("throw", "null.x")], "", "");
    assert_eq!(
        parsed(send(&address, "PUT /r/p/refuse", &[], b"")),
        (400, json!({ "success": false, "code": "REJECTED", "error": "no" }))
    );
    assert_eq!(send(&address, "PUT /r/p/throw", &[], b"").0, 500);
    assert_eq!(scratch.json("read p.nxml state"), json!({ "log": [] }));
}

#[test]
fn what_a_tool_refuses_of_a_request_is_the_senders_fault() {
    let tools = "<Tool name='add'><Arg name='n' type='integer'/><Handler>return n</Handler></Tool>
        <Tool name='buggy'><Handler>await $tools.add({})</Handler></Tool>";
    let routes = [
        route("PUT /add", "return $tools.add($request.json)"),
        route("PUT /buggy", "await $tools.buggy()"),
        route("PUT /caught", "await $tools.add({}).catch(() => null.x)"),
        tools.into(),
    ];
    let (_scratch, _server, address) = serve(&routes, "", "");
    let put = |path: &str, body: &[u8]| send(&address, &format!("PUT /r/p/{path}"), &[], body).0;
    assert_eq!([put("add", br#"{"n": 1}"#), put("add", br#"{"n": "x"}"#)], [200, 400]);
    assert_eq!([put("buggy", b""), put("caught", b"")], [500, 500]);
}

#[test]
fn a_response_cannot_act_on_the_origin() {
    let headers = "{'Set-Cookie': 'a=b', 'Content-Type': 'text/javascript', 'Content-Security-Policy': 'default-src *', \
        'Access-Control-Allow-Origin': '*', 'Content-Length': '1', 'X-Own': 'kept'}";
    let (_scratch, _server, address) = serve(
        &[route("GET /", &format!("return new Response('alert(1)', {{status: 201, headers: {headers}}})"))],
        "",
        "",
    );
    let (status, head, body) = send(&address, "GET /r/p/", &[], b"");
    assert_eq!((status, body.as_str()), (201, "alert(1)"));
    for wanted in ["x-own: kept", "content-type: text/plain", "content-security-policy: sandbox", "nosniff"] {
        assert!(head.contains(wanted), "{head}");
    }
    assert!(!head.contains("cookie") && !head.contains('*'), "{head}");
    assert_eq!(parsed(send(&address, "HEAD /r/p/", &[], b"")), (201, json!("")));
}

#[test]
fn a_route_needs_a_token_for_the_whole_panel() {
    let routes = [
        route("GET /x", "return $caller.name"),
        route("POST /x", "return $caller.name"),
        route("POST /staff roles='staff'", "return 1"),
    ];
    let (scratch, _server, address) = serve(&routes, "", " --auth");
    let header = |options: &str| {
        format!("Authorization: Bearer {}", scratch.run(&format!("token create {options}"), 0).0.trim())
    };
    let statuses = |header: &str| {
        ["GET /r/p/x", "POST /r/p/x", "POST /r/p/staff"].map(|request| send(&address, request, &[header], b"").0)
    };
    assert_eq!(statuses("X-None: 1"), [401; 3]);
    assert_eq!(statuses(&header("ann --allow p__*")), [200, 200, 403]);
    assert_eq!(statuses(&header("bob --allow p__* --role staff")), [200; 3]);
    assert_eq!(statuses(&header("cy --allow p__* --read-only")), [200, 403, 403]);
    assert_eq!(statuses(&header("di --allow other__*")), [404; 3]);
    assert!(scratch.run("token create webhook --allow p__*", 2).1.contains("webhook"));
}

fn hmac(text: &str) -> String {
    use hmac::{Hmac, KeyInit, Mac};
    nexus_reactor::hex(
        &Hmac::<sha2::Sha256>::new_from_slice(b"s3cret").unwrap().chain_update(text).finalize().into_bytes(),
    )
}

#[test]
fn a_signed_delivery_counts_once_and_an_old_one_not_at_all() {
    let signed = |signer: &str, path: &str| {
        route(&format!("POST /{path} verify='{signer}'"), "return $state.log.push([$caller.name, $request.json.id])")
    };
    let routes =
        [signed("github", "github"), signed("stripe", "stripe"), signed("slack", "slack"), signed("github", "unset")];
    let config = String::from_iter(
        ["github", "stripe", "slack"].map(|path| format!("[panels.p.routes.\"/{path}\"]\nsecret = 's3cret'\n")),
    );
    let (scratch, _server, address) = serve(&routes, &config, " --auth");
    let post = |path: &str, id: &str, age: u64, is_forged: bool| {
        let (body, time) = (json!({ "id": id, "event_id": id }).to_string(), nexus_reactor::now_ms() / 1000 - age);
        let text = if is_forged { "{}" } else { &body };
        let headers = [
            format!("X-Hub-Signature-256: sha256={}", hmac(text)),
            format!("Stripe-Signature: t={time},v1=00,v1={}", hmac(&format!("{time}.{text}"))),
            format!("X-Slack-Request-Timestamp: {time}"),
            format!("X-Slack-Signature: v0={}", hmac(&format!("v0:{time}:{text}"))),
        ];
        let (status, value) = parsed(send(
            &address,
            &format!("POST /r/p/{path}"),
            &headers.each_ref().map(String::as_str),
            body.as_bytes(),
        ));
        value.as_u64().unwrap_or(status.into())
    };
    for (path, count) in [("github", 1), ("stripe", 2), ("slack", 3)] {
        assert_eq!(
            [post(path, path, 10, false), post(path, path, 0, false), post(path, "other", 0, true)],
            [count, count, 401]
        );
    }
    assert_eq!(
        [post("stripe", "old", 400, false), post("slack", "old", 400, false), post("unset", "x", 0, false)],
        [401; 3]
    );
    assert_eq!(
        scratch.json("read p.nxml state")["log"],
        json!([["webhook", "github"], ["webhook", "stripe"], ["webhook", "slack"]])
    );
    assert!(scratch.log().contains(r#"[panels.p.routes."/unset"]"#), "{}", scratch.log());
    assert!(!scratch.run("config show", 0).0.contains("s3cret"));
}

#[test]
fn tests_call_routes_and_rust_handlers_answer_them() {
    let handler = "<Handler wasm='guest.wasm' export='later' capabilities='jobs:run:later, state:write:n'/>";
    let logic = format!("<Route method='POST' path='/later'>{handler}</Route><Tool name='later'>{handler}</Tool>");
    let test = "const response = await $fake.request('/later', {body: 'a'});
        $assert.equal([response.status, response.headers.get('x-queued'), await response.text()], [202, '1', 'POST [97] true']);
        $assert.equal([$state.n, $fake.jobs().length], [0, 1]);
        await $fake.elapse(10);
        $assert.equal([$state.n, $fake.jobs().length], [1, 0])";
    let scratch = Scratch::with(&with_tests(&panel(&["n:number"], &logic), &[test]));
    scratch.write("guest.wasm", guest("tests/guests/test_guest.wasm"));
    scratch.run("test p.nxml", 0);
}
