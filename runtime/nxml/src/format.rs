//! Lays a panel out. It changes only white space that means nothing: values, text and code stay as they are written.

use std::iter::once;

use crate::diagnostic::Findings;
use crate::markup::{self, Attribute, Element};
use crate::{Diagnostic, Options, Span, encoding, js};

const WIDTH: usize = 120;
const INDENT: &str = "  ";
const BLANKS: [char; 2] = [' ', '\t'];

/// The file laid out, in its own encoding and line ends. It fails only where the elements cannot be told apart.
pub fn format(bytes: &[u8], options: &Options) -> Result<Vec<u8>, Vec<Diagnostic>> {
    let mut findings = Findings::default();
    let (source, is_readable) = crate::read(bytes, options, &mut findings);
    let root = is_readable.then(|| markup::parse(source.text(), options.max_depth, &mut findings)).flatten();
    let mut diagnostics = findings.locate(&source);
    diagnostics.retain(|found| found.severity == crate::Severity::Error);
    let (Some(root), true, Ok(decoded)) = (root, diagnostics.is_empty(), encoding::decode(bytes)) else {
        return Err(diagnostics);
    };
    let lay_out = |max_depth| {
        let mut printer = Printer { text: source.text(), out: String::new(), max_depth };
        printer.siblings(Span::new(0, source.text().len()), once(&root), 0);
        format!("{}\n", printer.out.trim_start_matches('\n'))
    };
    let text = js::with_stack_for(&root, options.max_depth, || lay_out(Some(options.max_depth)))
        .unwrap_or_else(|| lay_out(None));
    Ok(decoded.encode(&if decoded.text.contains("\r\n") { text.replace('\n', "\r\n") } else { text }))
}

struct Printer<'a> {
    text: &'a str,
    out: String,
    /// Without it, code is not looked into.
    max_depth: Option<usize>,
}

/// The comments in a gap with the white space before each, and that after the last. `None` if it holds anything else.
fn comments(mut gap: &str) -> Option<(Vec<(&str, &str)>, &str)> {
    let mut found = Vec::new();
    while let (space, rest) = gap.split_at(gap.len() - gap.trim_ascii_start().len())
        && let Some(inside) = rest.strip_prefix("<!--")
    {
        let length = inside.find("-->")? + "<!---->".len();
        found.push((space, &rest[..length]));
        gap = &rest[length..];
    }
    gap.trim_ascii().is_empty().then_some((found, gap))
}

impl<'a> Printer<'a> {
    fn written(&self, span: Span) -> &'a str {
        &self.text[span.start..span.end]
    }

    fn new_line(&mut self, depth: usize) {
        self.out.extend(once("\n").chain(std::iter::repeat_n(INDENT, depth)));
    }

    fn has_room_for(&self, text: &str) -> bool {
        let line = &self.out[self.out.rfind('\n').map_or(0, |at| at + 1)..];
        !text.contains('\n') && line.chars().count() + text.chars().count() <= WIDTH
    }

    /// One blank line is kept between two things, and none at the start.
    fn separate(&mut self, space: &str, is_first: &mut bool, depth: usize) {
        if !std::mem::take(is_first) && space.matches('\n').count() > 1 {
            self.out.push('\n');
        }
        self.new_line(depth);
    }

    fn siblings<'e>(&mut self, within: Span, elements: impl Iterator<Item = &'e Element>, depth: usize) {
        let (mut at, mut is_first) = (within.start, true);
        for element in elements {
            let space = self.gap(Span::new(at, element.span.start), &mut is_first, depth);
            self.separate(space, &mut is_first, depth);
            self.element(element, depth);
            at = element.span.end;
        }
        self.gap(Span::new(at, within.end), &mut is_first, depth);
    }

    /// Prints what stands between two elements, and gives the white space after it.
    fn gap(&mut self, span: Span, is_first: &mut bool, depth: usize) -> &'a str {
        let gap = self.written(span);
        let Some((found, after)) = comments(gap) else {
            self.separate(&gap[..gap.len() - gap.trim_ascii_start().len()], is_first, depth);
            self.out.push_str(gap.trim_ascii());
            return &gap[gap.trim_ascii_end().len()..];
        };
        for (space, comment) in found {
            if space.contains('\n') || *is_first {
                self.separate(space, is_first, depth)
            } else {
                self.out.push(' ')
            }
            self.out.push_str(comment);
        }
        after
    }

    fn element(&mut self, element: &Element, depth: usize) {
        let (content, end_tag) = (self.written(element.inside).trim_ascii(), format!("</{}>", element.name));
        let is_wrapped = self.start_tag(element, if content.is_empty() { " />" } else { ">" }, depth);
        if content.is_empty() {
            return;
        }
        if element.keeps_indentation() && content.contains('\n') {
            self.out.push_str(self.written(element.inside));
        } else if element.children().next().is_none()
            && !is_wrapped
            && self.has_room_for(&format!("{content}{end_tag}"))
        {
            self.out.push_str(content);
        } else {
            if element.is_raw() {
                self.code(element, depth + 1)
            } else {
                self.siblings(element.inside, element.children(), depth + 1)
            }
            self.new_line(depth);
        }
        self.out.push_str(&end_tag);
    }

    /// Gives whether it takes several lines.
    fn start_tag(&mut self, element: &Element, end: &str, depth: usize) -> bool {
        let written = |attribute: &Attribute| {
            if self.written(attribute.written).is_empty() {
                attribute.name.clone()
            } else {
                format!("{}={}", attribute.name, self.written(attribute.written))
            }
        };
        let attributes = Vec::from_iter(element.attributes.iter().map(written));
        let line = format!(
            "<{}{}{end}",
            element.name,
            String::from_iter(attributes.iter().flat_map(|attribute| [" ", attribute]))
        );
        if self.has_room_for(&line) || attributes.len() < 2 {
            self.out.push_str(&line);
            return false;
        }
        self.out.extend(["<", &element.name]);
        for attribute in attributes {
            self.new_line(depth + 1);
            self.out.push_str(&attribute);
        }
        self.new_line(depth);
        self.out.push_str(end.trim_start());
        true
    }

    /// Moves the code as one block. A line that starts inside a literal stays where it is.
    fn code(&mut self, element: &Element, depth: usize) {
        let whole = self.written(element.inside);
        let start = element.inside.end - whole.trim_ascii_start().len();
        let literals = self
            .max_depth
            .filter(|_| !whole.contains("<![CDATA["))
            .and_then(|depth| js::long_literals(&element.code, depth));
        let Some(literals) = literals else {
            self.new_line(depth);
            return self.out.push_str(whole.trim_ascii());
        };
        let is_in_literal =
            |newline: usize| literals.iter().any(|literal| (literal.start..literal.end).contains(&newline));
        let own_start = self.text[element.inside.start..start].rfind('\n').map(|at| element.inside.start + at + 1);
        let mut at = own_start.unwrap_or(start);
        let lines = Vec::from_iter(self.text[at..start + whole.trim_ascii().len()].split('\n').map(|line| {
            at += line.len() + 1;
            let is_fixed = is_in_literal(at - line.len() - 2);
            (if is_in_literal(at - 1) { line } else { line.trim_end_matches(BLANKS) }, is_fixed)
        }));
        let indentation = |line: &str| line.len() - line.trim_start_matches(BLANKS).len();
        // Code that starts beside its tag shows no indentation of its own.
        let movable = lines
            .iter()
            .skip(usize::from(own_start.is_none()))
            .filter(|(line, is_fixed)| !is_fixed && !line.is_empty());
        let common = movable.map(|(line, _)| indentation(line)).min().unwrap_or(0);
        for (line, is_fixed) in lines {
            self.new_line(if is_fixed || line.is_empty() { 0 } else { depth });
            self.out.push_str(if is_fixed { line } else { &line[indentation(line).min(common)..] });
        }
    }
}
