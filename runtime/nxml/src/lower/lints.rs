//! What is valid, but is unlikely to do what its author meant.

use serde_json::Value as Json;

use super::components::{self, Literals};
use super::{Lowering, boolean_word, values};
use crate::diagnostic::Code;
use crate::markup::Element;
use crate::{Component, Place, Prop, PropValue, Root, Snippet, Spanned, names};

/// A component, the props of which it needs one, and what comes of its having none.
const NEEDED: [(&str, &str, &str); 10] = [
    ("If", "condition", "it never shows its children"),
    ("Iterate", "items", "it never shows its children"),
    ("Form", "trigger onSubmit", "it calls nothing"),
    ("Tab", "label", "it has no name"),
    ("Dialog", "label bind value", "nothing opens it"),
    ("Link", "href", "it leads nowhere"),
    ("Image", "src file", "it shows nothing"),
    ("Download", "file trigger", "it has nothing to give"),
    ("RadioGroup", "options", "there is nothing to choose"),
    ("FileInput", "trigger onChange bind name", "its file goes nowhere"),
];

impl Lowering<'_> {
    /// Without a type, `default="0"` is a text, and adding one to it gives "01".
    pub(super) fn warn_of_missing_type(&mut self, element: &Element) {
        let is_typed = ["type", "schema", "items", "enum"].iter().any(|name| element.attribute(name).is_some());
        let Some(default) = element.attribute("default").filter(|_| !is_typed) else { return };
        let r#type = match serde_json::from_str(default.value.text()) {
            Ok(Json::Number(_)) => "number",
            Ok(Json::Bool(_)) => "boolean",
            Ok(Json::Array(_)) => "list",
            Ok(Json::Object(_)) => "object",
            _ => return,
        };
        self.findings
            .warning(Code::LikelyMistake, default.value.span(), "without a `type`, this default is a text")
            .help(format!("add type=\"{type}\", or type=\"string\" if a text is meant"));
    }

    /// Released panels rely on any other word being true, so this is no error.
    pub(super) fn warn_of_unknown_boolean(&mut self, written: &Snippet) {
        let word = written.text().trim();
        if !matches!(word, "" | "null") && !word.starts_with('{') && boolean_word(word).is_none() {
            self.findings
                .warning(Code::LikelyMistake, written.span(), format!("`{word}` is no boolean, and counts as true"))
                .suggest(word, ["true", "false"])
                .help("write true or false");
        }
    }

    fn warn_of_wrong_literal(&mut self, component: &str, prop: &Prop, text: &str) {
        let (name, is_number) = (&prop.name, values::number(text).is_some());
        let (is_right, words, wanted): (_, &[&str], _) = match components::literals(component, name) {
            Literals::Any => return,
            Literals::Words(words) => (words.contains(&text), words, format!("one of {}", words.join(", "))),
            Literals::Boolean => (
                text == name || boolean_word(text).is_some(),
                &["true", "false"],
                "true, false, or an expression in braces".into(),
            ),
            Literals::Number => (is_number, &[], "a number".into()),
            Literals::Length => (
                components::SPACES.contains(&text) || text.split_whitespace().all(is_length),
                &components::SPACES,
                format!("a number of pixels, a CSS length, or one of {}", components::SPACES.join(", ")),
            ),
            Literals::List => (false, &[], format!("a list in braces, as in {name}=\"{{$state.rows}}\"")),
            Literals::Object => (false, &[], format!("an expression in braces, as in {name}=\"{{$state.{name}}}\"")),
            Literals::Currency => (
                text.len() == 3 && text.bytes().all(|letter| letter.is_ascii_alphabetic()),
                &[],
                "a code of three letters, such as EUR".into(),
            ),
            Literals::Url(starts) => (
                starts.iter().any(|start| text.trim().to_ascii_lowercase().starts_with(start)),
                &[],
                format!("an address that starts with {}", starts.join(" or ")),
            ),
        };
        if !is_right && !text.trim().is_empty() {
            let component = if component == super::TABLE_COLUMN { "Column" } else { component };
            self.findings
                .warning(Code::LikelyMistake, prop.span, format!("the `{name}` of a <{component}> cannot be `{text}`"))
                .suggest(text, words.iter().copied())
                .help(format!("write {wanted}"));
        }
    }

    /// `keys` are those of the control's `args`.
    pub(super) fn warn_of_unknown_arguments(&mut self, component: &Component, keys: &[Spanned<String>]) {
        let mut tools = component.props.iter().filter_map(|prop| match prop.value {
            PropValue::Tool(tool) => self.panel.tools.get(tool),
            _ => None,
        });
        let (Some(tool), None) = (tools.next().filter(|tool| !tool.args.is_empty()), tools.next()) else { return };
        let known = tool.args.iter().map(|arg| arg.name.as_str());
        let code = component.binding("args").map(|args| &self.panel.bindings[args].routine.code);
        if let Some(code) = code.filter(|code| keys.is_empty() && known.clone().skip(1).any(|name| name == code.text()))
        {
            let (name, first) = (code.text(), &tool.args[0].name);
            self.findings
                .warning(
                    Code::LikelyMistake,
                    code.span(),
                    format!("unless `{name}` is an object, this gives it as `{first}`"),
                )
                .help(format!("write args=\"{{ {name}: {name} }}\""));
        }
        for key in keys.iter().take(100).filter(|key| known.clone().all(|name| name != key.value)) {
            self.findings
                .warning(Code::LikelyMistake, key.span, format!("`{}` has no argument `{}`", tool.name, key.value))
                .suggest(&key.value, known.clone())
                .help("remove it, or add the <Arg> to the tool");
        }
    }

    /// What lasts is for tools to change, which can refuse.
    pub(super) fn check_button_bind(&mut self, button: &mut Component) {
        let is_local = |place: &Place| matches!(&place.root, Root::Key(name) if self.local(name).is_some());
        if matches!(&*button.name, "Button" | "Action") && button.place("bind").is_some_and(|place| !is_local(place)) {
            self.findings
                .warning(
                    Code::LikelyMistake,
                    button.span,
                    "a button's `bind` can set only a local key, so this does nothing",
                )
                .help("name a <State local=\"true\">, or give the button a `trigger`");
            button.props.retain(|prop| prop.name != "bind");
        }
    }

    fn warn_of_unknown_fields(&mut self, form: &Component) {
        let fields = form.walk().filter(|_| form.name == "Form").flat_map(|field| &field.props);
        let names = fields.filter_map(|prop| match &prop.value {
            PropValue::Literal(name) if prop.name == "name" => Some(Spanned { value: name.clone(), span: prop.span }),
            _ => None,
        });
        self.warn_of_unknown_arguments(form, &Vec::from_iter(names));
    }

    pub(super) fn likely_mistakes(&mut self, component: &Component) {
        self.warn_of_bound_rows(component);
        self.warn_of_unknown_fields(component);

        for prop in &component.props {
            if let PropValue::Literal(text) = &prop.value
                && !is_unbraced_code(text)
            {
                self.warn_of_wrong_literal(&component.name, prop, text);
            }
        }
        let mut warn =
            |span, message: String, help: String| self.findings.warning(Code::LikelyMistake, span, message).help(help);
        let lacks = |props: &str| props.split(' ').all(|prop| component.prop(prop).is_none());
        for (name, props, outcome) in
            NEEDED.into_iter().filter(|(name, props, _)| *name == component.name && lacks(props))
        {
            let prop = props.split(' ').next().unwrap_or_default();
            warn(component.span, format!("this <{name}> has no `{prop}`, so {outcome}"), format!("add {prop}=\"…\""));
        }
        if component.literal("format") == Some("currency") && lacks("currency") {
            warn(component.span, "it does not say which currency".into(), "add one, as in currency=\"EUR\"".into());
        }
        let bound = |name| component.literal(name).and_then(values::number);
        if component.name == "Slider"
            && (bound("min").zip(bound("max")).is_some_and(|(min, max)| min >= max)
                || bound("step").is_some_and(|step| step <= 0.0))
        {
            warn(
                component.span,
                "this <Slider> cannot move".into(),
                "give it a `min` below its `max`, and a `step` above 0".into(),
            );
        }
        for prop in &component.props {
            match &prop.value {
                PropValue::Literal(name) if prop.name == "as" && !names::is_identifier(name.trim()) => warn(
                    prop.span,
                    format!("`{name}` cannot name a variable"),
                    "give one name, such as `row`; its position is then `rowIndex`".into(),
                ),
                PropValue::Literal(text) if is_unbraced_code(text) => {
                    warn(
                        prop.span,
                        format!("without braces, `{}` is plain text", prop.name),
                        format!("write {}=\"{{{}}}\"", prop.name, text.trim()),
                    );
                }
                PropValue::Handler(handler) => {
                    let code = self.panel.handlers[*handler].routine.code.text();
                    if code.ends_with(')') && !code.contains("=>") && !code.contains("function") {
                        let help = "name a tool and give it `args`, or write an arrow function: () => $tools.name({…})";
                        warn(prop.span, format!("`{}` is a call, and not something to call", prop.name), help.into());
                    }
                }
                _ => {}
            }
        }
    }
}

fn is_unbraced_code(text: &str) -> bool {
    ["$state.", "$db.", "$scope."].iter().any(|api| text.trim_start_matches(['!', '(', '[', ' ']).starts_with(api))
}

fn is_length(word: &str) -> bool {
    let unit = word.trim_start_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
    unit.len() < word.len() && ["", "px", "em", "rem", "ch", "vh", "%"].contains(&unit)
}
