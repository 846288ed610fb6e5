//! Reading the attributes and children of an element, with a finding for each that is amiss.

use serde_json::Value as Json;

use super::{Lowering, values};
use crate::diagnostic::Code;
use crate::js::literal;
use crate::markup::{Attribute, Element};
use crate::{Spanned, Type, names, vocabulary};

impl Lowering<'_> {
    /// Reports the attributes and children that this element does not take.
    pub(super) fn expect(&mut self, element: &Element) {
        self.expect_only(element, |_| true);
    }

    /// The same for an element that takes only some of its attributes here.
    pub(super) fn expect_only(&mut self, element: &Element, takes: impl Fn(&str) -> bool) {
        let Some(entry) = vocabulary::entry_of(&element.name) else { return };
        for attribute in element
            .attributes
            .iter()
            .filter(|attribute| !takes(&attribute.name) || entry.attributes().all(|name| name != attribute.name))
        {
            self.unknown_attribute(element, attribute, &Vec::from_iter(entry.attributes().filter(|name| takes(name))));
        }
        for child in element.children().filter(|child| entry.children().all(|name| name != child.name)) {
            let children = Vec::from_iter(entry.children());
            let parent = &element.name;
            self.findings
                .error(Code::ParseError, child.name_span, format!("<{}> cannot stand in <{parent}>", child.name))
                .suggest(&child.name, children.iter().copied())
                .help(match children[..] {
                    [] => format!("<{parent}> holds nothing; end its tag with `/>`"),
                    _ => format!("<{parent}> holds <{}>", children.join(">, <")),
                });
        }
    }

    pub(super) fn unknown_attribute(&mut self, element: &Element, attribute: &Attribute, known: &[&str]) {
        if let Some(Guard { outcome, help, .. }) = guard_meant_by(&element.name, attribute, known) {
            let message = format!("<{}> has no attribute `{}`, and {outcome}", element.name, attribute.name);
            return self
                .findings
                .error(Code::UnknownAttribute, attribute.name_span, message)
                .suggest(&attribute.name, known.iter().copied())
                .help(*help);
        }
        let longer = known.iter().copied().find(|name| name.starts_with(&format!("{}_", attribute.name)));
        let message = format!("<{}> has no attribute `{}`, so it is ignored", element.name, attribute.name);
        self.findings
            .warning(Code::UnknownAttribute, attribute.name_span, message)
            .suggest(longer.unwrap_or(&attribute.name), known.iter().copied())
            .help(if known.is_empty() { "remove it".into() } else { format!("it takes {}", known.join(", ")) });
    }

    pub(super) fn at_most_one<'e>(&mut self, parent: &'e Element, name: &'e str) -> Option<&'e Element> {
        for repeated in parent.children_named(name).skip(1) {
            self.findings
                .error(Code::ParseError, repeated.name_span, format!("<{}> has a second <{name}>", parent.name))
                .help("merge the two");
        }
        parent.children_named(name).next()
    }

    pub(super) fn required<'e>(&mut self, element: &'e Element, name: &str) -> Option<&'e Attribute> {
        let attribute = element.attribute(name);
        if attribute.is_none() {
            self.findings
                .error(Code::ParseError, element.name_span, format!("<{}> lacks its `{name}`", element.name))
                .help(format!("add {name}=\"...\""));
        }
        attribute
    }

    /// The `name` attribute, which must be an identifier.
    pub(super) fn name(&mut self, element: &Element) -> Option<Spanned<String>> {
        let name = &self.required(element, "name")?.value;
        let name = Spanned { value: name.text().to_owned(), span: name.span() };
        self.check_identifier(&name);
        Some(name)
    }

    pub(super) fn check_identifier(&mut self, name: &Spanned<String>) {
        if !names::is_identifier(&name.value) || name.value == "__proto__" {
            self.findings
                .error(Code::InvalidIdentifier, name.span, format!("`{}` cannot be a name", name.value))
                .help("use at most 64 ASCII letters, digits, `_` and `$`, not starting with a digit");
        }
    }

    /// An attribute that must be one of a few words.
    pub(super) fn choice<T: Copy>(&mut self, attribute: &Attribute, code: Code, choices: &[(&str, T)]) -> Option<T> {
        let text = attribute.value.text().trim();
        let found = choices.iter().find(|(word, _)| *word == text).map(|(_, value)| *value);
        if found.is_none() {
            let words: Vec<&str> = choices.iter().map(|(word, _)| *word).collect();
            self.findings
                .error(code, attribute.value.span(), format!("`{}` cannot be `{text}`", attribute.name))
                .suggest(text, words.iter().copied())
                .help(format!("use one of {}", words.join(", ")));
        }
        found
    }

    pub(super) fn flag(&mut self, element: &Element, name: &str) -> Option<bool> {
        let attribute = element.attribute(name)?;
        values::boolean_word(attribute.value.text())
            .or_else(|| self.choice(attribute, Code::ParseError, &[("true", true), ("false", false)]))
    }

    pub(super) fn type_named_by(&mut self, element: &Element, name: &str) -> Option<Type> {
        let mut choices = Type::ALL.map(|r#type| (r#type.name(), r#type)).to_vec();
        choices.push(("array", Type::List));
        Some(self.choice(element.attribute(name)?, Code::InvalidType, &choices).unwrap_or(Type::Any))
    }

    pub(super) fn number(&mut self, element: &Element, name: &str) -> Option<f64> {
        let value = &element.attribute(name)?.value;
        let number = values::number(value.text());
        if number.is_none() {
            self.findings
                .error(Code::ParseError, value.span(), format!("`{name}` must be a number, not `{}`", value.text()))
                .help("write only digits, with `.` as the decimal point");
        }
        number
    }

    pub(super) fn schema(&mut self, element: &Element) -> Option<Spanned<Json>> {
        self.schema_in(element, "schema")
    }

    pub(super) fn schema_in(&mut self, element: &Element, name: &str) -> Option<Spanned<Json>> {
        let attribute = element.attribute(name)?;
        let (schema, span) =
            (literal::read(&values::with_braces(attribute)).filter(Json::is_object), attribute.value.span());
        if schema.is_none() {
            self.findings
                .error(Code::InvalidType, span, format!("`{name}` is not a JSON object"))
                .help(format!("write a JSON Schema, such as {name}='{{\"type\": \"object\"}}'"));
        }
        schema.map(|value| Spanned { value, span })
    }

    pub(super) fn default(&mut self, element: &Element, r#type: Type) -> Option<Spanned<Json>> {
        let attribute = element.attribute("default")?;
        let span = attribute.value.span();
        let text = if r#type == Type::Object { values::with_braces(attribute) } else { attribute.value.text().into() };
        if let Some(digits) = (r#type != Type::String).then(|| literal::rounded_integer(&text)).flatten() {
            let name = element.text("name").unwrap_or_default();
            self.findings
                .error(
                    Code::InvalidDefault,
                    span,
                    format!("the default of `{name}` holds {digits}, which JavaScript would round"),
                )
                .help("keep such an integer as a string");
            return Some(Spanned { value: Json::Null, span });
        }
        if r#type == Type::Boolean {
            self.warn_of_unknown_boolean(&attribute.value);
        }
        let value = values::read(&text, r#type).unwrap_or_else(|expected| {
            self.findings
                .error(Code::InvalidDefault, span, format!("this default does not fit the type `{}`", r#type.name()))
                .help(format!("write {expected}, or change the type"));
            Json::Null
        });
        Some(Spanned { value, span })
    }
}

/// An attribute that keeps someone or something out. Ignoring a misspelt one would let that in.
struct Guard {
    elements: &'static [&'static str],
    names: &'static [&'static str],
    /// Whether the value is one that would guard. Harmless words are near the short names, as `score` is to `scope`.
    guards_with: fn(&str) -> bool,
    outcome: &'static str,
    help: &'static str,
}

const OPEN: &str = "would be open to all";
const WHO_TAKES_ROLES: &str = "a <Tool> takes `roles`, and a <Collection> takes `owner` and `roles`";

static GUARDS: [Guard; 10] = [
    Guard {
        elements: &["Collection"],
        names: &["owner", "roles", "private"],
        guards_with: |_| true,
        outcome: OPEN,
        help: WHO_TAKES_ROLES,
    },
    Guard {
        elements: &["Tool", "Resource", "Prompt", "Route", "Handler"],
        names: &["roles"],
        guards_with: |_| true,
        outcome: OPEN,
        help: WHO_TAKES_ROLES,
    },
    Guard {
        elements: &["NexusPanel"],
        names: &["scope"],
        guards_with: |value| value == "caller",
        outcome: "all callers would share its state",
        help: "write scope=\"caller\"",
    },
    Guard {
        elements: &["State"],
        names: &["private"],
        guards_with: is_on,
        outcome: OPEN,
        help: "write private=\"true\"",
    },
    Guard {
        elements: &["State"],
        names: &["local"],
        guards_with: is_on,
        outcome: "would be stored and shared",
        help: "write local=\"true\"",
    },
    Guard {
        elements: &["Tool"],
        names: &["visibility"],
        guards_with: |_| true,
        outcome: OPEN,
        help: "write `visibility`",
    },
    Guard {
        elements: &["Tool", "Prompt"],
        names: &["enabledBy"],
        guards_with: |value| !is_on(value),
        outcome: "would always be enabled",
        help: "write `enabledBy`, with the name of a boolean key",
    },
    Guard {
        elements: &["Route"],
        names: &["verify"],
        guards_with: |_| true,
        outcome: "would check no signature",
        help: "write `verify`",
    },
    Guard {
        elements: &["Handler"],
        names: &["capabilities"],
        guards_with: |_| true,
        outcome: "would get every token that its code needs",
        help: "write `capabilities`",
    },
    Guard {
        elements: &["Index"],
        names: &["unique"],
        guards_with: is_on,
        outcome: "would allow duplicates",
        help: "write unique=\"true\"",
    },
];

fn is_on(value: &str) -> bool {
    value.is_empty() || values::boolean_word(value) == Some(true)
}

fn guard_meant_by(element: &str, attribute: &Attribute, known: &[&str]) -> Option<&'static Guard> {
    // A local key has nothing to guard. And `global` is near `local`, but means the opposite.
    if element == "State" && (!known.contains(&"private") || attribute.name == "global") {
        return None;
    }
    GUARDS.iter().find(|guard| {
        guard.elements.contains(&element)
            && (guard.guards_with)(attribute.value.text().trim())
            && crate::did_you_mean(&attribute.name, guard.names.iter().copied()).is_some()
    })
}
