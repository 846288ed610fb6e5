//! Panels: their markup, the bindings and tokens inside it, and the built form.

use nexus_core::{Findings, Limits, Severity, source};
use nexus_nxml::assist::Document;
use nexus_nxml::{Code, Options, Report, check, declare_capabilities, format, without_private_defaults};

/// Any file can be checked, formatted, fixed and edited.
pub fn nxml(input: &[u8]) {
    loaded(input);
    let report = check(input, &Options::default());
    formatting_keeps_the_verdict(input, &report);
    if report.is_valid() {
        declaring_keeps_the_tokens(input, &report);
    }
    without_private_defaults(report.source.text());
    an_editor_can_ask_anywhere(&report);
}

/// The input stands wherever a view takes a binding.
pub fn bindings(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let views = [
        format!("<Text>{text}</Text>"),
        format!("<Iterate items=\"{{$state.rows}}\" as=\"row\"><Text className=\"{text}\"/></Iterate>"),
        format!("<Button label=\"a\" onClick={{{text}}}/>"),
        format!("<Iterate items=\"{{$state.rows}}\" as=\"row\"><Input bind=\"{text}\"/></Iterate>"),
    ];
    for view in views {
        let panel = format!("<NexusPanel id='p'>{DATA}<View>{view}</View></NexusPanel>");
        formatting_keeps_the_verdict(panel.as_bytes(), &check(panel.as_bytes(), &Options::default()));
    }
}

/// A list of tokens that is accepted means the same when it is written out again.
pub fn tokens(input: &[u8]) {
    let read = |list: &str| {
        let list = list.replace('&', "&amp;").replace('"', "&quot;").replace('<', "&lt;");
        let tool = format!("<Tool name='t'><Handler capabilities=\"{list}\">return 1</Handler></Tool>");
        let panel = format!("<NexusPanel id='p'>{DATA}<Logic>{tool}</Logic></NexusPanel>");
        let report = check(panel.as_bytes(), &Options::default());
        report.is_valid().then(|| capabilities_of(&report).concat())
    };
    if let Some(list) = read(&String::from_utf8_lossy(input)) {
        assert_eq!(read(&list), Some(list));
    }
}

/// A panel, built or not, is loaded with the modules inside it, or refused with a reason.
pub fn loaded(input: &[u8]) {
    let (program, findings) = source::check_text(input, "panel", false, &Limits::default());
    assert_eq!(program.is_none(), has_error(&findings));
}

const DATA: &str =
    "<Data><State name='n' type='number'/><State name='rows' type='list'/><State name='draft' local='true'/></Data>";

fn has_error(findings: &Findings) -> bool {
    findings.diagnostics.iter().any(|found| found.severity == Severity::Error)
}

fn capabilities_of(report: &Report) -> Vec<String> {
    report.panel.handlers.iter().map(|handler| handler.routine.capabilities.to_string()).collect()
}

fn formatting_keeps_the_verdict(input: &[u8], report: &Report) {
    let text = report.source.text();
    assert!(report.diagnostics.iter().all(|found| text.get(found.span.start..found.span.end).is_some()));
    let Ok(formatted) = format(input, &Options::default()) else { return assert!(!report.is_valid()) };
    if report.is_valid() {
        let again = check(&formatted, &Options::default());
        assert!(again.is_valid(), "{:?}", again.diagnostics);
        assert_eq!(capabilities_of(&again), capabilities_of(report));
        let twice = format(&formatted, &Options::default()).unwrap();
        assert_eq!(String::from_utf8_lossy(&twice), String::from_utf8_lossy(&formatted));
    }
}

fn declaring_keeps_the_tokens(input: &[u8], report: &Report) {
    let Some(fixed) = declare_capabilities(input, &report.panel) else { return };
    let again = check(&fixed, &Options::default());
    assert!(again.is_valid(), "{:?}", again.diagnostics);
    assert_eq!(capabilities_of(&again), capabilities_of(report));
    let missing =
        |report: &Report| report.diagnostics.iter().filter(|found| found.code == Code::MissingCapability).count();
    assert_eq!(missing(&again), missing(report));
}

fn an_editor_can_ask_anywhere(report: &Report) {
    let document = Document::new(report.source.text(), &Options::default());
    let text = document.report.source.text();
    for offset in (0..=4).map(|quarter| text.floor_char_boundary(text.len() * quarter / 4)) {
        let spans = [
            Some(document.complete(offset).0),
            document.definition(offset),
            document.hover(offset).map(|(_, span)| span),
        ];
        assert!(spans.into_iter().flatten().all(|span| text.get(span.start..span.end).is_some()));
        document.fixes(&document.report.diagnostics, offset, offset);
    }
}
