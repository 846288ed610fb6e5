//! `<Data>`: state keys and computed values, and what they share with collections.

use std::collections::{BTreeSet, HashMap};

use super::references::Context;
use super::{Lowering, values};
use crate::diagnostic::Code;
use crate::js::{Form, Locals};
use crate::markup::Element;
use crate::{Capability, CapabilityKind, Computed, Routine, Spanned, State, Type};

impl Lowering<'_> {
    pub(super) fn declare_data(&mut self, data: &Element) {
        self.expect(data);
        for element in data.children() {
            match element.name.as_str() {
                "State" => self.declare_state(element),
                "Collection" => self.declare_collection(element),
                "Computed" => self.declare_computed(element),
                _ => {}
            }
        }
        self.check_former_names();
    }

    fn declare_key(&mut self, element: &Element, has_parts: bool) -> Option<Spanned<String>> {
        let name = self.name(element)?;
        self.check_unused_name(&name);
        self.analyser.shape.insert(name.value.clone(), has_parts);
        Some(name)
    }

    /// Whether a state key, a collection or a computed value has this name.
    pub(super) fn is_declared(&self, name: &str) -> bool {
        self.analyser.shape.contains_key(name) || self.analyser.collections.contains(name)
    }

    pub(super) fn check_unused_name(&mut self, name: &Spanned<String>) {
        if self.is_declared(&name.value) {
            self.findings
                .error(Code::DuplicateState, name.span, format!("`{}` is declared twice", name.value))
                .help("rename one; state keys, collections and computed values share their names");
        }
    }

    fn declare_state(&mut self, element: &Element) {
        let is_local = self.flag(element, "local").unwrap_or(false);
        self.expect_only(element, |name| !is_local || !["private", "version", "migrate", "was"].contains(&name));
        let r#type = self.type_named_by(element, "type").unwrap_or(Type::String);
        let default = self.default(element, r#type);
        self.warn_of_missing_type(element);
        let Some(Spanned { value: name, span }) = self.declare_key(element, r#type.has_parts()) else { return };
        let state = State {
            name,
            span,
            r#type,
            default: default.unwrap_or_else(|| Spanned { value: values::empty(r#type), span }),
            description: element.text("description").map(String::from),
            schema: self.schema(element),
            private: !is_local && self.flag(element, "private").unwrap_or(false),
            version: self.version(element),
            migrate: None,
            was: element.text("was").map(|name| name.trim().into()),
        };
        if is_local { &mut self.panel.locals } else { &mut self.panel.state }.push(state);
    }

    pub(super) fn version(&mut self, element: &Element) -> u32 {
        let Some(written) = element.attribute("version").map(|attribute| &attribute.value) else { return 1 };
        let Ok(version @ 1..) = written.text().trim().parse() else {
            self.findings
                .error(Code::ParseError, written.span(), format!("a key's `version` cannot be `{}`", written.text()))
                .help("write a whole number; a key without one has version 1");
            return 1;
        };
        if version > 2 && element.text("migrate").is_some_and(|code| !code.contains("$oldVersion")) {
            self.findings
                .warning(Code::LikelyMistake, written.span(), "this `migrate` treats all earlier versions alike")
                .help("an export or a caller's state may be several versions behind; tell them apart by `$oldVersion`");
        }
        version
    }

    fn declare_computed(&mut self, element: &Element) {
        self.expect(element);
        self.type_named_by(element, "type");
        if let Some(Spanned { value: name, span }) = self.declare_key(element, false) {
            self.panel.computed.push(Computed { name, span, value: Routine::default() });
        }
    }

    fn check_former_names(&mut self) {
        let keys = self.panel.state.iter().map(|state| (&state.name, state.span, &state.was));
        let collections = self.panel.collections.iter().map(|rows| (&rows.name, rows.span, &rows.was));
        let mut taken = BTreeSet::new();
        for (name, span, was) in keys.chain(collections) {
            if let Some(was) = was.as_ref().filter(|was| self.is_declared(was) || !taken.insert(*was)) {
                self.findings
                    .error(Code::DuplicateState, span, format!("`{name}` cannot take over `{was}`, which is in use"))
                    .help("`was` names a key that is no longer declared, and only one key can take it over");
            }
        }
    }

    fn migrate(&mut self, element: &Element) -> Option<Routine> {
        let old = Locals { args: vec!["$old".into(), "$oldVersion".into()], ..Locals::default() };
        let analysis =
            self.analyse(element.attribute("migrate")?.value.clone(), Form::Expression, &old, Context::Derived);
        Some(self.read_only(analysis))
    }

    /// Reads the code in the elements that [`Self::declare_data`] accepted.
    pub(super) fn define_data(&mut self, data: &Element) {
        let named = |kind| data.children_named(kind).filter(|element| element.attribute("name").is_some());
        for element in named("State").filter(|element| element.attribute("migrate").is_some()) {
            if let Some(index) = self.panel.state.iter().position(|state| element.text("name") == Some(&state.name)) {
                self.panel.state[index].migrate = self.migrate(element);
            }
        }
        for (index, element) in named("Collection").enumerate() {
            self.panel.collections[index].migrate = self.migrate(element);
        }
        let mut needs = vec![BTreeSet::new(); self.panel.computed.len()];
        for (index, element) in named("Computed").enumerate() {
            if let Some(value) = self.required(element, "value") {
                let analysis =
                    self.analyse(value.value.clone(), Form::Expression, &Locals::default(), Context::Derived);
                needs[index] = analysis.needs.certain.clone();
                self.panel.computed[index].value = self.read_only(analysis);
            }
        }
        self.report_cycles(&needs);
    }

    /// A depth-first search, with its own stack because a chain may be as long as the file allows.
    fn report_cycles(&mut self, needs: &[BTreeSet<Capability>]) {
        let computed = &self.panel.computed;
        let index_of: HashMap<&str, usize> =
            computed.iter().enumerate().map(|(index, c)| (c.name.as_str(), index)).collect();
        let reads = |index: usize| {
            let names = needs[index].iter().filter(|capability| capability.kind == CapabilityKind::Read);
            names.filter_map(|capability| index_of.get(capability.name.as_str()).copied())
        };
        let (mut visited, mut place_in_path) = (vec![false; computed.len()], HashMap::new());
        for start in 0..computed.len() {
            let mut path = Vec::new();
            let mut next = Some(start);
            while !self.findings.is_full() {
                match next {
                    Some(index) if !std::mem::replace(&mut visited[index], true) => {
                        place_in_path.insert(index, path.len());
                        path.push((index, reads(index)));
                    }
                    Some(index) if place_in_path.contains_key(&index) => {
                        let cycle = path[place_in_path[&index]..].iter().take(10).map(|(step, _)| *step).chain([index]);
                        let names: Vec<&str> = cycle.map(|step| computed[step].name.as_str()).collect();
                        let message = format!("`{}` depends on itself: {}", names[0], names.join(" -> "));
                        self.findings
                            .error(Code::ComputedCycle, computed[index].span, message)
                            .help("compute one of them from state alone");
                    }
                    Some(_) => {}
                    None => drop(path.pop().and_then(|(finished, _)| place_in_path.remove(&finished))),
                }
                let Some((_, remaining)) = path.last_mut() else { break };
                next = remaining.next();
            }
        }
    }
}
