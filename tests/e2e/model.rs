//! Random handlers against a model: the same code on plain JavaScript objects.
//!
//! The model is a second panel, which gets the state as JSON text and so uses none of the machinery under test.

use nexus_core::Host;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value as Json, json};

use crate::support::builder;

/// Each reads only some keys, and which ones depends on their values.
const COMPUTED: [(&str, &str); 3] = [
    ("total", "$state.rows.reduce((sum, row) => sum + row.v, 0)"),
    (
        "tagged",
        "$state.n % 2 ? $state.rows.filter(row => row.tags.length).map(row => row.id) : Object.keys($state.map)",
    ),
    ("both", "[$state.total, $state.tagged.length, $state.nums.at(-1) ?? null]"),
];

/// `I` and `J` stand for random numbers. `held` is an alias that outlives the statement that set it.
const STATEMENTS: [&str; 49] = [
    "$state.n += I",
    "$state.rows.push(row(I))",
    "$state.rows.unshift(row(I), row(J))",
    "out.push($state.rows.pop()?.id)",
    "held = $state.rows.shift() ?? held",
    "held = pick(I)",
    "held = $state.rows.find(row => row.v === I % 7) ?? held",
    "held.v = J",
    "held.tags.push('t' + I)",
    "held.tags = held.tags.filter(tag => tag !== 't' + I % 3)",
    "held['k' + I % 3] = {deep: [J, {deeper: I}]}",
    "delete held['k' + I % 3]",
    "held.k0?.deep.reverse()",
    "$state.rows.push(held)",
    "$state.rows[I % ($state.rows.length + 1)] = row(J)",
    "$state.rows.splice(I % 100, J % 4, ...[held, row(J)].slice(I % 3))",
    "$state.rows.sort((a, b) => a.v - b.v)",
    "$state.rows.reverse()",
    "$state.rows.length = Math.min($state.rows.length, I)",
    "$state.rows = $state.rows.filter(row => row.v % 5 !== I % 5 || !++row.v)",
    "$state.rows = [...$state.rows, row(I)]",
    "$state.rows = $state.rows.map(row => row.id === I ? {...row, v: J} : row)",
    "for (const row of $state.rows) if (row.id % 50 === I % 50) row.v++",
    "$state.map[I % 6] = held",
    "$state.map['a/b~' + I % 3] = pick(J).tags",
    "delete $state.map[Object.keys($state.map)[I % 4]]",
    "$state.map = Object.fromEntries(Object.entries($state.map).reverse())",
    "$state.nums.splice(I % 90, J % 3, ...[I % 4, J % 4].slice(J % 2))",
    "$state.nums.fill(I % 2, J, J + 3)",
    "$state.nums.push($state.nums.shift() ?? 0)",
    "pick(I).nums = $state.nums",
    "out.push($state.rows.indexOf(held), Object.keys($state.nums).length, I in $state.rows)",
    "$state.map['k' + I] = J",
    "$state.map[I] = {v: [J]}",
    "delete $state.map['k' + I]",
    "delete $state.map['k' + I], $state.map['k' + J] = I, $state.map['k' + I] = 0",
    "$state.map['k' + I % 9]?.v?.push(J)",
    "$state.map['k' + I % 9] = $state.map['k' + J % 9] ?? null",
    "out.push($state.map['k' + I] ?? null, J in $state.map, Object.hasOwn($state.map, 'k' + J), 'valueOf' in $state.map)",
    "for (let n = 0; n < I; n++) $state.map['k' + (n + J)] = n",
    "for (let n = 0; n < I % 90; n++) delete $state.map['k' + (n + J)]",
    "{ const part = $state.map['k' + I % 9]; out.push(Object.values($state.map).includes(part)); part?.v?.push(J) }",
    "$state.map.constructor = I",
    "{ const map = $state.map; let count = 0; for (const key in map) count++, delete map['k' + I]; out.push(count) }",
    "out.push(Object.entries($state.map).length, structuredClone($state.map).k3 ?? null)",
    "$state.map = {...$state.map, z: I}",
    "pick(I).k = $state.map['k' + J % 9]",
    "out.push($state.total)",
    "out.push($state.both)",
];

const PREAMBLE: &str = "const row = id => ({id, v: id % 7, tags: []}), out = [];
const pick = n => $state.rows[n % $state.rows.length] ?? row(n); let held = row(0);";

fn handler() -> impl Strategy<Value = String> {
    let statement = (prop::sample::select(&STATEMENTS[..]), 0..600u32, 0..600u32);
    let statement = statement.prop_map(|(code, i, j)| code.replace('I', &i.to_string()).replace('J', &j.to_string()));
    prop::collection::vec(statement, 1..7).prop_map(|statements| format!("{PREAMBLE}\n{};", statements.join(";\n")))
}

/// The lengths lie on both sides of those at which lists and objects are sent lazily, and stored in several chunks.
fn state() -> impl Strategy<Value = Json> {
    let length = || prop::sample::select(vec![0, 3, 64, 65, 200, 600]);
    (length(), length(), prop::sample::select(vec![2, 256, 257, 900])).prop_map(|(rows, nums, keys)| {
        let map = Json::from_iter(
            (0..keys).map(|n| (format!("k{n}"), if n % 2 == 0 { json!({ "v": [n] }) } else { json!(n) })),
        );
        let rows: Vec<Json> = (0..rows).map(|id| json!({ "id": id, "v": id % 7, "tags": [] })).collect();
        json!({ "n": 0, "rows": rows, "nums": Vec::from_iter((0..nums).map(|n| n % 5)), "map": map })
    })
}

fn real_panel(id: &str, state: &Json, handlers: &[String]) -> String {
    let types = [("n", "number"), ("rows", "list"), ("nums", "list"), ("map", "object")];
    let keys =
        types.map(|(name, r#type)| format!("<State name='{name}' type='{type}' default='{}'/>", state[name])).concat();
    let computed = COMPUTED.map(|(name, value)| format!("<Computed name='{name}' value='{value}'/>")).concat();
    let tools =
        handlers.iter().enumerate().map(|(n, code)| format!("<Handler name='t{n}'>{code} return out</Handler>"));
    format!(
        "<NexusPanel id='{id}'><Data>{keys}{computed}</Data><Logic>{}</Logic></NexusPanel>",
        String::from_iter(tools)
    )
}

fn model_panel(id: &str, handlers: &[String]) -> String {
    let getters = COMPUTED.map(|(name, value)| format!("{name}: {{get: () => {value}}}")).join(",");
    let computed = COMPUTED.map(|(name, _)| format!("{name}: $state.{name}")).join(",");
    let tools = handlers.iter().enumerate().map(|(n, code)| {
        format!(
            "<Tool name='t{n}'><Arg name='json'/><Handler>const $state = Object.defineProperties(JSON.parse(json), {{{getters}}});
            {code} return JSON.stringify({{out, state: $state, computed: {{{computed}}}}})</Handler></Tool>"
        )
    });
    format!("<NexusPanel id='{id}'><Logic>{}</Logic></NexusPanel>", String::from_iter(tools))
}

/// RFC 6902, written apart from the product's own.
fn patched(mut document: Json, patch: &[Json]) -> Json {
    for operation in patch {
        let (parent, last) = operation["path"].as_str().unwrap().rsplit_once('/').unwrap();
        let (last, value) = (last.replace("~1", "/").replace("~0", "~"), operation["value"].clone());
        match (document.pointer_mut(parent).unwrap(), operation["op"].as_str().unwrap()) {
            (Json::Array(items), "add") => items.insert(last.parse().unwrap(), value),
            (Json::Array(items), "remove") => drop(items.remove(last.parse().unwrap())),
            (Json::Array(items), _) => items[last.parse::<usize>().unwrap()] = value,
            (Json::Object(members), "remove") => drop(members.shift_remove(&last).unwrap()),
            (Json::Object(members), _) => drop(members.insert(last, value)),
            (other, _) => panic!("{other} has no parts"),
        }
    }
    document
}

async fn compare(host: &Host, id: &str, initial: Json, handlers: &[String]) {
    let source = real_panel(id, &initial, handlers);
    let (real, model) =
        (host.load(&source).await.unwrap(), host.load(model_panel(&format!("{id}-model"), handlers)).await.unwrap());
    let (mut changes, mut before, mut version) = (real.changes(), initial.clone(), 0);
    for tool in (0..handlers.len()).map(|n| format!("t{n}")) {
        let expected = model.call(&tool, json!({ "json": before.to_string() })).await.unwrap().value.unwrap();
        let expected: Json = serde_json::from_str(expected.as_str().unwrap()).unwrap();
        let outcome = real.call(&tool, json!({})).await.unwrap();
        let after = real.state().await.unwrap();
        assert_eq!(outcome.value.as_ref(), Some(&expected["out"]));
        // As text, so that the order of keys counts.
        assert_eq!(after.to_string(), expected["state"].to_string());
        assert_eq!(real.read(&format!("nexus://{id}/computed")).await.unwrap(), expected["computed"]);

        let is_changed = serde_json::to_vec(&after).unwrap() != serde_json::to_vec(&before).unwrap();
        // A key that is set to its default is stored, which takes a commit too.
        let keys = |state: &Json| state.as_object().unwrap().clone().into_iter();
        let may_store = keys(&after).any(|(key, value)| initial[key] == value);
        assert!(outcome.version == version + u64::from(is_changed) || (may_store && outcome.version == version + 1));
        assert_eq!(outcome.changed.is_empty(), !is_changed);
        version = outcome.version;
        if is_changed {
            assert_eq!(patched(before.clone(), &changes.next().await.patch()), after);
        }
        if !outcome.patch.is_empty() {
            assert_eq!(patched(before, &outcome.patch), after);
        }
        before = after;
    }

    // The stored patches give the same state, and their inverses give the first.
    host.unload(id);
    let reopened = host.load(&source).await.unwrap();
    assert_eq!(reopened.state().await.unwrap().to_string(), before.to_string());
    for _ in 0..version {
        reopened.reactor().undo(None, &nexus_core::Caller::new("app"), nexus_core::UndoScope::Own).await.unwrap();
    }
    assert_eq!(reopened.state().await.unwrap(), initial);
}

#[test]
fn state_behaves_as_plain_javascript() {
    let (home, runtime) = (tempfile::tempdir().unwrap(), tokio::runtime::Runtime::new().unwrap());
    let (host, count) = (builder().sqlite(home.path()).build().unwrap(), std::cell::Cell::new(0));
    // PROPTEST_CASES sets a longer run.
    let cases = std::env::var("PROPTEST_CASES").map_or(150, |cases| cases.parse().unwrap());
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    };
    let result =
        TestRunner::new(config).run(&(state(), prop::collection::vec(handler(), 1..5)), |(state, handlers)| {
            count.set(count.get() + 1);
            runtime.block_on(compare(&host, &format!("case{}", count.get()), state, &handlers));
            Ok(())
        });
    if let Err(proptest::test_runner::TestError::Fail(reason, (_, handlers))) = &result {
        panic!("{}\n\n{}", handlers.join("\n\n"), nexus_reactor::shorten(reason.message(), 3000));
    }
    result.unwrap();
}
