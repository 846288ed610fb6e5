//! `<Table>`. One that has controls in its rows, or that reads a collection, is a loop: its list is its `items`.

use super::Lowering;
use super::bindings::arguments;
use super::components::{TABLE_COLUMN, TABLE_ROW};
use crate::diagnostic::Code;
use crate::markup::{Attribute, Element};
use crate::{Child, Component, Prop, PropValue, Severity, Snippet};

const OF_QUERY: [&str; 3] = ["collection", "where", "orderBy"];

impl Lowering<'_> {
    pub(super) fn table(&mut self, table: &mut Component, element: &Element) {
        let is_clickable = element.attribute("onRowClick").is_some();
        let (of_row, of_table): (Vec<_>, Vec<_>) = element.attributes.iter().partition(|attribute| {
            attribute.name == "bind"
                || (is_clickable && ["onRowClick", "args", "payload", "reset"].contains(&&*attribute.name))
        });
        let own = of_table.into_iter().filter(|attribute| !OF_QUERY.contains(&&*attribute.name));
        self.add_props(table, element, own);
        self.likely_mistakes(table);
        match element.attribute("collection") {
            Some(collection) => self.query(table, element, collection),
            None => OF_QUERY.iter().filter_map(|name| element.attribute(name)).for_each(|stray| {
                self.findings
                    .warning(Code::LikelyMistake, stray.name_span, format!("`{}` is ignored here", stray.name))
                    .help("give the table a `collection` in place of its `data`");
            }),
        }
        self.warn_of_expressions(table.props.iter().filter(|prop| prop.name == "pageSize"));
        if of_row.is_empty() && element.children().next().is_none() {
            return;
        }

        let mut row = self.blank(TABLE_ROW, element);
        self.loops.push(table.variable().into());
        self.add_props(&mut row, element, of_row.into_iter());
        self.fill(&mut row, element);
        self.loops.pop();
        row.props.iter_mut().filter(|prop| prop.name == "onRowClick").for_each(|prop| prop.name = "onClick".into());
        let is_column = |child: &Child| matches!(child, Child::Component(inner) if inner.name == TABLE_COLUMN);
        for (stray, _) in row.inner().filter(|(inner, _)| inner.name != TABLE_COLUMN) {
            self.findings
                .warning(Code::LikelyMistake, stray.span, format!("a <Table> does not show this <{}>", stray.name))
                .help("put it inside a <Column label=\"…\">");
        }
        row.children.retain(is_column);
        self.warn_of_expressions(row.inner().flat_map(|(column, _)| &column.props));
        if row.children.is_empty() && row.props.is_empty() {
            return;
        }
        let is_list = |prop: &&mut Prop| prop.name == "data" && matches!(prop.value, PropValue::Expression(_));
        table.props.iter_mut().filter(is_list).for_each(|prop| prop.name = "items".into());
        table.children.push(Child::Component(row));
    }

    fn warn_of_expressions<'p>(&mut self, props: impl Iterator<Item = &'p Prop>) {
        for prop in props.filter(|prop| !matches!(prop.value, PropValue::Literal(_))) {
            self.findings
                .warning(
                    Code::LikelyMistake,
                    prop.span,
                    format!("this `{}` must be plain text, and is ignored", prop.name),
                )
                .help("write it without braces; columns that change are columns=\"{[{key, label, format}]}\"");
        }
    }

    /// Makes the binding that reads one page. Its `$args` are what the viewer has asked for.
    fn query(&mut self, table: &mut Component, element: &Element, collection: &Attribute) {
        let (name, span) = (collection.value.text().trim(), collection.value.span());
        let Some(declared) = self.panel.collections.iter().find(|declared| declared.name == name) else {
            return self.check_collection(name, span, Severity::Error);
        };
        if !self.loops.is_empty() {
            return self
                .findings
                .error(
                    Code::ParseError,
                    span,
                    "a table over a collection cannot stand in a loop, as it has one page for all",
                )
                .help(format!("write data=\"{{$db.{name}.find({{ where: …, limit: 100 }})}}\""));
        }
        let (can_search, has_owner) = (!declared.search.is_empty(), declared.owner.is_some());
        let mut code = Snippet::default();
        code.push_generated("((query) => ");
        if can_search {
            code.push_generated(&format!(
                "$args.search ? $db.{name}.search($args.search, {{ where: query.where, limit: $args.limit }}) : "
            ));
        }
        let order = serde_json::json!(element.text("orderBy"));
        code.push_generated(&format!(
            "$db.{name}.find(query))({{ orderBy: $args.orderBy ?? {order}, after: $args.after, limit: $args.limit, where: ("
        ));
        match element.attribute("where") {
            Some(filter) => code.append(&arguments(filter)),
            None => code.push_generated("null"),
        }
        code.push_generated("\n) })");

        let mut props =
            vec![("collection", PropValue::Literal(name.into())), ("items", PropValue::Expression(self.binding(code)))];
        // Any other count would take longer the more rows there are.
        if !has_owner && element.attribute("where").is_none() {
            let mut count = Snippet::default();
            count.push_generated(&format!("$db.{name}.count()"));
            props.push(("count", PropValue::Expression(self.binding(count))));
        }
        match element.attribute("searchable") {
            None => props.push(("searchable", PropValue::Literal(can_search.to_string()))),
            Some(wish) if !can_search && super::boolean_word(wish.value.text()) != Some(false) => self
                .findings
                .error(Code::LikelyMistake, wish.name_span, format!("`{name}` cannot be searched"))
                .help("name the fields to search in, as in <Collection search=\"title, body\">"),
            Some(_) => {}
        }
        if let Some(order) =
            element.attribute("orderBy").filter(|order| order.braced || order.value.text().contains('{'))
        {
            self.findings
                .error(Code::LikelyMistake, order.value.span(), "`orderBy` cannot be an expression")
                .help("name fields, as in orderBy=\"-date, name\"");
        }
        table.props.retain(|prop| prop.name != "data");
        table.props.extend(props.into_iter().map(|(name, value)| Prop { name: name.into(), span, value }));
    }
}
