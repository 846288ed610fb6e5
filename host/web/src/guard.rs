//! Who may use a route.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::{HOST, ORIGIN, WWW_AUTHENTICATE};
use axum::http::request::Parts;
use axum::http::uri::{Authority, Uri};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use futures_util::future::{BoxFuture, Shared};
use nexus_catalog::Permissions;
use nexus_core::Caller;

/// In a request's extensions, it ends when the request's token expires or is revoked.
#[derive(Clone)]
pub struct Expiry(pub Shared<BoxFuture<'static, ()>>);

/// In the extensions of a request for a socket, it counts one message towards its caller's rate, or else gives how long
/// that message must wait.
#[derive(Clone)]
pub struct Throttle(pub Arc<dyn Fn() -> Option<Duration> + Send + Sync>);

impl Throttle {
    /// Waits until one more message is within the rate.
    pub(crate) async fn pass(&self) {
        while let Some(wait) = (self.0)() {
            tokio::time::sleep(wait).await;
        }
    }
}

/// The names that a server answers to, beside those of loopback.
///
/// A page of another site can make a browser send requests here, under its own name or from its own origin.
#[derive(Default)]
pub struct Sites {
    /// Hosts, on any port unless they name one.
    pub names: Vec<String>,
    /// Where a proxy offers the server, such as `https://tools.example.com`.
    pub public_origin: Option<String>,
    /// Whether any IP address will do. No other site can go by one of this server's.
    pub accepts_addresses: bool,
}

/// Marks a request that an outer guard has accepted.
#[derive(Clone)]
struct Accepted;

impl Sites {
    /// Refuses, on every route, requests for or from another site.
    pub fn guard(self, router: Router) -> Router {
        router.layer(middleware::from_fn_with_state(Arc::new(self), check_site))
    }

    fn lists(&self, site: &Authority) -> bool {
        self.names.iter().any(|name| name.eq_ignore_ascii_case(site.host()) || name.eq_ignore_ascii_case(site.as_str()))
    }

    fn has_host(&self, host: &Authority) -> bool {
        let is_public = |origin: &String| {
            origin
                .parse()
                .is_ok_and(|origin: Uri| origin.host().is_some_and(|name| name.eq_ignore_ascii_case(host.host())))
        };
        is_loopback(host)
            || self.lists(host)
            || (self.accepts_addresses && address(host).is_some())
            || self.public_origin.iter().any(is_public)
    }

    fn has_origin(&self, origin: &[u8], host: &Authority) -> bool {
        let is_ours = |site: &Authority| {
            self.lists(site)
                || (is_loopback(site) && is_loopback(host) && site.port_u16() == host.port_u16())
                || (address(site).is_some() && site == host)
        };
        self.public_origin.iter().any(|public| public.as_bytes().eq_ignore_ascii_case(origin))
            || Uri::try_from(origin).is_ok_and(|origin| origin.authority().is_some_and(is_ours))
    }
}

type Identify = dyn Fn(Option<&Parts>) -> Option<Caller> + Send + Sync;

/// Which requests a router accepts, and whose they are.
#[derive(Clone, Default)]
pub struct RequestPolicy {
    identify: Option<Arc<Identify>>,
    allowed_hosts: Vec<String>,
}

impl RequestPolicy {
    /// Says who is calling, from the request. Whoever it names counts as authenticated.
    pub fn identify_by(&mut self, identify: impl Fn(&Parts) -> Option<Caller> + Send + Sync + 'static) {
        self.identify = Some(Arc::new(move |request: Option<&Parts>| identify(request?).map(Caller::authenticated)));
    }

    /// Gives every caller one name, which proves nothing.
    pub fn fix_caller(&mut self, caller: Option<Caller>) {
        self.identify = Some(Arc::new(move |_: Option<&Parts>| caller.clone()));
    }

    /// Also accepts requests for this host name, beside those of loopback.
    pub fn allow_host(&mut self, name: String) {
        self.allowed_hosts.push(name);
    }

    /// A token's name comes before all others, and `fallback` after them. On stdio there is no request.
    pub fn caller_of(&self, request: Option<&Parts>, fallback: &str) -> Caller {
        let proven = request.and_then(|request| request.extensions.get::<Caller>().cloned());
        let named = proven.or_else(|| self.identify.as_ref().and_then(|identify| identify(request)));
        named.unwrap_or_else(|| Caller::new(fallback))
    }

    /// Refuses, on the router's own routes, requests for or from a site that is neither loopback nor allowed.
    pub fn guard<S: Clone + Send + Sync + 'static>(&self, router: Router<S>) -> Router<S> {
        let sites = Sites { names: self.allowed_hosts.clone(), ..Sites::default() };
        router.route_layer(middleware::from_fn_with_state(Arc::new(sites), check_site))
    }
}

/// Refuses, on the router's own routes, what does not have the admin token.
pub fn admin_only<S: Clone + Send + Sync + 'static>(router: Router<S>) -> Router<S> {
    router.route_layer(middleware::from_fn(async |request: Request, next: Next| {
        if request.extensions().get() == Some(&Permissions::Everything) {
            return next.run(request).await;
        }
        let refusal =
            "Unauthorized: this needs the admin token, which is $NEXUS_ADMIN_TOKEN, or admin-token in the home\n";
        (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], refusal).into_response()
    }))
}

async fn check_site(State(sites): State<Arc<Sites>>, mut request: Request, next: Next) -> Response {
    if request.extensions_mut().insert(Accepted).is_some() {
        return next.run(request).await;
    }
    let named = request.headers().get(HOST).map(|host| Authority::try_from(host.as_bytes()).ok());
    let Some(host) = named.unwrap_or_else(|| request.uri().authority().cloned()).filter(|host| sites.has_host(host))
    else {
        return forbidden(
            "the Host header does not name this server; use localhost, or have the server's public URL set",
        );
    };
    if !request.headers().get_all(ORIGIN).iter().all(|origin| sites.has_origin(origin.as_bytes(), &host)) {
        return forbidden("the Origin header names another site, whose pages may not use this server");
    }
    next.run(request).await
}

fn address(site: &Authority) -> Option<IpAddr> {
    site.host().trim_start_matches('[').trim_end_matches(']').parse().ok()
}

fn is_loopback(site: &Authority) -> bool {
    site.host().eq_ignore_ascii_case("localhost") || address(site).is_some_and(|address| address.is_loopback())
}

/// A 403 that gives its reason.
pub fn forbidden(reason: &str) -> Response {
    (StatusCode::FORBIDDEN, format!("Forbidden: {reason}\n")).into_response()
}
