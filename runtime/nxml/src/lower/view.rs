//! `<View>`: components and their props.

use std::collections::HashSet;

use super::bindings::unbraced;
use super::references::Context;
use super::{Lowering, components, values};
use crate::diagnostic::Code;
use crate::js::{Form, Locals};
use crate::markup::{Attribute, Element, Node, Segment, braces};
use crate::{Child, Component, Prop, PropValue, Severity, Snippet, Visibility, names};

impl Lowering<'_> {
    pub(super) fn view(&mut self, view: &Element) {
        view.attributes.iter().for_each(|attribute| self.unknown_attribute(view, attribute, &[]));
        let mut layout = self.blank("Layout", view);
        self.fill(&mut layout, view);
        let is_alone = layout.children.len() == 1;
        self.panel.view = match layout.children.pop_if(|child| is_alone && matches!(child, Child::Component(_))) {
            Some(Child::Component(root)) => root,
            _ => layout,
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

    pub(super) fn blank(&mut self, name: &str, element: &Element) -> Component {
        self.components += 1;
        Component { name: name.into(), span: element.name_span, number: self.components, ..Component::default() }
    }

    pub(super) fn fill(&mut self, parent: &mut Component, element: &Element) {
        for node in &element.content {
            match node {
                Node::Element(element) if element.name == "Else" => self.otherwise(parent, element),
                Node::Element(element) => {
                    let is_column = parent.name == components::TABLE_ROW && element.name == "Column";
                    let name = if is_column { components::TABLE_COLUMN } else { &element.name };
                    parent.children.push(Child::Component(self.component(name, element)));
                }
                Node::Text(segments) => parent.children.push(Child::Text(self.text(segments))),
            }
        }
    }

    /// An `<Else>` belongs to the `<If>` or `<Iterate>` just before it, or failing that to the `<If>` around it.
    fn otherwise(&mut self, parent: &mut Component, element: &Element) {
        element.attributes.iter().for_each(|attribute| self.unknown_attribute(element, attribute, &[]));
        let mut content = Component::default();
        self.fill(&mut content, element);
        match parent.children.last_mut() {
            Some(Child::Component(before))
                if matches!(&*before.name, "If" | "Iterate") && before.otherwise.is_empty() =>
            {
                before.otherwise = content.children;
            }
            _ if parent.name == "If" && parent.otherwise.is_empty() => parent.otherwise = content.children,
            _ => self
                .findings
                .error(Code::ParseError, element.name_span, "this <Else> belongs to nothing")
                .help("put it just after an <If> or an <Iterate> that has no other"),
        }
    }

    fn component(&mut self, name: &str, element: &Element) -> Component {
        let mut component = self.blank(name, element);
        if name == "Table" {
            self.table(&mut component, element);
            return component;
        }
        let known = components::props(name);
        if known.is_none() {
            self.findings
                .warning(
                    Code::UnknownComponent,
                    element.name_span,
                    format!("there is no component <{name}>; only its children are shown"),
                )
                .suggest(name, components::names().filter(|_| name != "Option"))
                .help(if name == "Option" {
                    "give the <Select> its `options`"
                } else {
                    "the manual's page on components lists them all"
                });
        }
        self.add_props(&mut component, element, element.attributes.iter());
        let depth = self.loops.len();
        self.loops.extend((name == "Iterate").then(|| component.variable().into()));
        self.fill(&mut component, element);
        self.loops.truncate(depth);
        self.check_button_bind(&mut component);
        self.likely_mistakes(&component);
        component
    }

    pub(super) fn add_props<'e>(
        &mut self,
        component: &mut Component,
        element: &Element,
        attributes: impl Iterator<Item = &'e Attribute>,
    ) {
        let name = &if component.name == components::TABLE_ROW { element.name.clone() } else { component.name.clone() };
        let (known, mut keys) = (components::props(name), Vec::new());
        let taken = known.clone().unwrap_or_else(|| components::common_props().collect());
        for attribute in attributes {
            let prop = components::main_name(name, &attribute.name);
            let is_taken = components::is_event(prop) || taken.contains(&prop);
            if name == "CustomComponent" && !is_taken {
                let (value, span) = (self.plain_prop(prop, attribute), attribute.value.span());
                let name = format!("{}{}", components::WIDGET_PROP, prop.trim_start_matches("bind:"));
                component.props.push(Prop { name, span, value });
                continue;
            }
            if let Some(known) = known.as_ref().filter(|_| !is_taken) {
                self.unknown_attribute(element, attribute, known);
            }
            // What is not taken is still checked, but must not be evaluated and sent to a page.
            let value = if prop == "args" {
                let binding;
                (binding, keys) = self.args_binding(attribute);
                Some(PropValue::Expression(binding))
            } else {
                self.prop(prop, attribute, element)
            };
            if let Some(value) = value.filter(|_| is_taken) {
                component.props.retain(|earlier| earlier.name != prop);
                component.props.push(Prop { name: prop.into(), span: attribute.value.span(), value });
            }
        }
        self.warn_of_unknown_arguments(component, &keys);
    }

    fn prop(&mut self, name: &str, attribute: &Attribute, element: &Element) -> Option<PropValue> {
        Some(match name {
            "trigger" => return self.control(&unbraced(attribute), Severity::Error),
            "bind" => return self.place(unbraced(attribute)).map(PropValue::Place),
            "items" => self.items(unbraced(attribute)),
            "reset" => PropValue::Locals(self.locals_named(&attribute.value)),
            "as" => PropValue::Literal(attribute.value.text().into()),
            "key" if element.name != "Column" => {
                PropValue::Literal(key_field(unbraced(attribute).text(), element).into())
            }
            "values" => PropValue::Expression(self.args_binding(attribute).0),
            "condition" => PropValue::Expression(self.binding(unbraced(attribute))),
            _ if components::is_event(name) => return self.event(unbraced(attribute)),
            _ => self.plain_prop(name, attribute),
        })
    }

    fn plain_prop(&mut self, name: &str, attribute: &Attribute) -> PropValue {
        let is_list = matches!(name, "options" | "columns") && attribute.value.text().trim_start().starts_with('[');
        if attribute.braced || is_list || name.starts_with("bind:") {
            return PropValue::Expression(self.binding(unbraced(attribute)));
        }
        let segments = braces::segments(&attribute.value, self.findings);
        let mut shown =
            segments.iter().filter(|part| !matches!(part, Segment::Literal(text) if text.trim().is_empty()));
        match (shown.next(), shown.next()) {
            (Some(Segment::Hole(code)), None) => PropValue::Expression(self.binding(code.clone())),
            (None | Some(Segment::Literal(_)), None) => PropValue::Literal(attribute.value.text().into()),
            _ => PropValue::Template(self.text(&segments)),
        }
    }

    fn locals_named(&mut self, list: &Snippet) -> Vec<usize> {
        let find = |name: &str| {
            let (name, found) = (name.trim_start_matches("$state."), self.local(name.trim_start_matches("$state.")));
            if found.is_none() {
                self.findings
                    .error(
                        Code::UndefinedStateReference,
                        list.span(),
                        format!("there is no local key `{name}` to reset"),
                    )
                    .suggest(name, self.panel.locals.iter().map(|local| &*local.name))
                    .help("name a <State local=\"true\">; stored keys are for the tool to change");
            }
            found
        };
        values::comma_list(list.text()).filter_map(find).collect()
    }

    /// The variables that the loops around a component give to its code.
    pub(super) fn loop_variables(&self) -> Locals {
        let mut scope =
            Vec::from_iter(self.loops.iter().flat_map(|item| [item.clone(), format!("{item}Index"), "index".into()]));
        scope.sort();
        scope.dedup();
        Locals { scope, ..Locals::default() }
    }

    fn event(&mut self, code: Snippet) -> Option<PropValue> {
        if names::is_identifier(code.text()) {
            return self.control(&code, Severity::Warning);
        }
        let span = code.span();
        let analysis = self.analyse(code, Form::Callback, &self.loop_variables(), Context::Callback);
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

/// `key` names a field, but those who know other frameworks write `{item.id}`.
fn key_field<'a>(key: &'a str, iterate: &Element) -> &'a str {
    let usual = crate::view::usual_variable(&iterate.name);
    let (key, variable) = (key.trim_start_matches("$scope."), iterate.text("as").map_or(usual, str::trim));
    key.strip_prefix(variable).and_then(|rest| rest.strip_prefix('.')).unwrap_or(key)
}
