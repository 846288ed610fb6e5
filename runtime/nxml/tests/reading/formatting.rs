//! Formatting keeps what a panel means, and its comments, and has nothing left to do the second time.

use nexus_nxml::{Options, check, format};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const ATTRIBUTES: [&str; 8] = [
    r#"label="a  b""#,
    r#"label='say "hi"'"#,
    "label=\"two\n   lines\"",
    "label={$state.n > 1 ? 'é' : `}\n  ${1}`}",
    r#"className="{$state.n} &amp; more, and more, and more, so that a line with it is well over any width""#,
    "disabled",
    "color = 'red'",
    "onClick={() => {\n$state.n++ }}",
];
const TEXTS: [&str; 8] =
    ["word", "one\n     two", "two  words", "{$state.n}", "é &lt; {1 < 2}", "<!-- note -->", "{`a\n    b`}", "it's"];
const BODIES: [&str; 5] = [
    "return 1",
    "const a = `one\n      two\n`;\n        return a",
    "// note\n\t\tif (1 < 2) {\n\t\t\treturn '</b>'\n\t\t}",
    "<![CDATA[ return 1 && 2 ]]>",
    "return 'a\\\n     b'",
];

fn space() -> impl Strategy<Value = &'static str> {
    prop::sample::select(&["", " ", "\n", "\n\n\n   ", "\t", "\r\n"][..])
}

fn spaced(parts: impl Strategy<Value = String>, gap: &'static str) -> impl Strategy<Value = String> {
    let parts = prop::collection::vec((parts, space()), 0..4);
    parts.prop_map(move |parts| parts.iter().map(|(part, space)| format!("{gap}{part}{space}")).collect())
}

fn one_of(texts: &'static [&str]) -> impl Strategy<Value = String> {
    prop::sample::select(texts).prop_map(String::from)
}

fn panels() -> impl Strategy<Value = String> {
    let view = one_of(&TEXTS).prop_recursive(4, 24, 4, |inner| {
        (one_of(&["Text", "Row", "Button", "Markdown"]), spaced(one_of(&ATTRIBUTES), " "), space(), spaced(inner, ""))
            .prop_map(|(name, attributes, space, children)| format!("<{name}{attributes}>{space}{children}</{name}>"))
    });
    (spaced(view, ""), one_of(&BODIES), space(), space()).prop_map(|(view, body, a, b)| {
        format!(
            "<!-- note -->{a}<NexusPanel id='p'>{b}<Data>{a}<State name='n'{b} type='number'/></Data><Logic>{b}<!-- note -->\
             <Tool name='t'><Handler>{a}{body}{b}</Handler></Tool></Logic>{a}<View>{view}</View></NexusPanel>"
        )
    })
}

/// The view as the checker understands it, and the handlers, without the places of things.
fn meaning(text: &[u8]) -> Option<String> {
    let report = check(text, &Options::default());
    let is_valid = report.diagnostics.iter().all(|found| found.severity != nexus_nxml::Severity::Error);
    let panel = &report.panel;
    // Only inside a string does the indentation of code matter.
    let handlers =
        panel.handlers.iter().map(|handler| {
            let pieces = handler.routine.code.text().split(['`', '\'']).enumerate();
            let pieces = pieces.map(|(index, piece)| {
                if index % 2 == 1 { piece.into() } else { Vec::from_iter(piece.split_whitespace()).join(" ") }
            });
            (Vec::from_iter(pieces), handler.routine.capabilities.to_string())
        });
    is_valid.then(|| format!("{} {:?}", crate::outline(&panel.view, panel), Vec::from_iter(handlers)))
}

proptest! {
    #![proptest_config(Config { cases: 600, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Config::default() })]

    #[test]
    fn formatting_changes_only_the_layout(source in panels()) {
        let before = meaning(source.as_bytes());
        prop_assume!(before.is_some());
        let once = format(source.as_bytes(), &Options::default()).unwrap();
        prop_assert_eq!(meaning(&once), before);
        prop_assert_eq!(String::from_utf8_lossy(&once).matches("note").count(), source.matches("note").count());
        prop_assert_eq!(format(&once, &Options::default()).unwrap(), once);
    }
}
