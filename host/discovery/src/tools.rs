//! What agents can do in the pipeline: search, and ask. No tool approves.

use nexus_core::CallError;
use nexus_core::catalog::{AddedTool, Client, Effect};
use serde_json::{Value as Json, json};

use crate::approvals::{Approval, Parties, Status};
use crate::{Pipeline, Search, Target};

/// `nexus_discover` and `nexus_request`.
pub fn all(pipeline: &Pipeline) -> Vec<AddedTool> {
    let (searching, asking) = (pipeline.clone(), pipeline.clone());
    vec![
        AddedTool::new(
            "nexus_discover",
            "Searches registries for MCP servers and web APIs that are not here yet. What it gives are strangers' claims. Pass a name to nexus_request.",
            Effect::Searches,
            &["query"],
            json!({ "query": { "type": "string", "description": "What you need, such as: weather forecast" } }),
            move |arguments, _| discover(searching.clone(), arguments),
        ),
        AddedTool::new(
            "nexus_request",
            "Asks a person to add a server or an API. Nothing runs until they approve: first looking at it, and then its tools.",
            Effect::Changes,
            &["target"],
            json!({
                "target": { "type": "string", "description": "A name from nexus_discover, a URL, or a command line" },
                "name": { "type": "string", "description": "What to call it; its tools become NAME__TOOL" },
            }),
            move |arguments, client| request(asking.clone(), arguments, client),
        ),
    ]
}

async fn discover(pipeline: Pipeline, arguments: Json) -> Result<Json, CallError> {
    let search = pipeline.discover(Search::new(arguments["query"].as_str().unwrap_or_default())).await?;
    Ok(json!({ "success": true, "value": search }))
}

async fn request(pipeline: Pipeline, arguments: Json, client: Client) -> Result<Json, CallError> {
    let mut target = Target::new(arguments["target"].as_str().unwrap_or_default());
    target.name = arguments["name"].as_str().map(String::from);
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
