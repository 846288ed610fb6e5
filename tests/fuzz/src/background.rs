//! What starts a call without a client: a request for a route, and a schedule.

use std::sync::LazyLock;
use std::time::{SystemTime, UNIX_EPOCH};

use nexus_core::route::{Request, Route};
use nexus_core::{Caller, Panel};
use serde_json::{Value as Json, json};

use crate::host::{RUNTIME, load};

static ROUTES: LazyLock<Panel> = LazyLock::new(|| {
    load(
        r#"<NexusPanel id="routes">
  <Data><State name="calls" type="integer"/></Data>
  <Logic>
    <Route method="POST" path="/read/{kind}">
      <Arg name="kind" enum="bytes, text, form, json"/>
      <Handler>$state.calls++; void $request[kind]; return [...$request.bytes]</Handler>
    </Route>
    <Route method="GET" path="/items/{id}"><Arg name="id" type="integer"/><Handler>return { id, query: $request.query }</Handler></Route>
    <Route method="PUT" path="/headers/{name}">
      <Handler>
        $state.calls++;
        try { return new Response("hello", { headers: [[name, $request.text]] }) } catch { $fail("it is no header") }
      </Handler>
    </Route>
  </Logic>
</NexusPanel>"#,
    )
});

static SCHEDULED: LazyLock<Panel> = LazyLock::new(|| load(&scheduled("* * * * *")));

/// The input is `METHOD TARGET`, headers, an empty line and a body. No request is the server's fault, one that is refused
/// changes nothing, a body arrives whole, and no answer sets a cookie or loosens the page's policy.
pub fn routes(input: &[u8]) {
    let end = input.windows(2).position(|pair| pair == b"\n\n").unwrap_or(input.len());
    let (head, body) = (String::from_utf8_lossy(&input[..end]), input.get(end + 2..).unwrap_or_default());
    let mut lines = head.lines();
    let Some((method, target)) = lines.next().and_then(|line| line.split_once(' ')) else { return };
    let headers = lines.filter_map(|line| line.split_once(": "));
    let headers = headers.map(|(name, value)| (name.to_ascii_lowercase(), value.to_owned())).collect();
    let (panel, request) = (&*ROUTES, Request { method, target, headers, body: body.to_vec() });
    RUNTIME.block_on(async {
        let before = panel.state().await.unwrap();
        let response = match Route::find(&panel.reactor().program(), method, target) {
            Ok(route) => route.answer(panel.reactor(), request, None, &Caller::new("http")).await,
            Err(refusal) => refusal,
        };
        assert!(response.status < 500, "{}", String::from_utf8_lossy(&response.body));
        if response.status != 200 {
            assert_eq!(panel.state().await.unwrap(), before);
        } else if method == "POST" {
            assert_eq!(serde_json::from_slice::<Json>(&response.body).unwrap(), json!(body));
        }
        let count = |wanted: &str| response.headers.iter().filter(|(name, _)| name == wanted).count();
        assert_eq!((count("set-cookie"), count("content-security-policy")), (0, 1));
    });
}

/// An expression is refused, or has a next beat that lies ahead.
pub fn cron(input: &[u8]) {
    let (panel, start) = (&*SCHEDULED, SystemTime::now().duration_since(UNIX_EPOCH).unwrap());
    RUNTIME.block_on(async {
        if panel.reload(scheduled(&String::from_utf8_lossy(input))).await.is_ok() {
            let jobs = panel.read("nexus://scheduled/jobs").await.unwrap();
            assert!(jobs[0]["due"].as_u64().is_some_and(|due| u128::from(due) > start.as_millis()), "{jobs}");
        }
    });
}

fn scheduled(cron: &str) -> String {
    let cron = cron.replace('&', "&amp;").replace('"', "&quot;");
    let logic = format!("<Every cron=\"{cron}\" trigger='t'/><Tool name='t'><Handler>return 1</Handler></Tool>");
    format!("<NexusPanel id='scheduled' timeZone='Europe/Berlin'><Logic>{logic}</Logic></NexusPanel>")
}
