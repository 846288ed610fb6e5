//! What a panel shows of itself. Reads see the last durable commit, and wait for no call.

use serde_json::{Value as Json, json};

use super::{Panel, prepare, runtime_caller};
use crate::run::{Draft, compute};
use crate::view::pass::Pass;
use crate::view::render::Renderer;
use crate::view::{Memo, Rendering, Viewpoint};
use crate::{CallError, Program, Snapshot, Value};

impl Panel {
    /// The version, and the declared keys that are not private.
    pub async fn state(&self) -> Result<(u64, Value), CallError> {
        let (program, snapshot) = self.ready().await?;
        Ok((snapshot.version, program.shown_state(&snapshot)))
    }

    /// The version, and the computed values. One that fails is `null`.
    pub async fn computed(&self) -> Result<(u64, Value), CallError> {
        let (program, snapshot) = self.ready().await?;
        Ok((snapshot.version, self.compute_all(&program, &snapshot).await.0))
    }

    /// The version, and a description of the panel: its attributes, keys, tools and problems.
    pub async fn meta(&self) -> Result<(u64, Value), CallError> {
        let (program, snapshot) = self.ready().await?;
        let mut problems = self.problems(&program, &snapshot);
        problems.extend(self.compute_all(&program, &snapshot).await.1);

        let panel = &program.panel;
        let state = panel.state.iter().map(|state| {
            let mut described = json!({ "name": state.name, "type": state.r#type.name() });
            state.description.iter().for_each(|description| described["description"] = json!(description));
            if state.private {
                described["private"] = json!(true);
            }
            described
        });
        let tools = program.public_tools().map(|(_, tool)| {
            let capabilities: Vec<String> = program.tokens(tool.handler).iter().map(ToString::to_string).collect();
            json!({ "name": tool.name, "capabilities": capabilities, "declared": panel.handlers[tool.handler].declared })
        });
        let mut meta = json!(panel.meta);
        (meta["state"], meta["tools"], meta["problems"]) = (state.collect::<Json>(), tools.collect(), json!(problems));
        Ok((snapshot.version, Value::from(&meta)))
    }

    /// The view, with the writes of calls that are waiting. `memo` saves the next rendering from this viewpoint its work.
    pub async fn view(&self, viewpoint: &Viewpoint, memo: &mut Memo) -> Result<Rendering, CallError> {
        let ((program, snapshot), caller) = (self.ready().await?, runtime_caller());
        let (state, busy) = self.0.activity.laid_over(&program, snapshot.clone());
        let mut pass = Pass::new(self.context(&program, &caller, true), state, viewpoint, std::mem::take(memo));
        let root = Renderer::render(&mut pass).await;
        let (problems, expires) =
            ([self.problems(&program, &snapshot), std::mem::take(&mut pass.problems)].concat(), pass.expires);
        *memo = pass.finish().await;
        Ok(Rendering { version: snapshot.version, program, root, busy, problems, expires })
    }

    fn problems(&self, program: &Program, snapshot: &Snapshot) -> Vec<String> {
        let known = self.0.problems.lock().clone();
        let mut problems: Vec<String> = known.edit.into_iter().chain(known.mount).collect();
        let misfits = prepare::misfits(program, snapshot).map(|(_, error)| error.to_string()).collect::<Vec<_>>();
        problems.extend(known.migration.filter(|_| !misfits.is_empty()).into_iter().chain(misfits));
        problems.extend(known.timers.into_values());
        problems
    }

    /// The values, and why some are missing.
    async fn compute_all(&self, program: &Program, snapshot: &std::sync::Arc<Snapshot>) -> (Value, Vec<String>) {
        let (caller, draft) = (runtime_caller(), Draft::of(snapshot.clone()));
        let (mut values, mut problems, mut bytes_left) = (Vec::new(), Vec::new(), self.0.runtime.limits.state_bytes);
        for (index, computed) in program.panel.computed.iter().enumerate() {
            let evaluation = compute(self.context(program, &caller, true), &draft, index, &[]).await;
            let value = match evaluation.result.clone().map(Option::unwrap_or_default) {
                Ok(value) if value.size() > bytes_left => {
                    Err("together, the computed values are over `state_bytes`".into())
                }
                other => other.map_err(|error| error.to_string()),
            };
            problems.extend(
                value.as_ref().err().map(|reason| format!("the computed value `{}` failed: {reason}", computed.name)),
            );
            let value = value.unwrap_or_default();
            bytes_left = bytes_left.saturating_sub(value.size());
            values.push((&computed.name, value));
        }
        (values.into_iter().collect(), problems)
    }
}
