//! The Rust half of `tests/e2e/rust_handlers.rs`, where each handler has a JavaScript twin.

use std::hint::black_box;
use std::time::Duration;

use nexus_guest::{Ask, Block, Context, Error, Level, NoArguments, Response, Result};
use serde_json::{Value, json};

#[derive(serde::Deserialize)]
struct Act {
    x: String,
}

/// Changes state and emits, and then does what `x` names.
fn act(context: &mut Context, Act { x }: Act) -> Result<Value> {
    let n = context.get::<u64>("n")? + 1;
    context.set("n", &n)?;
    context.emit("ping", &json!({ "n": n }))?;
    context.log(Level::Warn, "acting");
    match x.as_str() {
        "succeed" => return Ok(json!([context.get::<Value>("twice")?, context.caller()])),
        "append" => {
            let mut rows: Vec<u32> = context.get("rows")?;
            rows.push(7);
            context.set("rows", &rows)?;
        }
        "clock" => {
            return Ok(json!(
                context.now() > 1_700_000_000_000 && context.seed() == context.seed() && context.seed() != [0; 32]
            ));
        }
        "overlap" => {
            let calls = [context.start("app", "meet", (1,))?, context.start("app", "meet", (2,))?];
            context.sleep(Duration::from_millis(1));
            return calls.into_iter().rev().map(|call| context.finish::<Value>(call)).collect();
        }
        "ask" => {
            let answer: Value = context.ask(Ask::Elicit, "sure", "Go on?")?;
            context.progress(1.0, Some(2.0), Some("half"));
            context.reply(Block::Image { data: "AAAA", mime_type: "image/png" })?;
            return Ok(answer);
        }
        "sample" => drop(context.ask::<Value>(Ask::Sample, "poem", "Write one")),
        "catch" => return Ok(json!(context.call::<Value>("app", "fail", ()).unwrap_err().to_string())),
        "read" => drop(context.get::<Value>("secret")),
        "write" => drop(context.set("secret", "x")),
        "emit" => drop(context.emit("other", &())),
        "view" => drop(context.view("box", "focus", ())),
        "extension" => drop(context.call::<Value>("other", "meet", ())),
        "ungranted" => drop(context.call::<Value>("app", "deny", ())),
        "type" => context.set("n", "text")?,
        "undeclared" => context.set("typo", &1)?,
        "nan" => context.set("rows", &[f64::NAN])?,
        "reject" => return Err(Error::reject("no thanks")),
        "panic" => panic!("it broke"),
        "spin" => while black_box(true) {},
        "hoard" => drop(black_box(Vec::from_iter((0..1000).map(|_| black_box(vec![1u8; 10_000_000]))))),
        "recurse" => drop(recurse(0)),
        "flood" => (0..2000).try_for_each(|_| context.emit("ping", &()))?,
        "large" => return Ok(json!("x".repeat(5_000_000))),
        "deep" => return Ok((0..200).fold(json!(0), |inner, _| json!([inner]))),
        other => return Err(Error::fail(format!("no action {other}"))),
    }
    Ok(Value::Null)
}

fn recurse(depth: u64) -> Option<String> {
    let frame = black_box([depth; 32]);
    black_box(true).then(|| recurse(depth + 1))?.map(|text| format!("{text}{frame:?}"))
}

fn nothing(_: &mut Context, _: NoArguments) -> Result<()> {
    Ok(())
}

/// Inserts the row that `x` names, and fails to update another.
fn rows(context: &mut Context, Act { x }: Act) -> Result<Value> {
    let mut notes = context.collection("notes");
    notes.insert::<Value>(json!({ "id": x }))?;
    let is_missing = matches!(notes.update::<Value>(99, json!({})), Err(Error::NotFound(_)));
    Ok(json!([notes.find::<Value>(())?, is_missing, context.roles()]))
}

/// As a route, it queues itself, and says so. As that job, it notes which attempt it is.
fn later(context: &mut Context, _: NoArguments) -> Result<()> {
    let Some(request) = context.request() else {
        let attempt = context.job().map(|job| job.attempt);
        return context.set("n", &attempt);
    };
    let dropped = context.run_job("later", (), json!({ "after": 5 }))?;
    context.run_job("later", (), json!({ "after": 5 }))?;
    let body = format!("{} {:?} {}", request.method, request.body, context.cancel_job(&dropped)).into();
    context.respond(&Response { status: 202, headers: vec![("x-queued".into(), "1".into())], body })
}

#[derive(serde::Deserialize)]
struct Upload {
    file: nexus_guest::File,
}

fn reverse(context: &mut Context<'_>, Upload { file }: Upload) -> Result<nexus_guest::File> {
    let reversed = Vec::from_iter(context.read_file(&file)?.into_iter().rev());
    context.put_file(&file.name, "", &reversed)
}

nexus_guest::handlers!(act, nothing, rows, later, reverse);
