//! Who may use a route.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN, WWW_AUTHENTICATE};
use axum::http::uri::{Authority, Uri};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use nexus_core::catalog::Permit;

/// Refuses, on the router's own routes, requests for or from a site that is neither loopback nor among `names`.
pub fn own_site<S: Clone + Send + Sync + 'static>(router: Router<S>, names: &[String]) -> Router<S> {
    router.route_layer(middleware::from_fn_with_state(Arc::from(names), check_origin))
}

/// Refuses, on every route, what does not come straight from this machine.
pub fn loopback(router: Router) -> Router {
    router.layer(middleware::from_fn(refuse_proxies)).layer(middleware::from_fn_with_state(Arc::from([]), check_origin))
}

/// Gives each request its [`Permit`]: everything with the admin token, and the panels without a token.
pub fn admit(router: Router, admin_token: Option<String>) -> Router {
    router.layer(middleware::from_fn_with_state(admin_token.map(|token| Arc::from(digest(&token))), check_token))
}

/// Refuses, on the router's own routes, what does not have the admin token.
pub fn admin_only<S: Clone + Send + Sync + 'static>(router: Router<S>) -> Router<S> {
    router.route_layer(middleware::from_fn(async |request: Request, next: Next| {
        if request.extensions().get() == Some(&Permit::Everything) {
            return next.run(request).await;
        }
        let refusal =
            "Unauthorized: this needs the admin token, which is $NEXUS_ADMIN_TOKEN, or admin-token in the home\n";
        (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], refusal).into_response()
    }))
}

/// Comparing hashes tells nothing of the token by how long it takes.
fn digest(token: &str) -> String {
    nexus_reactor::sha256([token.as_bytes()])
}

async fn check_token(State(admin): State<Option<Arc<str>>>, mut request: Request, next: Next) -> Response {
    let given = request.headers().get(AUTHORIZATION).and_then(|header| header.to_str().ok()?.split_once(' '));
    match given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| digest(token.trim())) {
        Some(given) if admin.as_deref() == Some(&given) => drop(request.extensions_mut().insert(Permit::Everything)),
        Some(_) => {
            let refusal = "Unauthorized: the token is not valid; the admin token is $NEXUS_ADMIN_TOKEN, or admin-token in the home\n";
            return (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer error=\"invalid_token\"")], refusal)
                .into_response();
        }
        None => {}
    }
    next.run(request).await
}

async fn refuse_proxies(request: Request, next: Next) -> Response {
    match request.headers().keys().find(|name| *name == "forwarded" || name.as_str().starts_with("x-forwarded-")) {
        Some(name) => forbidden(&format!(
            "the header {name} shows a proxy, and this server has no authentication; connect directly"
        )),
        None => next.run(request).await,
    }
}

/// A page of another site can make a browser send requests here, under its own name or from its own origin.
async fn check_origin(State(allowed): State<Arc<[String]>>, request: Request, next: Next) -> Response {
    let is_listed = |site: &Authority| {
        allowed.iter().any(|name| name.eq_ignore_ascii_case(site.host()) || name.eq_ignore_ascii_case(site.as_str()))
    };
    let named = request.headers().get(HOST).map(|host| Authority::try_from(host.as_bytes()).ok());
    let Some(host) =
        named.unwrap_or_else(|| request.uri().authority().cloned()).filter(|host| is_loopback(host) || is_listed(host))
    else {
        return forbidden("the Host header does not name this server; use localhost");
    };
    let is_ours =
        |origin: &Authority| is_listed(origin) || (is_loopback(origin) && origin.port_u16() == host.port_u16());
    let mut origins = request.headers().get_all(ORIGIN).iter().map(|origin| Uri::try_from(origin.as_bytes()));
    if !origins.all(|origin| origin.is_ok_and(|origin| origin.authority().is_some_and(is_ours))) {
        return forbidden("the Origin header names another site, whose pages may not use this server");
    }
    next.run(request).await
}

fn is_loopback(site: &Authority) -> bool {
    let host = site.host().trim_start_matches('[').trim_end_matches(']');
    host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|address: std::net::IpAddr| address.is_loopback())
}

fn forbidden(reason: &str) -> Response {
    (StatusCode::FORBIDDEN, format!("Forbidden: {reason}\n")).into_response()
}
