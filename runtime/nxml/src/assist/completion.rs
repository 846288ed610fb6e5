//! What may be written at a place.

use super::{Document, attribute_at, kind_of, name_of};
use crate::js::{API, DbMethod, MEMBERS, TEST_API};
use crate::lower::components;
use crate::markup::Element;
use crate::view::usual_variable;
use crate::{Capability, CapabilityKind, Route, Signer, Span, Type, vocabulary};

/// One thing that may be written.
pub struct Completion {
    /// Its text.
    pub label: String,
    /// What it is.
    pub kind: CompletionKind,
    /// Its type or its purpose.
    pub detail: Option<String>,
}

/// What a completion is.
#[derive(Clone, Copy, PartialEq)]
#[expect(missing_docs, reason = "the names say it")]
pub enum CompletionKind {
    Element,
    Attribute,
    Key,
    Function,
    Value,
}

fn words<W: Into<String>>(kind: CompletionKind, words: impl IntoIterator<Item = W>) -> Vec<Completion> {
    words.into_iter().map(|word| Completion { label: word.into(), kind, detail: None }).collect()
}

fn names<'e>(kind: CompletionKind, elements: impl Iterator<Item = &'e Element>) -> Vec<Completion> {
    let completion = |element| {
        Some(Completion {
            label: name_of(element)?.into(),
            kind,
            detail: element.text("description").or(element.text("type")).map(String::from),
        })
    };
    elements.filter_map(completion).collect()
}

impl Document {
    /// The completions at an offset, and the text before it that they replace.
    pub fn complete(&self, offset: usize) -> (Span, Vec<Completion>) {
        let (start, around) = (self.word_at(offset).start, self.around(offset));
        let (before, typed) = (&self.text()[..start], Span::new(start, offset));
        if let Some(owner) = before.strip_suffix('.') {
            let owner = self.word_at(owner.trim_end_matches('?').len());
            if self.text()[..owner.start].ends_with("$db.") {
                return (typed, words(CompletionKind::Function, DbMethod::names()));
            }
            return (typed, self.members(&self.text()[owner.start..owner.end], &around));
        }
        let Some(element) = around.last() else {
            return (typed, words(CompletionKind::Element, before.ends_with('<').then_some("NexusPanel")));
        };
        let is_in_view = around.get(1).is_some_and(|section| section.name == "View");
        if before.strip_suffix(['"', '\'']).is_some_and(|call| call.ends_with("$jobs.run(")) {
            return (typed, names(CompletionKind::Function, self.declared(&["Tool", "Handler"])));
        }
        let kind = kind_of(&element.name, around.iter().rev().nth(1).copied());
        let attribute = attribute_at(element, offset);
        let is_in_code = element.is_raw() && offset >= element.inside.start && offset > element.name_span.end;
        let found = match attribute.map(|attribute| attribute.name.as_str()) {
            _ if is_in_code || self.text()[start..].starts_with('$') => words(
                CompletionKind::Key,
                API.into_iter().filter(|name| element.name == "Test" || !TEST_API.contains(name)),
            ),
            Some("capabilities") => {
                let start = self.text()[..offset].rfind([',', ' ', '\n', '"', '\'']).map_or(start, |at| at + 1);
                return (Span::new(start, offset), words(CompletionKind::Value, self.capabilities()));
            }
            Some(name) => self.values(kind, name),
            None if before.ends_with('<') => {
                let parent = around.iter().rfind(|element| element.name_span.start != start);
                let known = parent.map_or(vec!["NexusPanel"], |parent| {
                    vocabulary::entry_of(&parent.name).into_iter().flat_map(vocabulary::Entry::children).collect()
                });
                let mut found = words(
                    CompletionKind::Element,
                    if is_in_view && parent.is_some_and(|parent| parent.name != "NexusPanel") {
                        components::names().collect()
                    } else {
                        known
                    },
                );
                found.iter_mut().for_each(|completion| {
                    let entry = vocabulary::any(kind_of(&completion.label, parent.copied()));
                    completion.detail = entry.map(|entry| entry.summary().into());
                });
                found
            }
            None if before.ends_with("</") => words(CompletionKind::Element, [&element.name]),
            None if offset < element.inside.start || !self.text()[..element.inside.start].ends_with('>') => {
                let is_free = |name: &str| element.attribute(name).is_none_or(|given| given.name_span.start == start);
                let known = vocabulary::any(kind).into_iter().flat_map(vocabulary::Entry::terms);
                let completion = |(name, meaning): vocabulary::Term| Completion {
                    label: name.into(),
                    kind: CompletionKind::Attribute,
                    detail: Some(meaning.into()),
                };
                known.filter(|(name, _)| is_free(name)).map(completion).collect()
            }
            None => Vec::new(),
        };
        (typed, found)
    }

    fn members(&self, owner: &str, around: &[&Element]) -> Vec<Completion> {
        match owner {
            "$state" => names(CompletionKind::Key, self.declared(&["State", "Computed"])),
            "$db" => names(CompletionKind::Key, self.declared(&["Collection"])),
            "$args" => names(CompletionKind::Key, around.iter().flat_map(|element| element.children_named("Arg"))),
            "$tools" => names(CompletionKind::Function, self.declared(&["Tool", "Handler"])),
            "$ext" => names(CompletionKind::Key, self.declared(&["Extension"])),
            "$scope" => words(
                CompletionKind::Key,
                around
                    .iter()
                    .filter(|element| matches!(element.name.as_str(), "Iterate" | "Table"))
                    .map(|element| element.text("as").unwrap_or(usual_variable(&element.name))),
            ),
            _ => words(
                CompletionKind::Function,
                MEMBERS.iter().filter(|(name, _)| *name == owner).flat_map(|(_, members)| members.iter().copied()),
            ),
        }
    }

    fn values(&self, element: &str, attribute: &str) -> Vec<Completion> {
        let choices: &[&str] = match (element, attribute) {
            (_, name) if name == "trigger" || components::is_event(name) => {
                return names(CompletionKind::Function, self.declared(&["Tool", "Handler"]));
            }
            (_, "enabledBy" | "reset") => return names(CompletionKind::Key, self.declared(&["State"])),
            ("Table", "collection") => return names(CompletionKind::Key, self.declared(&["Collection"])),
            ("Arg", "type" | "items") => &[&Type::ALL.map(Type::name)[..], &["file"]].concat(),
            ("State" | "Computed", "type") => &Type::ALL.map(Type::name),
            ("Tool", "visibility") => &["public", "view", "internal"],
            ("Tool", "task") => &["true", "required"],
            ("Route", "method") => &Route::METHODS,
            ("Route", "verify") => &Signer::ALL.map(|(name, _)| name),
            ("NexusPanel", "scope") => &["shared", "caller"],
            ("NexusPanel", "lang") => &["js", "ts"],
            ("Lifecycle", "on") => &["mount", "unmount"],
            ("Extension", "name") => &["nexus.http", "nexus.fs", "nexus.mcp"],
            (_, "required" | "private" | "local" | "binary" | "undo" | "unique" | "show") => &["true", "false"],
            ("Handler", "audience") => &["caller", "all"],
            _ => match components::literals(element, components::main_name(element, attribute)) {
                components::Literals::Words(words) => words,
                components::Literals::Boolean => &["true", "false"],
                _ => &[],
            },
        };
        words(CompletionKind::Value, choices.iter().copied())
    }

    fn capabilities(&self) -> Vec<String> {
        let named = |kind, kinds: &[&str]| {
            Vec::from_iter(self.declared(kinds).filter_map(name_of).map(|name| Capability::new(kind, name)))
        };
        let of_panel = [
            named(CapabilityKind::Read, &["State", "Collection", "Computed"]),
            named(CapabilityKind::Write, &["State", "Collection"]),
            named(CapabilityKind::Extension, &["Extension"]),
            named(CapabilityKind::Job, &["Tool", "Handler"]),
        ];
        let fixed = Capability::QUESTIONS
            .map(|name| Capability::new(CapabilityKind::Ask, name))
            .into_iter()
            .chain(CapabilityKind::ALL.map(|kind| Capability::new(kind, Capability::ANY)));
        of_panel.into_iter().flatten().chain(fixed).map(|capability| capability.to_string()).collect()
    }
}
