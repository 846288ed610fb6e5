//! `<Collection>` and `<Index>`, and the uses that code makes of `$db`.

use super::references::Context;
use super::{Lowering, values};
use crate::diagnostic::Code;
use crate::js::DbMethod;
use crate::markup::Element;
use crate::{CapabilityKind, Collection, Component, Index, Root, Severity, Span, Spanned, did_you_mean, names};

/// Each index is written with each row.
const MAX_INDEXES: usize = 16;
const MAX_FIELDS: usize = 16;

impl Lowering<'_> {
    pub(super) fn declare_collection(&mut self, element: &Element) {
        self.expect(element);
        let Some(name) = self.name(element) else { return };
        self.check_unused_name(&name);
        self.analyser.collections.insert(name.value.clone());
        let mut collection = Collection {
            name: name.value,
            span: name.span,
            description: element.text("description").map(String::from),
            schema: self.schema(element),
            roles: self.roles(element),
            version: self.version(element),
            was: element.text("was").map(|name| name.trim().into()),
            ..Collection::default()
        };
        if collection.name == "then" {
            self.findings
                .error(Code::InvalidIdentifier, collection.span, "`$db.then` would make `$db` look like a promise")
                .help("rename the collection");
        }
        if let Some(schema) = &collection.schema
            && schema.value["type"].as_str().is_some_and(|name| name != "object")
        {
            self.findings
                .error(Code::InvalidType, schema.span, "a collection's schema describes one row, which is an object")
                .help("give it \"type\": \"object\", and the row's `properties`");
        }
        collection.owner = self.owner(element);
        collection.search = self.fields(element, "search", &collection);
        for (position, index) in element.children_named("Index").enumerate() {
            if position == MAX_INDEXES {
                self.findings
                    .error(
                        Code::LimitExceeded,
                        index.name_span,
                        format!("a collection has at most {MAX_INDEXES} indexes"),
                    )
                    .help("keep those that the frequent queries need; the others are right without one");
                break;
            }
            let index = self.index(index, &collection);
            collection.indexes.extend(index);
        }
        self.panel.collections.push(collection);
    }

    fn owner(&mut self, element: &Element) -> Option<String> {
        let Some(owner) = element.attribute("owner").map(|owner| &owner.value) else {
            if let Some(roles) = element.attribute("roles") {
                self.findings
                    .error(Code::ParseError, roles.name_span, "without an `owner`, every caller sees every row")
                    .help("add owner=\"FIELD\", for the field that holds the name of a row's caller");
            }
            return None;
        };
        let field = owner.text().trim();
        if !names::is_identifier(field) || field == "id" {
            self.findings
                .error(Code::InvalidIdentifier, owner.span(), format!("`{field}` cannot be the owner's field"))
                .help("name one field other than `id`, such as owner=\"author\"");
        }
        Some(field.into())
    }

    /// The `roles` of a collection or a tool.
    pub(super) fn roles(&mut self, element: &Element) -> Vec<String> {
        let Some(written) = element.attribute("roles").map(|roles| &roles.value) else { return Vec::new() };
        let roles = Vec::from_iter(values::comma_list(written.text()).map(String::from));
        if roles.is_empty() || !roles.iter().all(|role| names::is_role(role)) {
            self.findings
                .error(Code::InvalidIdentifier, written.span(), format!("`{}` is no list of roles", written.text()))
                .help("write names with commas between, such as roles=\"staff, manager\"");
        }
        roles
    }

    fn index(&mut self, element: &Element, collection: &Collection) -> Option<Index> {
        self.expect(element);
        self.required(element, "fields")?;
        let (mut fields, is_unique) = (self.fields(element, "fields", collection), self.flag(element, "unique"));
        // No two rows have one id, so nothing after it decides anything.
        let id = fields.iter().position(|field| field == "id");
        fields.truncate(id.unwrap_or(usize::MAX));
        (!fields.is_empty()).then(|| Index { fields, is_unique: is_unique == Some(true) && id.is_none() })
    }

    /// An index serves every direction, so a `-` before a field is allowed and means nothing.
    fn fields(&mut self, element: &Element, attribute: &str, collection: &Collection) -> Vec<String> {
        let Some(written) = element.attribute(attribute).map(|fields| &fields.value) else { return Vec::new() };
        let fields = Vec::from_iter(values::comma_list(written.text()).map(|field| field.trim_start_matches('-')));
        let repeats = |at: usize| fields[..at].contains(&fields[at]);
        if !(1..=MAX_FIELDS).contains(&fields.len()) || (1..fields.len()).any(repeats) {
            self.findings
                .error(
                    Code::ParseError,
                    written.span(),
                    format!("`{attribute}` needs 1 to {MAX_FIELDS} different fields"),
                )
                .help(format!("write them with commas between, such as {attribute}=\"status, opened\""));
            return Vec::new();
        }
        fields.iter().for_each(|field| self.warn_of_unlikely_field(field, written.span(), collection));
        fields.into_iter().map(String::from).collect()
    }

    fn warn_of_unlikely_field(&mut self, field: &str, span: Span, collection: &Collection) {
        let properties = collection.schema.as_ref().and_then(|schema| schema.value["properties"].as_object());
        let known = properties.into_iter().flat_map(|properties| properties.keys().map(String::as_str));
        let known = known.chain(["id"]).chain(collection.owner.as_deref());
        if known.clone().any(|known| known == field) {
            return;
        }
        let hint = did_you_mean(field, known).filter(|_| properties.is_some());
        let hint = hint.or_else(|| field.contains(char::is_whitespace).then(|| "put commas between fields".into()));
        if let Some(hint) = hint {
            self.findings.warning(Code::LikelyMistake, span, format!("rows may have no field `{field}`")).help(hint);
        }
    }

    pub(super) fn check_collection(&mut self, name: &str, span: Span, severity: Severity) {
        if !self.analyser.collections.contains(name) {
            self.findings
                .add(severity, Code::UndefinedStateReference, span, format!("there is no collection `{name}`"))
                .suggest(name, self.analyser.collections.iter().map(String::as_str))
                .help(match self.analyser.shape.contains_key(name) {
                    true => format!("write `$state.{name}`"),
                    false => format!("add <Collection name=\"{name}\"/> to <Data>"),
                });
        }
    }

    pub(super) fn check_db_method(&mut self, collection: &str, method: &Spanned<String>, context: Context) {
        let Spanned { value: name, span } = method;
        let declared = self.panel.collections.iter().find(|declared| declared.name == collection);
        match DbMethod::named(name) {
            None => self
                .findings
                .warning(Code::LikelyMistake, *span, format!("a collection has no `{name}`"))
                .suggest(name, DbMethod::names())
                .help(format!("it has {}", DbMethod::names().join(", "))),
            Some(DbMethod::Search) if declared.is_some_and(|declared| declared.search.is_empty()) => self
                .findings
                .warning(Code::LikelyMistake, *span, format!("`{collection}` has no fields to search, so this throws"))
                .help("name them on its <Collection>, as in search=\"title, body\""),
            Some(method)
                if method.needs() == CapabilityKind::Write
                    && matches!(context, Context::Binding | Context::Derived) =>
            {
                self.findings
                    .error(Code::InvalidCapability, *span, format!("this may only read, so it cannot call `{name}`"))
                    .help("change rows in a tool");
            }
            Some(_) => {}
        }
    }

    /// `component` has been read, with all that it holds.
    pub(super) fn warn_of_bound_rows(&mut self, component: &Component) {
        let items = component.binding("items").filter(|_| component.name == "Iterate");
        let routine = items.map(|items| &self.panel.bindings[items].routine);
        if routine.is_none_or(|routine| !routine.code.text().starts_with("$db.")) {
            return;
        }
        let is_to_row = |control: &&Component| {
            control
                .place("bind")
                .is_some_and(|place| matches!(place.root, Root::Item(depth) if depth == self.loops.len()))
        };
        for control in component.walk().filter(is_to_row) {
            self.findings
                .warning(Code::LikelyMistake, control.span, "a `bind` cannot write to a row of a collection")
                .help("show the field with `value`, and give the control a tool that calls `update`");
        }
    }
}
