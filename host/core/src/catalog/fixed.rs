//! The tools that every server has, for clients that ignore resources and list changes.

use std::sync::LazyLock;

use nexus_reactor::{CallError, Signature, UndoScope, Value};
use serde_json::{Value as Json, json};

use super::query::Query;
use super::tools::{Owner, call_panel};
use super::{Answer, Catalog, Client, Naming};
use crate::relay::Refusal;
use crate::resource::{Address, Resource};
use crate::{ToolInfo, reactor};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Read,
    Call,
    Undo,
    Input,
    Show,
    Find,
}

pub struct FixedTool {
    kind: Kind,
    name: &'static str,
    description: &'static str,
    /// Both the listed schema and the check of arguments.
    signature: Signature,
}

static TOOLS: LazyLock<[FixedTool; 6]> = LazyLock::new(|| {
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
            "Calls any other tool by name, listed or not. With a panel's tool, use it to preview a call, to make a retry safe, or to call only if nothing has changed.",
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
            "Types into an input, sets a switch or chooses an option in a panel's view. It does not call the control's tool.",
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
        tool(
            Kind::Find,
            "nexus_find",
            "Searches all tools, listed or not, by what they do. Gives their names and schemas, for nexus_call.",
            &[],
            json!({
                "query": { "type": "string", "description": "Some words, such as: weather forecast" },
                "limit": count("How many to give; 10 by default"),
            }),
        ),
    ]
});

fn offered(catalog: &Catalog) -> impl Iterator<Item = &'static FixedTool> {
    // A server that is served by itself may have tools of these names.
    let (has_any, has_find) =
        (catalog.only_server().is_none(), catalog.naming == Naming::Prefixed || catalog.is_compact);
    TOOLS.iter().filter(move |tool| has_any && (tool.kind != Kind::Find || has_find))
}

pub fn tools(catalog: &Catalog) -> impl Iterator<Item = ToolInfo> {
    // Some clients refuse an argument without a type, and a string can stand for any value of a control.
    let typed = |mut schema: serde_json::Map<String, Json>| {
        schema["properties"].get_mut("value").into_iter().for_each(|value| value["type"] = "string".into());
        schema
    };
    offered(catalog).map(move |tool| ToolInfo {
        name: tool.name.into(),
        description: tool.description.into(),
        input_schema: typed(tool.signature.schema()),
        read_only: matches!(tool.kind, Kind::Read | Kind::Show | Kind::Find),
        open_world: tool.kind == Kind::Call,
        output_schema: None,
        context: Vec::new(),
    })
}

pub fn named(catalog: &Catalog, name: &str) -> Option<&'static FixedTool> {
    name.starts_with("nexus_").then(|| offered(catalog).find(|tool| tool.name == name))?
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
    /// The only refusals are questions, and those of another server.
    pub async fn call(&self, catalog: &Catalog, arguments: &Json, client: &Client) -> Result<Answer, Refusal> {
        // The inner call's arguments are for its own tool to judge. Another server's may take larger integers.
        let is_inner = |name: &str, value: &Json| self.kind == Kind::Call && name == "arguments" && value.is_object();
        let own = arguments.as_object().map(|all| {
            Json::from_iter(
                all.iter().filter(|(name, value)| !is_inner(name, value)).map(|(name, value)| (name, value.clone())),
            )
        });
        let bind = || self.signature.bind(own.as_ref().unwrap_or(arguments), &catalog.host.0.runtime.limits);
        let misspelt = misspelt_guard(self.name, arguments).filter(|_| matches!(self.kind, Kind::Call | Kind::Input));
        let (bound, warnings) = match misspelt.map_or_else(bind, Err) {
            Ok((bound, warnings)) => (bound.to_json(), warnings),
            Err(error) => return Ok(Answer::of_error(error)),
        };
        let mut answer = match self.run(catalog, &bound, arguments, client).await {
            Err(Refusal::Own(error)) => Answer::of_error(error),
            other => other?,
        };
        if !warnings.is_empty() && !answer.is_relayed {
            let own = answer.json["warnings"].as_array().into_iter().flatten().cloned();
            answer.json["warnings"] = warnings.into_iter().map(Json::from).chain(own).collect();
        }
        Ok(answer)
    }

    async fn run(&self, catalog: &Catalog, arguments: &Json, given: &Json, client: &Client) -> Result<Answer, Refusal> {
        let text = |name: &str| arguments[name].as_str().unwrap_or_default();
        let count = |name: &str| arguments[name].as_f64().map(|count| count as u64);
        let panel = || catalog.changeable_panel(text("panel")).map(|panel| panel.with_caller(client.caller.clone()));
        let result = match self.kind {
            Kind::Call => {
                return call(catalog, arguments, given.get("arguments").filter(|given| given.is_object()), client)
                    .await;
            }
            Kind::Read if catalog.route(text("uri")).is_some() || catalog.written(text("uri")).is_some() => {
                let query = Query::new(arguments)?;
                let read = catalog.read(text("uri"), client).await.map_err(|refusal| match refusal {
                    Refusal::Upstream(_) => CallError::from(refusal).into(),
                    other => other,
                })?;
                query.within(&content(&read))
            }
            Kind::Read => {
                let address = Address::parse(text("uri"))?;
                Query::new(arguments)?
                    .run(
                        reactor(&catalog.whole_panel(&address.panel)?.with_caller(client.caller.clone())),
                        &client.caller,
                        address.resource,
                        catalog.naming,
                    )
                    .await
            }
            Kind::Undo => Ok(json!(reactor(&panel()?).undo(count("version"), &client.caller, UndoScope::Own).await?)),
            Kind::Input => Ok(json!(
                reactor(&panel()?)
                    .input(text("pointer"), &arguments["value"], count("ifVersion"), &client.caller)
                    .await?
            )),
            Kind::Show if arguments["panel"].is_null() && catalog.only_panel().is_none() => {
                let ids = Vec::from_iter(catalog.whole_panels().iter().take(20).map(|panel| panel.id().to_owned()));
                Err(CallError::InvalidArgument(
                    format!("name the `panel` to show, such as one of: {}", ids.join(", ")).into(),
                ))
            }
            Kind::Show => {
                let panel = catalog
                    .only_panel()
                    .filter(|_| arguments["panel"].is_null())
                    .map_or_else(|| catalog.whole_panel(text("panel")), Ok)?;
                let (version, view) = Resource::View
                    .read(reactor(&panel.with_caller(client.caller.clone())), &client.caller, catalog.naming)
                    .await?;
                Ok(json!({ "success": true, "value": view, "version": version }))
            }
            Kind::Find => Ok(catalog.find(text("query"), count("limit").unwrap_or(10).min(100) as usize)),
        };
        Ok(result.into())
    }
}

/// `nexus_call`.
async fn call(catalog: &Catalog, bound: &Json, given: Option<&Json>, client: &Client) -> Result<Answer, Refusal> {
    let (name, arguments) = (bound["tool"].as_str().unwrap_or_default(), given.unwrap_or(&bound["arguments"]));
    let mut options = client.options_of_call();
    (options.dry_run, options.if_version) =
        (bound["dryRun"] == true, bound["ifVersion"].as_f64().map(|version| version as u64));
    let key = bound["key"].as_str().map(String::from);
    match catalog.owner(name)? {
        Owner::Panel(panel, tool) => {
            options.key = key.or(options.key);
            call_panel(&panel, &tool, arguments, client, options).await
        }
        Owner::Server { server, .. } if options.dry_run || options.if_version.is_some() || key.is_some() => {
            let message = format!(
                "`{server}` is another server, whose calls are not transactions; leave out dryRun, ifVersion and key"
            );
            Err(CallError::InvalidArgument(message.into()).into())
        }
        Owner::Server { server, listed } => catalog.relay_call(&server, &listed, arguments, client).await,
    }
}

/// What the result of `resources/read` holds: its JSON or its text, if it has just one.
fn content(result: &Json) -> Value {
    match (result["contents"][0]["text"].as_str(), result["contents"].get(1)) {
        (Some(text), None) => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
        _ => Value::from(&result["contents"]),
    }
}
