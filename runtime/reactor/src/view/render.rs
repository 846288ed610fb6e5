//! Makes the nodes of a view.

use std::collections::HashMap;

use futures_util::future::BoxFuture;
use nexus_nxml::{Child, Component, WIDGET_PROP};

use super::props::Props;
use super::rows::{self, RowName};
use super::table_state::ShownPage;
use super::traversal::Traversal;
use super::{Audience, Node, data};
use crate::{Object, Value};

const MAX_NODES: usize = 200_000;
/// How many times the size of the largest result all props together may have.
const MAX_RESULTS: usize = 4;
/// Of all its lists together.
const AGENT_ROWS: usize = 200;
/// Of the items of one list, so that wide rows leave room for what follows them.
const AGENT_LIST_BYTES: usize = 8 << 10;

pub struct Renderer<'p, 'a> {
    pub(super) traversal: &'p mut Traversal<'a>,
    pub(super) pages: HashMap<usize, ShownPage>,
    nodes_left: usize,
    bytes_left: usize,
    rows_left: usize,
}

impl<'p, 'a> Renderer<'p, 'a> {
    /// Gives the root, and the page that each table shows.
    pub async fn render(traversal: &'p mut Traversal<'a>) -> (Node, HashMap<usize, ShownPage>) {
        let rows_left = if traversal.view_state.audience == Audience::Agent { AGENT_ROWS } else { MAX_NODES };
        let (bytes_left, view) =
            (traversal.limits.value_bytes.saturating_mul(MAX_RESULTS), &traversal.program.panel.view);
        let mut renderer = Self { traversal, pages: HashMap::new(), nodes_left: MAX_NODES, bytes_left, rows_left };
        let root = renderer.component(view).await;
        if renderer.is_full() {
            renderer.traversal.report("the view is too large, and its end is left out; show less at once");
        }
        (root, renderer.pages)
    }

    pub(super) fn is_full(&self) -> bool {
        self.nodes_left == 0 || self.bytes_left == 0
    }

    pub(super) fn node(&mut self, kind: &str, name: RowName, props: Value, children: Vec<Node>) -> Node {
        let size = props.size();
        let props = if size <= self.bytes_left { props } else { Value::Object(Object::new(Vec::new())) };
        (self.nodes_left, self.bytes_left) = (self.nodes_left.saturating_sub(1), self.bytes_left.saturating_sub(size));
        Node { kind: Object::key(kind), key: name.hash, is_loose: name.is_loose, props, children }
    }

    /// How many of a list's rows there is room for. If some are left out, the props say how many there are, and where.
    pub(super) fn window(
        &mut self,
        component: &Component,
        sizes: impl ExactSizeIterator<Item = usize>,
        props: &mut Props<'_>,
    ) -> usize {
        let (total, is_for_agent, mut bytes) = (sizes.len(), self.traversal.view_state.audience == Audience::Agent, 0);
        let fitting = sizes.take(self.traversal.view_state.window(component.number).min(self.rows_left));
        let shown = fitting.take_while(|size| {
            bytes += (*size).min(AGENT_LIST_BYTES / 8);
            !is_for_agent || bytes <= AGENT_LIST_BYTES
        });
        let shown = shown.count();
        self.rows_left -= shown;
        self.name(component, props);
        if shown < total {
            props.set("total", total);
        }
        if is_for_agent && (shown < total || props.get("page").is_some()) {
            props.0.extend(self.traversal.origin(component).map(|origin| ("origin", origin)));
        }
        shown
    }

    pub(super) async fn children(&mut self, children: &'a [Child], is_else: bool) -> Vec<Node> {
        let mut nodes = Vec::with_capacity(children.len());
        for (position, child) in children.iter().enumerate() {
            match child {
                _ if self.is_full() => break,
                Child::Component(component) => nodes.push(self.component(component).await),
                Child::Text(parts) => {
                    let props = Value::from_iter([("text", self.traversal.text(parts).await.as_str().into())]);
                    let name = RowName { hash: !(2 * position as u64 + u64::from(is_else)), is_loose: false };
                    nodes.push(self.node("text", name, props, Vec::new()));
                }
            }
        }
        nodes
    }

    fn component(&mut self, component: &'a Component) -> BoxFuture<'_, Node> {
        Box::pin(async move {
            // A long view must not keep others from running.
            tokio::task::coop::consume_budget().await;
            let mut props = self.traversal.props(component).await;
            let filter = props.take("$filter");
            let children = match component.name.as_str() {
                "If" => match self.traversal.condition(component).await {
                    Some(true) => self.children(&component.children, false).await,
                    Some(false) => self.children(&component.otherwise, true).await,
                    None => Vec::new(),
                },
                "Iterate" => self.rows(component, filter.as_ref(), &mut props).await,
                "Table" => Box::pin(self.table(component, filter.as_ref(), &mut props)).await,
                "LogStream" => self.lines(component, filter.as_ref(), &mut props),
                "Dialog" if props.is_closed() => Vec::new(),
                _ => self.children(&component.children, false).await,
            };
            match component.name.as_str() {
                "Chart" => self.traversal.chart(&mut props),
                "Heatmap" => self.traversal.heatmap(&mut props),
                "CustomComponent" => self.widget(component, &mut props),
                _ => {}
            }
            if let Some(options) = props.take("options") {
                let (options, is_cut) = data::options(&options);
                if is_cut {
                    self.traversal.report(&format!(
                        "a <{}> has over {} options, and leaves out the rest; filter them first",
                        component.name,
                        data::MAX_OPTIONS
                    ));
                }
                props.set("options", options);
            }
            Box::pin(self.control(component, &mut props)).await;
            let name = RowName { hash: component.number as u64, is_loose: false };
            self.node(kind_of(component), name, props.0.into_iter().collect(), children)
        })
    }

    fn widget(&self, component: &Component, props: &mut Props<'a>) {
        let passed = props.0.extract_if(.., |(name, _)| name.starts_with(WIDGET_PROP));
        let passed = Value::from_iter(passed.map(|(name, value)| (&name[WIDGET_PROP.len()..], value)));
        props.set("props", passed);
        props.0.extend(self.traversal.program.widgets.of(component).map(|widget| ("widget", widget.into())));
        // `component` is the number of every component.
        let export = props.take("component");
        props.0.extend(export.map(|name| ("export", name)));
        self.name(component, props);
    }

    /// Says which component it is, to a browser that may speak of it later.
    pub(super) fn name(&self, component: &Component, props: &mut Props<'_>) {
        props.set("component", component.number);
        if self.traversal.view_state.audience != Audience::Agent {
            props.set("identity", self.traversal.program.identity(component));
        }
    }

    async fn rows(&mut self, iterate: &'a Component, filter: Option<&Value>, props: &mut Props<'a>) -> Vec<Node> {
        let Some(items) = self.traversal.items(iterate).await else { return Vec::new() };
        let mut shown = Vec::from_iter(items.list.items().enumerate().filter(|(_, item)| data::passes(item, filter)));
        let is_empty = shown.is_empty();
        shown.truncate(self.window(iterate, shown.iter().map(|(_, item)| item.size()), props));
        if is_empty {
            return self.children(&iterate.otherwise, true).await;
        }
        let mut rows = Vec::with_capacity(shown.len());
        for (index, item) in shown {
            if self.is_full() {
                break;
            }
            self.traversal.enter(&items, index, item);
            let children = self.children(&iterate.children, false).await;
            self.traversal.leave();
            let name = items.names[index];
            rows.push(self.node("row", name, Value::from_iter([("row", name.text().as_str().into())]), children));
        }
        rows
    }

    /// The latest lines of a log.
    fn lines(&mut self, log: &Component, filter: Option<&Value>, props: &mut Props<'a>) -> Vec<Node> {
        let list = props.take("data").unwrap_or_default();
        let lines: Vec<&Value> = list.items().filter(|item| data::passes(item, filter)).collect();
        let shown = self.window(log, lines.iter().rev().map(|line| line.size()), props);
        let (lines, mut nodes) = (&lines[lines.len() - shown..], Vec::with_capacity(shown));
        for (line, name) in lines.iter().zip(rows::names(lines.iter().copied(), None, false).iter()) {
            if self.is_full() {
                break;
            }
            nodes.push(self.node("line", *name, data::line(line), Vec::new()));
        }
        nodes
    }
}

/// The kind of a component's nodes.
pub fn kind_of(component: &Component) -> &str {
    let is_set = |prop| {
        component.prop(prop).is_some() && component.literal(prop).and_then(nexus_nxml::boolean_word) != Some(false)
    };
    match component.name.as_str() {
        "Select" if is_set("multiple") => "MultiSelect",
        "Iterate" if is_set("onMove") => "SortableList",
        // No component may pass for one of the nodes that no tag stands for.
        "text" | "row" | "cells" | "cell" | "line" | "MultiSelect" | "SortableList" => "Unknown",
        name => name,
    }
}
