//! The tools that every server has, for clients that ignore resources and list changes.
//!
//! On the arguments, a doc comment is what agents read, and every conversation pays for it. A plain comment is for the
//! manual, whose page on these tools is generated.

use std::sync::LazyLock;

use nexus_core::resource::{Address, Resource};
use nexus_core::tool_names::Naming;
use nexus_core::upstream::Refusal;
use nexus_core::{Panel, ToolInfo};
use nexus_reactor::{CallError, CallOptions, Caller, Signature, UndoScope, Value};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value as Json, json};

use crate::arguments::{parse, refuse_unknown, signature};
use crate::read_query::{Query, ReadArguments};
use crate::search::FindArguments;
use crate::tools::{Owner, plain_arguments};
use crate::{Answer, Catalog, Client, script, waiting};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Read,
    Call,
    Undo,
    Input,
    Show,
    Find,
    Run,
}

pub struct BuiltinTool {
    kind: Kind,
    name: &'static str,
    description: &'static str,
    /// Both the listed schema and the check of arguments.
    signature: Signature,
}

// The tool of a relayed server gives its own result, and refuses `dryRun`, `ifVersion` and `key`. A misspelt option
// such as `dry_run` fails with `INVALID_ARGUMENT`, since ignoring it would commit what was meant as a trial.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct CallArguments {
    // The name under which the tool is listed.
    tool: String,
    // The arguments of that tool.
    arguments: Option<Map<String, Json>>,
    // Runs the call and reports its result, but commits nothing. The `version` stays the current one.
    /// Only preview it
    dry_run: Option<bool>,
    // Fails with `CONFLICT` if a key or a collection that the tool may read or write has changed since this version, or
    // if there is no such version yet.
    /// Fail if its data has changed since this version
    if_version: Option<u64>,
    // A retry key, which makes it safe to send the call again: a repeat with the same key does not run.
    /// A repeat with this key does not run again
    key: Option<String>,
}

// A caller can take back only their own commits. The `value` of the answer is `{undone, tool}`.
#[derive(Deserialize, JsonSchema)]
struct UndoArguments {
    // The id of the panel. It may be left out where only one panel is served.
    panel: Option<String>,
    // The version that the commit made. By default it is the caller's latest commit that is not undone.
    /// That of its result
    version: Option<u64>,
}

// It answers with the result of that commit. It runs none of the control's events, so if the text view names a tool
// beside the pointer, call that too. Where only one panel is served, this tool is listed only if the view has a `bind`.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct InputArguments {
    // The id of the panel. It may be left out where only one panel is served.
    panel: Option<String>,
    // A place that a shown and enabled control is bound to, even in a row that the text view leaves out. Any other
    // place, and any in a private or local key, fails with `PERMISSION_DENIED`.
    /// As the view gives it
    pointer: String,
    // A text, a number, a boolean, the value of an option or a list of them, or a file. A value that the control does
    // not take fails with `INVALID_ARGUMENT`. It is listed as a string, so a client may send any of these as JSON in one.
    /// For a switch, true or false
    value: Json,
    // Fails with `CONFLICT` if that key has changed since this version.
    /// Fail if it has changed since this version
    if_version: Option<u64>,
}

// A client that supports MCP Apps opens the panel's App. Such a client also has the tool `nexus_view`, which only the
// App calls. The `value` of the answer is the text view.
#[derive(Deserialize, JsonSchema)]
struct ShowArguments {
    // The id of the panel. It may be left out where only one panel is served.
    panel: Option<String>,
}

// Only a workspace has this tool. The script runs in the sandbox under the limits of a handler, and may make
// `script_calls` calls. It is not one transaction, so the answer to a script that fails lists its `calls`.
#[derive(Deserialize, JsonSchema)]
struct RunArguments {
    // The body of an async function, in JavaScript or TypeScript. It can call any tool that the caller may call.
    /// The body of an async JavaScript function
    code: String,
}

static TOOLS: LazyLock<[BuiltinTool; 7]> = LazyLock::new(|| {
    let tool = |kind, name, signature, description| BuiltinTool { kind, name, description, signature };
    [
        tool(Kind::Read, "nexus_read", signature::<ReadArguments>(), "Reads a panel's data or view, whole or in part."),
        tool(
            Kind::Call,
            "nexus_call",
            signature::<CallArguments>(),
            "Calls any tool by name, listed or not. A panel's tool takes these options.",
        ),
        tool(
            Kind::Undo,
            "nexus_undo",
            signature::<UndoArguments>(),
            "Takes back one of your changes, by default the latest.",
        ),
        tool(
            Kind::Input,
            "nexus_input",
            signature::<InputArguments>(),
            "Sets a control that has a pointer in the view, without calling its tool.",
        ),
        tool(
            Kind::Show,
            "nexus_show",
            signature::<ShowArguments>(),
            "Shows a panel's live view to the user, and gives it as text.",
        ),
        tool(
            Kind::Find,
            "nexus_find",
            signature::<FindArguments>(),
            "Searches all tools, listed or not, by what they do. Gives their names and schemas, for nexus_call.",
        ),
        tool(
            Kind::Run,
            script::NAME,
            signature::<RunArguments>(),
            "Runs a script that calls many tools, and gives only what it returns. `await tools['NAME'](args)` gives a tool's value, its structured content, or else its text as an unparsed string; or it throws. Calls made before a failure are not undone.",
        ),
    ]
});

fn offered(catalog: &Catalog) -> impl Iterator<Item = &'static BuiltinTool> {
    // A server that is served by itself may have tools of these names.
    let (has_any, has_find) =
        (catalog.only_server().is_none(), catalog.naming == Naming::Prefixed || catalog.is_compact);
    let is_workspace = catalog.naming == Naming::Prefixed;
    TOOLS.iter().filter(move |tool| match tool.kind {
        Kind::Find => has_any && has_find,
        Kind::Run => is_workspace,
        _ => has_any,
    })
}

/// Every conversation pays for these, so a panel that is served by itself lists only what it has a use for.
pub fn tools(catalog: &Catalog) -> impl Iterator<Item = ToolInfo> {
    let only = catalog.only_panel().map(|panel| panel.reactor().program());
    let has_inputs = only.as_ref().is_none_or(|only| only.panel.view.walk().any(|part| part.prop("bind").is_some()));
    let listed = offered(catalog).filter(move |tool| tool.kind != Kind::Input || has_inputs);
    listed.map(move |tool| ToolInfo {
        name: tool.name.into(),
        description: tool.description.into(),
        input_schema: tool.listed_schema(only.is_some()),
        read_only: tool.is_read_only(),
        open_world: matches!(tool.kind, Kind::Call | Kind::Run),
        output_schema: None,
        context: Vec::new(),
    })
}

pub fn named(catalog: &Catalog, name: &str) -> Option<&'static BuiltinTool> {
    name.starts_with("nexus_").then(|| offered(catalog).find(|tool| tool.name == name))?
}

impl BuiltinTool {
    fn is_read_only(&self) -> bool {
        matches!(self.kind, Kind::Read | Kind::Show | Kind::Find)
    }

    fn listed_schema(&self, has_one_panel: bool) -> Map<String, Json> {
        let mut schema = self.signature.schema();
        let Some(properties) = schema["properties"].as_object_mut() else { return schema };
        properties
            .values_mut()
            .filter_map(Json::as_object_mut)
            .for_each(|property| drop(property.shift_remove("minimum")));
        // Some clients refuse an argument without a type, and a string can stand for any value of a control.
        properties.get_mut("value").into_iter().for_each(|value| value["type"] = "string".into());
        if has_one_panel {
            properties.shift_remove("panel");
        } else if properties.contains_key("panel")
            && let Json::Array(required) = schema.entry("required").or_insert(json!([]))
        {
            required.insert(0, "panel".into());
        }
        schema
    }

    /// The only refusals are questions, and those of another server.
    pub async fn call(&self, catalog: &Catalog, arguments: &Json, client: &Client) -> Result<Answer, Refusal> {
        // The inner call's arguments are for its own tool to judge. Another server's may take larger integers.
        let is_inner = |name: &str, value: &Json| self.kind == Kind::Call && name == "arguments" && value.is_object();
        let outer = arguments.as_object().map(|all| {
            Json::from_iter(
                all.iter().filter(|(name, value)| !is_inner(name, value)).map(|(name, value)| (name, value.clone())),
            )
        });
        let bind =
            || self.signature.bind(&*plain_arguments(outer.as_ref().unwrap_or(arguments))?, catalog.host.limits());
        let checked = if self.is_read_only() { Ok(()) } else { refuse_unknown(&self.signature.schema(), arguments) };
        let (bound, warnings) = match checked.and_then(|()| bind()) {
            Ok(bound) => bound,
            Err(error) => return Ok(Answer::of_error(error)),
        };
        let answer = match self.run(catalog, &bound, arguments, client).await {
            Err(Refusal::Own(error)) => Answer::of_error(error),
            other => other?,
        };
        if warnings.is_empty() {
            return Ok(answer);
        }
        Ok(answer.edited(|object| {
            let earlier = object["warnings"].as_array().into_iter().flatten().cloned();
            object["warnings"] = warnings.into_iter().map(Json::from).chain(earlier).collect();
        }))
    }

    async fn run(&self, catalog: &Catalog, bound: &Value, given: &Json, client: &Client) -> Result<Answer, Refusal> {
        let caller = &client.caller;
        let changeable = |id| {
            catalog.changeable_panel(chosen_panel(catalog, id)?.id()).map(|panel| panel.with_caller(caller.clone()))
        };
        let result = match self.kind {
            Kind::Call => {
                let inner = given.get("arguments").filter(|inner| inner.is_object());
                return call(catalog, parse(bound)?, inner, client).await;
            }
            Kind::Read => read(catalog, &parse(bound)?, client).await?,
            Kind::Undo => {
                let UndoArguments { panel, version } = parse(bound)?;
                json!(changeable(panel)?.reactor().undo(version, caller, UndoScope::Own).await?)
            }
            Kind::Input => {
                let InputArguments { panel, pointer, value, if_version } = parse(bound)?;
                json!(changeable(panel)?.reactor().input(&pointer, &value, if_version, caller).await?)
            }
            Kind::Show => show(catalog, parse(bound)?, caller).await?,
            Kind::Find => catalog.find(parse(bound)?),
            Kind::Run => return Ok(catalog.run_script(&parse::<RunArguments>(bound)?.code, client).await),
        };
        Ok(Ok(result).into())
    }
}

async fn read(catalog: &Catalog, arguments: &ReadArguments, client: &Client) -> Result<Json, Refusal> {
    let (ReadArguments { uri, after_version, wait_ms, .. }, query) = (arguments, Query::new(arguments)?);
    if after_version.or(*wait_ms).is_none() {
        return read_now(catalog, uri, &query, client).await;
    }
    let waited = Box::pin(catalog.wait(uri, *after_version, wait_ms.unwrap_or(0), &client.caller)).await?;
    let mut answer = read_now(catalog, uri, &query, client).await?;
    waiting::add_events(&mut answer, waited);
    Ok(answer)
}

async fn read_now(catalog: &Catalog, uri: &str, query: &Query<'_>, client: &Client) -> Result<Json, Refusal> {
    if catalog.route(uri).is_none() && catalog.written(uri).is_none() {
        let address = Address::parse(uri)?;
        let panel = catalog.whole_panel(&address.panel)?.with_caller(client.caller.clone());
        return Ok(query.run(panel.reactor(), &client.caller, &address.resource, catalog.naming).await?);
    }
    let read = catalog.read(uri, client).await.map_err(|refusal| match refusal {
        Refusal::Upstream(_) => CallError::from(refusal).into(),
        other => other,
    })?;
    Ok(query.within(&content(&nexus_net::exact_numbers::rounded(read)))?)
}

/// The one that is named, or else the only one.
fn chosen_panel(catalog: &Catalog, id: Option<String>) -> Result<Panel, CallError> {
    let unnamed = || {
        let ids = Vec::from_iter(catalog.whole_panels().iter().take(20).map(|panel| panel.id().to_owned()));
        CallError::InvalidArgument(format!("name the `panel`, such as one of: {}", ids.join(", ")).into())
    };
    id.map_or_else(|| catalog.only_panel().ok_or_else(unnamed), |id| catalog.whole_panel(&id))
}

async fn show(catalog: &Catalog, ShowArguments { panel }: ShowArguments, caller: &Caller) -> Result<Json, CallError> {
    let panel = chosen_panel(catalog, panel)?;
    let (version, view) =
        Resource::View.read(panel.with_caller(caller.clone()).reactor(), caller, catalog.naming).await?;
    Ok(json!({ "success": true, "value": view, "version": version }))
}

/// `inner` holds the other tool's arguments as they were sent, if that was as an object.
async fn call(
    catalog: &Catalog,
    call: CallArguments,
    inner: Option<&Json>,
    client: &Client,
) -> Result<Answer, Refusal> {
    let CallArguments { tool, arguments, dry_run, if_version, key } = call;
    let (coerced, dry_run) = (Json::from(arguments), dry_run == Some(true));
    let arguments = inner.unwrap_or(&coerced);
    match catalog.owner(&tool)? {
        Owner::Panel(panel, tool) => {
            let usual = client.options_of_call();
            let options = CallOptions { dry_run, if_version, key: key.or(usual.key), ..usual };
            catalog.call_panel(&panel, &tool, arguments, client, options).await
        }
        Owner::Server { server, .. } if dry_run || if_version.is_some() || key.is_some() => {
            let message = format!(
                "`{server}` is another server, whose calls are not transactions; leave out dryRun, ifVersion and key"
            );
            Err(CallError::InvalidArgument(message.into()).into())
        }
        // It is the model that calls this way, in whatever client.
        Owner::Server { server, listed } => {
            catalog.relay_call(&server, &listed, arguments, &Client { shows_apps: false, ..client.clone() }).await
        }
    }
}

/// What the result of `resources/read` holds: its JSON or its text, if it has just one.
fn content(result: &Json) -> Value {
    match (result["contents"][0]["text"].as_str(), result["contents"].get(1)) {
        (Some(text), None) => {
            nexus_net::json::parse(&nexus_nxml::integers::quoted(text)).unwrap_or_else(|_| text.into())
        }
        _ => Value::from(&result["contents"]),
    }
}
