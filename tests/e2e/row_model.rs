//! Random writes, queries, undos and restores on a collection, against a plain list of rows. Every store must agree.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use nexus_core::{Caller, Host, HostBuilder, UndoScope};
use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::{Value as Json, json};

use crate::support::{builder, postgres};

const FIELDS: [&str; 5] = ["a", "b", "c", "tags", "id"];
const INDEXES: [&str; 7] = ["a", "a, b", "b, a, c", "tags, b", "c, a", "c", "b"];
const WORDS: [&str; 4] = ["fig", "yam", "Crème", "東京"];

/// Each is cached, and must be what the model says after any write.
fn watched() -> [Json; 3] {
    [
        json!({ "where": { "a": 1 } }),
        json!({ "orderBy": "-b", "limit": 2 }),
        json!({ "where": { "tags": { "has": "x" } }, "limit": 3 }),
    ]
}

fn source(id: &str, indexes: &[&str], has_owner: bool) -> String {
    let indexes = String::from_iter(indexes.iter().map(|fields| format!("<Index fields='{fields}'/>")));
    let computed = watched()
        .into_iter()
        .zip(0..)
        .map(|(query, n)| format!("<Computed name='q{n}' value='$db.rows.find({query})'/>"));
    format!(
        "<NexusPanel id='{id}'><Data>
          <Collection name='rows' search='text' {}>{indexes}<Index fields='slug' unique='true'/></Collection>{}
        </Data><Logic><Tool name='run'><Arg name='steps' type='list'/><Arg name='fails' type='boolean'/><Handler>
          const results = steps.map(([method, first, second]) => {{
            try {{ return $db.rows[method](first, second) }} catch (error) {{ return error.code ?? String(error) }}
          }});
          return fails ? $fail(JSON.stringify(results.length)) : [results, $state.q0];
        </Handler></Tool></Logic></NexusPanel>",
        if has_owner { "owner='by' roles='staff'" } else { "" },
        String::from_iter(computed),
    )
}

struct Dice(TestRng);

impl Dice {
    fn below(&mut self, end: usize) -> usize {
        self.0.random_range(0..end)
    }

    fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    fn pick<T: Clone>(&mut self, all: &[T]) -> T {
        all[self.below(all.len())].clone()
    }

    /// Some texts differ only beyond the length of a key.
    fn scalar(&mut self) -> Json {
        match self.below(10) {
            0..=4 => self.pick(&[json!(0), json!(1), json!(1), json!(2), json!(-1.5), json!(1e15)]),
            5..=7 => self.pick(&["", "x", "x\0", "xy", "é"]).into(),
            _ => format!("{}{}", "x".repeat(self.pick(&[1003, 1011, 1100])), self.below(3)).into(),
        }
    }

    fn value(&mut self) -> Json {
        if self.one_in(6) { self.pick(&[Json::Null, true.into(), false.into()]) } else { self.scalar() }
    }

    fn id(&mut self) -> Json {
        if self.one_in(5) { self.pick(&["1", "k", "k/~"]).into() } else { self.below(30).into() }
    }

    fn fields(&mut self) -> Json {
        let mut row = json!({});
        for field in ["a", "b", "c", "tags", "slug", "text"] {
            let value = match field {
                "tags" => Json::from_iter((0..self.below(4)).map(|_| self.scalar())),
                "slug" => self.below(40).into(),
                "text" => format!("{} {}", self.pick(&WORDS), self.pick(&WORDS)).into(),
                _ => self.value(),
            };
            if !self.one_in(3) {
                row[field] = value;
            }
        }
        row
    }

    fn filter(&mut self) -> Json {
        let mut filter = json!({});
        for _ in 0..self.below(3) {
            let field = self.pick(&FIELDS);
            let operand = |dice: &mut Self| if field == "id" { dice.id() } else { dice.scalar() };
            filter[field] = match self.below(7) {
                _ if field == "tags" => json!({ "has": self.scalar() }),
                0..=2 => operand(self),
                3 => json!({ "in": Vec::from_iter((0..self.below(5)).map(|_| operand(self))) }),
                4 => json!({ "ne": self.value() }),
                5 => json!({ self.pick(&["gt", "gte", "lt", "lte"]): operand(self) }),
                _ => json!({ self.pick(&["gt", "gte"]): operand(self), self.pick(&["lt", "lte"]): operand(self) }),
            };
        }
        filter
    }

    fn step(&mut self, rows: &[Json]) -> Json {
        match self.below(20) {
            0..=3 => json!(["insert", self.fields()]),
            4 | 5 => {
                let mut row = self.fields();
                row["id"] = self.id();
                json!([self.pick(&["insert", "put"]), row])
            }
            6 | 7 => json!(["update", self.id(), self.fields()]),
            8 => json!(["delete", self.id()]),
            9 => json!(["get", self.id()]),
            10 | 11 => json!(["count", { "where": self.filter() }]),
            12 => json!(["aggregate", { "where": self.filter(), "groupBy": "a", "sum": "slug", "max": "b" }]),
            13 => json!(["search", self.pick(&["FIG", "creme yam", "東京"]), { "where": self.filter() }]),
            _ => {
                let fields = if self.one_in(5) { "id" } else { self.pick(&INDEXES) }
                    .split(", ")
                    .filter(|field| *field != "tags");
                let order = Vec::from_iter(
                    fields.skip(usize::from(self.one_in(3))).map(|field| format!("{}{field}", self.pick(&["", "-"]))),
                );
                let limit = (!self.one_in(4)).then(|| self.below(6));
                let after = (!rows.is_empty() && self.one_in(2)).then(|| self.pick(rows));
                json!(["find", { "where": self.filter(), "orderBy": order.join(", "), "limit": limit, "after": after }])
            }
        }
    }
}

fn rank(value: &Json) -> u8 {
    [value.is_null(), value.is_boolean(), value.is_number()].iter().position(|is| *is).unwrap_or(3) as u8
}

fn compare(one: &Json, other: &Json) -> Ordering {
    let same_type = one.as_f64().partial_cmp(&other.as_f64()).unwrap().then(one.as_str().cmp(&other.as_str()));
    rank(one).cmp(&rank(other)).then(same_type).then(one.as_bool().cmp(&other.as_bool()))
}

fn matches(row: &Json, filter: &Json) -> bool {
    filter.as_object().into_iter().flatten().all(|(field, wanted)| {
        let (value, is) = (&row[field], |one: &Json, other: &Json| compare(one, other).is_eq());
        let Some(operators) = wanted.as_object() else { return is(value, wanted) };
        operators.iter().all(|(operator, operand)| match (operator.as_str(), compare(value, operand)) {
            ("ne", order) => order.is_ne(),
            ("in", _) => operand.as_array().unwrap().iter().any(|item| is(item, value)),
            ("has", _) => value.as_array().is_some_and(|items| items.iter().any(|item| is(item, operand))),
            _ if rank(value) != rank(operand) => false,
            (operator, Ordering::Equal) => operator.ends_with('e'),
            (operator, order) => order.is_gt() == operator.starts_with('g'),
        })
    })
}

#[derive(Clone, Default)]
struct Model {
    rows: Vec<Json>,
    last_id: u64,
    has_owner: bool,
}

impl Model {
    fn visible(&self, caller: &str) -> impl Iterator<Item = &Json> {
        self.rows.iter().filter(move |row| !self.has_owner || caller == "staff" || row["by"] == caller)
    }

    fn get(&self, id: &Json) -> Option<&Json> {
        self.rows.iter().find(|row| row["id"] == *id)
    }

    fn set(&mut self, id: &Json, row: Option<Json>) {
        self.rows.retain(|row| row["id"] != *id);
        self.last_id = self.last_id.max(id.as_u64().filter(|_| row.is_some()).unwrap_or(0));
        self.rows.extend(row);
    }

    fn clashes(&self, row: &Json) -> bool {
        let is_twin =
            |other: &Json| other["id"] != row["id"] && other["slug"] == row["slug"] && other["by"] == row["by"];
        !row["slug"].is_null() && self.rows.iter().any(is_twin)
    }

    fn find(&self, caller: &str, query: &Json) -> Vec<Json> {
        let mut order =
            Vec::from_iter(query["orderBy"].as_str().unwrap_or("").split(", ").filter(|field| !field.is_empty()));
        order.push(if order.last().is_some_and(|last| last.starts_with('-')) { "-id" } else { "id" });
        let in_order = |one: &Json, other: &Json| {
            let by = |field: &&str| match field.strip_prefix('-') {
                Some(field) => compare(&other[field], &one[field]),
                None => compare(&one[field], &other[field]),
            };
            order.iter().map(by).fold(Ordering::Equal, Ordering::then)
        };
        let is_wanted = |row: &&Json| {
            matches(row, &query["where"]) && (query["after"].is_null() || in_order(row, &query["after"]).is_gt())
        };
        let mut rows = Vec::from_iter(self.visible(caller).filter(is_wanted).cloned());
        rows.sort_by(in_order);
        rows.truncate(query["limit"].as_u64().map_or(usize::MAX, |limit| limit as usize));
        rows
    }

    fn write(&mut self, caller: &str, mut row: Json) -> Json {
        if self.has_owner {
            row["by"] = self.get(&row["id"]).map_or(caller.into(), |before| before["by"].clone());
        }
        if self.clashes(&row) {
            return "CONFLICT".into();
        }
        self.set(&row["id"], Some(row.clone()));
        row
    }

    fn run(&mut self, caller: &str, step: &Json) -> Json {
        let (first, second) = (&step[1], &step[2]);
        let own = |id: &Json| self.visible(caller).find(|row| row["id"] == *id).cloned();
        match step[0].as_str().unwrap() {
            "insert" | "put" if first["id"].is_null() => {
                let mut row = first.clone();
                row["id"] = (self.last_id + 1).into();
                self.write(caller, row)
            }
            method @ ("insert" | "put") => match self.get(&first["id"]) {
                Some(_) if method == "insert" || own(&first["id"]).is_none() => "CONFLICT".into(),
                _ => self.write(caller, first.clone()),
            },
            "update" => own(first).map_or("NOT_FOUND".into(), |mut row| {
                row.as_object_mut().unwrap().extend(second.as_object().unwrap().clone());
                self.write(caller, row)
            }),
            "delete" => own(first).map(|_| self.set(first, None)).is_some().into(),
            "get" => own(first).into(),
            "find" => self.find(caller, first).into(),
            "count" => self.find(caller, first).len().into(),
            "search" => {
                let words = first.as_str().unwrap().to_lowercase().replace("creme", "Crème");
                let has_word = |row: &Json| {
                    row["text"].as_str().is_some_and(|text| words.split(' ').any(|word| text.contains(word)))
                };
                self.find(caller, second).into_iter().filter(has_word).collect()
            }
            _ => {
                let rows = self.find(caller, &json!({ "where": first["where"], "orderBy": "a" }));
                let group = |rows: &[Json]| {
                    let (sum, max) =
                        (rows.iter().filter_map(|row| row["slug"].as_u64()), rows.iter().map(|row| &row["b"]));
                    json!({ "a": rows[0]["a"], "count": rows.len(), "sum": { "slug": sum.sum::<u64>() }, "max": { "b": max.max_by(|one, other| compare(one, other)) } })
                };
                rows.chunk_by(|one, other| compare(&one["a"], &other["a"]).is_eq()).map(group).collect()
            }
        }
    }
}

/// The ids, and the fields or else the empty text, in which two states differ.
fn differences(before: &Model, after: &Model) -> BTreeSet<(String, String)> {
    let of_row = |id: &Json| match before.get(id).zip(after.get(id)) {
        Some((old, new)) => {
            let fields = old.as_object().unwrap().keys().chain(new.as_object().unwrap().keys());
            Vec::from_iter(
                fields.filter(|field| old.get(field) != new.get(field)).map(|field| (id.to_string(), field.clone())),
            )
        }
        None => vec![(id.to_string(), String::new())],
    };
    before.rows.iter().chain(&after.rows).flat_map(|row| of_row(&row["id"])).collect()
}

/// The state without the commit that made `version`, unless a later one or a unique value is in the way.
fn without(states: &[Model], version: usize) -> Option<Model> {
    let (before, mut now) = (&states[version - 1], states.last()?.clone());
    let (own, later) = (
        differences(before, &states[version]),
        states[version..].windows(2).flat_map(|pair| differences(&pair[0], &pair[1])),
    );
    for (id, field) in later {
        own.iter()
            .all(|(own_id, own)| *own_id != id || (*own != field && !own.is_empty() && !field.is_empty()))
            .then_some(())?;
    }
    for (id, field) in own {
        let id = serde_json::from_str(&id).unwrap();
        let row = match (before.get(&id), now.get(&id).cloned()) {
            (Some(old), Some(mut row)) => {
                row.as_object_mut()?.shift_remove(&field);
                row.as_object_mut()?.extend(old.get(&field).map(|value| (field, value.clone())));
                Some(row)
            }
            (old, _) => old.cloned(),
        };
        now.set(&id, row);
    }
    (!now.rows.iter().any(|row| now.clashes(row))).then_some(now)
}

/// Numbers as JavaScript has them, so that 1e15 equals its digits.
fn plain(value: impl serde::Serialize) -> Json {
    nexus_reactor::Value::from(&json!(value)).to_json()
}

async fn play(host: &Host, case: u64) {
    let mut dice = Dice(TestRng::from_seed(
        RngAlgorithm::ChaCha,
        &std::array::from_fn::<u8, 32, _>(|at| case.to_le_bytes()[at % 8]),
    ));
    let (id, has_owner) = (format!("case{case}"), case % 2 == 1);
    let edited =
        |dice: &mut Dice| source(&id, &Vec::from_iter(INDEXES.into_iter().filter(|_| dice.one_in(2))), has_owner);
    let (panel, operator) = (host.load(edited(&mut dice)).await.unwrap(), Caller::new("app").operator());
    // By version. Only the calls since the last restore or undo are undone at random.
    let (mut states, mut undoable) = (vec![Model { has_owner, ..Model::default() }], Vec::new());
    for round in 0..40 {
        let (name, mut model) = (dice.pick(&["one", "two", "staff"]), states.last().unwrap().clone());
        let caller = panel.with_caller(Caller::new(name).with_roles([name]));
        match dice.below(16) {
            0 => panel.reload(edited(&mut dice)).await.unwrap(),
            1 => {
                let version = dice.below(states.len());
                panel.reactor().restore(version as u64, &operator).await.unwrap();
                (model.rows, undoable) = (states[version].rows.clone(), Vec::new());
            }
            2 | 3 if !undoable.is_empty() => {
                let version = dice.pick(&undoable);
                let (undone, expected) = (
                    panel.reactor().undo(Some(version as u64), &operator, UndoScope::Anyone).await,
                    without(&states, version),
                );
                assert_eq!(
                    undone.as_ref().err().map(|error| error.code()),
                    expected.is_none().then_some("CONFLICT"),
                    "case {case}: {undone:?}"
                );
                expected.into_iter().for_each(|expected| (model, undoable) = (expected, Vec::new()));
            }
            _ => {
                let steps = Vec::from_iter((0..1 + dice.below(12)).map(|_| plain(dice.step(&model.rows))));
                let (fails, mut changed) = (dice.one_in(10), model.clone());
                let outcome = caller.call("run", json!({ "steps": steps, "fails": fails })).await;
                assert_eq!(outcome.is_err(), fails, "case {case}: {outcome:?}");
                if let Ok(outcome) = outcome {
                    let [results, seen] = [0, 1].map(|at| outcome.value.as_ref().unwrap()[at].clone());
                    for (step, mut result) in steps.iter().zip(results.as_array().unwrap().clone()) {
                        if step[0] == "search" {
                            result.as_array_mut().unwrap().sort_by(|one, other| compare(&one["id"], &other["id"]));
                        }
                        assert_eq!(result, changed.run(name, step), "case {case}, round {round}: {name} {step}");
                    }
                    assert_eq!(seen, json!(changed.find(name, &watched()[0])));
                    undoable.extend((outcome.version as usize == states.len()).then_some(states.len()));
                    model = changed;
                }
            }
        }
        let computed = caller.read(&format!("nexus://{id}/computed")).await.unwrap();
        for (query, n) in watched().iter().zip(0..) {
            assert_eq!(
                computed[format!("q{n}")],
                json!(model.find(name, query)),
                "case {case}, round {round}: {query}"
            );
        }
        let all = panel.use_rows("rows", nexus_core::DbMethod::Find, &Json::Null, &Json::Null).await.unwrap();
        assert_eq!(all, json!(model.find("staff", &json!({}))), "case {case}, round {round}");
        states.resize(panel.reactor().state().await.unwrap().0 as usize + 1, model);
    }
}

async fn agrees_with_the_model(builder: HostBuilder, first_case: u64) {
    // PROPTEST_CASES sets a longer run.
    let (host, cases) =
        (builder.build().unwrap(), std::env::var("PROPTEST_CASES").map_or(16, |cases| cases.parse().unwrap()));
    for case in first_case..first_case + cases {
        play(&host, case).await;
    }
}

#[tokio::test]
async fn in_memory() {
    agrees_with_the_model(builder(), 0).await;
}

#[tokio::test]
async fn in_sqlite() {
    let home = tempfile::tempdir().unwrap();
    agrees_with_the_model(builder().sqlite(home.path()), 1 << 20).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, which tests/run starts"]
async fn in_postgres() {
    agrees_with_the_model(builder().postgres(postgres::new_database().await), 2 << 20).await;
}
