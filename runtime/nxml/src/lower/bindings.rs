//! The expressions in a view, and the places that `bind` names.

use super::Lowering;
use super::references::Context;
use crate::diagnostic::Code;
use crate::js::{self, Analysis, Form};
use crate::markup::{Attribute, Segment, braces};
use crate::{Binding, Capability, CapabilityKind, Place, PropValue, Root, Snippet, Spanned, TextPart};

impl Lowering<'_> {
    pub(super) fn text(&mut self, segments: &[Segment]) -> Vec<TextPart> {
        let lower = |segment: &Segment| match segment {
            Segment::Literal(text) => TextPart::Literal(text.clone()),
            Segment::Hole(code) => TextPart::Hole(self.binding(code.clone())),
        };
        segments.iter().map(lower).collect()
    }

    pub(super) fn binding(&mut self, code: Snippet) -> usize {
        let analysis = self.analyse(code, Form::Expression, &self.loop_variables(), Context::Binding);
        self.add_binding(analysis)
    }

    /// The binding of an `args`, and the keys that it spells out.
    pub(super) fn args_binding(&mut self, attribute: &Attribute) -> (usize, Vec<Spanned<String>>) {
        let mut analysis =
            self.analyse(arguments(attribute), Form::Expression, &self.loop_variables(), Context::Binding);
        let keys = std::mem::take(&mut analysis.mentions.keys);
        (self.add_binding(analysis), keys)
    }

    fn add_binding(&mut self, analysis: Analysis) -> usize {
        let (uses_index, reads_any) = (
            uses_index(&analysis),
            analysis.needs.capabilities.contains(&Capability::new(CapabilityKind::Read, Capability::ANY)),
        );
        let may_write = analysis.needs.capabilities.iter().any(|capability| capability.kind == CapabilityKind::Write);
        let mut routine = self.read_only(analysis);
        if reads_any && self.budget.spend_capabilities(self.panel.locals.len()) {
            routine
                .capabilities
                .extend(self.panel.locals.iter().map(|local| Capability::new(CapabilityKind::Read, &local.name)));
        }
        self.panel.bindings.push(Binding { routine, uses_index, may_write });
        self.panel.bindings.len() - 1
    }

    pub(super) fn place(&mut self, code: Snippet) -> Option<Place> {
        let span = code.span();
        let mut analysis = self.analyse(code, Form::Expression, &self.loop_variables(), Context::Binding);
        let path = std::mem::take(&mut analysis.mentions.path);
        let Some((root, steps)) = self.root_of(&path) else {
            if analysis.is_valid {
                self.findings
                    .error(Code::UndefinedStateReference, span, "`bind` does not name a place in state")
                    .help("write `$state.key`, a path inside a key, or a field of a loop variable");
            }
            return None;
        };
        Some(Place { value: self.add_binding(analysis), root, steps: self.text(steps) })
    }

    /// A `bind` to a row must know where the row is, which is certain if its list is named by a plain path.
    pub(super) fn items(&mut self, code: Snippet) -> PropValue {
        let mut analysis = self.analyse(code, Form::Expression, &self.loop_variables(), Context::Binding);
        let path = std::mem::take(&mut analysis.mentions.path);
        let value = self.add_binding(analysis);
        match self.root_of(&path) {
            Some((root, steps)) => PropValue::Place(Place { value, root, steps: self.text(steps) }),
            None => PropValue::Expression(value),
        }
    }

    fn root_of<'p>(&self, path: &'p [Segment]) -> Option<(Root, &'p [Segment])> {
        let item = |name: &String| self.loops.iter().rposition(|variable| variable == name).map(Root::Item);
        match path {
            [Segment::Literal(api), Segment::Literal(key), steps @ ..] if api == "$state" => self
                .panel
                .computed
                .iter()
                .all(|computed| computed.name != *key)
                .then(|| (Root::Key(key.clone()), steps)),
            [Segment::Literal(api), Segment::Literal(name), steps @ ..] if api == "$scope" => {
                Some((item(name)?, steps))
            }
            [Segment::Literal(name), steps @ ..] => Some((item(name)?, steps)),
            _ => None,
        }
    }
}

fn uses_index(Analysis { routine, mentions, .. }: &Analysis) -> bool {
    let is_index = |name: &str| name == "index" || name.ends_with("Index");
    let members = || mentions.members.iter().filter(|(api, _)| *api == "$scope");
    let passes_scope_on = mentions.free.iter().filter(|name| name.value == "$scope").count() > members().count();
    mentions.names().any(is_index)
        || members().any(|(_, member)| is_index(&member.value))
        || passes_scope_on
        || (routine.uses_script() && routine.uses("$scope"))
}

/// For props that are expressions with or without braces around them.
pub fn unbraced(attribute: &Attribute) -> Snippet {
    let value = attribute.value.trim();
    let last = value.text().len().saturating_sub(1);
    if !attribute.braced && value.text().starts_with('{') && braces::closing(value.text()) == Some(last) {
        value.slice(1..last).trim()
    } else {
        value
    }
}

/// In `args`, braces hold either an expression or the members of an object: `{expr}`, `{ name: expr }`.
pub fn arguments(attribute: &Attribute) -> Snippet {
    let inside = unbraced(attribute);
    let had_braces = attribute.braced || attribute.value.text().trim().len() > inside.text().len();
    if !had_braces || !js::is_object_body(inside.text()) {
        return inside;
    }
    let mut object = Snippet::default();
    object.push_generated("{");
    object.append(&inside);
    object.push_generated("\n}");
    object
}
