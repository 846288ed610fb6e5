//! Markdown as a tree of a few harmless elements. HTML in it stays text, and an image becomes a link, so that nothing
//! that was stored can run code or make a browser fetch anything.

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::{Value as Json, json};

/// Elements deeper than this give only their content.
const MAX_DEPTH: usize = 24;
/// The rest is left out.
const MAX_BYTES: usize = 256 << 10;
const SCHEMES: [&str; 3] = ["http://", "https://", "mailto:"];

pub fn parse(source: &str) -> Vec<Json> {
    let source = unindented(&nexus_reactor::shorten(source, MAX_BYTES));
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    // The elements that are open, each with where its content starts among `parts`.
    let (mut open, mut parts): (Vec<(Option<Json>, usize)>, Vec<Json>) = Default::default();
    for event in Parser::new_ext(&source, options) {
        match event {
            Event::Start(tag) => {
                let is_in_head = || {
                    open.iter()
                        .rev()
                        .nth(1)
                        .is_some_and(|(outer, _)| outer.as_ref().is_some_and(|outer| outer["tag"] == "thead"))
                };
                let element = (open.len() < MAX_DEPTH).then(|| element(&tag, is_in_head())).flatten();
                open.push((element, parts.len()));
                // The parser gives a table's head no row.
                if tag == Tag::TableHead {
                    open.push((Some(json!({ "tag": "tr" })), parts.len()));
                }
            }
            Event::End(tag) => {
                let count = if tag == pulldown_cmark::TagEnd::TableHead { 2 } else { 1 };
                for (element, start) in open.split_off(open.len().saturating_sub(count)).into_iter().rev() {
                    if let Some(mut element) = element {
                        element["children"] = parts.split_off(start).into();
                        parts.push(element);
                    }
                }
            }
            Event::Code(code) => parts.push(json!({ "tag": "code", "children": [&*code] })),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => parts.push((*text).into()),
            Event::SoftBreak => parts.push("\n".into()),
            Event::HardBreak => parts.push(json!({ "tag": "br", "children": [] })),
            Event::Rule => parts.push(json!({ "tag": "hr", "children": [] })),
            Event::TaskListMarker(checked) => {
                parts.push(json!({ "tag": "checkbox", "checked": checked, "children": [] }))
            }
            _ => {}
        }
    }
    parts
}

fn element(tag: &Tag<'_>, is_in_head: bool) -> Option<Json> {
    let name = match tag {
        Tag::Heading { level, .. } => return Some(json!({ "tag": level.to_string() })),
        Tag::List(Some(start)) => return Some(json!({ "tag": "ol", "start": start })),
        Tag::Link { dest_url, link_type, .. } | Tag::Image { dest_url, link_type, .. } => {
            let href = if *link_type == pulldown_cmark::LinkType::Email {
                format!("mailto:{dest_url}")
            } else {
                dest_url.to_string()
            };
            let is_safe = SCHEMES.iter().any(|scheme| href.to_ascii_lowercase().starts_with(scheme));
            // A reference can be used many times, and each use would repeat its address.
            return (is_safe && href.len() <= 2048).then(|| json!({ "tag": "a", "href": href }));
        }
        Tag::Paragraph | Tag::HtmlBlock => "p",
        Tag::BlockQuote(_) => "blockquote",
        Tag::CodeBlock(_) => "pre",
        Tag::List(None) => "ul",
        Tag::Item => "li",
        Tag::Table(_) => "table",
        Tag::TableHead => "thead",
        Tag::TableRow => "tr",
        Tag::TableCell if is_in_head => "th",
        Tag::TableCell => "td",
        Tag::Emphasis => "em",
        Tag::Strong => "strong",
        Tag::Strikethrough => "del",
        _ => return None,
    };
    Some(json!({ "tag": name }))
}

/// Text between tags is indented as the file is, and Markdown would take that for code.
fn unindented(source: &str) -> String {
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let common = source.lines().filter(|line| !line.trim().is_empty()).map(indent).min().unwrap_or(0);
    source.split_inclusive('\n').map(|line| &line[indent(line).min(common)..]).collect()
}
