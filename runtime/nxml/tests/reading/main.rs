//! What only the tree can show. `tests/cases` covers the rest of the language through running panels.

mod formatting;

use nexus_nxml::{Child, Code, Component, Options, Panel, PropValue, Report, TextPart, check, declare_capabilities};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn report(source: impl AsRef<[u8]>) -> Report {
    check(source.as_ref(), &Options::default())
}

/// The view in a short form: `{..}` is an expression, and `"a"+{..}` text with holes.
fn outline(component: &Component, panel: &Panel) -> String {
    let code = |binding: usize| panel.bindings[binding].routine.code.text();
    let text = |parts: &[TextPart]| {
        let shown = parts.iter().map(|part| match part {
            TextPart::Literal(text) => format!("{text:?}"),
            TextPart::Hole(hole) => format!("{{{}}}", code(*hole)),
        });
        shown.collect::<Vec<_>>().join("+")
    };
    let props = component.props.iter().map(|prop| {
        let value = match &prop.value {
            PropValue::Literal(text) => format!("{text:?}"),
            PropValue::Expression(expression) => format!("{{{}}}", code(*expression)),
            PropValue::Template(parts) => text(parts),
            PropValue::Place(place) => format!("place({})", code(place.value)),
            PropValue::Locals(locals) => format!("locals({locals:?})"),
            PropValue::Tool(tool) => format!("tool({})", panel.tools[*tool].name),
            PropValue::Handler(handler) => format!("handler({})", panel.handlers[*handler].routine.capabilities),
        };
        format!("{}={value}", prop.name)
    });
    let children = component.children.iter().map(|child| match child {
        Child::Component(inner) => outline(inner, panel),
        Child::Text(parts) => text(parts),
    });
    format!("{}[{}]", component.name, props.chain(children).collect::<Vec<_>>().join(" "))
}

#[test]
fn each_form_of_the_view_has_its_meaning() {
    let cases = [
        ("", "Layout[]"),
        ("<Row/><!-- c --><Card/>", "Layout[Row[] Card[]]"),
        (
            r#"<Text value=" {$state.n} " size={1 + 1} color="red"/>"#,
            r#"Text[content={$state.n} size={1 + 1} color="red"]"#,
        ),
        ("<Text value=\"{$state.n > 1\n && 'a'}\"/>", "Text[content={$state.n > 1\n && 'a'}]"),
        (r#"<Text content="{1} {({a: '}'}).a} &amp; &#65; &b"/>"#, r#"Text[content={1}+" "+{({a: '}'}).a}+" & A &b"]"#),
        (
            "<Text> It's {1 < 2 ? `${'}'}` : /}/} \"so\" <!-- c -->é </Text>",
            r#"Text["It's "+{1 < 2 ? `${'}'}` : /}/}+" \"so\" é"]"#,
        ),
        (
            "<Input disabled rows='2' rows='3' bind='$state.n'/>",
            r#"Input[disabled="true" rows="3" bind=place($state.n)]"#,
        ),
        ("<If condition='$state.n'/>", "If[condition={$state.n}]"),
        (
            "<Iterate over='$state.xs' as='x'><Switch bind='$scope.x.on' label='{x.name}{xIndex}'/></Iterate>",
            r#"Iterate[items=place($state.xs) as="x" Switch[bind=place($scope.x.on) label={x.name}+{xIndex}]]"#,
        ),
        ("<Button trigger='go' args='{ a: $state.n }'/>", "Button[trigger=tool(go) args={{a: $state.n\n}}]"),
        (
            "<Button args='[1, 2]'/><Button payload='{{ a: 1 }}'/><Button args='{$state.xs}'/>",
            "Layout[Button[args={[1, 2]}] Button[args={{ a: 1 }}] Button[args={$state.xs}]]",
        ),
        ("<Button onClick='work'>Go</Button>", r#"Button[onClick=tool(go) "Go"]"#),
        (
            "<Input onKeyPress=\"{(e) => e.key === 'Enter' && $tools.go()}\"/>",
            "Input[onKeyPress=handler(state:write:n)]",
        ),
        (
            "<Widget bind:rows='$state.xs' on:pick='(v) => $emit(\"p\", v)'><Row/></Widget>",
            "Widget[on:pick=handler(events:emit:p) Row[]]",
        ),
    ];
    for (view, expected) in cases {
        let logic = "<Logic><Tool name='go' handler='work'/><Handler name='work'>$state.n = 1</Handler></Logic>";
        let report = report(format!(
            "<NexusPanel><View>{view}</View>{logic}<Data><State name='n'/><State name='xs' type='list'/></Data></NexusPanel>"
        ));
        assert!(report.is_valid(), "{view}: {:?}", report.diagnostics);
        assert_eq!(outline(&report.panel.view, &report.panel), expected);
    }
}

const SAMPLE: &str = "<?xml version='1.0'?>\n<NexusPanel title='Żółć 世界 😀'>\n<Data><State name='n' type='number' default={7}/>\
<Computed name='c' value='$state.n &gt; 1'/></Data>\n<Logic><Script>const f = x => x.y</Script>\n<Handler name='go'>\n\
<![CDATA[ $emit('é', f($state.n++)) ]]>\n</Handler></Logic>\n<View><Text id='a'>é {$state.c}</Text></View></NexusPanel>\n";

fn encodings(text: &str) -> Vec<Vec<u8>> {
    let marked = format!("\u{FEFF}{text}");
    let mut forms =
        vec![text.into(), marked.clone().into(), text.replace('\n', "\r\n").into(), text.replace('\n', "\r").into()];
    for text in [&marked, &marked.replace('\n', "\r\n")] {
        forms.push(text.encode_utf16().flat_map(u16::to_le_bytes).collect());
        forms.push(text.encode_utf16().flat_map(u16::to_be_bytes).collect());
    }
    forms
}

#[test]
fn a_file_reads_the_same_however_it_was_saved_and_a_fix_saves_it_the_same_way() {
    let fixed = SAMPLE.replace("<Handler ", "<Handler capabilities=\"state:read:n, state:write:n, events:emit:é\" ");
    for (saved, expected) in encodings(SAMPLE).into_iter().zip(encodings(&fixed)) {
        let report = report(&saved);
        assert_eq!((report.source.text(), report.diagnostics.len()), (SAMPLE, 0));
        assert_eq!(declare_capabilities(&saved, &report.panel), Some(expected));
    }
}

#[test]
fn an_old_encoding_needs_to_be_named() {
    assert_eq!(
        report(b"<?xml version='1.0' encoding='ISO-8859-1'?><NexusPanel title='caf\xE9'/>").panel.meta.title,
        "café"
    );
    let unnamed = &report(b"<NexusPanel\n title='caf\xE9'/>").diagnostics[0];
    assert!(unnamed.message.contains("encoding") && unnamed.position.line == 2, "{unnamed:?}");
    assert!(report(b"\xFF\xFE\0\0<\0\0\0").diagnostics[0].message.contains("UTF-32"));
}

#[test]
fn an_encoding_is_never_guessed() {
    let unmarked = Vec::from_iter(SAMPLE.encode_utf16().flat_map(u16::to_le_bytes));
    assert!(report(&unmarked).diagnostics[0].message.contains("UTF-16 without a byte order mark"));
    let converted = "<?xml version='1.0' encoding='ISO-8859-1'?><NexusPanel title='café'/>";
    assert!(report(converted.as_bytes()).diagnostics[0].message.contains("its prolog names another encoding"));
}

#[test]
fn ids_made_from_file_names_are_valid_and_distinct() {
    let stems = [
        "todo",
        "My Notes (2)",
        "nexus",
        "日記",
        "予定",
        "naïve",
        "na ve",
        "a__b",
        &"long".repeat(10),
        &"long".repeat(11),
    ];
    let id =
        |stem: &str| check(b"<NexusPanel/>", &Options { file_stem: stem.into(), ..Options::default() }).panel.meta.id;
    let ids: std::collections::BTreeSet<String> = stems.map(id).into();
    assert!(ids.len() == stems.len() && ids.iter().all(|id| nexus_nxml::is_valid_id(id)), "{ids:?}");
    assert_eq!(id("My Notes (2)"), "My-Notes-2");
}

#[test]
fn deep_code_is_refused_and_long_chains_are_not() {
    let codes = |body: String| {
        let source = format!("<NexusPanel><Logic><Handler name='t'>let a; {body}</Handler></Logic></NexusPanel>");
        Vec::from_iter(report(source).diagnostics.iter().map(|diagnostic| diagnostic.code))
    };
    let nestings = [
        ("( ", ")"),
        ("[ ", "]"),
        ("{ ", "}"),
        ("- ", ""),
        ("a=>", ""),
        ("a=", ""),
        ("if(a)", ""),
        ("a?a:", ""),
        ("`${", "}`"),
        ("new ", ""),
        ("a(", ")"),
        ("a**", ""),
    ];
    for (opening, closing) in nestings {
        let nested = |depth: usize| codes(format!("{}a{}", opening.repeat(depth), closing.repeat(depth)));
        assert_eq!((nested(190), nested(5000)), (vec![], vec![Code::LimitExceeded]), "{opening}");
    }
    for link in ["+a", "||a", ".a()", "; if(a)a", ";if(a){}else if(a){}else a"] {
        assert_eq!(codes(format!("a{}", link.repeat(5000))), [], "{link}");
    }
    assert_eq!(codes("if(a){}else ".repeat(5000) + "a"), []);
    assert_eq!(codes(format!("''{}", "in''".repeat(20_000))), []);
}

#[test]
fn a_finding_about_a_missing_value_points_into_the_file() {
    for text in ["<NexusPanel><Logic><Lifecycle on>", "<NexusPanel><Logic><Lifecycle on>é"] {
        assert!(report(text).diagnostics.iter().all(|found| text.get(found.span.start..found.span.end).is_some()));
    }
}

#[test]
fn a_short_text_cannot_stand_for_endless_work() {
    let handler = format!("<Handler name='h'>/*{}*/</Handler>", "A".repeat(500_000));
    let tools = String::from_iter((0..100).map(|index| format!("<Tool name='t{index}' handler='h'/>")));
    let report = report(format!("<NexusPanel><Logic>{handler}{tools}</Logic></NexusPanel>"));
    assert_eq!(Vec::from_iter(report.diagnostics.iter().map(|found| found.code)), [Code::LimitExceeded]);
}

proptest! {
    #![proptest_config(Config { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_damage_gives_findings_that_point_into_the_file(
        edits in prop::collection::vec((0..SAMPLE.len(), 0..12usize, "|[<>{}'\"`/\\\\&;= é\n]{1,3}|</?(View|Handler|Tool|Arg|Iterate)>|<!--|&#[0-9];"), 1..5),
    ) {
        let mut text = SAMPLE.to_owned();
        for (at, removed, inserted) in edits {
            text.replace_range(text.floor_char_boundary(at)..text.floor_char_boundary(at + removed), &inserted);
        }
        let report = report(&text);
        for diagnostic in &report.diagnostics {
            prop_assert!(diagnostic.help.is_some(), "{diagnostic:?}");
            prop_assert!(report.source.text().get(diagnostic.span.start..diagnostic.span.end).is_some(), "{diagnostic:?}");
        }
    }
}
