//! Nodes as a page gets them, and the difference between two renderings.

use std::collections::HashMap;

use nexus_reactor::view::Node;
use serde_json::{Map, Value as Json, json};

use super::markdown;

pub fn whole(node: &Node) -> Json {
    let mut members = Map::from_iter([("type".into(), (*node.kind).into())]);
    members.extend(Some(props(node)).filter(|props| props != &json!({})).map(|props| ("props".into(), props)));
    if !node.children.is_empty() && !is_markdown(node) {
        members.insert("children".into(), node.children.iter().map(whole).collect());
    }
    members.into()
}

fn is_markdown(node: &Node) -> bool {
    &*node.kind == "Markdown"
}

/// Of a `<Markdown>`: its `content`, or the text between its tags.
fn source(node: &Node) -> String {
    let inner = node.children.iter().filter_map(|child| child.props.child("text"));
    node.props.child("content").into_iter().chain(inner).map(|text| text.to_text()).collect()
}

fn props(node: &Node) -> Json {
    let mut props = node.props.to_json();
    if let Some(props) = props.as_object_mut().filter(|_| is_markdown(node)) {
        props.remove("content");
        props.insert("markup".into(), markdown::parse(&source(node)).into());
    }
    props
}

/// `None` if there is no difference.
pub fn between(old: &Node, new: &Node) -> Option<Json> {
    let mut patch = Map::new();
    if old.props != new.props || (is_markdown(new) && source(old) != source(new)) {
        patch.insert("props".into(), props(new));
    }
    if !is_markdown(new) {
        let origins = origins(&old.children, &new.children);
        if !origins.iter().copied().eq((0..old.children.len()).map(Some)) {
            patch.insert("order".into(), order(&origins, &new.children).into());
        }
        let changed = origins.iter().zip(&new.children).enumerate().filter_map(|(index, (origin, child))| {
            Some((index.to_string(), between(&old.children[(*origin)?], child)?))
        });
        let changed: Map<_, _> = changed.collect();
        patch.extend((!changed.is_empty()).then(|| ("children".into(), changed.into())));
    }
    (!patch.is_empty()).then(|| patch.into())
}

/// For each new child, the old one that it goes on from.
fn origins(old: &[Node], new: &[Node]) -> Vec<Option<usize>> {
    if old.iter().map(|child| child.key).eq(new.iter().map(|child| child.key)) {
        return (0..new.len()).map(Some).collect();
    }
    let mut unclaimed: HashMap<u64, usize> = old.iter().enumerate().map(|(index, child)| (child.key, index)).collect();
    let mut origins: Vec<_> = new.iter().map(|child| unclaimed.remove(&child.key)).collect();
    // A row that is named after its content gets another name when it is edited, and should keep its focus.
    if old.len() == new.len() {
        for (index, origin) in origins.iter_mut().enumerate() {
            if origin.is_none() && old[index].is_loose && new[index].is_loose {
                *origin = unclaimed.remove(&old[index].key);
            }
        }
    }
    origins
}

/// New children whole, and the others as runs of `[start, count]`.
fn order(origins: &[Option<usize>], children: &[Node]) -> Vec<Json> {
    let mut position = 0;
    let runs = origins.chunk_by(|before, after| before.is_some_and(|before| *after == Some(before + 1)));
    let entry = |run: &[Option<usize>]| {
        position += run.len();
        run[0].map_or_else(|| whole(&children[position - 1]), |start| json!([start, run.len()]))
    };
    runs.map(entry).collect()
}
