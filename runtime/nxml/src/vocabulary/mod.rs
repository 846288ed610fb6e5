//! The elements and components: what each is for, and what it takes.
//!
//! The checker reads the names. Editors show the descriptions, which are Markdown, and the manual's pages on elements
//! and components are generated from what the language server says.

mod components;
mod elements;

use components::COLUMN_OF_TABLE;
pub use components::{COMMON_PROPS, COMPONENTS};

/// The name of an attribute, and what it means.
pub type Term = (&'static str, &'static str);

pub struct Entry {
    pub name: &'static str,
    /// Its first paragraph can stand alone.
    pub purpose: &'static str,
    attributes: &'static [Term],
    /// A component's own events. Any name such as `onClick` is taken, so only editors need these.
    events: &'static [Term],
    children: &'static str,
}

const fn entry(name: &'static str, purpose: &'static str) -> Entry {
    Entry { name, purpose, attributes: &[], events: &[], children: "" }
}

/// That of an element outside the view.
pub fn entry_of(element: &str) -> Option<&'static Entry> {
    elements::ELEMENTS.iter().find(|entry| entry.name == element)
}

pub fn component(name: &str) -> Option<&'static Entry> {
    COMPONENTS.iter().chain([&COLUMN_OF_TABLE]).find(|entry| entry.name == name)
}

/// That of an element or a component.
pub fn any(name: &str) -> Option<&'static Entry> {
    entry_of(name).or_else(|| component(name))
}

impl Entry {
    const fn taking(self, attributes: &'static [Term]) -> Self {
        Self { attributes, ..self }
    }

    const fn firing(self, events: &'static [Term]) -> Self {
        Self { events, ..self }
    }

    const fn holding(self, children: &'static str) -> Self {
        Self { children, ..self }
    }

    pub fn summary(&self) -> &'static str {
        self.purpose.lines().next().unwrap_or_default()
    }

    /// Its own, without the props that all components have.
    pub fn attributes(&self) -> impl Iterator<Item = &'static str> + Clone {
        self.attributes.iter().map(|(name, _)| *name)
    }

    /// All that an editor offers in its tag.
    pub fn terms(&self) -> impl Iterator<Item = Term> {
        let has_common = COMPONENTS.iter().any(|component| component.name == self.name);
        let common = if has_common { COMMON_PROPS } else { &[] };
        self.attributes.iter().chain(self.events).chain(common).copied()
    }

    pub fn children(&self) -> impl Iterator<Item = &'static str> + Clone {
        self.children.split_whitespace()
    }
}
