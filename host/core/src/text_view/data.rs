//! Tables, charts and heatmaps.

use jiff::Timestamp;
use nexus_reactor::view::Node;
use nexus_reactor::{Value, shorten};

use super::{Line, MAX_LISTED, Writer, block, inline, listed, one_line, prop, raw, words};

fn part(part: &Value) -> String {
    if *part == Value::Null { "none".into() } else { one_line(&part.to_text()) }
}

fn latest(title: String, entries: &Value, entry: impl Fn(Vec<&Value>) -> String) -> Line {
    let entries = Vec::from_iter(entries.items());
    let latest = &entries[entries.len().saturating_sub(MAX_LISTED)..];
    let cut = if latest.len() < entries.len() {
        format!(" (the last {MAX_LISTED} of {})", entries.len())
    } else {
        String::new()
    };
    block(format!("{title}{cut}: {}", listed(latest.iter().map(|parts| entry(parts.items().collect())))))
}

pub fn chart(node: &Node) -> Line {
    let series = Vec::from_iter(raw(node, "series").items().map(part));
    let names = if series.len() > 1 { format!("({})", series.join(" / ")) } else { String::new() };
    let place = |x: &Value| match x {
        Value::Number(ms)
            if prop(node, "xType") == "time"
                && let Ok(time) = Timestamp::from_millisecond(*ms as i64) =>
        {
            time.to_string()
        }
        other => part(other),
    };
    let point = |parts: Vec<&Value>| {
        let values = |ys: &[&Value]| Vec::from_iter(ys.iter().copied().map(part)).join(" / ");
        parts.split_first().map(|(x, ys)| format!("{}: {}", place(x), values(ys))).unwrap_or_default()
    };
    let thinned = node.props.child("thinnedFrom").map(|rows| format!("(thinned out from {rows} rows)"));
    let title = [words(["Chart".into(), prop(node, "label")], " of "), names, thinned.unwrap_or_default()];
    latest(words(title, " "), raw(node, "points"), point)
}

pub fn heatmap(node: &Node) -> Line {
    let square = |parts: Vec<&Value>| match parts[..] {
        [x, Value::Null, value] => format!("{}: {}", part(x), part(value)),
        [x, y, value] => format!("{} × {}: {}", part(x), part(y), part(value)),
        _ => String::new(),
    };
    latest(words(["Heatmap".into(), prop(node, "label")], " of "), raw(node, "squares"), square)
}

impl Writer<'_> {
    pub(super) fn table(&mut self, node: &Node) -> Vec<Line> {
        let line = |cells: Vec<String>| {
            format!("| {} |", Vec::from_iter(cells.iter().map(|cell| cell.replace('|', "\\|"))).join(" | "))
        };
        let cell = |value: &Value| one_line(&shorten(&value.to_text(), 200));
        let labels = Vec::from_iter(raw(node, "columns").items().filter_map(|column| column.child("label")).map(cell));
        let search =
            Some(prop(node, "search")).filter(|text| !text.is_empty()).map(|text| format!("(searched for \"{text}\")"));
        let mut lines = inline(words([prop(node, "label"), search.unwrap_or_default()], " "));
        if !labels.is_empty() {
            lines.extend([labels.clone(), vec!["-".into(); labels.len()]].map(|cells| block(line(cells))));
        }
        self.has_formats |= raw(node, "columns").items().any(|column| column.child("format").is_some());
        self.rows += 1;
        for row in &node.children {
            let mut cells = Vec::from_iter(raw(row, "cells").items().map(cell));
            for content in &row.children {
                if let Some(cell) = prop(content, "column").parse().ok().and_then(|column: usize| cells.get_mut(column))
                {
                    *cell = self.in_one_line(content);
                }
            }
            let choice = row
                .props
                .child("pointer")
                .and(row.props.child("choice"))
                .map(|choice| format!("= {}", one_line(&choice.to_string())));
            let chosen = if *raw(row, "value") == true.into() { "(chosen)" } else { "" };
            let operation = if row.props.child("tool").or(row.props.child("pointer")).is_some() {
                self.operation(row)
            } else {
                String::new()
            };
            lines.push(block(words([line(cells), operation, choice.unwrap_or_default(), chosen.into()], " ")));
        }
        self.rows -= 1;
        if node.children.is_empty() {
            lines.extend(inline(prop(node, "empty")));
        }
        lines
    }
}
