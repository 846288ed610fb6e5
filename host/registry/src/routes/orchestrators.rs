//! What orchestrators use: the listing with whole tools, calls over plain HTTP, and the log of events.

use std::collections::HashMap;
use std::time::Duration;

use axum::body::Body;
use axum::extract::Query;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use futures_util::future::join_all;
use nexus_approvals::registry_entry::Entry;
use nexus_catalog::{Answer, Client};
use nexus_core::CallError;
use nexus_core::upstream::Refusal;
use nexus_gateway::Health;
use nexus_net::exact_numbers;
use nexus_web::body::BodyError;
use serde::Deserialize;
use serde_json::{Value as Json, json};
use tokio::time::timeout;

use super::error::RouteError;
use super::servers::QueryParameters;
use super::{RequestContext, parse};
use crate::entry::{Event, NAMESPACE};

/// How long the listing waits to learn how something fares.
const TIMEOUT: Duration = Duration::from_secs(2);

pub async fn listing(context: &RequestContext, entries: Vec<Entry>) -> Json {
    let last_updated =
        entries.iter().map(|entry| entry.updated_at.clone()).max().unwrap_or_else(|| nexus_reactor::rfc3339(0));
    let servers =
        join_all(entries.into_iter().filter(|entry| !entry.is_removed).map(|entry| describe(context, entry))).await;
    json!({ "totalServers": servers.len(), "lastUpdated": last_updated, "servers": servers })
}

async fn describe(context: &RequestContext, Entry { id, facts, versions, .. }: Entry) -> Json {
    let health = timeout(TIMEOUT, health(context, &id)).await.ok().flatten().unwrap_or(Health::Degraded);
    let tools = Vec::from_iter(context.catalog.only(&id).own_tools().into_iter().map(|(mut tool, context)| {
        tool["toolContext"] = json!(context);
        exact_numbers::rounded(tool)
    }));
    let settings = context
        .registrar
        .gateway
        .as_ref()
        .filter(|_| !facts.is_panel)
        .and_then(|gateway| gateway.settings().remove(&id));
    let header_names = Vec::from_iter(settings.iter().flat_map(|settings| settings.headers.keys()));
    json!({
        "serverId": format!("{NAMESPACE}{id}"), "name": facts.title, "description": facts.description,
        "version": versions.last().map(|last| &last.version), "endpoint": context.endpoint(&id), "capabilities": facts.capabilities, "tools": tools,
        "metadata": { "healthCheck": health, "httpHeaders": header_names },
    })
}

/// A server that has not been needed yet is started to find out.
async fn health(context: &RequestContext, id: &str) -> Option<Health> {
    let Some(panel) = context.registrar.host.panel(id) else {
        return Some(context.registrar.gateway.as_ref()?.check(id).await?.health);
    };
    Some(match panel.with_caller(context.caller.clone()).reactor().meta(&context.caller).await {
        Ok((_, meta)) if meta.to_json()["problems"] == json!([]) => Health::Healthy,
        Ok(_) => Health::Degraded,
        Err(_) => Health::Unhealthy,
    })
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Invocation {
    server_id: String,
    tool: String,
    #[serde(default)]
    arguments: Option<serde_json::Map<String, Json>>,
}

pub async fn invoke(context: RequestContext, body: Body) -> Result<Response, BodyError> {
    let (body, _unparsed) = nexus_web::body::read(&context.catalog, body).await?;
    Ok(match context.catalog.request_budget().before_parsing(&body).await {
        Ok(_parsed) => call(context, &body).await.into_response(),
        Err(busy @ CallError::Busy(_)) => return Err(busy.into()),
        Err(error) => RouteError::Invalid(error.to_string()).into_response(),
    })
}

async fn call(context: RequestContext, body: &[u8]) -> Result<impl IntoResponse + use<>, RouteError> {
    let Invocation { server_id, tool, arguments } = parse(body)?;
    let id = server_id.strip_prefix(NAMESPACE).unwrap_or(&server_id);
    if !context.catalog.has(id) {
        return Err(RouteError::NotFound("no server with this serverId is served here, or it needs a token".into()));
    }
    let answer = match context
        .catalog
        .only(id)
        .call(&tool, &json!(arguments), &Client { permissions: context.permissions, ..context.caller.into() })
        .await
    {
        Err(Refusal::Own(CallError::NotFound(failure))) => return Err(RouteError::NotFound(failure.message)),
        answer => answer.unwrap_or_else(|refusal| Answer::of_error(refusal.into())),
    };
    let mut result = json!(answer);
    result["isError"] = (result["isError"] == true).into();
    Ok(([(CONTENT_TYPE, "application/json")], exact_numbers::restore(json!({ "result": result }).to_string())))
}

pub async fn events(
    context: RequestContext,
    Query(parameters): Query<HashMap<String, String>>,
) -> Result<axum::Json<Json>, RouteError> {
    let parameters = QueryParameters(parameters);
    let after = parameters.parsed("after", "the id of an event")?.unwrap_or(0);
    let events = context.registrar.records.after::<Event>(after, parameters.limit(100, 1000)?).await?;
    let next_after = events.last().map_or(after, |(number, _)| *number);
    let shown = events.into_iter().filter_map(|(number, Event { r#type, timestamp, mut data })| {
        let id = data["serverId"].as_str()?.strip_prefix(NAMESPACE)?.to_owned();
        if !context.permissions.covers(&id) {
            data["tools"] = json!([]);
        }
        context
            .may_hear_of(&id, data["kind"] == "panel")
            .then(|| json!({ "id": number, "type": r#type, "timestamp": timestamp, "data": data }))
    });
    Ok(json!({ "events": Vec::from_iter(shown), "nextAfter": next_after }).into())
}
