//! What an editor asks about a place in a panel. It works on text that is half written.

mod completion;
mod fixes;

use crate::diagnostic::Findings;
use crate::lower::components;
use crate::markup::{self, Attribute, Element};
use crate::{Options, Report, Span, vocabulary};
pub use completion::{Completion, CompletionKind};
pub use fixes::Fix;

/// A checked text, with its elements.
pub struct Document {
    /// What the checker found. Offsets count in its source.
    pub report: Report,
    root: Element,
}

impl Document {
    /// Reads a text.
    pub fn new(text: &str, options: &Options) -> Self {
        let report = crate::check(text.as_bytes(), options);
        let root = markup::parse(report.source.text(), options.max_depth, &mut Findings::default()).unwrap_or_default();
        Self { report, root }
    }

    fn text(&self) -> &str {
        self.report.source.text()
    }

    /// The elements around an offset, outermost first.
    fn around(&self, offset: usize) -> Vec<&Element> {
        let holds = |element: &&Element| {
            element.span.start < offset
                && (offset < element.span.end || (offset == element.span.end && !self.text()[..offset].ends_with('>')))
        };
        std::iter::successors(Some(&self.root).filter(holds), |parent| parent.children().find(holds)).collect()
    }

    /// The elements of these names in `<Data>` and `<Logic>`.
    fn declared<'a>(&'a self, kinds: &'a [&str]) -> impl Iterator<Item = &'a Element> {
        let sections = self.root.children().filter(|section| section.name != "View");
        sections.flat_map(Element::children).filter(|element| kinds.contains(&element.name.as_str()))
    }

    fn word_at(&self, offset: usize) -> Span {
        let is_part = |letter: char| letter.is_alphanumeric() || "_$".contains(letter);
        Span::new(
            self.text()[..offset].trim_end_matches(is_part).len(),
            self.text().len() - self.text()[offset..].trim_start_matches(is_part).len(),
        )
    }

    /// The element that declares the name at an offset.
    fn declaration(&self, offset: usize) -> Option<&Element> {
        let (word, around) = (self.word_at(offset), self.around(offset));
        let (before, name) = (&self.text()[..word.start], &self.text()[word.start..word.end]);
        let attribute =
            around.last().and_then(|element| attribute_at(element, offset)).map_or("", |attribute| &attribute.name);
        let follows = |starts: &[&str]| starts.iter().any(|start| before.ends_with(start));
        let kinds: &[&str] = match attribute {
            _ if follows(&["$state.", "$state?.", "$db.", "state:read:", "state:write:"]) => {
                &["State", "Collection", "Computed"]
            }
            _ if follows(&["$tools.", "jobs:run:", "$jobs.run(\"", "$jobs.run('"]) => &["Tool", "Handler"],
            _ if follows(&["$ext.", "ext:"]) => &["Extension"],
            _ if before.ends_with('.') && !follows(&["$args.", "..."]) => return None,
            "handler" => &["Handler"],
            "enabledBy" | "reset" | "bind" => &["State"],
            prop if prop == "trigger" || components::is_event(prop) => &["Tool", "Handler"],
            _ => {
                return around
                    .iter()
                    .flat_map(|element| element.children_named("Arg"))
                    .find(|arg| name_of(arg) == Some(name));
            }
        };
        self.declared(kinds).find(|element| name_of(element) == Some(name))
    }

    /// Where the name at an offset is declared.
    pub fn definition(&self, offset: usize) -> Option<Span> {
        let word = self.word_at(offset);
        let name = &self.text()[word.start..word.end];
        let in_script = |script: &Element| {
            let mut starts = self.text()[script.inside.start..script.inside.end]
                .match_indices(name)
                .map(|(at, _)| script.inside.start + at);
            let is_declared = |at: &usize| {
                ["function", "const", "let", "class"]
                    .iter()
                    .any(|keyword| self.text()[..*at].trim_end().ends_with(keyword))
            };
            starts
                .find(|at| is_declared(at) && self.word_at(*at) == Span::new(*at, at + name.len()))
                .map(|at| self.word_at(at))
        };
        match self.declaration(offset) {
            Some(element) => element.attribute("name").map(|attribute| attribute.value.span()),
            None => self.declared(&["Script"]).filter(|_| !name.is_empty()).find_map(in_script),
        }
    }

    /// What there is to say of the place, as Markdown, and the word that it is about.
    pub fn hover(&self, offset: usize) -> Option<(String, Span)> {
        let (word, around) = (self.word_at(offset), self.around(offset));
        let (element, parents) = around.split_last()?;
        let kind = kind_of(&element.name, parents.last().copied());
        if let Some(attribute) = element.attributes.iter().find(|attribute| attribute.name_span == word)
            && let Some(meaning) = meaning_of(kind, &attribute.name)
        {
            let said =
                [Some(meaning.into()), self.capabilities_of(element).filter(|_| attribute.name == "capabilities")];
            return Some((Vec::from_iter(said.into_iter().flatten()).join("\n\n"), word));
        }
        let said = match self.declaration(offset) {
            Some(declared) => {
                let tag = &self.text()[declared.span.start..declared.inside.start];
                vec![Some(format!("```xml\n{tag}\n```")), self.capabilities_of(declared)]
            }
            None if word == element.name_span => {
                vec![vocabulary::any(kind).map(|entry| entry.purpose.into()), self.capabilities_of(element)]
            }
            None => vec![self.capabilities_of(element)],
        };
        Some(Vec::from_iter(said.into_iter().flatten()).join("\n\n"))
            .filter(|text| !text.is_empty())
            .map(|text| (text, word))
    }

    /// Of a handler, or of the element that has one.
    fn capabilities_of(&self, element: &Element) -> Option<String> {
        let body = if element.name == "Handler" { element } else { element.children_named("Handler").next()? };
        let handler = self.report.panel.handlers.iter().find(|handler| handler.span == body.name_span)?;
        let capabilities =
            Vec::from_iter(handler.routine.capabilities.iter().map(|capability| format!("`{capability}`")));
        let list = if capabilities.is_empty() { "none".into() } else { capabilities.join(", ") };
        Some(format!("Capabilities ({}): {list}", if handler.declared { "declared" } else { "inferred" }))
    }
}

/// The name that the vocabulary has for a tag.
fn kind_of<'a>(tag: &'a str, parent: Option<&Element>) -> &'a str {
    let is_in_table = parent.is_some_and(|parent| parent.name == "Table");
    if is_in_table && tag == "Column" { components::TABLE_COLUMN } else { tag }
}

fn meaning_of(kind: &str, attribute: &str) -> Option<&'static str> {
    let wanted = if vocabulary::component(kind).is_some() { components::main_name(kind, attribute) } else { attribute };
    vocabulary::any(kind)?.terms().find(|(name, _)| *name == wanted).map(|(_, meaning)| meaning)
}

fn attribute_at(element: &Element, offset: usize) -> Option<&Attribute> {
    element.attributes.iter().find(|attribute| attribute.written.start < offset && offset < attribute.written.end)
}

/// The name by which code knows it.
fn name_of(element: &Element) -> Option<&str> {
    element.text("alias").or_else(|| element.text("name")?.rsplit('.').next())
}
