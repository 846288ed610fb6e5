//! A panel's view as compact Markdown, for agents.
//!
//! What stands in backticks is ours: a tool to call, or a pointer to type into. The panel's own backticks are escaped,
//! so that no stored text can pass for a control.

mod controls;
mod data;

use nexus_reactor::view::{BindingCache, Node, ViewState};
use nexus_reactor::{self as reactor, CallError, Value, shorten};
use serde_json::json;

use crate::tool_names::Naming;

/// With its escapes as JSON, it should still be within what `nexus_read` gives whole.
const MAX_BYTES: usize = 24 << 10;
const MAX_TEXT: usize = 2 << 10;
const MAX_LISTED: usize = 30;

/// The panel's version, and the text. The view's audience is an agent.
pub async fn read(panel: &reactor::Panel, view_state: &ViewState, naming: Naming) -> Result<(u64, Value), CallError> {
    let view = panel.view(view_state, &mut BindingCache::default()).await?;
    let (id, mut text) = (panel.id(), format!("# {}\n", one_line(&view.program.panel.meta.title)));
    let mut writer = Writer { id, naming, has_controls: false, has_formats: false, rows: 0, form_values: Value::Null };
    for line in writer.node(&view.root) {
        if text.len() + line.text.len() > MAX_BYTES {
            text +=
                &format!("(The rest is left out. What it shows is in nexus://{id}/state and nexus://{id}/computed.)\n");
            break;
        }
        text += &(line.text + "\n");
    }
    let mut notes = Vec::from_iter(
        view.problems.iter().map(|problem| format!("Problem: {}", one_line(&problem.replace('`', "'")))),
    );
    if !view.busy.is_empty() {
        notes.push(format!("Waiting: {}. Its writes so far are shown, and are not committed.", view.busy.join(", ")));
    }
    if text.contains("•••") && view.program.panel.state.iter().any(|key| key.private) {
        notes.push("What comes from a private key is hidden here, and shown only on the page.".into());
    }
    if writer.has_formats {
        notes.push("Cells are given as they are stored. A person sees them in their column's format.".into());
    }
    if writer.has_controls {
        notes.push("In backticks: the tool behind a control, or the pointer to give to nexus_input.".into());
    }
    if !notes.is_empty() {
        text += &format!("\n{}\n", notes.join("\n"));
    }
    Ok((view.version, text.as_str().into()))
}

struct Line {
    text: String,
    /// Whether it may share a line with its neighbours in a row.
    is_inline: bool,
}

fn inline(text: String) -> Vec<Line> {
    Vec::from_iter((!text.is_empty()).then_some(Line { text, is_inline: true }))
}

fn block(text: String) -> Line {
    Line { text, is_inline: false }
}

fn joined(lines: Vec<Line>) -> Vec<Line> {
    let mut joined: Vec<Line> = Vec::new();
    for line in lines {
        match joined.last_mut() {
            Some(last) if last.is_inline && line.is_inline => last.text += &format!(" · {}", line.text),
            _ => joined.push(line),
        }
    }
    joined
}

fn escaped(text: &str) -> String {
    shorten(text.trim(), MAX_TEXT).replace('\\', "\\\\").replace('`', "\\`")
}

fn one_line(text: &str) -> String {
    escaped(text).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// JSON can spell a backtick without one.
fn code(text: &str) -> String {
    format!("`{}`", shorten(text, MAX_TEXT).replace('`', "\\u0060").replace('\n', "\\n"))
}

fn words<const N: usize>(parts: [String; N], separator: &str) -> String {
    Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join(separator)
}

fn raw<'n>(node: &'n Node, name: &str) -> &'n Value {
    node.props.child(name).unwrap_or(&Value::Null)
}

fn prop(node: &Node, name: &str) -> String {
    one_line(&raw(node, name).to_text())
}

/// Its own text, and that of the texts between its tags.
fn inner_text(node: &Node) -> String {
    let texts = [raw(node, "text"), raw(node, "content")].map(|text| text.to_text().into_owned());
    let parts = texts.into_iter().chain(node.children.iter().filter(|child| is_text(child)).map(inner_text));
    Vec::from_iter(parts.filter(|part| !part.is_empty())).join(" ")
}

fn is_text(node: &Node) -> bool {
    matches!(&*node.kind, "text" | "Text") && node.props.child("events").is_none()
}

fn listed(entries: impl Iterator<Item = String>) -> String {
    let entries: Vec<String> = entries.collect();
    let more =
        if entries.len() > MAX_LISTED { format!(", and {} more", entries.len() - MAX_LISTED) } else { String::new() };
    entries[..entries.len().min(MAX_LISTED)].join(", ") + &more
}

struct Writer<'a> {
    id: &'a str,
    naming: Naming,
    has_controls: bool,
    has_formats: bool,
    /// How many rows of lists are around the node.
    rows: usize,
    /// The `values` of the form around it.
    form_values: Value,
}

impl Writer<'_> {
    fn node(&mut self, node: &Node) -> Vec<Line> {
        let mut lines = self.content(node);
        if lines.is_empty() && &*node.kind == "Dialog" {
            return lines;
        }
        let operation = self.operation(node);
        match lines.first_mut() {
            Some(first) => first.text = words([std::mem::take(&mut first.text), operation], " "),
            None => lines = inline(operation),
        }
        lines.extend(self.rest(node));
        lines
    }

    fn children(&mut self, node: &Node) -> Vec<Line> {
        node.children.iter().flat_map(|child| self.node(child)).collect()
    }

    fn content(&mut self, node: &Node) -> Vec<Line> {
        let prop = |name: &str| prop(node, name);
        let labelled = |value: String| inline(words([prop("label"), value], ": "));
        match &*node.kind {
            "text" => inline(prop("text")),
            "Text" | "Markdown" | "Code" => self.text(node),
            "Metric" => {
                let trend = Some(prop("trend")).filter(|trend| !trend.is_empty()).map(|trend| format!("({trend})"));
                labelled(words([prop("value"), prop("unit"), trend.unwrap_or_default()], " "))
            }
            "StatusBadge" => {
                let status = Some(prop("status")).filter(|status| !matches!(&**status, "" | "info"));
                inline(words(
                    [
                        words([prop("label"), prop("value")], ": "),
                        status.map_or(String::new(), |status| format!("({status})")),
                    ],
                    " ",
                ))
            }
            "Progress" => labelled(format!(
                "{} of {}",
                prop("value"),
                Some(prop("max")).filter(|max| !max.is_empty()).unwrap_or("100".into())
            )),
            "Spinner" => inline("(loading)".into()),
            "Chart" => vec![data::chart(node)],
            "Heatmap" => vec![data::heatmap(node)],
            "Table" => self.table(node),
            "Button" | "Action" => inline(format!("[{}]", words([prop("label"), self.in_one_line(node)], " "))),
            "Link" => inline(words([prop("label"), self.in_one_line(node), format!("<{}>", prop("href"))], " ")),
            "Image" => {
                let source = Some(prop("src")).filter(|source| !source.starts_with("data:")).unwrap_or_default();
                inline(words(
                    ["Image".into(), words([prop("alt"), controls::files(raw(node, "file")), source], ", ")],
                    ": ",
                ))
            }
            "Download" => {
                let label = Some(words([prop("label"), self.in_one_line(node)], " ")).filter(|label| !label.is_empty());
                inline(words(
                    [format!("[{}]", label.unwrap_or("Download".into())), controls::files(raw(node, "file"))],
                    " ",
                ))
            }
            "Input" | "Select" | "MultiSelect" | "RadioGroup" | "Switch" | "Checkbox" | "Slider" | "FileInput" => {
                inline(controls::field(node, &self.form_values))
            }
            "Tabs" if node.props.child("value").is_some() => {
                inline(format!("Open tab: {}", controls::value(node, raw(node, "value"))))
                    .into_iter()
                    .chain(self.children(node))
                    .collect()
            }
            "Tab" => self.section("Tab", prop("label"), node),
            "Form" => {
                let outer = std::mem::replace(&mut self.form_values, raw(node, "values").clone());
                let lines = self.section("Form", words([prop("title"), prop("label")], ", "), node);
                self.form_values = outer;
                lines
            }
            "Dialog" if *raw(node, "value") == false.into() => Vec::new(),
            "Dialog" => self.section("Dialog", words([prop("label"), prop("title")], ", "), node),
            "SortableList" => self.section("Rows that can be moved", prop("label"), node),
            "line" => vec![block(format!("- {}", words([prop("timestamp"), prop("level"), prop("message")], " ")))],
            "row" => self.row(node),
            "Row" | "ListItem" => joined(self.children(node)),
            "Layout" if prop("direction") == "row" => joined(self.children(node)),
            _ => self.heading(2, prop("title")).into_iter().chain(self.children(node)).collect(),
        }
    }

    fn in_one_line(&mut self, node: &Node) -> String {
        Vec::from_iter(joined(self.children(node)).into_iter().map(|line| line.text)).join(" ")
    }

    fn section(&mut self, kind: &str, name: String, node: &Node) -> Vec<Line> {
        let mut lines = self.heading(3, words([kind.into(), name], ": "));
        lines.extend(self.children(node));
        // In a row, what follows must not seem to be inside it.
        lines.last_mut().into_iter().for_each(|last| last.is_inline &= self.rows > 0);
        lines
    }

    fn heading(&self, level: usize, text: String) -> Vec<Line> {
        match self.rows {
            _ if text.is_empty() => Vec::new(),
            0 => vec![block(format!("{} {text}", "#".repeat(level)))],
            _ => inline(format!("**{text}**")),
        }
    }

    fn text(&mut self, node: &Node) -> Vec<Line> {
        let text = inner_text(node);
        let mut lines = match prop(node, "variant").strip_prefix('h').and_then(|level| level.parse::<usize>().ok()) {
            Some(level) => self.heading(level.clamp(2, 4), one_line(&text)),
            None if &*node.kind != "Text" || prop(node, "variant") == "code" => {
                escaped(&text).lines().map(|line| block(format!("> {line}"))).collect()
            }
            None => inline(words([prop(node, "label"), one_line(&text)], ": ")),
        };
        lines.extend(node.children.iter().filter(|child| !is_text(child)).flat_map(|child| self.node(child)));
        lines
    }

    fn row(&mut self, node: &Node) -> Vec<Line> {
        self.rows += 1;
        let lines = joined(self.children(node));
        self.rows -= 1;
        let indented = |(at, line): (usize, Line)| block(format!("{} {}", if at == 0 { '-' } else { ' ' }, line.text));
        lines.into_iter().enumerate().map(indented).collect()
    }

    /// How an agent does what a control does.
    fn operation(&mut self, node: &Node) -> String {
        let [tool, pointer, arguments] = ["tool", "pointer", "arguments"].map(|name| node.props.child(name));
        if *raw(node, "disabled") == true.into() && tool.is_none() {
            return "(disabled)".into();
        }
        if tool.or(pointer).is_none() {
            return node.props.child("events").or(node.props.child("bind")).map_or("", |_| "(only on the page)").into();
        }
        self.has_controls = true;
        let arguments = arguments.map(Value::to_string).filter(|arguments| arguments != "{}").unwrap_or_default();
        let call = tool.map(|tool| {
            code(&words([self.naming.listed(self.id, &nexus_nxml::client_safe_name(&tool.to_text())), arguments], " "))
        });
        let disabled = if *raw(node, "disabled") == true.into() { "(disabled)" } else { "" };
        words(
            [
                pointer.map(|pointer| code(&pointer.to_text())).unwrap_or_default(),
                call.unwrap_or_default(),
                disabled.into(),
            ],
            " ",
        )
    }

    /// Says what a list leaves out, and where to read it.
    fn rest(&self, node: &Node) -> Option<Line> {
        let (page, shown) = (raw(node, "page"), node.children.len());
        let is_paged = page.child("hasNext") == Some(&true.into())
            || page.child("number").is_some_and(|number| *number != Value::Number(0.0));
        let total = page
            .child("total")
            .or(node.props.child("total"))
            .filter(|_| is_paged || node.props.child("total").is_some());
        let total = total.map(|total| format!(" of {total}")).or(is_paged.then(String::new))?;
        let caveat = if *page == Value::Null { "" } else { " That has all rows, in its own order." };
        let way = raw(node, "origin").child("pointer").zip(raw(node, "origin").child("resource")).map(
            |(pointer, resource)| {
                let arguments =
                    json!({ "uri": format!("nexus://{}/{}", self.id, resource.to_text()), "pointer": pointer });
                format!(
                    " For the rest, page through {} with offset, where or fields.{caveat}",
                    code(&format!("nexus_read {arguments}"))
                )
            },
        );
        let which = match page.child("number") {
            Some(Value::Number(number)) if *number > 0.0 => format!("Page {}, with", number + 1.0),
            _ if &*node.kind == "LogStream" => "The last".into(),
            _ => "The first".into(),
        };
        Some(block(format!("({which} {shown}{total} rows.{})", way.unwrap_or_default())))
    }
}
