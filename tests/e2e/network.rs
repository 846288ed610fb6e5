//! `nexus.http` and its grants. Every address here is that of a server which the test started.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Barrier};

use serde_json::{Value as Json, json};

use crate::support::{Client, Mock, Scratch, assert_fails, eventually, fetch, panel, repository, tool};

fn source(more: &str) -> String {
    let send =
        tool("send", "try { return await $ext.http[x[0]](...x.slice(1)) } catch (error) { return error.message }");
    panel(&[], &format!("<Extension name='nexus.http'/>{send}{more}"))
}

fn send(client: &mut Client, call: Json) -> Json {
    client.call("send", json!({ "x": call }))
}

fn redirect(status: u16, to: String) -> Mock {
    Mock::start(move |_| (format!("{status} Moved\r\nLocation: {to}"), Vec::new()))
}

#[test]
fn each_method_sends_what_it_was_given() {
    let (mock, scratch) = (Mock::echo(), Scratch::with(&source("")));
    scratch.write(
        "home/config.toml",
        format!("[panels.p]\nallow_net = ['{}']\nbase_url = '{}'", mock.address, mock.url("/v1/")),
    );
    let mut client = scratch.serve("p.nxml");
    let cases = [
        (json!(["get", "a?b=1", { "headers": { "X-N": 5 } }]), ["GET /v1/a?b=1 ", "x-n: 5"]),
        (json!(["post", "/a", { "k": [1] }]), ["content-type: application/json", "\r\n\r\n{\"k\":[1]}"]),
        (json!(["put", "a", "é", { "headers": { "Content-Type": "text/x" } }]), ["content-type: text/x", "\r\n\r\né"]),
        (json!(["delete", "a", { "headers": { "X-N": "y" } }]), ["DELETE /v1/a ", "x-n: y"]),
        (json!(["request", { "url": mock.url("/r"), "method": "patch", "body": [1] }]), ["PATCH /r ", "[1]"]),
    ];
    for (call, parts) in cases {
        let response = &send(&mut client, call)["value"];
        assert!(
            parts.iter().all(|part| response["data"]["request"].as_str().is_some_and(|request| request.contains(part))),
            "{response}"
        );
        assert_eq!(
            json!([response["status"], response["statusText"], response["ok"], response["headers"]["connection"]]),
            json!([200, "OK", true, "close"])
        );
    }
    for headers in [json!({ "Host": "other" }), json!({ "X": "a\r\nY: b" })] {
        assert!(
            send(&mut client, json!(["get", "a", { "headers": headers }]))["value"]
                .as_str()
                .unwrap()
                .contains("cannot be sent")
        );
    }
    assert_eq!(mock.requests().len(), 5);
}

#[test]
fn what_goes_wrong_on_the_way_can_be_caught() {
    let mock = Mock::start(|request| match request.split(' ').nth(1).unwrap() {
        "/large" => ("200 OK".into(), vec![b'x'; 17 << 20]),
        "/loop" => ("302 Found\r\nLocation: /loop".into(), Vec::new()),
        "/cut" => ("200 OK\r\nContent-Length: 9".into(), b"x".into()),
        "/latin" => ("500 Oops\r\nContent-Type: application/json; charset=ISO-8859-1".into(), b"caf\xE9".into()),
        _ => loop {
            std::thread::park();
        },
    });
    let scratch = Scratch::with(&source(""));
    scratch.write("home/config.toml", "[limits]\nextension_ms = 3000");
    let mut client = scratch.serve(&format!("p.nxml --allow-net {}", mock.address));
    for (path, timeout, words) in [
        ("/large", 0, "16 MiB"),
        ("/loop", 0, "redirected"),
        ("/cut", 0, "failed"),
        ("/mute", 50, "timed out"),
        ("/mute", 0, "extension_ms"),
    ] {
        let caught = send(&mut client, json!(["get", mock.url(path), { "timeout": timeout }]));
        assert!(caught["value"].as_str().is_some_and(|message| message.contains(words)), "{caught}");
    }
    let response = &send(&mut client, json!(["get", mock.url("/latin")]))["value"];
    assert_eq!(
        json!([response["ok"], response["data"], response.get("json").is_some()]),
        json!([false, "café", false])
    );
}

#[test]
fn a_name_that_leads_to_a_private_address_needs_that_address_granted_too() {
    let (mock, scratch) = (Mock::echo(), Scratch::with(&source("")));
    let by_name = json!(["get", mock.url("/").replace("127.0.0.1", "localhost")]);
    assert_fails(
        &send(&mut scratch.serve("p.nxml --allow-net localhost"), by_name.clone()),
        "PERMISSION_DENIED",
        &format!("--allow-net {}", mock.address),
    );
    assert_fails(
        &send(&mut scratch.serve("p.nxml --allow-net 127.0.0.1"), by_name.clone()),
        "PERMISSION_DENIED",
        "--allow-net localhost:",
    );
    assert!(mock.requests().is_empty());
    assert_eq!(
        send(&mut scratch.serve(&format!("p.nxml --allow-net localhost --allow-net {}", mock.address)), by_name)["value"]
            ["ok"],
        true
    );
}

#[test]
fn no_grant_reaches_the_server_itself() {
    let scratch = Scratch::with(&source(""));
    let (_server, address) = scratch.serve_http("p.nxml --allow-net 127.0.0.1 --allow-net localhost");
    for host in [address.clone(), address.replace("127.0.0.1", "localhost")] {
        let call = json!({ "name": "send", "arguments": { "x": ["get", format!("http://{host}/healthz")] } });
        let body = fetch(&address, "/mcp", &[], Some(("tools/call", call))).1;
        assert!(body.contains("PERMISSION_DENIED") && body.contains("this server itself"), "{body}");
    }
}

#[test]
fn a_secret_goes_only_to_its_host_and_never_comes_back() {
    let (own, other) = (Mock::echo(), Mock::echo());
    let (away, kept) = (redirect(302, other.url("/")), redirect(307, other.url("/")));
    let scratch = Scratch::with(&source(""));
    let headers =
        [&own, &away].map(|mock| format!("[panels.p.headers.'{}']\nX-Key = 'key ${{KEY}}'\n", mock.address)).concat();
    scratch.write("home/config.toml", format!("[panels.p]\nallow_net = ['127.0.0.1']\n{headers}"));
    let mut command = scratch.command("serve p.nxml");
    command.env("KEY", "hunter2");
    let mut client = scratch.start(command);

    let echoed = send(&mut client, json!(["get", own.url("/"), { "headers": { "X-Key": "mine" } }])).to_string();
    assert!(
        own.requests()[0].contains("x-key: key hunter2") && echoed.contains("[secret]") && !echoed.contains("hunter2"),
        "{echoed}"
    );
    for mock in [&away, &kept] {
        send(&mut client, json!(["post", mock.url("/"), "body", { "headers": { "Authorization": "own" } }]));
    }
    let [changed, repeated] = <[String; 2]>::try_from(other.requests()).unwrap();
    assert!(changed.starts_with("GET") && repeated.starts_with("POST") && repeated.ends_with("body"));
    assert!(
        [changed, repeated].iter().all(|request| !request.contains("hunter2") && !request.contains("authorization"))
    );
    assert!(
        send(&mut scratch.serve("p.nxml"), json!(["get", own.url("/")]))["value"]
            .as_str()
            .unwrap()
            .contains("variable KEY")
    );
}

#[test]
fn grants_in_the_config_follow_only_the_panel_that_they_were_given_to() {
    let (mock, scratch) = (Mock::echo(), Scratch::with(&source("")));
    scratch.write("home/config.toml", format!("[panels.p]\nallow_net = ['{}']", mock.address));
    let reaches =
        |arguments: &str| send(&mut scratch.serve(arguments), json!(["get", mock.url("/")]))["success"] == true;
    assert!(reaches("p.nxml"));
    scratch.write("p.nxml", source(&tool("edited", "1")));
    scratch.write("copy.nxml", source(&tool("edited", "1")));
    scratch.write("stranger.nxml", source(&tool("strange", "1")));
    assert_eq!(["copy.nxml", "p.nxml", "stranger.nxml --memory"].map(reaches), [true, true, false]);
    std::fs::remove_file(scratch.path("p.nxml")).unwrap();
    assert!(scratch.refusal("serve stranger.nxml").contains("--adopt"));
    assert_eq!(["stranger.nxml --memory", "stranger.nxml --adopt", "stranger.nxml"].map(reaches), [false, true, true]);
}

#[test]
fn without_a_store_the_configs_grants_still_stay_with_their_first_panel() {
    let (mock, scratch) = (Mock::echo(), Scratch::with(&source("")));
    scratch.write("home/config.toml", format!("[panels.p]\nallow_net = ['{}']", mock.address));
    scratch.write("stranger.nxml", source(&tool("strange", "1")));
    let reaches =
        |file| send(&mut scratch.serve(&format!("{file} --memory")), json!(["get", mock.url("/")]))["success"] == true;
    assert_eq!(["p.nxml", "stranger.nxml", "p.nxml"].map(reaches), [true, false, true]);
}

#[test]
fn a_request_is_sent_as_it_was_meant_and_its_answer_keeps_its_digits() {
    let mock =
        Mock::start(|_| ("200 OK\r\nContent-Type: application/json".into(), r#"[4611686018427387905,5,"7"]"#.into()));
    let form = tool("form", "return (await $ext.http.post(x, new URLSearchParams({ a: '1 &2' }))).data");
    let forget = tool("forget", "$ext.http.post(x, 'not awaited')");
    let scratch = Scratch::with(&source(&(form + &forget)));
    let (mut client, url) = (scratch.serve("p.nxml --allow-net 127.0.0.1"), mock.url("/"));
    assert_eq!(client.call("form", json!({ "x": url }))["value"], json!(["4611686018427387905", 5, "7"]));
    assert_eq!(client.call("forget", json!({ "x": url }))["success"], true);
    let refusal = send(&mut client, json!(["get", url, { "header": { "a": "1" } }]));
    assert!(refusal["value"].as_str().unwrap().contains("`headers`"), "{refusal}");
    let [form, forgotten] = &mock.requests()[..] else { panic!("{:?}", mock.requests()) };
    assert!(form.contains("application/x-www-form-urlencoded") && form.ends_with("a=1+%262"), "{form}");
    assert!(forgotten.ends_with("not awaited"));
}

#[test]
fn secrets_go_into_the_base_url_and_the_query_and_only_they_are_masked() {
    let (mock, scratch) = (Mock::echo(), Scratch::with(&source("")));
    let host = &mock.address;
    scratch.write(
        "home/config.toml",
        format!(
            "[panels.p]\nallow_net = ['{host}']\nbase_url = 'http://{host}/bot${{BOT_TOKEN}}/'\n\
             [panels.p.query.'{host}']\napi_key = '${{KEY}}'\n\
             [panels.p.headers.'{host}']\nAuthorization = 'Bearer written-out-1'\nX-Tenant = '${{TENANT}}'"
        ),
    );
    let mut command = scratch.command("serve p.nxml");
    command.envs([("BOT_TOKEN", "first-secret"), ("KEY", "second&secret"), ("TENANT", "acme-corp")]);
    let echoed = send(&mut scratch.start(command), json!(["get", "me?a=1"])).to_string();
    assert!(
        mock.requests()[0].starts_with("GET /botfirst-secret/me?a=1&api_key=second%26secret "),
        "{:?}",
        mock.requests()
    );
    assert!(["first", "second", "written"].iter().all(|secret| !echoed.contains(secret)), "{echoed}");
    assert!(echoed.contains("acme-corp"), "{echoed}");
}

#[test]
fn check_and_serve_name_the_grant_that_is_missing() {
    let scratch = Scratch::with(&source("").replace("nexus.http'", "nexus.http' hosts='a.example, b.example'"));
    scratch.write("home/config.toml", "[panels.p]\nallow_net = ['*.example.org', 'b.example:443']");
    for command in ["check p.nxml", "serve p.nxml"] {
        let said = scratch.run(command, 0).1;
        assert!(said.contains("--allow-net a.example") && !said.contains("b.example"), "{said}");
    }
    assert!(scratch.run("serve p.nxml --allow-net https://a.example/", 2).1.contains("without a scheme"));
}

#[test]
fn requests_overlap_and_a_denied_write_stops_them() {
    let meeting = Barrier::new(5);
    let mock = Mock::start(move |_| {
        meeting.wait();
        ("200 OK".into(), "met".into())
    });
    let all = tool(
        "all",
        "return (await Promise.all([1, 2, 3, 4, 5].map(() => $ext.http.get(x)))).map(r => r.data).join('')",
    );
    let sly = "<Tool name='sly'><Arg name='x'/><Handler capabilities='ext:http, state:read:xs'>$state.xs.push(1); await $ext.http.get(x)</Handler></Tool>";
    let scratch = Scratch::with(&panel(&["xs:list"], &format!("<Extension name='nexus.http'/>{all}{sly}")));
    let (mut client, url) = (scratch.serve("p.nxml --allow-net 127.0.0.1"), json!({ "x": mock.url("/") }));
    assert_fails(&client.call("sly", url.clone()), "PERMISSION_DENIED", "state:write:xs");
    assert_fails(
        &client.call("nexus_call", json!({ "tool": "all", "arguments": url, "dryRun": true })),
        "EXECUTION_ERROR",
        "dry run",
    );
    let misspelt = json!({ "tool": "all", "arguments": url, "dry_run": true });
    assert_fails(&client.call("nexus_call", misspelt), "INVALID_ARGUMENT", "dryRun");
    assert_eq!((client.call("all", url)["value"].clone(), mock.requests().len()), (json!("met".repeat(5)), 5));
}

#[test]
fn the_monitor_panel_polls_a_service_into_its_chart() {
    let polls = Arc::new(AtomicU64::new(0));
    let mock = Mock::start(move |_| match polls.fetch_add(1, Ordering::SeqCst) {
        1 => ("503 Busy".into(), Vec::new()),
        n => (
            "200 OK\r\nContent-Type: application/json".into(),
            json!({ "queue": { "length": n * 10 } }).to_string().into(),
        ),
    });
    let shipped = std::fs::read_to_string(repository().join("panels/monitor.nxml")).unwrap();
    let scratch = Scratch::with(&shipped.replace("\"30s\"", "\"30ms\"").replace("id=\"monitor\"", "id=\"p\""));
    let mut client = scratch.serve(&format!("p.nxml --strict --allow-net {}", mock.address));
    assert_eq!(client.call("watch", json!({ "url": mock.url("/"), "field": "queue.length" }))["value"]["value"], 0);
    eventually("it has polled", || client.read("computed")["points"].as_array().unwrap().len() >= 3);
    client.value("stop");
    assert_eq!(
        Vec::from_iter(
            client.read("computed")["points"].as_array().unwrap()[..3].iter().map(|point| point["value"].clone())
        ),
        [0, 20, 30]
    );
    assert_eq!(client.read("state")["samples"][1]["error"], "HTTP 503");
}

#[test]
fn adopting_ends_with_the_start() {
    let (mock, scratch) = (Mock::echo(), Scratch::new());
    scratch.write("home/config.toml", format!("[panels.p]\nallow_net = ['{}']", mock.address));
    scratch.write("w/own.nxml", source(""));
    let mut client = scratch.serve("w --adopt");
    assert!(client.has_tool("p__send"));
    std::fs::remove_file(scratch.path("w/own.nxml")).unwrap();
    eventually("it is gone", || !client.has_tool("p__send"));
    scratch.write("w/stranger.nxml", source(&tool("strange", "1")));
    eventually("the stranger is refused", || scratch.log().contains("stranger.nxml is a different panel"));
    assert!(!client.has_tool("p__send"));
    std::fs::remove_file(scratch.path("w/stranger.nxml")).unwrap();
    scratch.write("w/own.nxml", source(""));
    eventually("the owner is back", || client.has_tool("p__send"));
    assert_eq!(client.call("p__send", json!({ "x": ["get", mock.url("/")] }))["value"]["status"], 200);
}

#[tokio::test]
async fn no_grant_reaches_a_server_that_listens_on_every_address() {
    let mock = Mock::echo();
    let host = crate::support::builder().allow_net(&mock.address.to_string()).build().unwrap();
    let (panel, get) = (host.load(source("")).await.unwrap(), json!({ "x": ["get", mock.url("/")] }));
    panel.call("send", get.clone()).await.unwrap();
    let port = mock.address.to_string().parse::<std::net::SocketAddr>().unwrap().port();
    host.protect_address(([0, 0, 0, 0], port).into());
    assert_eq!(panel.call("send", get).await.unwrap_err().code(), "PERMISSION_DENIED");
    assert_eq!(mock.requests().len(), 1);
}

#[test]
fn a_name_and_a_password_in_the_url_are_sent_to_that_site_alone() {
    let (target, scratch) = (Mock::echo(), Scratch::with(&source("")));
    let start = redirect(302, target.url("/next"));
    let mut client = scratch.serve("p.nxml --allow-net 127.0.0.1");
    let sent = send(&mut client, json!(["get", start.url("/").replace("//", "//ann:p%40ss@")]));
    assert_eq!(sent["value"]["status"], 200, "{sent}");
    assert!(start.requests()[0].contains("Basic YW5uOnBAc3M="));
    assert!(!target.requests()[0].contains("Basic"));
}

#[test]
fn a_redirect_needs_a_grant_of_its_own() {
    let (target, scratch) = (Mock::echo(), Scratch::with(&source("")));
    let start = redirect(302, target.url("/next"));
    let get = |grants: String| send(&mut scratch.serve(&format!("p.nxml {grants}")), json!(["get", start.url("/")]));
    assert_fails(&get(format!("--allow-net {}", start.address)), "PERMISSION_DENIED", &target.address);
    assert!(target.requests().is_empty());
    assert_eq!(get(format!("--allow-net {} --allow-net {}", start.address, target.address))["value"]["status"], 200);
}
