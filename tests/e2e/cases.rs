//! Runs the data-driven tests: `tests/cases/*.toml` for the language, `tests/library-cases.json` for its built-ins.

use std::fs;
use std::path::Path;

use nexus_catalog::Catalog;
use nexus_core::tool_names::Naming;
use nexus_core::{Caller, Limits};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::support::{builder, load, panel, repository, tool};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    case: Vec<Case>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    name: String,
    source: String,
    #[serde(default)]
    strict: bool,
    /// Every finding, as `CODE LINE [words in its message or help]`.
    #[serde(default)]
    diagnostics: Vec<String>,
    /// The exact capabilities of some tools.
    #[serde(default)]
    tokens: toml::Table,
    #[serde(default)]
    steps: Vec<Step>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Step {
    call: Option<String>,
    arguments: Option<String>,
    read: Option<String>,
    /// JSON. State and computed values are compared whole, and anything else by the members that are listed.
    expect: Option<String>,
    /// Words in the error.
    error: Option<String>,
}

fn ensure(holds: bool, actual: impl std::fmt::Display) -> Result<(), String> {
    if holds { Ok(()) } else { Err(nexus_reactor::shorten(&format!("got {actual}"), 2000)) }
}

fn has_members(actual: &Json, expected: &Json) -> bool {
    match (actual, expected) {
        (Json::Array(actual), Json::Array(expected)) => {
            actual.len() == expected.len() && actual.iter().zip(expected).all(|(a, e)| has_members(a, e))
        }
        _ => expected
            .as_object()
            .unwrap()
            .iter()
            .all(|(name, value)| actual.get(name) == Some(value).filter(|value| *value != "<absent>")),
    }
}

impl Case {
    async fn run(&self) -> Result<(), String> {
        let (_, findings) =
            nexus_core::source::check(self.source.as_bytes(), Path::new("p.nxml"), self.strict, &Limits::default());
        let matches = |(found, expected): (&nexus_core::Diagnostic, &String)| {
            let words = format!("{expected} ")
                .strip_prefix(&format!("{} {} ", found.code, found.position.line))
                .map(|words| words.trim().to_owned());
            words.is_some_and(|words| {
                found.message.contains(&words) || found.help.as_ref().is_some_and(|help| help.contains(&words))
            })
        };
        ensure(
            findings.diagnostics.len() == self.diagnostics.len()
                && findings.diagnostics.iter().zip(&self.diagnostics).all(matches),
            &findings,
        )?;
        if self.steps.is_empty() && self.tokens.is_empty() {
            return Ok(());
        }

        let host = builder().strict(self.strict).build().unwrap();
        let panel = host.load(&self.source).await.map_err(|error| error.to_string())?;
        let program = panel.reactor().program();
        for (name, expected) in &self.tokens {
            let tokens =
                program.capabilities(program.panel.tools.iter().find(|tool| tool.name == *name).unwrap().handler);
            ensure(expected.as_str() == Some(&tokens.to_string()), format!("{name} = {tokens}"))?;
        }
        let catalog = Catalog::new(&host, Naming::Own);
        for (number, step) in self.steps.iter().enumerate() {
            step.run(&catalog).await.map_err(|actual| format!("step {}: {actual}", number + 1))?;
        }
        Ok(())
    }
}

impl Step {
    async fn run(&self, catalog: &Catalog) -> Result<(), String> {
        let parse = |text: &Option<String>| serde_json::from_str::<Json>(text.as_deref().unwrap_or("{}")).unwrap();
        let expected = parse(&self.expect);
        if let Some(resource) = self.read.as_deref() {
            let actual: Json = serde_json::from_str(
                catalog.read(&format!("nexus://p/{resource}"), &Caller::new("test").into()).await.unwrap()["contents"]
                    [0]["text"]
                    .as_str()
                    .unwrap(),
            )
            .unwrap();
            return ensure(
                if matches!(resource, "state" | "computed") {
                    actual == expected
                } else {
                    has_members(&actual, &expected)
                },
                actual,
            );
        }
        let answer =
            catalog.call(self.call.as_ref().unwrap(), &parse(&self.arguments), &Caller::new("tester").into()).await;
        let actual = answer.map_err(|refusal| nexus_core::CallError::from(refusal).to_string())?.into_object();
        let says =
            self.error.as_ref().is_none_or(|words| actual["error"].as_str().is_some_and(|error| error.contains(words)));
        ensure(actual["success"] == expected.get("code").is_none() && says && has_members(&actual, &expected), actual)
    }
}

#[tokio::test]
async fn the_language_behaves_as_its_cases_say() {
    let (mut count, mut failures) = (0, Vec::new());
    for entry in fs::read_dir(repository().join("tests/cases")).unwrap() {
        let path = entry.unwrap().path();
        for case in toml::from_str::<File>(&fs::read_to_string(&path).unwrap()).unwrap().case {
            count += 1;
            failures.extend(
                case.run()
                    .await
                    .err()
                    .map(|reason| format!("{:?}: {}: {reason}", path.file_name().unwrap(), case.name)),
            );
        }
    }
    assert!(count > 0 && failures.is_empty(), "{} of {count} cases failed:\n{}", failures.len(), failures.join("\n"));
}

/// The expected values are what Node gives for the same code.
#[tokio::test]
async fn the_added_built_ins_behave_as_in_node() {
    let cases: Vec<Json> = serde_json::from_str(include_str!("../library-cases.json")).unwrap();
    let tools =
        cases.iter().enumerate().map(|(number, case)| tool(&format!("t{number}"), case["code"].as_str().unwrap()));
    let panel = load(&panel(&[], &String::from_iter(tools))).await;
    for (number, case) in cases.iter().enumerate() {
        let result =
            panel.call(&format!("t{number}"), json!({})).await.map(|outcome| outcome.value.unwrap_or_default());
        assert_eq!(result.map_err(|error| error.to_string()), Ok(case["expected"].clone()), "{}", case["code"]);
    }
}
