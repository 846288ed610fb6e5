//! `nexus_find`: the tools that best match some words.

use nexus_core::ToolInfo;
use nexus_core::upstream::Item;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value as Json, json};

use crate::ranking::{self, Document};
use crate::schema::{self, typescript};
use crate::{Catalog, relayed_apps};

// A workspace has this tool, and so does a server with `--compact`. It matches words and their beginnings, not
// meanings. The answer has `value`, a list of `{name, description, inputSchema}`, and `total`, the number of matches.
#[derive(Deserialize, JsonSchema)]
pub struct FindArguments {
    // The words to look for. Without them, the tools come in the order of the list.
    /// Some words, such as: weather forecast
    query: Option<String>,
    // How many tools to give. It is 10 by default, and at most 100.
    /// How many to give; 10 by default
    limit: Option<usize>,
    // Gives one text of TypeScript signatures, with the types of the results, as a script for `nexus_run` needs them.
    /// Give short TypeScript signatures, as for nexus_run
    typescript: Option<bool>,
}

struct Entry<'a> {
    name: &'a str,
    description: &'a str,
    input: Option<&'a Map<String, Json>>,
    /// That of what a script gets.
    output: Option<&'a Json>,
    context: Vec<&'a str>,
}

impl<'a> Entry<'a> {
    fn of_panel(tool: &'a ToolInfo) -> Self {
        let (input, output) = (Some(&tool.input_schema), tool.output_schema.as_ref());
        let context = tool.context.iter().map(|(_, text)| text.as_str()).collect();
        Self { name: &tool.name, description: &tool.description, input, output, context }
    }

    fn of_server(Item { listed, definition, context, .. }: &'a Item) -> Self {
        let text = |name: &str| definition.get(name).and_then(Json::as_str);
        Self {
            name: listed,
            description: text("description").unwrap_or_default(),
            input: definition.get("inputSchema").and_then(Json::as_object),
            output: definition.get("outputSchema"),
            context: context.values().map(String::as_str).chain(text("title")).collect(),
        }
    }

    fn document(&self) -> Document<'a> {
        let arguments =
            self.input.and_then(|schema| schema.get("properties")?.as_object()).into_iter().flat_map(Map::keys);
        let text =
            [self.description].into_iter().chain(self.context.iter().copied()).chain(arguments.map(String::as_str));
        Document { name: self.name, text: text.collect() }
    }

    fn input(&self) -> Json {
        json!(self.input.cloned().map(schema::for_own_input))
    }
}

impl Catalog {
    /// Without words, the tools are in the order of the list.
    pub(crate) fn find(&self, FindArguments { query, limit, typescript }: FindArguments) -> Json {
        let (of_panels, listings) = (self.panel_tools(), Vec::from_iter(self.listings()));
        let relayed = listings
            .iter()
            .flat_map(|(_, listing)| self.relayed_tools(listing))
            .filter(|tool| relayed_apps::is_for_model(tool));
        let tools = Vec::from_iter(of_panels.iter().map(Entry::of_panel).chain(relayed.map(Entry::of_server)));
        let found = match query.filter(|query| !query.trim().is_empty()) {
            Some(query) => {
                ranking::rank(&query, tools.iter().map(Entry::document)).into_iter().map(|(index, _)| index).collect()
            }
            None => Vec::from_iter(0..tools.len()),
        };
        let best = found.iter().take(limit.unwrap_or(10).min(100)).map(|index| &tools[*index]);
        let value: Json = match typescript {
            Some(true) => String::from_iter(
                best.map(|tool| typescript::signature(tool.name, tool.description, &tool.input(), tool.output)),
            )
            .into(),
            _ => best
                .map(|tool| json!({ "name": tool.name, "description": tool.description, "inputSchema": tool.input() }))
                .collect(),
        };
        json!({ "success": true, "value": value, "total": found.len() })
    }
}
