//! `<View>`: components, their props, and the bindings in them.

use std::collections::HashSet;

use super::references::Context;
use super::{Lowering, components};
use crate::diagnostic::Code;
use crate::js::{self, Form, Locals};
use crate::markup::{Attribute, Element, Node, Segment, braces};
use crate::{Child, Component, Prop, PropValue, Routine, Severity, Snippet, TextPart, Visibility, names};

impl Lowering<'_> {
    pub(super) fn view(&mut self, view: &Element) {
        view.attributes.iter().for_each(|attribute| self.unknown_attribute(view, attribute, &[]));
        let mut children = self.content(view, &Locals::default());
        let is_alone = children.len() == 1;
        self.panel.view = match children.pop_if(|child| is_alone && matches!(child, Child::Component(_))) {
            Some(Child::Component(root)) => root,
            _ => Component { name: "Layout".into(), span: view.name_span, props: Vec::new(), children },
        };
        let mut ids = HashSet::new();
        for prop in self.panel.view.walk().flat_map(|component| &component.props).filter(|prop| prop.name == "id") {
            if let PropValue::Literal(id) = &prop.value
                && !ids.insert(id)
            {
                self.findings
                    .error(Code::DuplicateViewId, prop.span, format!("two components have the id `{id}`"))
                    .help("rename one");
            }
        }
    }

    fn content(&mut self, parent: &Element, locals: &Locals) -> Vec<Child> {
        let lower = |node: &Node| match node {
            Node::Element(element) => Child::Component(self.component(element, locals)),
            Node::Text(segments) => Child::Text(self.text(segments, locals)),
        };
        parent.content.iter().map(lower).collect()
    }

    fn component(&mut self, element: &Element, locals: &Locals) -> Component {
        let name = &element.name;
        let known = components::props(name);
        if known.is_none() {
            self.findings
                .warning(
                    Code::UnknownComponent,
                    element.name_span,
                    format!("there is no component <{name}>; only its children are shown"),
                )
                .suggest(name, components::names())
                .help("the language reference lists the components");
        }
        let mut props = Vec::new();
        for attribute in &element.attributes {
            let prop = components::main_name(name, &attribute.name);
            if let Some(known) = known.as_ref().filter(|known| !known.contains(&prop))
                && !components::is_event(prop)
                && name != "CustomComponent"
            {
                self.unknown_attribute(element, attribute, known);
            }
            let value = self.prop(prop, attribute, locals);
            props.extend(value.map(|value| Prop { name: prop.into(), span: attribute.value.span(), value }));
        }
        let inner = (name == "Iterate").then(|| loop_variables(element, locals));
        let children = self.content(element, inner.as_ref().unwrap_or(locals));
        Component { name: name.clone(), span: element.name_span, props, children }
    }

    fn prop(&mut self, name: &str, attribute: &Attribute, locals: &Locals) -> Option<PropValue> {
        let unbraced = || if attribute.braced { attribute.value.trim() } else { without_braces(&attribute.value) };
        Some(match name {
            "trigger" => return self.control(&unbraced(), Severity::Error),
            "bind" => self.place(unbraced(), locals),
            "args" => PropValue::Expression(self.binding(arguments(attribute, unbraced()), locals)),
            _ if components::is_event(name) => return self.event(unbraced(), locals),
            _ if attribute.braced || matches!(name, "condition" | "items") || name.starts_with("bind:") => {
                PropValue::Expression(self.binding(unbraced(), locals))
            }
            _ => {
                let segments = braces::segments(&attribute.value, self.findings);
                let mut shown =
                    segments.iter().filter(|part| !matches!(part, Segment::Literal(text) if text.trim().is_empty()));
                match (shown.next(), shown.next()) {
                    (Some(Segment::Hole(code)), None) => PropValue::Expression(self.binding(code.clone(), locals)),
                    (None | Some(Segment::Literal(_)), None) => PropValue::Literal(attribute.value.text().into()),
                    _ => PropValue::Template(self.text(&segments, locals)),
                }
            }
        })
    }

    fn text(&mut self, segments: &[Segment], locals: &Locals) -> Vec<TextPart> {
        let lower = |segment: &Segment| match segment {
            Segment::Literal(text) => TextPart::Literal(text.clone()),
            Segment::Hole(code) => TextPart::Hole(self.binding(code.clone(), locals)),
        };
        segments.iter().map(lower).collect()
    }

    fn binding(&mut self, code: Snippet, locals: &Locals) -> Routine {
        let analysis = self.analyse(code, Form::Expression, locals, Context::View);
        self.read_only(analysis)
    }

    fn place(&mut self, code: Snippet, locals: &Locals) -> PropValue {
        let span = code.span();
        let analysis = self.analyse(code, Form::Expression, locals, Context::View);
        let mentions = &analysis.mentions;
        let is_place = match (mentions.path_root.as_deref(), mentions.members.first()) {
            (Some("$state"), Some((_, key))) => !self.panel.computed.iter().any(|computed| computed.name == key.value),
            (Some("$scope"), first) => first.is_some(),
            (Some(root), _) => locals.contains(root),
            (None, _) => false,
        };
        if analysis.is_valid && !is_place {
            self.findings
                .error(Code::UndefinedStateReference, span, "`bind` does not name a place in state")
                .help("write `$state.key`, a path inside a key, or a field of a loop variable");
        }
        PropValue::Place(self.read_only(analysis))
    }

    fn event(&mut self, code: Snippet, locals: &Locals) -> Option<PropValue> {
        if names::is_identifier(code.text()) {
            return self.control(&code, Severity::Warning);
        }
        let span = code.span();
        let analysis = self.analyse(code, Form::Callback, locals, Context::View);
        Some(PropValue::Handler(self.add_handler(analysis, span)))
    }

    fn control(&mut self, name: &Snippet, if_unknown: Severity) -> Option<PropValue> {
        let (name, span) = (name.text(), name.span());
        let Some((index, tool)) =
            self.controls.get(name).and_then(|&index| Some((index, self.panel.tools.get(index)?)))
        else {
            self.unknown_tool(name, span, if_unknown);
            return None;
        };
        if tool.visibility == Visibility::Internal {
            self.findings
                .error(Code::UndefinedToolReference, span, format!("`{name}` is internal, so the view cannot call it"))
                .help("give the tool visibility=\"view\"");
        }
        Some(PropValue::Tool(index))
    }
}

/// For props that are expressions with or without braces around them.
fn without_braces(value: &Snippet) -> Snippet {
    let value = value.trim();
    let last = value.text().len().saturating_sub(1);
    if value.text().starts_with('{') && braces::closing(value.text()) == Some(last) {
        value.slice(1..last).trim()
    } else {
        value
    }
}

/// In `args`, braces hold either an expression or the members of an object: `{expr}`, `{ name: expr }`.
fn arguments(attribute: &Attribute, unbraced: Snippet) -> Snippet {
    let had_braces = attribute.braced || attribute.value.text().trim().len() > unbraced.text().len();
    if !had_braces || !js::is_object_body(unbraced.text()) {
        return unbraced;
    }
    let mut object = Snippet::default();
    object.push_generated("{");
    object.append(&unbraced);
    object.push_generated("\n}");
    object
}

fn loop_variables(iterate: &Element, outer: &Locals) -> Locals {
    let item = iterate.text("as").map_or("item", str::trim);
    let mut inner = outer.clone();
    for variable in [item.to_owned(), format!("{item}Index"), "index".to_owned()] {
        if !inner.contains(&variable) {
            inner.scope.push(variable);
        }
    }
    inner
}
