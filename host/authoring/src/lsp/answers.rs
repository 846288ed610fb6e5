//! What is said of one open text. LSP counts columns in UTF-16.

use nexus_core::{Diagnostic, Limits, Severity, source};
use nexus_nxml::assist::{CompletionKind, Document, Fix};
use nexus_nxml::{Options, Span};
use serde_json::{Value as Json, json};

pub struct OpenDocument {
    uri: String,
    text: String,
    options: Options,
    document: Document,
    /// With those about schemas and modules, as `nexus check` has them.
    findings: Vec<Diagnostic>,
}

impl OpenDocument {
    pub fn new(uri: &str, text: &str, limits: &Limits, strict: bool) -> Self {
        let path =
            url::Url::parse(uri).ok().and_then(|url| url.to_file_path().ok()).unwrap_or_else(|| "panel.nxml".into());
        let options =
            Options { strict, max_bytes: limits.source_bytes, max_depth: limits.source_depth, ..Options::default() };
        let findings = source::check(text.as_bytes(), &path, strict, limits).1.diagnostics;
        Self { uri: uri.into(), text: text.into(), document: Document::new(text, &options), options, findings }
    }

    fn offset(&self, position: &Json) -> usize {
        let [line, column] = ["line", "character"].map(|key| position[key].as_u64().unwrap_or(0) as usize);
        self.document.report.source.offset_of(line, column)
    }

    fn range(&self, span: Span) -> Json {
        let [start, end] = [span.start, span.end].map(|offset| self.document.report.source.editor_position(offset));
        json!({ "start": { "line": start.0, "character": start.1 }, "end": { "line": end.0, "character": end.1 } })
    }

    pub fn diagnostics(&self) -> Vec<Json> {
        let described = self.findings.iter().map(|Diagnostic { severity, code, message, help, span, .. }| {
            let (message, severity) = (help.as_ref().map_or(message.clone(), |help| format!("{message}; {help}")), if *severity == Severity::Error { 1 } else { 2 });
            json!({ "range": self.range(*span), "severity": severity, "code": code, "source": "nexus", "message": message })
        });
        described.collect()
    }

    pub fn completion(&self, params: &Json) -> Json {
        let (typed, found) = self.document.complete(self.offset(&params["position"]));
        let items = found.into_iter().map(|completion| {
            let kind = match completion.kind {
                CompletionKind::Function => 3,
                CompletionKind::Key => 6,
                CompletionKind::Element => 7,
                CompletionKind::Attribute => 10,
                CompletionKind::Value => 12,
            };
            json!({ "label": completion.label, "kind": kind, "detail": completion.detail, "textEdit": { "range": self.range(typed), "newText": completion.label } })
        });
        items.collect()
    }

    pub fn hover(&self, params: &Json) -> Json {
        let said = self.document.hover(self.offset(&params["position"]));
        said.map(|(text, word)| json!({ "contents": { "kind": "markdown", "value": text }, "range": self.range(word) }))
            .unwrap_or_default()
    }

    pub fn definition(&self, params: &Json) -> Json {
        self.document
            .definition(self.offset(&params["position"]))
            .map(|span| json!({ "uri": self.uri, "range": self.range(span) }))
            .unwrap_or_default()
    }

    pub fn code_actions(&self, params: &Json) -> Json {
        let fixes = self.document.fixes(
            &self.findings,
            self.offset(&params["range"]["start"]),
            self.offset(&params["range"]["end"]),
        );
        let action = |Fix { title, span, text }| json!({ "title": title, "kind": "quickfix", "edit": { "changes": { &self.uri: [{ "range": self.range(span), "newText": text }] } } });
        fixes.into_iter().map(action).collect()
    }

    pub fn formatting(&self, _: &Json) -> Json {
        let formatted = nexus_nxml::format(self.text.as_bytes(), &self.options)
            .ok()
            .and_then(|bytes| String::from_utf8(bytes).ok());
        let whole = self.range(Span { start: 0, end: self.document.report.source.text().len() });
        formatted
            .filter(|text| *text != self.text)
            .into_iter()
            .map(|text| json!({ "range": whole, "newText": text }))
            .collect()
    }
}
