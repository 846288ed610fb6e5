//! The props that say what can be done with a control: its events for a page, and its tool or pointer for an agent.

use nexus_nxml::{Component, Place, PropValue, Root, Visibility};

use super::props::Props;
use super::render::Renderer;
use super::traversal::HIDDEN;
use super::{Audience, controls, fields};
use crate::Value;

impl<'a> Renderer<'_, 'a> {
    /// Whether an `Input` stores a number, or gives one to its tool.
    async fn is_numeric(&mut self, input: &'a Component, props: &Props<'a>) -> bool {
        let program = self.traversal.program;
        let tool = match (input.place("bind"), input.prop("trigger")) {
            (Some(Place { root: Root::Key(name), steps, .. }), _) if steps.is_empty() => {
                let key = program.keys.iter().chain(&program.locals).find(|key| *key.name == **name);
                return fields::wants_number(props, key.map(|key| key.r#type));
            }
            (Some(_), _) => return fields::wants_number(props, None),
            (None, Some(PropValue::Tool(tool))) => &program.panel.tools[*tool],
            _ => return false,
        };
        let takes_number = |arg: &nexus_nxml::Arg| matches!(arg.schema["type"].as_str(), Some("number" | "integer"));
        let given = if tool.args.iter().any(takes_number) { self.shown_args(input).await } else { Value::Null };
        controls::own_argument(tool, &controls::named(tool, &given)).is_some_and(takes_number)
    }

    /// Says what can be done with a component.
    pub(super) async fn control(&mut self, component: &'a Component, props: &mut Props<'a>) {
        let (program, place) = (self.traversal.program, component.place("bind"));
        let mut events: Vec<_> = controls::events(component).collect();
        if events.is_empty() && place.is_none() {
            return;
        }
        self.name(component, props);
        let is_local = place.is_some_and(|place| self.traversal.is_local(place));
        let viewer = &self.traversal.view_state.viewer;
        events.retain(|(_, prop)| !matches!(prop.value, PropValue::Tool(tool) if !program.opens(&program.panel.tools[tool], viewer)));
        if events.is_empty() && place.is_none() {
            props.set("disabled", true);
        }
        if self.traversal.view_state.is_read_only {
            events.retain(|(_, prop)| {
                controls::handler(program, prop).is_some_and(|handler| program.has_no_effects(handler))
            });
            if !is_local && (place.is_some() || events.is_empty()) {
                props.set("disabled", true);
            }
        }
        props.0.extend(place.map(|_| ("bind", if is_local { "local" } else { "shared" }.into())));
        if !events.is_empty() {
            props.set("events", Value::from_iter(events.iter().map(|(event, _)| Value::from(event.as_str()))));
        }
        let holds_enter = |(event, prop): &(String, &nexus_nxml::Prop)| {
            matches!(prop.value, PropValue::Handler(handler) if event.starts_with("key")
                && program.panel.handlers[handler].routine.code.text().contains("preventDefault"))
        };
        props.0.extend(events.iter().any(holds_enter).then(|| ("holdsEnter", true.into())));
        if let Some(PropValue::Tool(tool)) =
            events.first().map(|(_, prop)| &prop.value).filter(|_| component.name == "Form")
        {
            let given = self.shown_args(component).await;
            let schema = controls::lacking(program, *tool, &controls::named(&program.panel.tools[*tool], &given));
            props.set("schema", Value::from(&serde_json::Value::Object(schema)));
        }
        if self.traversal.view_state.audience != Audience::Agent {
            let is_numeric = component.name == "Input" && self.is_numeric(component, props).await;
            let flags = [("isNumeric", is_numeric), ("resets", component.prop("reset").is_some())];
            return props.0.extend(flags.into_iter().filter(|(_, is)| *is).map(|(name, _)| (name, true.into())));
        }

        if self.traversal.hides(component, "bind") {
            props.set("value", HIDDEN);
        } else if let Some(place) = place.filter(|_| !is_local) {
            props
                .0
                .extend(self.traversal.pointer(place, None).await.map(|pointer| ("pointer", pointer.as_str().into())));
        }
        // An agent has no local keys: it gives the tool its arguments itself.
        let reads_local =
            |prop: &str| component.binding(prop).is_some_and(|binding| !program.reads(binding).locals.is_empty());
        if reads_local("disabled") {
            props.take("disabled");
        }
        if self.traversal.hides(component, "args") {
            return;
        }
        let mut tools = events
            .iter()
            .filter_map(|(_, prop)| if let PropValue::Tool(tool) = prop.value { Some(tool) } else { None });
        if let Some(tool) = tools.find(|tool| program.panel.tools[*tool].visibility == Visibility::Public) {
            props.set("tool", program.panel.tools[tool].name.as_str());
            let tool = &program.panel.tools[tool];
            if let Some(offered) = self.traversal.row_offered_by(component) {
                let arguments = controls::taken_by(tool, &offered).collect();
                props.set("arguments", Value::from(&serde_json::Value::Object(arguments)));
            } else if component.binding("args").is_some() && !reads_local("args") {
                let arguments = controls::named(tool, &self.shown_args(component).await);
                props.set("arguments", Value::from(&serde_json::Value::Object(arguments)));
            }
        }
    }

    async fn shown_args(&mut self, component: &Component) -> Value {
        match component.binding("args") {
            Some(binding) => self.traversal.value(binding, crate::run::Mode::Value).await,
            None => Value::Null,
        }
    }
}
