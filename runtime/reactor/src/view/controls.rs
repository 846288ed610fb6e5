//! Finds the control that someone operated, in the view as it is now, and works out what it asks for.

use nexus_nxml::{self as nxml, Component, Prop, PropValue, client_safe_name};
use serde_json::{Map, Value as Json, json};

use super::props::Props;
use super::traversal::{Loop, Traversal};
use super::{Address, ControlEvent, Form};
use crate::{CallError, Program, Value};

/// A control, and the components around it, outermost first, each with whether the way goes on through its `<Else>`.
pub struct ControlPath<'a> {
    pub around: Vec<(&'a Component, bool)>,
    pub control: &'a Component,
}

impl<'a> ControlPath<'a> {
    pub fn to(program: &'a Program, address: &Address) -> Result<Self, CallError> {
        let (mut around, mut control) = (Vec::new(), &program.panel.view);
        if address.source != program.hash {
            return Err(edited());
        }
        while control.number != address.component {
            let holds_it = |(inner, _): &(&Component, bool)| inner.walk().any(|part| part.number == address.component);
            let (inner, is_else) = control.inner().find(holds_it).ok_or_else(gone)?;
            around.push((std::mem::replace(&mut control, inner), is_else));
        }
        Ok(Self { around, control })
    }

    /// The bindings that decide whether the control is there, and which rows it is in.
    pub fn structure(&self) -> impl Iterator<Item = usize> {
        let deciding = |(component, _): &(&'a Component, bool)| {
            let names = if component.name == "Dialog" { ["bind", "value"] } else { ["condition", "items"] };
            names.map(|name| component.prop(name))
        };
        self.around.iter().flat_map(deciding).flatten().flat_map(PropValue::bindings)
    }

    /// Those, and the ones that decide what it does.
    pub fn bindings(&self) -> impl Iterator<Item = usize> {
        let props = ["disabled", "args", "bind", "options", "items", "group", "min", "max"]
            .into_iter()
            .filter_map(|name| self.control.prop(name));
        self.structure().chain(props.flat_map(PropValue::bindings))
    }

    /// The bindings that what it passes on can come from.
    pub fn sources(&self) -> impl Iterator<Item = usize> {
        let lists = self.around.iter().filter_map(|(component, _)| component.prop("items"));
        let props = ["args", "bind", "value", "options", "items", "values"]
            .into_iter()
            .filter_map(|name| self.control.prop(name));
        lists.chain(props).flat_map(PropValue::bindings)
    }
}

pub fn edited() -> CallError {
    CallError::Conflict("the panel was edited just now, so nothing was done; try again".into())
}

pub fn gone() -> CallError {
    CallError::Conflict("what you chose has changed or gone, so nothing was done; look again".into())
}

/// The events that a component listens to, each with the prop that says what to run.
pub fn events(component: &Component) -> impl Iterator<Item = (String, &Prop)> {
    let listeners =
        component.props.iter().filter(|prop| matches!(prop.value, PropValue::Tool(_) | PropValue::Handler(_)));
    listeners.filter(|prop| !prop.name.starts_with("on:") || component.name == "CustomComponent").map(|prop| {
        let event = match (prop.name.strip_prefix("on"), component.name.as_str()) {
            (Some(event), _) => event.trim_start_matches(':'),
            (None, "Input" | "Form") => "submit",
            (None, "Dialog") => "close",
            (None, "Chart") => "pointclick",
            (None, _) if has_value(component) => "change",
            (None, _) => "click",
        };
        (event.to_ascii_lowercase(), prop)
    })
}

fn has_value(control: &Component) -> bool {
    matches!(
        &*control.name,
        "Input" | "Select" | "Switch" | "Checkbox" | "RadioGroup" | "Slider" | "FileInput" | "Tabs"
    )
}

/// The handler that one of those props runs.
pub fn handler(program: &Program, listener: &Prop) -> Option<usize> {
    match listener.value {
        PropValue::Tool(tool) => Some(program.panel.tools[tool].handler),
        PropValue::Handler(handler) => Some(handler),
        _ => None,
    }
}

/// What `args` gave, by the names that the tool lists. A list fills the arguments in order.
pub fn named(tool: &nxml::Tool, given: &Value) -> Map<String, Json> {
    let names = tool.args.iter().map(|arg| client_safe_name(&arg.name));
    match given.to_json() {
        Json::Object(members) => members.into_iter().map(|(name, value)| (client_safe_name(&name), value)).collect(),
        Json::Array(values) => names.zip(values).collect(),
        Json::Null => Map::new(),
        value => names.zip([value]).collect(),
    }
}

/// The argument that a control's own value fills, beside those that are `given`.
pub fn own_argument<'t>(tool: &'t nxml::Tool, given: &Map<String, Json>) -> Option<&'t nxml::Arg> {
    let required = tool.args.iter().find(|arg| arg.required && !given.contains_key(&client_safe_name(&arg.name)));
    required.or(tool.args.first().filter(|_| given.is_empty()))
}

/// The members of an object that a tool has arguments for.
pub fn taken_by(tool: &nxml::Tool, offered: &Value) -> impl Iterator<Item = (String, Json)> {
    tool.args.iter().filter_map(|arg| Some((client_safe_name(&arg.name), offered.child(&arg.name)?.to_json())))
}

/// A tool's schema without the arguments that are given.
pub fn lacking(program: &Program, tool: usize, given: &Map<String, Json>) -> Map<String, Json> {
    let mut schema = program.signatures[tool].schema();
    if let Some(Json::Object(all)) = schema.get_mut("properties") {
        all.retain(|name, _| !given.contains_key(name));
    }
    if let Some(Json::Array(required)) = schema.get_mut("required") {
        required.retain(|name| name.as_str().is_none_or(|name| !given.contains_key(name)));
    }
    schema
}

/// What a control has for its tool.
pub struct ControlArguments {
    /// The value of its `args`.
    pub given: Value,
    /// An object, such as a table's row, whose members fill the arguments of their names.
    pub members: Option<Value>,
    /// Its own value.
    pub value: Option<Json>,
    /// Whether it is a `<Form>`, whose fields may fill any argument that is left.
    pub is_form: bool,
}

/// Completes the arguments with what the control offers and the person's answers, or else says what to ask.
pub fn arguments(
    program: &Program,
    tool: usize,
    control_arguments: &ControlArguments,
    answers: Option<Map<String, Json>>,
) -> Result<Json, Form> {
    let declared = &program.panel.tools[tool];
    let mut arguments = named(declared, &control_arguments.given);
    let offered = Vec::from_iter(control_arguments.members.iter().flat_map(|members| taken_by(declared, members)));
    let own = own_argument(declared, &arguments).filter(|_| offered.is_empty());
    arguments.extend(own.map(|arg| client_safe_name(&arg.name)).zip(control_arguments.value.clone()));
    for (name, value) in offered {
        arguments.entry(name).or_insert(value);
    }

    let required = declared.args.iter().filter(|arg| arg.required).map(|arg| client_safe_name(&arg.name));
    let required = Vec::from_iter(required.filter(|name| !arguments.contains_key(name)));
    // An edit may have added an argument since the form was made.
    let is_answered = |name: &String| answers.iter().flat_map(Map::keys).any(|key| client_safe_name(key) == *name);
    if !control_arguments.is_form && !required.iter().all(is_answered) {
        let schema = lacking(program, tool, &arguments);
        return Err(Form { tool: declared.name.clone(), description: declared.description.clone(), schema });
    }
    // Without a form there is nothing to answer, and no answer replaces what the view gives.
    for (name, answer) in answers.into_iter().flatten().filter(|_| control_arguments.is_form || !required.is_empty()) {
        arguments.entry(client_safe_name(&name)).or_insert(answer);
    }
    Ok(arguments.into())
}

impl ControlEvent {
    pub(crate) fn listener<'a>(&self, control: &'a Component) -> Result<&'a Prop, CallError> {
        events(control).find(|(event, _)| *event == self.r#type).map(|(_, prop)| prop).ok_or_else(gone)
    }

    /// `members` are those that the view has for it. What a chart or a widget sends comes from the page.
    pub(crate) fn control_arguments(
        &self,
        control: &Component,
        given: Value,
        members: Option<Value>,
    ) -> ControlArguments {
        let sent = self.value.as_ref().filter(|_| matches!(&*control.name, "Chart" | "CustomComponent"));
        let value = match &*control.name {
            "Chart" => sent.and_then(|point| point.get("x")),
            "CustomComponent" => sent,
            _ => self.value.as_ref().filter(|_| has_value(control)),
        };
        let members = members.or_else(|| sent.filter(|sent| sent.is_object()).map(Value::from));
        ControlArguments { given, members, value: value.cloned(), is_form: control.name == "Form" }
    }

    /// What an arrow function is given.
    pub(crate) fn as_argument(
        &self,
        control_arguments: &ControlArguments,
        answers: Option<Map<String, Json>>,
    ) -> Value {
        let fields = answers.filter(|_| control_arguments.is_form).map(Json::Object);
        let value = control_arguments.members.as_ref().map(Value::to_json).or(fields).or_else(|| self.value.clone());
        let target = json!({ "value": value, "checked": value.as_ref().and_then(Json::as_bool) });
        Value::from(&json!({ "event": {
            "type": self.r#type, "key": self.key, "value": value, "target": target,
            "shiftKey": self.shift_key, "ctrlKey": self.ctrl_key, "altKey": self.alt_key, "metaKey": self.meta_key,
        }}))
    }
}

impl<'a> Traversal<'a> {
    /// Goes to a control, through the rows that `choose` picks by their depth. It must be shown.
    pub async fn follow(
        &mut self,
        control_path: &ControlPath<'a>,
        mut choose: impl FnMut(usize, &Loop<'a>) -> Option<usize> + Send,
    ) -> Result<(), CallError> {
        for &(component, is_else) in &control_path.around {
            match component.name.as_str() {
                "If" if self.condition(component).await != Some(!is_else) => return Err(gone()),
                "Dialog" if self.props(component).await.is_closed() => return Err(gone()),
                "Iterate" | "Table" => {
                    let items = self.items(component).await.ok_or_else(gone)?;
                    if !is_else {
                        let index = choose(self.rows.len(), &items).ok_or_else(|| self.lost_row(component))?;
                        self.enter(&items, index, items.list.items().nth(index).ok_or_else(gone)?);
                    } else if !items.names.is_empty() && component.prop("id").is_none() {
                        // With an id, a filter may have emptied it.
                        return Err(gone());
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn lost_row(&self, iterate: &Component) -> CallError {
        if self.expires.is_none() || iterate.prop("key").is_some() {
            return gone();
        }
        let line = self.program.source.position(iterate.span.start).line;
        CallError::Conflict(
            format!("the row cannot be found, as rows change with the time; give the <Iterate> on line {line} a `key`")
                .into(),
        )
    }

    /// Goes to the control at an address, and gives its props.
    pub async fn reach(&mut self, control_path: &ControlPath<'a>, address: &Address) -> Result<Props<'a>, CallError> {
        let by_name = |depth: usize, items: &Loop<'a>| {
            let wanted = u64::from_str_radix(address.rows.get(depth)?, 16).ok()?;
            items.names.iter().position(|name| name.hash == wanted)
        };
        self.follow(control_path, by_name).await?;
        let props = self.props(control_path.control).await;
        if props.is("disabled", true) {
            return Err(CallError::Conflict("this control is disabled now, so nothing was done".into()));
        }
        Ok(props)
    }

    /// The row of a table, for a click on it that has no `args`.
    pub fn row_offered_by(&self, control: &Component) -> Option<Value> {
        let is_offered = control.name == nxml::TABLE_ROW && control.prop("args").is_none();
        self.rows.last().filter(|_| is_offered).map(|row| row.item.clone())
    }

    /// The value of the control's `args`.
    pub async fn given(&mut self, control: &Component) -> Result<Value, CallError> {
        match control.binding("args") {
            Some(binding) => self.exact(binding).await,
            None => Ok(Value::Null),
        }
    }
}
