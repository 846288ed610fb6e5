//! The tools that every server has, for clients that ignore resources and list changes.

use std::sync::LazyLock;

use nexus_reactor::{CallError, CallOptions, Caller, Signature, UndoScope};
use serde_json::{Value as Json, json};

use super::query::Query;
use super::{Answer, Catalog};
use crate::resource::{Address, Resource};
use crate::{ToolInfo, reactor};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Read,
    Call,
    Undo,
    Input,
    Show,
}

pub struct FixedTool {
    kind: Kind,
    name: &'static str,
    description: &'static str,
    /// Both the listed schema and the check of arguments.
    signature: Signature,
}

static TOOLS: LazyLock<[FixedTool; 5]> = LazyLock::new(|| {
    let tool = |kind, name, description, required: &[&str], properties| FixedTool {
        kind,
        name,
        description,
        signature: Signature::of_schema(&json!({ "properties": properties, "required": required })),
    };
    let count = |description: &str| json!({ "type": "integer", "minimum": 0, "description": description });
    [
        tool(
            Kind::Read,
            "nexus_read",
            "Reads a panel's state, computed values, view, meta or history, whole or in part. A result over 32 KiB comes as an outline of pointers to read next.",
            &["uri"],
            json!({
                "uri": { "type": "string", "description": "nexus://PANEL/state, /computed, /view, /meta or /history" },
                "pointer": { "type": "string", "description": "A JSON Pointer to one part, such as /items/0" },
                "where": { "type": "object", "description": "For a list: keep the items whose fields have these values" },
                "fields": { "type": "array", "items": { "type": "string" }, "description": "Keep only these fields of each item" },
                "offset": count("How many items to skip; for a long text, characters"),
                "limit": count("How many to give; 100 items by default"),
            }),
        ),
        tool(
            Kind::Call,
            "nexus_call",
            "Calls any panel tool by name. Use it to preview a call, to make a retry safe, or to call only if nothing has changed.",
            &["tool"],
            json!({
                "tool": { "type": "string", "description": "The tool's listed name" },
                "arguments": { "type": "object", "description": "Its arguments" },
                "dryRun": { "type": "boolean", "description": "Report what would happen, and change nothing" },
                "ifVersion": count("Fail with CONFLICT if what the tool uses has changed since this version"),
                "key": { "type": "string", "description": "A unique key: a repeat within a day gets the first result and does not run again" },
            }),
        ),
        tool(
            Kind::Undo,
            "nexus_undo",
            "Takes back one of your own changes to a panel, by default the latest that is not undone yet.",
            &["panel"],
            json!({
                "panel": { "type": "string", "description": "The panel's id" },
                "version": count("The version that the change made"),
            }),
        ),
        tool(
            Kind::Input,
            "nexus_input",
            "Types into an input, sets a switch or chooses an option in a panel's view, as a person would.",
            &["panel", "pointer", "value"],
            json!({
                "panel": { "type": "string", "description": "The panel's id" },
                "pointer": { "type": "string", "description": "The control's pointer, as nexus://PANEL/view gives it" },
                "value": { "description": "The text, number or option; true or false for a switch" },
                "ifVersion": count("Fail with CONFLICT if that key has changed since this version"),
            }),
        ),
        tool(
            Kind::Show,
            "nexus_show",
            "Shows a panel's live view to the user, where the client can, and gives it as text.",
            &[],
            json!({ "panel": { "type": "string", "description": "The panel's id" } }),
        ),
    ]
});

pub fn tools() -> impl Iterator<Item = ToolInfo> {
    // Some clients refuse an argument without a type, and a string can stand for any value of a control.
    let typed = |mut schema: serde_json::Map<String, Json>| {
        schema["properties"].get_mut("value").into_iter().for_each(|value| value["type"] = "string".into());
        schema
    };
    TOOLS.iter().map(move |tool| ToolInfo {
        name: tool.name.into(),
        description: tool.description.into(),
        input_schema: typed(tool.signature.schema()),
        read_only: matches!(tool.kind, Kind::Read | Kind::Show),
        open_world: tool.kind == Kind::Call,
    })
}

pub fn named(name: &str) -> Option<&'static FixedTool> {
    name.starts_with("nexus_").then(|| TOOLS.iter().find(|tool| tool.name == name))?
}

/// Other unknown arguments are dropped, but dropping a misspelt `dryRun` would make the call real.
fn misspelt_guard(tool: &str, arguments: &Json) -> Option<CallError> {
    const GUARDS: [&str; 2] = ["dryRun", "ifVersion"];
    arguments.as_object()?.keys().filter(|name| !GUARDS.contains(&name.as_str())).find_map(|name| {
        let hint = nexus_nxml::did_you_mean(name, GUARDS)?;
        Some(CallError::InvalidArgument(format!("{tool} has no option `{name}`; {hint}").into()))
    })
}

impl FixedTool {
    pub async fn call(&self, catalog: &Catalog, arguments: &Json, caller: &Caller) -> Answer {
        // The inner call's arguments stand one level deeper than they would in a direct call.
        let mut limits = catalog.host.0.runtime.limits.clone();
        limits.value_depth += 1;
        if matches!(self.kind, Kind::Call | Kind::Input)
            && let Some(error) = misspelt_guard(self.name, arguments)
        {
            return Err::<(), _>(error).into();
        }
        let (arguments, warnings) = match self.signature.bind(arguments, &limits) {
            Ok((bound, warnings)) => (bound.to_json(), warnings),
            Err(error) => return Err::<(), _>(error).into(),
        };
        let mut answer = Answer::from(self.run(catalog, &arguments, caller).await);
        if !warnings.is_empty() {
            let own = answer.json["warnings"].as_array().into_iter().flatten().cloned();
            answer.json["warnings"] = warnings.into_iter().map(Json::from).chain(own).collect();
        }
        answer
    }

    async fn run(&self, catalog: &Catalog, arguments: &Json, caller: &Caller) -> Result<Json, CallError> {
        let text = |name: &str| arguments[name].as_str().unwrap_or_default();
        let count = |name: &str| arguments[name].as_f64().map(|count| count as u64);
        match self.kind {
            Kind::Read => {
                let address = Address::parse(text("uri"))?;
                Query::new(arguments)
                    .run(reactor(&catalog.host.find(&address.panel)?), address.resource, catalog.naming)
                    .await
            }
            Kind::Call => {
                let (panel, tool) = catalog.find_tool(text("tool"))?;
                let mut options = CallOptions::default();
                (options.dry_run, options.if_version) = (arguments["dryRun"] == true, count("ifVersion"));
                options.key = arguments["key"].as_str().map(String::from);
                Ok(json!(reactor(&panel).call(&tool, &arguments["arguments"], caller, &options).await?))
            }
            Kind::Undo => Ok(json!(
                reactor(&catalog.host.find(text("panel"))?).undo(count("version"), caller, UndoScope::Own).await?
            )),
            Kind::Input => {
                let panel = catalog.host.find(text("panel"))?;
                Ok(json!(
                    reactor(&panel).input(text("pointer"), &arguments["value"], count("ifVersion"), caller).await?
                ))
            }
            Kind::Show => {
                let only = catalog.only_panel().filter(|_| arguments["panel"].is_null());
                let panel = only.map_or_else(|| catalog.host.find(text("panel")), Ok)?;
                let (version, view) = Resource::View.read(reactor(&panel), catalog.naming).await?;
                Ok(json!({ "success": true, "value": view, "version": version }))
            }
        }
    }
}
