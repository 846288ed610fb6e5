//! What needs the admin token: approvals and webhooks.

use axum::Router;
use axum::body::Bytes;
use axum::extract::Path;
use axum::http::StatusCode;
use axum::routing::{delete, get, post};
use nexus_approvals::approval::Verdict;
use serde_json::{Value as Json, json};

use super::error::RouteError;
use super::{RequestContext, Routes, parse};
use crate::webhooks::{self, Webhook};

type Reply = Result<axum::Json<Json>, RouteError>;

pub fn router() -> Router<Routes> {
    Router::new()
        .route("/approvals", get(approvals))
        .route("/approvals/{id}", get(approval))
        .route("/approvals/{id}/approve", post(approve))
        .route("/approvals/{id}/reject", post(reject))
        .route("/webhooks/orchestrators", get(list_webhooks).post(add_webhook))
        .route("/webhooks/orchestrators/{id}", delete(remove_webhook))
}

async fn approvals(context: RequestContext) -> Reply {
    Ok(json!({ "approvals": context.registrar.pipeline.approvals().await?, "viewer": { "name": context.caller.name() } })
        .into())
}

async fn approval(context: RequestContext, Path(id): Path<String>) -> Reply {
    Ok(context.registrar.pipeline.approval_details(&id).await?.into())
}

async fn approve(context: RequestContext, Path(id): Path<String>, body: Bytes) -> Reply {
    decide(context, id, if body.is_empty() { Verdict::Approve } else { Verdict::ApproveWith(parse(&body)?) }).await
}

async fn reject(context: RequestContext, Path(id): Path<String>, body: Bytes) -> Reply {
    let given: Json = if body.is_empty() { Json::Null } else { parse(&body)? };
    decide(context, id, Verdict::Reject(given["reason"].as_str().unwrap_or_default().into())).await
}

/// It goes on if the page is closed, so that no verdict is carried out by half.
async fn decide(context: RequestContext, id: String, verdict: Verdict) -> Reply {
    let deciding = tokio::spawn(async move { context.registrar.pipeline.decide(&id, verdict, "admin").await });
    Ok(json!(deciding.await.map_err(|error| RouteError::Failed(error.to_string()))??).into())
}

async fn list_webhooks(context: RequestContext) -> Reply {
    Ok(json!({ "webhooks": Vec::from_iter(context.registrar.records.all().await?.iter().map(Webhook::describe)) })
        .into())
}

async fn add_webhook(context: RequestContext, body: Bytes) -> Result<(StatusCode, axum::Json<Json>), RouteError> {
    Ok((StatusCode::CREATED, webhooks::add(&context.registrar.records, parse(&body)?).await?.into()))
}

async fn remove_webhook(context: RequestContext, Path(id): Path<String>) -> Result<StatusCode, RouteError> {
    webhooks::remove(&context.registrar.records, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}
