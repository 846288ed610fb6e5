//! Names for components that outlast an edit of the panel, so that a page can keep what is being typed into them.

use foldhash::HashMap;
use nexus_nxml::{Component, PropValue};

use super::Program;
use crate::Value;

impl Program {
    /// It comes from what the component shows, is bound to and calls, and from the lists around it.
    pub(crate) fn identity(&self, component: &Component) -> Value {
        let identities = self.identities.get_or_init(|| {
            let mut kinds = HashMap::default();
            self.sort_by_kind(&self.panel.view, "", &mut kinds);
            kinds.iter().flat_map(|(kind, twins)| self.tell_apart(kind, twins)).collect()
        });
        identities.get(&component.number).cloned().unwrap_or_default()
    }

    fn sort_by_kind<'c>(&self, component: &'c Component, lists: &str, kinds: &mut HashMap<String, Vec<&'c Component>>) {
        // The first of these decides, so that an edit of the others keeps the name.
        let props = ["bind", "collection", "items", "data", "trigger", "onClick", "id", "name", "module", "label"];
        let purpose = props.into_iter().find_map(|name| self.written(component, name));
        let kind = crate::sha256([lists, &component.name, purpose.unwrap_or_default()].map(str::as_bytes));
        let lists = if component.prop("items").is_some() { &kind } else { lists };
        component.inner().for_each(|(inner, _)| self.sort_by_kind(inner, lists, kinds));
        kinds.entry(kind).or_default().push(component);
    }

    /// By their order alone, a twin that is inserted would get the clicks that were meant for the next.
    fn tell_apart(&self, kind: &str, twins: &[&Component]) -> Vec<(usize, Value)> {
        let mut counts = HashMap::default();
        let identify = |twin: &&Component| {
            let details = ["args", "payload", "label"].map(|name| self.written(twin, name).filter(|_| twins.len() > 1));
            let hash =
                crate::sha256([kind].into_iter().chain(details.map(Option::unwrap_or_default)).map(str::as_bytes));
            let ordinal = counts.entry(hash.clone()).and_modify(|count| *count += 1).or_insert(0_usize);
            (twin.number, format!("{}{ordinal}", &hash[..10]).as_str().into())
        };
        twins.iter().map(identify).collect()
    }

    fn written<'a>(&'a self, component: &'a Component, name: &str) -> Option<&'a str> {
        match component.prop(name)? {
            PropValue::Tool(tool) => Some(&self.panel.tools[*tool].name),
            PropValue::Literal(text) => Some(text),
            _ => Some(self.panel.bindings[component.binding(name)?].routine.code.text()),
        }
    }
}
