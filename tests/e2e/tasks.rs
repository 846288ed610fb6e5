//! `<Tool task>`. The conformance suite covers the shapes of the messages.

use serde_json::{Value as Json, json};

use crate::support::{Client, Scratch, counter, eventually};

fn source() -> String {
    counter(
        "<Tool name='work' task='true'><Arg name='ms' type='number' default='0'/><Handler>
           $state.n++; if ($job?.attempt == 1) await $time.sleep(ms); return $job?.attempt ?? 'plain'
         </Handler></Tool>
         <Tool name='ask' task='true'><Handler>return (await $ask.elicit('sure', 'Go on?')).action</Handler></Tool>",
    )
}

fn with_tasks(mut client: Client) -> Client {
    client.capabilities = json!({ "elicitation": {}, "extensions": { "io.modelcontextprotocol/tasks": {} } });
    client
}

fn start(client: &mut Client, tool: &str, arguments: Json) -> Json {
    let reply = client.request("tools/call", json!({ "name": tool, "arguments": arguments }));
    assert_eq!(reply["result"]["resultType"], "task", "{reply}");
    json!({ "taskId": reply["result"]["taskId"] })
}

fn once(client: &mut Client, task: &Json, status: &str) -> Json {
    eventually(status, || client.request("tasks/get", task.clone())["result"]["status"] == status);
    client.request("tasks/get", task.clone())["result"].take()
}

#[test]
fn a_task_outlives_its_server_and_is_only_its_callers() {
    let scratch = Scratch::with(&source());
    assert_eq!(scratch.serve("p.nxml").value("work"), "plain");
    let mut client = with_tasks(scratch.serve("p.nxml --as ann"));
    let task = start(&mut client, "work", json!({ "ms": 60_000 }));
    eventually("it starts", || client.read("jobs")[0]["status"] == "running");
    client.kill();

    let mut client = with_tasks(scratch.serve("p.nxml --as ann"));
    let result = once(&mut client, &task, "completed")["result"]["structuredContent"].take();
    assert_eq!([&result["value"], &result["version"], &client.read("state")["n"]], [2, 2, 2]);
    let mut other = with_tasks(scratch.serve("p.nxml --as bob"));
    for method in ["tasks/get", "tasks/cancel"] {
        assert_eq!(other.request(method, task.clone())["error"]["code"], -32602);
    }
}

#[test]
fn the_gateway_relays_a_task_to_the_caller_who_started_it() {
    let scratch = Scratch::with(&source());
    let (binary, file) = (json!(env!("CARGO_BIN_EXE_nexus")), json!(scratch.path("p.nxml")));
    let server = format!("[servers.up]\ncommand = {binary}\nargs = ['serve', {file}, '--memory']\n");
    scratch.write(
        "home/config.toml",
        format!("{server}env = {{ XDG_CACHE_HOME = {} }}\n", json!(crate::support::cache())),
    );
    assert_eq!(scratch.serve("--as ann").value("up__work"), "plain");

    let mut client = with_tasks(scratch.serve("--as ann"));
    let mut task = start(&mut client, "up__ask", json!({}));
    let asked = once(&mut client, &task, "input_required");
    assert_eq!(with_tasks(scratch.serve("--as bob")).request("tasks/get", task.clone())["error"]["code"], -32602);
    let key = asked["inputRequests"].as_object().unwrap().keys().next().unwrap();
    client.request(
        "tasks/update",
        json!({ "taskId": task["taskId"], "inputResponses": { key: { "action": "decline" } } }),
    );
    assert_eq!(once(&mut client, &task, "completed")["result"]["structuredContent"]["value"], "decline");

    task = start(&mut client, "up__work", json!({ "ms": 60_000 }));
    client.request("tasks/cancel", task.clone());
    once(&mut client, &task, "cancelled");
    assert_eq!(client.value("up__inc"), 1);
}

#[test]
fn a_retry_key_gives_the_same_task_only_for_the_same_call() {
    let scratch = Scratch::with(&source());
    let mut client = with_tasks(scratch.serve("p.nxml"));
    let keyed = |ms| json!({ "tool": "work", "arguments": { "ms": ms }, "key": "k" });
    assert_eq!(start(&mut client, "nexus_call", keyed(0)), start(&mut client, "nexus_call", keyed(0)));
    assert_eq!(client.call("nexus_call", keyed(1))["code"], "CONFLICT");
}
