//! Text to a tree of elements.
//!
//! NXML is not XML: handler bodies, brace attributes and holes in text hold raw JavaScript. This module finds those
//! regions itself and leaves tags, attributes and entities to quick-xml. It recovers from every error but depth.

pub mod braces;
mod cdata;
mod entities;
mod lexer;
mod tag;

use crate::diagnostic::{Code, Findings};
use crate::{Snippet, Span};

/// Elements whose content is JavaScript.
const RAW_ELEMENTS: [&str; 3] = ["Handler", "Script", "Test"];
const CDATA: (&str, &str) = ("<![CDATA[", "]]>");

#[derive(Debug, Default)]
pub struct Element {
    pub name: String,
    pub name_span: Span,
    pub attributes: Vec<Attribute>,
    pub content: Vec<Node>,
    /// The JavaScript of a raw element.
    pub code: Snippet,
    pub is_unclosed: bool,
    /// All of it, and what stands between its tags.
    pub span: Span,
    pub inside: Span,
}

#[derive(Debug)]
pub struct Attribute {
    pub name: String,
    pub name_span: Span,
    /// Its value as it is written, with its quotes or braces. Empty if it has none.
    pub written: Span,
    /// With entities decoded, and without its quotes or braces.
    pub value: Snippet,
    pub braced: bool,
}

#[derive(Debug)]
pub enum Node {
    Element(Element),
    /// Only inside `<View>`.
    Text(Vec<Segment>),
}

#[derive(Debug)]
pub enum Segment {
    Literal(String),
    Hole(Snippet),
}

impl Element {
    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|attribute| attribute.name == name)
    }

    pub fn text(&self, attribute: &str) -> Option<&str> {
        self.attribute(attribute).map(|attribute| attribute.value.text())
    }

    /// Whether it matters how the lines of its text are indented against the first.
    pub fn keeps_indentation(&self) -> bool {
        matches!(self.name.as_str(), "Code" | "Markdown")
    }

    pub fn is_raw(&self) -> bool {
        RAW_ELEMENTS.contains(&self.name.as_str())
    }

    pub fn children(&self) -> impl Iterator<Item = &Element> {
        self.content.iter().filter_map(|node| match node {
            Node::Element(element) => Some(element),
            Node::Text(_) => None,
        })
    }

    pub fn children_named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Element> {
        self.children().filter(move |child| child.name == name)
    }
}

/// The first element of the file. Whatever follows it is ignored.
pub fn parse(text: &str, max_depth: usize, findings: &mut Findings) -> Option<Element> {
    let mut parser = Parser { text, at: 0, open: Vec::new(), root: None, findings };
    while parser.root.is_none() && parser.at < text.len() {
        parser.step();
        if parser.findings.is_full() {
            return None;
        }
        if let Some(deepest) = parser.open.get(max_depth) {
            findings
                .error(Code::LimitExceeded, deepest.name_span, format!("elements nest more than {max_depth} deep"))
                .help("flatten the view, or raise `source_depth` under [limits]");
            return None;
        }
    }
    parser.close_unclosed(0);
    if parser.root.is_none() {
        parser.error(Span::at(0), "the file holds no panel", "start it with <NexusPanel>");
    }
    parser.root
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    open: Vec<Element>,
    root: Option<Element>,
    findings: &'a mut Findings,
}

impl<'a> Parser<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn error(&mut self, span: Span, message: impl Into<String>, help: impl Into<String>) {
        self.findings.error(Code::ParseError, span, message).help(help);
    }

    fn step(&mut self) {
        let rest = self.rest();
        if rest.starts_with("<?") {
            self.delimited(("<?", "?>"));
        } else if rest.starts_with("<!DOCTYPE") {
            self.delimited(("<!", ">"));
        } else if rest.starts_with("</") {
            self.end_tag();
        } else if starts_tag(rest) {
            self.start_tag();
        } else {
            self.content();
        }
    }

    /// Steps over a construct, and gives the span between its delimiters.
    fn delimited(&mut self, (opening, closing): (&str, &str)) -> Span {
        let start = self.at + opening.len();
        let Some(length) = self.text[start..].find(closing) else {
            self.error(Span::new(self.at, start), format!("`{opening}` is never closed"), format!("add `{closing}`"));
            self.at = self.text.len();
            return Span::at(start);
        };
        self.at = start + length + closing.len();
        Span::new(start, start + length)
    }

    fn start_tag(&mut self) {
        let tag::Tag { mut element, end, is_empty } = tag::read(self.text, self.at, self.findings);
        (element.span.start, element.inside) = (self.at, Span::at(end));
        self.at = end;
        if is_empty {
            self.finish(element);
        } else if element.is_raw() {
            let start = self.at;
            element.code = self.raw_content(&element);
            element.is_unclosed = self.at == start;
            element.inside.end = self.text[start..self.at].rfind("</").map_or(start, |length| start + length);
            self.finish(element);
        } else {
            self.open.push(element);
        }
    }

    fn raw_content(&mut self, element: &Element) -> Snippet {
        let (rest, start, name) = (self.rest(), self.at, &element.name);
        let end_tag = format!("</{name}");
        let found = rest.match_indices(&end_tag).find_map(|(at, _)| {
            let after = rest[at + end_tag.len()..].trim_start().strip_prefix('>')?;
            Some((at, rest.len() - after.len()))
        });
        let Some((length, consumed)) = found else {
            self.error(element.name_span, format!("<{name}> is never closed"), format!("add </{name}>"));
            return Snippet::new("", start);
        };
        self.at += consumed;

        cdata::unwrapped(&rest[..length], start).trim()
    }

    fn end_tag(&mut self) {
        let (name, start) = (tag::name(&self.rest()[2..]), self.at);
        let span = Span::new(self.at + 2, self.at + 2 + name.len());
        self.at = span.end;
        match self.rest().trim_start().strip_prefix('>') {
            Some(after) => self.at = self.text.len() - after.len(),
            None => self.error(span, format!("the end tag </{name} is incomplete"), "add `>`"),
        }
        if let Some(depth) = self.open.iter().rposition(|element| element.name == name) {
            self.close_unclosed(depth + 1);
            self.open[depth].inside.end = start;
            self.close_innermost();
            return;
        }
        let innermost = self.open.last().map(|element| element.name.as_str());
        let is_misspelt = crate::did_you_mean(name, innermost).is_some();
        self.findings
            .error(Code::ParseError, span, format!("</{name}> closes no open element"))
            .suggest(name, innermost)
            .help("remove it, or add its start tag");
        if is_misspelt {
            self.close_innermost();
        }
    }

    fn close_unclosed(&mut self, depth: usize) {
        while self.open.len() > depth
            && let Some(element) = self.open.pop()
        {
            let name = &element.name;
            self.error(
                element.name_span,
                format!("<{name}> is never closed"),
                format!("add </{name}>, or end the tag with `/>`"),
            );
            self.finish(element);
        }
    }

    fn close_innermost(&mut self) {
        if let Some(element) = self.open.pop() {
            self.finish(element);
        }
    }

    fn finish(&mut self, mut element: Element) {
        element.span.end = self.at;
        match self.open.last_mut() {
            Some(parent) => parent.content.push(Node::Element(element)),
            None => self.root = Some(element),
        }
    }

    /// Text and comments up to the next tag. Only the view's text means anything.
    fn content(&mut self) {
        let in_view = self.open.get(1).is_some_and(|section| section.name == "View");
        let (mut segments, mut literal) = (Vec::new(), String::new());
        while !self.findings.is_full() {
            let length = self.rest().find(['<', '{']).unwrap_or(self.rest().len());
            literal.push_str(entities::decode(&self.rest()[..length], self.at).text());
            self.at += length;
            let rest = self.rest();
            if rest.is_empty()
                || starts_tag(rest)
                || ["</", "<?", "<!DOCTYPE"].iter().any(|start| rest.starts_with(start))
            {
                break;
            } else if rest.starts_with("<!--") {
                self.delimited(("<!--", "-->"));
            } else if rest.starts_with(CDATA.0) {
                let inside = self.delimited(CDATA);
                literal.push_str(&self.text[inside.start..inside.end]);
            } else if in_view && rest.starts_with('{') {
                segments.push(Segment::Literal(std::mem::take(&mut literal)));
                segments.extend(self.hole());
            } else {
                literal.push_str(&rest[..1]);
                self.at += 1;
            }
        }
        segments.push(Segment::Literal(literal));
        if self.open.last().is_some_and(Element::keeps_indentation) {
            unindent(&mut segments);
        }
        let segments = trimmed(segments);
        match self.open.last_mut().filter(|_| !segments.is_empty()) {
            Some(parent) if in_view => parent.content.push(Node::Text(segments)),
            Some(Element { name, name_span, .. }) if matches!(name.as_str(), "State" | "Computed" | "Arg") => self
                .findings
                .warning(Code::LikelyMistake, *name_span, format!("the text inside <{name}> is ignored"))
                .help(format!("put it in `{}` or `description`", if name == "Computed" { "value" } else { "default" })),
            _ => {}
        }
    }

    fn hole(&mut self) -> Option<Segment> {
        let start = self.at;
        self.at += 1;
        let Some(end) = braces::closing(&self.text[start..]) else {
            braces::report_unclosed(Span::new(start, start + 1), self.findings);
            return None;
        };
        self.at = start + end + 1;
        Some(Segment::Hole(entities::decode(&self.text[start + 1..start + end], start + 1)))
    }
}

fn starts_tag(text: &str) -> bool {
    text.strip_prefix('<').is_some_and(|name| name.starts_with(|c: char| c.is_alphabetic() || c == '_' || c == '$'))
}

/// Takes the indentation of the first line, which is the file's, from the others too.
fn unindent(segments: &mut [Segment]) {
    let Some(Segment::Literal(first)) = segments.first() else { return };
    let blank = &first[..first.len() - first.trim_start().len()];
    let Some(indent) = blank.rfind('\n').map(|end| blank[end..].to_owned()) else { return };
    for segment in segments {
        if let Segment::Literal(text) = segment {
            *text = text.replace(&indent, "\n");
        }
    }
}

fn trimmed(mut segments: Vec<Segment>) -> Vec<Segment> {
    if let Some(Segment::Literal(first)) = segments.first_mut() {
        *first = first.trim_ascii_start().into();
    }
    if let Some(Segment::Literal(last)) = segments.last_mut() {
        *last = last.trim_ascii_end().into();
    }
    segments.retain(|segment| !matches!(segment, Segment::Literal(text) if text.is_empty()));
    segments
}
