//! The listing, in the shape of the official MCP registry.

use std::collections::HashMap;

use axum::extract::{Path, Query};
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, ETAG, IF_NONE_MATCH};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use nexus_approvals::registry_entry::Entry;
use nexus_discovery::search::{OFFICIAL_META, OWN_META};
use serde_json::{Value as Json, json};

use super::error::RouteError;
use super::{RequestContext, orchestrators};
use crate::entry::NAMESPACE;

const SCHEMA: &str = "https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json";
const MAX_DESCRIPTION_CHARS: usize = 100;

pub struct QueryParameters(pub HashMap<String, String>);

impl QueryParameters {
    pub fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|text| !text.is_empty())
    }

    pub fn parsed<T: std::str::FromStr>(&self, name: &str, wanted: &str) -> Result<Option<T>, RouteError> {
        self.text(name)
            .map(|text| {
                text.to_ascii_lowercase().parse().map_err(|_| RouteError::Invalid(format!("`{name}` must be {wanted}")))
            })
            .transpose()
    }

    fn flag(&self, name: &str) -> Result<Option<bool>, RouteError> {
        self.parsed(name, "true or false")
    }

    pub fn limit(&self, default: usize, most: usize) -> Result<usize, RouteError> {
        let wanted = format!("from 1 to {most}");
        Some(self.parsed("limit", &wanted)?.unwrap_or(default))
            .filter(|limit| (1..=most).contains(limit))
            .ok_or(RouteError::Invalid(format!("`limit` must be {wanted}")))
    }
}

pub async fn list(
    context: RequestContext,
    Query(parameters): Query<HashMap<String, String>>,
    headers: HeaderMap,
) -> Result<Response, RouteError> {
    let (parameters, mut entries) = (QueryParameters(parameters), context.entries().await?);
    let search = parameters.text("search").unwrap_or_default().to_lowercase();
    entries.retain(|entry| format!("{NAMESPACE}{}", entry.id).to_lowercase().contains(&search));
    let listing = if parameters.flag("for_orchestrator")? == Some(true) {
        orchestrators::listing(&context, entries).await
    } else {
        page(&context, &parameters, &entries)?
    };
    let body = listing.to_string();
    let tag = format!("\"{}\"", &nexus_reactor::sha256([body.as_bytes()])[..32]);
    let is_known =
        headers.get(IF_NONE_MATCH).and_then(|known| known.to_str().ok()).is_some_and(|known| known.contains(&tag));
    let headers = [(ETAG, tag), (CONTENT_TYPE, "application/json".into()), (CACHE_CONTROL, "private, no-cache".into())];
    Ok(if is_known { (StatusCode::NOT_MODIFIED, headers).into_response() } else { (headers, body).into_response() })
}

fn page(context: &RequestContext, parameters: &QueryParameters, entries: &[Entry]) -> Result<Json, RouteError> {
    let since = parameters
        .parsed::<jiff::Timestamp>("updated_since", "a time in RFC 3339, such as 2026-01-05T10:00:00Z")?
        .map(|time| format!("{time:.3}"));
    let has_deleted = match (parameters.flag("include_deleted")?, &since) {
        (Some(false), Some(_)) => {
            return Err(RouteError::Invalid(
                "`updated_since` includes what was deleted; leave out include_deleted=false".into(),
            ));
        }
        (wanted, since) => wanted.unwrap_or(since.is_some()),
    };
    let after = parameters
        .text("cursor")
        .map(|cursor| cursor.split_once(':').and_then(|(id, change)| Some((id, change.parse::<u64>().ok()?))));
    let after = after
        .map(|after| after.ok_or_else(|| RouteError::Invalid("`cursor` must be a nextCursor of this listing".into())))
        .transpose()?;
    let rows = entries
        .iter()
        .filter(|entry| has_deleted || !entry.is_removed)
        .flat_map(|entry| (0..entry.versions.len()).map(move |index| Row { entry, index }));
    let rows = rows.filter(|row| {
        row.is(parameters.text("version"))
            && since.as_deref().is_none_or(|since| row.updated_at() >= since)
            && Some(row.position()) > after
    });
    let limit = parameters.limit(30, 100)?;
    let rows = Vec::from_iter(rows.take(limit + 1));
    let mut page = listing(context, &rows[..rows.len().min(limit)]);
    if let Some((id, change)) = rows.get(limit).map(|_| rows[limit - 1].position()) {
        page["metadata"]["nextCursor"] = format!("{id}:{change}").into();
    }
    Ok(page)
}

fn listing(context: &RequestContext, rows: &[Row<'_>]) -> Json {
    json!({ "servers": Vec::from_iter(rows.iter().map(|row| row.json(context))), "metadata": { "count": rows.len() } })
}

async fn named(context: &RequestContext, name: &str) -> Result<Entry, RouteError> {
    let entry = context
        .entries()
        .await?
        .into_iter()
        .find(|entry| name.strip_prefix(NAMESPACE) == Some(&entry.id) && !entry.is_removed);
    entry.ok_or_else(|| RouteError::NotFound("there is no such server; a name looks like local.nexus%2FID".into()))
}

pub async fn versions(context: RequestContext, Path(name): Path<String>) -> Result<axum::Json<Json>, RouteError> {
    let entry = &named(&context, &name).await?;
    Ok(listing(&context, &Vec::from_iter((0..entry.versions.len()).rev().map(|index| Row { entry, index }))).into())
}

pub async fn version(
    context: RequestContext,
    Path((name, version)): Path<(String, String)>,
) -> Result<axum::Json<Json>, RouteError> {
    let entry = &named(&context, &name).await?;
    let row = (0..entry.versions.len()).map(|index| Row { entry, index }).find(|row| row.is(Some(&version)));
    Ok(row
        .ok_or_else(|| RouteError::NotFound("the server has no such version; try latest".into()))?
        .json(&context)
        .into())
}

/// One version of an entry.
struct Row<'a> {
    entry: &'a Entry,
    index: usize,
}

impl<'a> Row<'a> {
    fn is_latest(&self) -> bool {
        self.index + 1 == self.entry.versions.len()
    }

    fn is(&self, version: Option<&str>) -> bool {
        version.is_none_or(|version| {
            version == self.entry.versions[self.index].version || (version == "latest" && self.is_latest())
        })
    }

    /// It stays the same as versions come and go.
    fn position(&self) -> (&'a str, u64) {
        (&self.entry.id, self.entry.changes.saturating_sub((self.entry.versions.len() - self.index - 1) as u64))
    }

    fn updated_at(&self) -> &str {
        if self.is_latest() || self.entry.is_removed {
            &self.entry.updated_at
        } else {
            &self.entry.versions[self.index].published_at
        }
    }

    fn json(&self, context: &RequestContext) -> Json {
        let (Entry { id, facts, is_removed, .. }, version) = (self.entry, &self.entry.versions[self.index]);
        let mut remote = json!({ "type": "streamable-http", "url": context.endpoint(id) });
        if !facts.is_panel || matches!(context.permissions, nexus_catalog::Permissions::Limited(_)) {
            let variables =
                json!({ "token": { "description": "A token of this Nexus", "isRequired": true, "isSecret": true } });
            remote["headers"] = json!([{ "name": "Authorization", "value": "Bearer {token}", "isRequired": true, "variables": variables }]);
        }
        let description = String::from_iter(
            Some(version.description.trim())
                .filter(|text| !text.is_empty())
                .unwrap_or(id)
                .chars()
                .take(MAX_DESCRIPTION_CHARS),
        );
        let tool_count = if context.permissions.covers(id) { Some(facts.tool_count) } else { None };
        json!({
            "server": {
                "$schema": SCHEMA, "name": format!("{NAMESPACE}{id}"), "title": facts.title, "description": description,
                "version": version.version, "remotes": [remote], "_meta": { OWN_META: { "toolCount": tool_count } },
            },
            "_meta": { OFFICIAL_META: {
                "status": if *is_removed { "deleted" } else { "active" }, "isLatest": self.is_latest(),
                "publishedAt": version.published_at, "updatedAt": self.updated_at(),
            } },
        })
    }
}
