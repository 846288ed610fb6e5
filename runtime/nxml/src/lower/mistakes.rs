//! What is valid in a view, but is unlikely to do what its author meant.

use super::Lowering;
use crate::diagnostic::Code;
use crate::{Component, PropValue, names};

impl Lowering<'_> {
    pub(super) fn likely_mistakes(&mut self, component: &Component) {
        let mut warn =
            |span, message: String, help: String| self.findings.warning(Code::LikelyMistake, span, message).help(help);
        let needed = [("If", "condition"), ("Iterate", "items")].into_iter().find(|(name, _)| *name == component.name);
        if let Some((name, prop)) = needed.filter(|(_, prop)| component.prop(prop).is_none()) {
            warn(
                component.span,
                format!("this <{name}> has no `{prop}`, so it never shows its children"),
                format!("add {prop}=\"{{…}}\""),
            );
        }
        for prop in &component.props {
            match &prop.value {
                PropValue::Literal(name) if prop.name == "as" && !names::is_identifier(name.trim()) => warn(
                    prop.span,
                    format!("`{name}` cannot name a variable"),
                    "give one name, such as `row`; its position is then `rowIndex`".into(),
                ),
                PropValue::Literal(text)
                    if ["$state.", "$scope."]
                        .iter()
                        .any(|api| text.trim_start_matches(['!', '(', '[', ' ']).starts_with(api)) =>
                {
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
