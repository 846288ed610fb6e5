//! The edits that mend a finding.

use quick_xml::escape::escape;

use super::Document;
use crate::{Code, Diagnostic, Span};

/// One edit.
pub struct Fix {
    /// What it does.
    pub title: String,
    /// What it replaces.
    pub span: Span,
    /// With what.
    pub text: String,
}

impl Document {
    /// The fixes for some findings in a stretch of the text, and for the handler there.
    pub fn fixes(&self, diagnostics: &[Diagnostic], start: usize, end: usize) -> Vec<Fix> {
        let touched = diagnostics.iter().filter(|found| found.span.start <= end && start <= found.span.end);
        touched
            .filter_map(|found| self.suggested(found).or_else(|| self.missing_capability(found)))
            .chain(self.declaration_of_capabilities(start))
            .collect()
    }

    /// The text with one more of the tokens that its handlers need and do not declare, if there is one.
    pub fn with_missing_capability(&self) -> Option<String> {
        let Fix { span, text, .. } = self.report.diagnostics.iter().find_map(|found| self.missing_capability(found))?;
        Some([&self.text()[..span.start], &text, &self.text()[span.end..]].concat())
    }

    fn suggested(&self, found: &Diagnostic) -> Option<Fix> {
        let name = found.help.as_ref()?.strip_prefix("did you mean `")?.strip_suffix("`?")?;
        let title = format!("Change to `{name}`");
        if let Some(element) = self.around(found.span.end).last().filter(|element| element.name_span == found.span) {
            let rest = &self.text()[element.name_span.end..element.span.end];
            let end_tag =
                rest.rfind(&format!("</{}", element.name)).filter(|_| !element.is_unclosed && !rest.ends_with("/>"));
            if let Some(at) = end_tag.map(|at| at + 2) {
                let span = Span::new(found.span.start, found.span.end + at + element.name.len());
                return Some(Fix { title, span, text: format!("{name}{}{name}", &rest[..at]) });
            }
        }
        // The finding may be about a whole token, and the suggestion about its last part.
        let start = self.text()[found.span.start..found.span.end]
            .rfind([':', '.'])
            .filter(|_| !name.contains([':', '.']))
            .map_or(0, |at| at + 1);
        Some(Fix { title, span: Span::new(found.span.start + start, found.span.end), text: name.into() })
    }

    fn missing_capability(&self, found: &Diagnostic) -> Option<Fix> {
        let capability = found.message.split('`').nth(1).filter(|_| found.code == Code::MissingCapability)?;
        let handler = *self.around(found.span.end).last()?;
        let (at, text) = match handler.attribute("capabilities") {
            Some(list) => (
                self.text()[..list.written.end].strip_suffix(['"', '\''])?.len(),
                format!("{}{}", if list.value.text().trim().is_empty() { "" } else { ", " }, escape(capability)),
            ),
            None => (handler.name_span.end, format!(" capabilities=\"{}\"", escape(capability))),
        };
        Some(Fix { title: format!("Add `{capability}` to the capabilities"), span: Span::at(at), text })
    }

    fn declaration_of_capabilities(&self, offset: usize) -> Option<Fix> {
        let element = *self
            .around(offset)
            .last()
            .filter(|_| self.report.diagnostics.iter().all(|found| found.code != Code::CompilationError))?;
        let handler =
            self.report.panel.handlers.iter().find(|handler| handler.span == element.name_span && !handler.declared)?;
        let text = format!(" capabilities=\"{}\"", escape(handler.routine.capabilities.to_string()));
        Some(Fix { title: "Declare the inferred capabilities".into(), span: Span::at(handler.span.end), text })
    }
}
