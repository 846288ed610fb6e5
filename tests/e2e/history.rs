//! History, undo, restore and retries.

use serde_json::{Value as Json, json};

use crate::support::{Client, Scratch, assert_fails, counter, panel, tool};

fn undo(client: &mut Client, version: Option<u64>) -> Json {
    client.call("nexus_undo", json!({ "panel": "p", "version": version }))
}

#[test]
fn undo_spares_later_work_or_refuses() {
    // The first change, another caller's change, and what undoing the first leaves; or nothing, for a conflict.
    let cases = [
        ("xs.push({v: 3})", "xs.push({v: 4})", Some(json!([0, 1, 2, 4]))),
        ("xs[0].v = 7", "xs[1].v = 8", Some(json!([0, 8, 2]))),
        ("xs[0].v = 7", "xs[0].other = 8", Some(json!([0, 1, 2]))),
        ("xs[0].v = 7", "xs.splice(1, 1)", Some(json!([0, 2]))),
        ("xs.splice(1, 1)", "xs[1].v = 8", Some(json!([0, 1, 8]))),
        ("xs[1].v = 7", "xs[1].v = 8", None),
        ("xs[1].v = 7", "xs.shift()", None),
        ("xs[1].v = 7", "xs.unshift({v: 7})", None),
        ("xs.push({v: 3})", "xs[3].v = 8", None),
        ("xs.splice(1, 1)", "xs.shift()", None),
        ("xs[0].other = 1; xs[2].other = 1", "xs.reverse()", None),
    ];
    for (mine, theirs, expected) in cases {
        let tools = [("mine", mine), ("theirs", theirs)]
            .map(|(name, code)| tool(name, &format!("const {{xs}} = $state; {code}")));
        let scratch = Scratch::with(&panel(&["xs:list default='[{v: 0}, {v: 1}, {v: 2}]'"], &tools.concat()));
        let (mut me, mut other) = (scratch.serve("p.nxml --as me"), scratch.serve("p.nxml --as other"));
        me.value("mine");
        other.value("theirs");
        let result = undo(&mut me, None);
        let Some(expected) = expected else {
            assert_fails(&result, "CONFLICT", "by other");
            assert_eq!(
                [undo(&mut other, None), undo(&mut me, None)].map(|result| result["success"].clone()),
                [true; 2],
                "{mine}; {theirs}"
            );
            continue;
        };
        assert_eq!(
            Json::from_iter(me.read("state")["xs"].as_array().unwrap().iter().map(|row| row["v"].clone())),
            expected,
            "{mine}; {theirs}: {result}"
        );
    }
}

#[test]
fn undo_is_for_ones_own_calls_and_can_be_repeated_safely() {
    let scratch = Scratch::with(&counter("<Lifecycle on='mount'><Handler>$state.n = 10</Handler></Lifecycle>"));
    let mut client = scratch.serve("p.nxml");
    client.value("inc");
    assert_eq!([(); 2].map(|()| undo(&mut client, Some(2))["changed"].clone()), [json!(["n"]), json!([])]);
    assert_fails(&undo(&mut client, None), "NOT_FOUND", "no commit left");
    assert_fails(&undo(&mut client, Some(1)), "NOT_FOUND", "mount");
    undo(&mut client, Some(3));
    assert_eq!(client.read("state")["n"], 11, "undoing an undo redoes");

    scratch.json("call p.nxml inc");
    assert_fails(&undo(&mut client, Some(5)), "PERMISSION_DENIED", "another caller");
    assert_eq!(
        [(); 2].map(|()| scratch.json("undo p.nxml")["value"]["undone"].clone()),
        [5, 2],
        "the command line undoes anyone's"
    );
}

#[test]
fn a_private_value_stays_out_of_history_whatever_becomes_of_its_key() {
    let set = |key: &str| tool("set", &format!("$state.{key} = x; $state.n++"));
    let scratch = Scratch::with(&panel(&["n:number", "pin:string private"], &set("pin")));
    let mut client = scratch.serve("p.nxml");
    client.call("set", json!({ "x": "s3cret" }));
    assert_fails(&undo(&mut client, None), "PERMISSION_DENIED", "private");
    drop(client);
    for keys in [
        &["n:number", "pin:string private"][..],
        &["n:number"],
        &["n:number", "code:string private was='pin'"],
        &["n:number"],
    ] {
        scratch.write("p.nxml", panel(keys, ""));
        let history = scratch.json("read p.nxml history").to_string();
        assert!(history.contains("/n") && !history.contains("s3cret"), "{history}");
    }
}

#[test]
fn a_commit_records_what_a_replay_needs() {
    let scratch = Scratch::with(&panel(
        &["xs:list"],
        &tool("t", "await $time.sleep(1); $state.xs.push(Date.now(), Math.random())"),
    ));
    scratch.json(r#"call p.nxml nexus_call {"tool":"t","arguments":{"x":1},"key":"k"} --as buyer"#);
    let database = rusqlite::Connection::open(scratch.path("home/state.db")).unwrap();
    let record: Json = serde_json::from_str(
        &database.query_row("SELECT record FROM commits", [], |row| row.get::<_, String>(0)).unwrap(),
    )
    .unwrap();
    assert_eq!(
        json!([record["tool"], record["arguments"], record["caller"], record["key"]]),
        json!(["t", { "x": 1 }, "buyer", "k"])
    );
    assert_eq!(record["inverse"], json!([{ "op": "remove", "path": "/xs/1" }, { "op": "remove", "path": "/xs/0" }]));
    assert_eq!(
        json!([record["inputs"]["clock"], record["inputs"]["waits"]]),
        json!([[[record["patch"][0]["value"], 1]], [{ "id": 0 }]])
    );
    assert_eq!([&record["source"], &record["inputs"]["seed"]].map(|hex| hex.as_str().unwrap().len()), [64; 2]);
}

#[test]
fn history_is_bounded_and_paged_and_the_state_outlives_it() {
    for (limit, flags) in [
        ("history_commits = 120", "p.nxml"),
        ("history_bytes = 45000", "p.nxml"),
        ("history_commits = 120", "p.nxml --memory"),
    ] {
        let scratch = Scratch::with(&counter(""));
        scratch.write("home/config.toml", format!("[limits]\n{limit}"));
        let mut client = scratch.serve(flags);
        let last = (0..400).map(|_| client.begin("inc", json!({}))).last().unwrap();
        client.finish(last);
        assert_eq!(client.read("history").as_array().unwrap().len(), 100);
        let page = client.call(
            "nexus_read",
            json!({ "uri": "nexus://p/history", "offset": 105, "limit": 2, "fields": ["version"] }),
        );
        assert_eq!(page["value"], json!([{ "version": 295 }, { "version": 294 }]));
        let kept = page["total"].as_u64().unwrap();
        assert!((120..=170).contains(&kept), "{limit}: {kept}");
        if !flags.contains("--memory") {
            assert!(scratch.refusal("restore p.nxml 5").contains(&format!("is {}", 400 - kept)));
            scratch.json(&format!("restore p.nxml {}", 400 - kept));
            assert_eq!(client.value("inc"), 401 - kept);
        }
    }
}

#[test]
fn a_retry_key_belongs_to_one_caller_and_only_a_success_uses_it_up() {
    let scratch =
        Scratch::with(&counter(&tool("ifOdd", "if ($state.n % 2 === 0) $fail('even'); return Math.random()")));
    let (mut one, mut two) = (scratch.serve("p.nxml --as one"), scratch.serve("p.nxml --as two"));
    let keyed = |tool: &str| json!({ "tool": tool, "key": "k" });
    assert_fails(&one.call("nexus_call", keyed("ifOdd")), "REJECTED", "even");
    assert_eq!(two.call("nexus_call", keyed("inc"))["value"], 1);
    let first = one.call("nexus_call", keyed("ifOdd"));
    two.value("inc");
    assert_eq!(
        (&first["success"], &scratch.serve("p.nxml --as one").call("nexus_call", keyed("ifOdd"))),
        (&json!(true), &first)
    );
    assert_fails(&one.call("nexus_call", keyed("inc")), "CONFLICT", "different call");
}

#[test]
fn a_version_guard_minds_only_the_keys_of_the_call() {
    let scratch =
        Scratch::with(&panel(&["a:number", "b:number"], &(tool("incA", "$state.a++") + &tool("incB", "$state.b++"))));
    scratch.json("call p.nxml incA");
    let mut client = scratch.serve("p.nxml");
    assert_eq!(client.call("nexus_call", json!({ "tool": "incB", "ifVersion": 0 }))["version"], 2);
    assert_fails(&client.call("nexus_call", json!({ "tool": "incA", "ifVersion": 0 })), "CONFLICT", "`a`");
}

#[test]
fn undo_is_not_misled_by_a_shift_that_was_itself_undone() {
    let tools = [
        ("mark", "$state.xs[1].done = true"),
        ("prepend", "$state.xs.unshift({id: 0})"),
        ("drop", "$state.xs.splice(2, 1)"),
    ];
    let scratch = Scratch::with(&panel(
        &["xs:list default='[{id: 1}, {id: 2}, {id: 3, done: true}]'"],
        &tools.map(|(name, code)| tool(name, code)).concat(),
    ));
    let mut client = scratch.serve("p.nxml");
    tools.iter().for_each(|(name, _)| drop(client.value(name)));
    assert_eq!(undo(&mut client, Some(2))["success"], true);
    assert_fails(&undo(&mut client, Some(1)), "CONFLICT", "/xs/1/done");
}

#[test]
fn going_back_to_a_default_is_shown_as_a_replacement() {
    let scratch = Scratch::with(&counter(""));
    scratch.json("call p.nxml inc");
    let patch = json!([{ "op": "replace", "path": "/n", "value": 0 }]);
    assert_eq!(
        [&scratch.json("restore p.nxml 0")["patch"], &scratch.json("read p.nxml history")[0]["patch"]],
        [&patch; 2]
    );
}

#[test]
fn the_results_kept_for_retries_are_bounded_and_their_keys_hold() {
    let scratch = Scratch::with(&counter(&tool("large", "$state.n++; return 'x'.repeat(10_000)")));
    scratch.write("home/config.toml", "[limits]\nhistory_bytes = 25000");
    let mut client = scratch.serve("p.nxml");
    (0..20).for_each(|key| drop(client.call("nexus_call", json!({ "tool": "large", "key": key.to_string() }))));
    let database = rusqlite::Connection::open(scratch.path("home/state.db")).unwrap();
    let kept: String = database
        .query_row("SELECT group_concat(key ORDER BY rowid) FROM receipts WHERE record != ''", [], |row| row.get(0))
        .unwrap();
    assert_eq!(kept, "17,18,19");
    assert_fails(&client.call("nexus_call", json!({ "tool": "large", "key": "0" })), "CONFLICT", "result");
    assert_eq!(client.read("state")["n"], 20);
}

#[test]
fn erasing_leaves_a_callers_or_a_panels_values_in_no_file() {
    let source = panel(&["s:string private='true'"], &tool("set", "return $state.s = x"));
    let scratch = Scratch::with(&source.replace("id=\"p\"", "id='p' scope='caller'"));
    let mut bystander = scratch.serve("p.nxml --as cy");
    bystander.call("nexus_call", json!({ "tool": "set", "arguments": { "x": "secret-cy" }, "key": "k" }));
    for command in ["x=secret-ann --as ann", "x=later --as ann", "x=secret-bo --as bo"] {
        scratch.json(&format!("call p.nxml set {command}"));
    }
    let is_in_a_file = |text: &str| {
        let files = std::fs::read_dir(scratch.path("home"))
            .unwrap()
            .filter_map(|file| std::fs::read(file.unwrap().path()).ok());
        files.into_iter().any(|bytes| String::from_utf8_lossy(&bytes).contains(text))
    };
    scratch.json("reset p.nxml --yes --erase --as ann");
    assert_eq!(["secret-ann", "secret-bo", "secret-cy"].map(is_in_a_file), [false, true, true]);
    scratch.json("reset p.nxml --yes --erase");
    assert!(!is_in_a_file("secret"));
    assert_eq!(bystander.call("set", json!({ "x": "new" }))["value"], "new");

    scratch.write("p.nxml", source);
    assert!(scratch.run("reset p.nxml --yes --erase --as ann", 2).1.contains("leave out --as"));
}

#[test]
fn a_read_of_history_is_bounded_in_bytes() {
    let scratch = Scratch::with(&panel(&["s:string"], &tool("set", "$state.s = String(x).repeat(900_000)")));
    let mut client = scratch.serve("p.nxml");
    (1..=9).for_each(|x| assert_eq!(client.call("set", json!({ "x": x }))["success"], true));
    let history = client.read("history");
    assert!(history.to_string().len() < 5 << 20);
    assert_eq!(
        (&history[0]["version"], &history[8]["version"], &history[8]["isCut"]),
        (&json!(9), &json!(1), &json!(true))
    );
}
