//! What the inspector shows. It is made of what MCP clients may read, so no private key is in it.

use std::collections::{HashMap, HashSet};

use nexus_core::CallError;
use nexus_core::resource::first_jobs;
use nexus_reactor::view::ViewState;
use nexus_reactor::{HistoryEntry, Panel, Value, shorten};
use serde_json::{Value as Json, json};

const MAX_VALUE_BYTES: usize = 16 << 10;
const MAX_ROWS: usize = 10;
const MAX_JOBS: usize = 100;
const MAX_STEPS: usize = 50;
/// A run of typing is one step of many commits.
const MAX_COMMITS: usize = 500;
const MAX_OPERATIONS: usize = 20;
const MAX_OPERATION_BYTES: usize = MAX_VALUE_BYTES / MAX_OPERATIONS;

pub async fn inspect(panel: &Panel, view_state: &ViewState) -> Result<Json, CallError> {
    let (program, (version, state), viewer) = (panel.program(), panel.state().await?, &view_state.viewer);
    let keys = program.panel.state.iter().map(|key| {
        let described = json!({ "name": key.name, "type": key.r#type.name(), "description": key.description, "private": key.private });
        with_value(described, state.child(&key.name))
    });
    let mut collections = Vec::new();
    for collection in &program.panel.collections {
        let page = panel.read_rows(&collection.name, viewer, &Json::Null, (0, MAX_ROWS), |row| row).await;
        let mut described =
            json!({ "name": collection.name, "type": "collection", "description": collection.description });
        collections.push(match page {
            Ok(page) => with_value(
                described,
                Some(&Value::from_iter([("total", page.total.into()), ("first", page.rows.into_iter().collect())])),
            ),
            Err(error) => (described["error"] = error.to_string().into(), described).1,
        });
    }
    let computed = panel.computed_results(viewer).await?.into_iter().map(|(name, result)| match result {
        Ok(value) => with_value(json!({ "name": name }), Some(&value)),
        Err(error) => json!({ "name": name, "error": error }),
    });
    let tools = program.public_tools().filter(|(_, tool)| program.opens(tool, viewer)).map(|(index, tool)| {
        json!({
            "name": tool.name,
            "description": tool.description.as_deref().unwrap_or_default(),
            "capabilities": Vec::from_iter(program.capabilities(tool.handler).iter().map(ToString::to_string)),
            "declared": program.panel.handlers[tool.handler].declared,
            "schema": program.signatures[index].schema(),
            "canCall": view_state.check_may_run(&program, tool.handler).is_ok(),
        })
    });
    let (history, (_, jobs)) = (history(panel, view_state).await?, first_jobs(panel, viewer, MAX_JOBS).await?);
    Ok(json!({
        "type": "inspection", "version": version, "state": Vec::from_iter(keys.chain(collections)), "computed": Vec::from_iter(computed),
        "tools": Vec::from_iter(tools), "logs": panel.logs(viewer), "history": history,
        "jobs": jobs, "canManageJobs": !view_state.is_read_only,
    }))
}

/// The latest steps of undo, newest first.
async fn history(panel: &Panel, view_state: &ViewState) -> Result<Vec<Json>, CallError> {
    let (mut steps, mut listed, mut undone, mut undos) = (Vec::new(), HashSet::new(), HashSet::new(), HashMap::new());
    let mut commits = 0;
    let collect = |entry: HistoryEntry| {
        let is_undone = undone.contains(&entry.version);
        undone.extend(entry.undoes.filter(|_| !is_undone));
        undos.extend(entry.undoes.map(|target| (entry.version, target)));
        // Typing that went on after an undo is a step of its own.
        if listed.insert(entry.step) || is_undone {
            let may_undo = entry.may_undo && !is_undone && !view_state.is_read_only;
            steps.push((entry.version, summary(&entry.shown, is_undone), may_undo));
        }
        commits += 1;
        steps.len() < MAX_STEPS && commits < MAX_COMMITS
    };
    panel.history(&view_state.viewer, 0, collect).await?;
    let with_action = |(version, mut summary, may_undo): (u64, Json, bool)| {
        let undos_behind = std::iter::successors(undos.get(&version), |target| undos.get(target)).count();
        if may_undo {
            summary["action"] = if undos_behind % 2 == 1 { "redo" } else { "undo" }.into();
        }
        summary
    };
    Ok(steps.into_iter().map(with_action).collect())
}

fn with_value(mut described: Json, value: Option<&Value>) -> Json {
    if let Some(value) = value {
        described["value"] = start_of(value, MAX_VALUE_BYTES);
        (described["isCut"], described["bytes"]) = ((value.size() > MAX_VALUE_BYTES).into(), value.size().into());
    }
    described
}

fn summary(commit: &Value, is_undone: bool) -> Json {
    let (Value::Object(members), Some(patch)) = (commit, commit.child("patch")) else { return Json::Null };
    let cut = |value| start_of(value, MAX_OPERATION_BYTES);
    let others = members.iter().filter(|(name, _)| *name != "patch");
    let mut summary: Json = others.map(|(name, value)| (name, cut(value))).collect();
    let operations = patch.items().count();
    let is_long = |value: &Value| value.size() > MAX_OPERATION_BYTES;
    summary["patch"] = patch.items().take(MAX_OPERATIONS).map(cut).collect();
    summary["isCut"] =
        (operations > MAX_OPERATIONS || patch.items().chain(commit.child("arguments")).any(is_long)).into();
    (summary["operations"], summary["isUndone"]) = (operations.into(), is_undone.into());
    summary
}

/// As much of a value as fits in about `bytes`.
fn start_of(value: &Value, mut bytes: usize) -> Json {
    let whole = bytes;
    let mut part = |part: &Value| {
        let room = Some(bytes).filter(|room| *room > 0)?;
        bytes = bytes.saturating_sub(part.size() + 1);
        Some(start_of(part, room))
    };
    match value {
        Value::Text(text) => shorten(text, whole).into(),
        Value::List(list) => list.iter().map_while(part).collect(),
        Value::Object(object) => {
            object.iter().map_while(|(key, member)| Some((shorten(key, 200), part(member)?))).collect()
        }
        _ => value.to_json(),
    }
}
