//! What a panel shows of itself. Reads see the last durable commit, and wait for no call.

use serde_json::{Value as Json, json};

use super::{Panel, migration};
use crate::run::{Draft, compute};
use crate::view::render::Renderer;
use crate::view::traversal::Traversal;
use crate::view::{BindingCache, Rendering, ViewState};
use crate::{CallError, Caller, Program, Snapshot, Value};

impl Panel {
    /// The version, and the declared keys that are not private.
    pub async fn state(&self) -> Result<(u64, Value), CallError> {
        let (program, snapshot) = self.ready().await?;
        Ok((snapshot.version, program.shown_state(&snapshot)))
    }

    /// The version, and the computed values as they are for this viewer. One that fails is `null`.
    pub async fn computed(&self, viewer: &Caller) -> Result<(u64, Value), CallError> {
        let (program, snapshot) = self.ready().await?;
        let all = self.compute_all(&program, &snapshot, viewer).await;
        Ok((snapshot.version, all.into_iter().map(|(name, value)| (name, value.unwrap_or_default())).collect()))
    }

    /// Each computed value by name, or why it has none.
    pub async fn computed_results(&self, viewer: &Caller) -> Result<Vec<(String, Result<Value, String>)>, CallError> {
        let (program, snapshot) = self.ready().await?;
        Ok(self.compute_all(&program, &snapshot, viewer).await)
    }

    /// The version, and a description of the panel: its attributes, keys, collections, tools and problems.
    pub async fn meta(&self, viewer: &Caller) -> Result<(u64, Value), CallError> {
        let (program, snapshot) = self.ready().await?;
        let mut problems =
            [self.problems(&program, &snapshot, viewer), migration::notices(&program, &snapshot)].concat();
        for (name, value) in self.compute_all(&program, &snapshot, viewer).await {
            problems.extend(value.err().map(|reason| format!("the computed value `{name}` failed: {reason}")));
        }

        let panel = &program.panel;
        let state = panel.state.iter().map(|state| {
            let mut described = json!({ "name": state.name, "type": state.r#type.name() });
            state.description.iter().for_each(|description| described["description"] = json!(description));
            if state.private {
                described["private"] = json!(true);
            }
            described
        });
        let tools = program.public_tools().filter(|(_, tool)| program.opens(tool, viewer)).map(|(_, tool)| {
            let capabilities: Vec<String> = program.capabilities(tool.handler).iter().map(ToString::to_string).collect();
            json!({ "name": tool.name, "capabilities": capabilities, "declared": panel.handlers[tool.handler].declared })
        });
        let mut meta = json!(panel.meta);
        (meta["state"], meta["tools"], meta["problems"]) = (state.collect::<Json>(), tools.collect(), json!(problems));
        if !panel.collections.is_empty() {
            meta["collections"] = panel.collections.iter().map(described).collect();
        }
        Ok((snapshot.version, Value::from(&meta)))
    }

    /// The view, with the writes of calls that are waiting. `cache` saves work when the same view is rendered again.
    pub async fn view(&self, view_state: &ViewState, cache: &mut BindingCache) -> Result<Rendering, CallError> {
        let (program, snapshot) = self.ready().await?;
        let (state, busy) = self.0.activity.laid_over(&program, snapshot.clone());
        let mut traversal =
            Traversal::new(self.context(&program, &view_state.viewer, true), state, view_state, std::mem::take(cache));
        let (root, pages) = Renderer::render(&mut traversal).await;
        let (problems, expires) = (
            [self.problems(&program, &snapshot, &view_state.viewer), std::mem::take(&mut traversal.problems)].concat(),
            traversal.expires,
        );
        *cache = traversal.finish().await;
        Ok(Rendering { version: snapshot.version, program, root, pages, busy, problems, expires })
    }

    fn problems(&self, program: &Program, snapshot: &Snapshot, viewer: &Caller) -> Vec<String> {
        let known = self.0.problems.lock().clone();
        let misfits = Vec::from_iter(migration::misfits(program, snapshot).map(|(_, error)| error.to_string()));
        let migration = known.migration.filter(|_| migration::is_due(program, snapshot));
        // The runtime's own calls see every row, and their errors may quote one.
        let shown = |problem: String| match program.shows_all_rows(viewer) {
            true => problem,
            false => "an edit, a timer, the mount or a migration failed; the operator can see why".into(),
        };
        let before = known.edit.into_iter().chain(known.mount).chain(migration).map(shown);
        let mut problems = Vec::from_iter(before.chain(misfits).chain(known.timers.into_values().map(shown)));
        problems.dedup();
        problems
    }

    pub(super) async fn compute_all(
        &self,
        program: &Program,
        snapshot: &std::sync::Arc<Snapshot>,
        viewer: &Caller,
    ) -> Vec<(String, Result<Value, String>)> {
        let (draft, mut values, mut bytes_left) = (Draft::of(snapshot.clone()), Vec::new(), self.limits().state_bytes);
        for (index, computed) in program.panel.computed.iter().enumerate() {
            let evaluation = compute(self.context(program, viewer, true), &draft, index, &[]).await;
            let value = match evaluation.result.clone().map(Option::unwrap_or_default) {
                Ok(value) if value.size() > bytes_left => {
                    Err("together, the computed values are over `state_bytes`".into())
                }
                other => other.map_err(|error| error.to_string()),
            };
            bytes_left = bytes_left.saturating_sub(value.as_ref().map_or(0, Value::size));
            values.push((computed.name.clone(), value));
        }
        values
    }

    /// What the stored state says of the program's keys that its author may not have meant.
    pub fn notices(&self) -> Vec<String> {
        migration::notices(&self.program(), &self.0.journal.durable())
    }
}

fn described(collection: &nexus_nxml::Collection) -> Json {
    let index = |index: &nexus_nxml::Index| json!({ "fields": index.fields, "unique": index.is_unique });
    let members = [
        ("name", json!(collection.name)),
        ("description", json!(collection.description)),
        ("schema", json!(collection.schema.as_ref().map(|schema| &schema.value))),
        ("indexes", collection.indexes.iter().map(index).collect()),
        ("search", json!(collection.search)),
        ("owner", json!(collection.owner)),
        ("roles", json!(collection.roles)),
    ];
    members.into_iter().filter(|(_, value)| !value.is_null() && *value != json!([])).collect()
}
