//! What a new program would have done: with the stored state, and with the calls that made it. Nothing is committed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use serde::Serialize;
use serde_json::{Value as Json, json};

use super::Panel;
use super::history::shown_tool;
use super::row_migration::has_rows_to_convert;
use super::transaction::{Transaction, recorded};
use crate::collections::encode;
use crate::run::{Context, Draft, Simulation, Unit, run};
use crate::{CallError, Caller, Cause, Commit, Operation, Program, Replay, Snapshot, Value};

const CALLS: usize = 100;
/// Typing and undoing make commits too, which are passed over.
const MAX_COMMITS: usize = 10_000;
const MAX_SHOWN_BYTES: usize = 2048;

/// How the latest recorded calls fare on a program.
#[derive(Default, Serialize)]
pub struct Replayed {
    /// How many were run again.
    pub calls: usize,
    /// Those whose value or change differs, oldest first: `{version, tool, arguments, value, patch, error}`.
    pub different: Vec<Json>,
}

/// What a program would make of the stored keys and collections.
#[derive(Default, Serialize)]
pub struct StateEffects {
    /// These are new, and get their defaults.
    pub added: Vec<String>,
    /// These are no longer declared. They stay in the store.
    pub hidden: Vec<String>,
    /// The old and new names of those that `was` takes over.
    pub renamed: BTreeMap<Arc<str>, Arc<str>>,
    /// These are converted by `migrate`.
    pub migrated: Vec<String>,
    /// Some of the rows that `migrate` converts, as `{was, now}`, by their collection.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub rows: BTreeMap<Arc<str>, Vec<Json>>,
    /// What the panel would then list among its problems.
    #[serde(skip)]
    pub notices: Vec<String>,
}

impl StateEffects {
    /// What the declarations alone tell.
    pub fn between(old: Option<&Program>, new: &Program) -> Self {
        let (mut effects, earlier) =
            (Self::default(), Vec::from_iter(old.into_iter().flat_map(Program::stored_names).map(|(name, _)| name)));
        for (name, was) in new.stored_names().filter(|(name, _)| !earlier.contains(name)) {
            match was.filter(|was| earlier.contains(was)) {
                Some(was) => drop(effects.renamed.insert(was.into(), name.into())),
                None => effects.added.push(name.into()),
            }
        }
        effects.hidden = earlier.into_iter().filter(|name| !new.knows(name)).map(String::from).collect();
        effects
    }
}

impl Panel {
    /// It fails as loading the program would, if the stored state does not fit.
    pub async fn state_effects(&self, new: &Program, viewer: &Caller) -> Result<StateEffects, CallError> {
        self.0.journal.refresh().await?;
        let (stored, mut effects) = (self.0.journal.durable(), StateEffects::between(Some(&self.program()), new));
        let (migration, samples) = self.check_migration(new, &stored).await?;
        let is_only_renamed = |name: &Arc<str>, value: &Value| {
            let mut renames = migration.commit.renames.iter().filter(|(_, heir)| *heir == name);
            renames.any(|(old, _)| {
                stored.values.get(old) == Some(value)
                    && new.key(name).is_some_and(|key| key.version.number == stored.key_version(old).number)
            })
        };
        let converted = migration
            .changes
            .iter()
            .filter(|(name, value)| value.as_ref().is_some_and(|value| !is_only_renamed(name, value)));
        effects.migrated = converted.map(|(name, _)| name).chain(samples.keys()).map(|name| name.to_string()).collect();
        let old = self.program();
        for (name, rows) in samples {
            let origin = new.origin_of(&name, &stored).map_or(&*name, |origin| origin);
            let shows = |row: &Value| {
                let declarations = old.collection(origin).into_iter().chain(new.collection(&name));
                row.size() <= MAX_SHOWN_BYTES && !old.is_private(origin) && { declarations }
                    .all(|rows| rows.shows(row, viewer))
            };
            let shown = rows.into_iter().filter(|(was, now)| was.iter().chain(now).all(shows));
            effects.rows.insert(name.clone(), shown.map(|(was, now)| json!({ "was": was, "now": now })).collect());
        }
        effects.notices = super::migration::notices(new, &stored);
        Ok(effects)
    }

    /// The problems that the panel would list on `new`. None of its code runs.
    pub async fn notices_for(&self, new: &Program) -> Result<Vec<String>, CallError> {
        self.0.journal.refresh().await?;
        Ok(super::migration::notices(new, &self.0.journal.durable()))
    }

    /// Runs the latest calls again on `new`, each from the state, clock, seed and extension results that it had.
    /// Of a call that `viewer` may not look into, it says only that it differs.
    pub async fn replay(&self, new: &Program, viewer: &Caller) -> Result<Replayed, CallError> {
        self.0.journal.refresh().await?;
        let (mut after, mut replayed) = ((*self.0.journal.durable()).clone(), Replayed::default());
        let mut history = self.history_from(after.version);
        for _ in 0..MAX_COMMITS {
            let Some(commit) = history.next().await?.filter(|_| replayed.calls < CALLS) else { break };
            // What was in a collection before it was rebuilt can no longer be read.
            if commit.tables.values().any(|change| change.is_bulk) {
                break;
            }
            let mut before = Replay::from(after.clone());
            before.retreat(&commit).ok_or_else(|| {
                CallError::Store(format!("the record of version {} is damaged", commit.version).into())
            })?;
            let before = before.finish();
            if commit.cause == Cause::Call && !commit.is_of_control && !needs_converted_rows(new, &commit, &before) {
                replayed.calls += 1;
                let difference = self.compare(new, &commit, &before, after, viewer).await.unwrap_or_else(|error| {
                    Some(json!({ "error": if commit.private.is_empty() { format!("{}: {error}", error.code()) } else { error.code().into() } }))
                });
                replayed.different.extend(difference.map(|difference| {
                    let program = self.program();
                    match program.lets_oversee(viewer, &commit.caller) {
                        true => described(new, &commit, difference),
                        false => json!({ "version": commit.version, "tool": shown_tool(&program, &commit, viewer) }),
                    }
                }));
            }
            after = before;
        }
        replayed.different.reverse();
        Ok(replayed)
    }

    async fn compare(
        &self,
        new: &Program,
        commit: &Commit,
        before: &Snapshot,
        after: Snapshot,
        viewer: &Caller,
    ) -> Result<Option<Json>, CallError> {
        let index = new.tool(&commit.tool).ok_or_else(|| CallError::NotFound("the tool is gone".into()))?;
        let (before, after) = (Arc::new(self.fitted(new, before.clone()).await?), self.fitted(new, after).await?);
        let (arguments, _) = new.signatures[index].bind(&commit.arguments.to_json(), self.limits())?;
        let caller = Caller::new(&commit.caller).with_roles(commit.inputs.roles.iter());
        let caller = if commit.inputs.is_operator { caller.operator() } else { caller };
        let (simulation, clock) = (Simulation::of_commit(commit), AtomicU64::new(0));
        let job = commit.inputs.job.as_ref();
        let context = Context { simulation: Some(&simulation), clock: &clock, job, ..self.context(new, &caller, true) };
        let finished = run(
            context,
            Unit::Handler(new.panel.tools[index].handler),
            &commit.tool,
            Draft::of(before.clone()),
            &arguments,
            commit.inputs.scope.clone(),
        )
        .await?;

        let is_same_state = commit.patch.iter().all(|operation| new.knows(&operation.key()))
            && new.keys.iter().enumerate().all(|(index, key)| {
                finished.writes.get(&index).unwrap_or(key.value_in(&before)).is_equivalent(key.value_in(&after))
            });
        let returned = Vec::from_iter(finished.value.clone().map(recorded));
        let mut transaction = Transaction::new(new, &before, Cause::Call, &commit.tool, &caller, arguments);
        transaction.absorb(finished)?;
        let (again, mut difference) = (transaction.finish().entry.commit, json!({}));
        let is_shown = commit.private.is_empty() && again.private.is_empty();
        if returned != commit.returned {
            difference["value"] =
                if is_shown { json!({ "was": commit.returned.first(), "now": returned.first() }) } else { json!({}) };
        }
        if !is_same_state || !has_same_rows(commit, &again) {
            let shown = |commit: &Commit| {
                let keys = commit.patch.iter().filter(|operation| new.shows(&operation.key())).cloned();
                let shown = Vec::from_iter(keys.chain(new.row_patch(commit, viewer)).filter(|_| is_shown));
                (shown.iter().map(Operation::size).sum::<usize>() <= MAX_SHOWN_BYTES).then(|| json!(shown))
            };
            difference["patch"] = json!({ "was": shown(commit), "now": shown(&again) });
        }
        Ok(Some(difference).filter(|difference| *difference != json!({})))
    }
}

/// Converting all rows anew for each call would take too long, so such calls are passed over.
fn needs_converted_rows(new: &Program, commit: &Commit, before: &Snapshot) -> bool {
    let mut capabilities =
        new.tool(&commit.tool).into_iter().flat_map(|tool| new.claim(new.panel.tools[tool].handler).keys());
    has_rows_to_convert(new, before) && capabilities.any(|name| new.collection(name).is_some())
}

fn has_same_rows(one: &Commit, other: &Commit) -> bool {
    let rows = |commit: &Commit| {
        let changes = commit.tables.iter().flat_map(|(name, change)| change.rows.iter().map(move |rows| (name, rows)));
        let encoded = |row: &Option<Value>| row.as_ref().map(encode);
        BTreeSet::from_iter(changes.map(|(name, (before, after))| (name.clone(), encoded(before), encoded(after))))
    };
    rows(one) == rows(other)
}

fn described(new: &Program, commit: &Commit, difference: Json) -> Json {
    let mut described = json!({ "version": commit.version, "tool": commit.tool });
    if commit.private.is_empty()
        && commit.arguments.size() <= MAX_SHOWN_BYTES
        && commit.patch.iter().all(|operation| !new.is_private(&operation.key()))
    {
        described["arguments"] = commit.arguments.to_json();
    }
    difference.as_object().into_iter().flatten().for_each(|(key, value)| described[key] = value.clone());
    described
}
