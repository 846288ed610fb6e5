//! The HTTP API under `/v0.1`.

mod admin;
mod error;
mod orchestrators;
mod servers;

use std::sync::Arc;

use axum::Router;
use axum::extract::FromRequestParts;
use axum::http::header::HOST;
use axum::http::request::Parts;
use axum::routing::{get, post};
use nexus_approvals::registry_entry::Entry;
use nexus_catalog::{Catalog, Permissions};
use nexus_core::Caller;

use crate::Registrar;
use error::RouteError;

/// What the routes serve.
#[derive(Clone)]
pub struct Routes {
    /// The registry.
    pub registrar: Arc<Registrar>,
    /// What the process offers.
    pub catalog: Catalog,
    /// The address to advertise, in place of the one that a request names.
    pub public_url: Option<String>,
    /// The name of callers without a token.
    pub caller: Caller,
}

/// One request's part of that.
struct RequestContext {
    registrar: Arc<Registrar>,
    catalog: Catalog,
    permissions: Permissions,
    base_url: String,
    caller: Caller,
}

impl Routes {
    /// A layer around it must give each request its [`Permissions`], and check its `Host`.
    pub fn router(self) -> Router {
        let open = Router::new()
            .route("/servers", get(servers::list))
            .route("/servers/{name}/versions", get(servers::versions))
            .route("/servers/{name}/versions/{version}", get(servers::version))
            .route("/events", get(orchestrators::events))
            .route("/invoke", post(orchestrators::invoke));
        Router::new()
            .nest("/v0.1", open.merge(nexus_web::guard::admin_only(admin::router())))
            .with_state(self)
            .merge(nexus_web::approvals::router())
    }
}

impl FromRequestParts<Routes> for RequestContext {
    type Rejection = RouteError;

    async fn from_request_parts(request: &mut Parts, routes: &Routes) -> Result<Self, RouteError> {
        routes.registrar.catch_up().await?;
        let permissions = request.extensions.get::<Permissions>().cloned().unwrap_or_default();
        let requested_url = || {
            format!("http://{}", request.headers.get(HOST).and_then(|host| host.to_str().ok()).unwrap_or("localhost"))
        };
        let caller = request.extensions.get::<Caller>().unwrap_or(&routes.caller).clone().unordered();
        Ok(Self {
            registrar: routes.registrar.clone(),
            catalog: routes.catalog.within(permissions.clone()).for_caller(caller.clone()),
            permissions,
            base_url: routes.public_url.clone().unwrap_or_else(requested_url),
            caller,
        })
    }
}

impl RequestContext {
    /// Whether the client may know of something that is not served here now.
    fn may_hear_of(&self, id: &str, is_panel: bool) -> bool {
        (is_panel || self.permissions != Permissions::Panels) && (self.permissions.covers(id) || self.catalog.has(id))
    }

    /// The entries of what the client can use here, and of what was removed, by name.
    async fn entries(&self) -> Result<Vec<Entry>, RouteError> {
        let mut entries = self.registrar.records.all::<Entry>().await?;
        entries.retain(|entry| {
            if entry.is_removed {
                self.may_hear_of(&entry.id, entry.facts.is_panel)
            } else {
                self.catalog.has(&entry.id)
            }
        });
        Ok(entries)
    }

    fn endpoint(&self, id: &str) -> String {
        format!("{}/mcp/{id}", self.base_url)
    }
}

fn parse<T: serde::de::DeserializeOwned>(body: &[u8]) -> Result<T, RouteError> {
    serde_json::from_slice(body).map_err(|error| RouteError::Invalid(format!("the body is not as expected: {error}")))
}
