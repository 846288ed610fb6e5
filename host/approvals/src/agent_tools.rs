//! What agents can do in the pipeline: search, and ask. No tool approves.

use nexus_catalog::{Client, Effect, OptionalTool};
use nexus_core::CallError;
use nexus_discovery::{Search, Target};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::Pipeline;
use crate::approval::{Approval, Parties, Status};

// A workspace has this tool unless discovery is turned off, and over HTTP it needs a token. The `value` of the answer
// is `{candidates, warnings}`.
#[derive(Deserialize, JsonSchema)]
struct DiscoverArguments {
    // What you need, in a few words, such as `weather forecast`.
    /// What you need, such as: weather forecast
    query: String,
}

// A workspace has this tool unless discovery is turned off, and over HTTP it needs a token. It only queues a request,
// and runs, fetches and reads nothing. The `value` of the answer is `{status, approvalId, serverId, next}`.
#[derive(Deserialize, JsonSchema)]
struct RequestArguments {
    // A name that `nexus_discover` gave, a URL or a command line.
    /// A name from nexus_discover, a URL, or a command line
    target: String,
    // What to call the server. Its tools become `NAME__TOOL`.
    /// What to call it; its tools become NAME__TOOL
    name: Option<String>,
}

/// `nexus_discover` and `nexus_request`.
pub fn all(pipeline: &Pipeline) -> Vec<OptionalTool> {
    let (searching, asking) = (pipeline.clone(), pipeline.clone());
    vec![
        OptionalTool::new(
            "nexus_discover",
            "Searches registries for MCP servers and web APIs that are not here yet. What it gives are strangers' claims. Pass a name to nexus_request.",
            Effect::Searches,
            move |arguments, _| discover(searching.clone(), arguments),
        ),
        OptionalTool::new(
            "nexus_request",
            "Asks a person to add a server or an API. Nothing runs until they approve: first looking at it, and then its tools.",
            Effect::Changes,
            move |arguments, client| request(asking.clone(), arguments, client),
        ),
    ]
}

async fn discover(pipeline: Pipeline, arguments: DiscoverArguments) -> Result<Json, CallError> {
    let search = pipeline.discover(Search::new(&arguments.query)).await?;
    Ok(json!({ "success": true, "value": search }))
}

async fn request(pipeline: Pipeline, arguments: RequestArguments, client: Client) -> Result<Json, CallError> {
    let mut target = Target::new(&arguments.target);
    target.name = arguments.name;
    let Approval { id, status, server_id, reason, .. } =
        pipeline.request_for(target, &Parties::agent(&client.caller)).await?;
    let next = match status {
        Status::Rejected => {
            format!("A person has turned it down: {}", reason.as_deref().unwrap_or("they gave no reason"))
        }
        _ => format!("Ask the user to look at it with `nexus approvals show {id}`"),
    };
    Ok(json!({ "success": true, "value": { "status": status, "approvalId": id, "serverId": server_id, "next": next } }))
}
