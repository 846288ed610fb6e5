//! Serves the `<Route>`s of panels, under `/r/ID`.

mod signatures;

use std::collections::HashSet;
use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderName, HeaderValue, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use nexus_core::route::{self, Route};
use nexus_core::{CallError, Caller, Host};
use nexus_reactor::{RequestBudget, now_ms};
use parking_lot::Mutex;

use crate::guard::RequestPolicy;
use crate::pages::permissions;
use crate::{body, guard};

/// In a request's extensions, it says that a token was asked of nobody, since the route checks a signature.
#[derive(Clone)]
pub struct WithoutToken;

/// The routes of a host's panels, also of those that are loaded later.
#[derive(Clone)]
#[must_use]
pub struct Routes {
    host: Host,
    requests: RequestPolicy,
    /// Anyone can send a body that is yet to be checked, and must not take the memory of those who have a token.
    unchecked_bodies: Arc<RequestBudget>,
    /// What the log has said of missing secrets. A webhook that nobody sends needs none.
    reported: Arc<Mutex<HashSet<String>>>,
}

/// The panel's id, and the rest of the path with the query.
fn split(uri: &Uri) -> Option<(&str, &str)> {
    let below = uri.path_and_query()?.as_str().strip_prefix("/r/")?;
    Some(below.split_at(below.find('/')?))
}

/// Whether a request is for a route that takes a signature in place of a token.
pub fn is_signed(host: &Host, method: &Method, uri: &Uri) -> bool {
    let found = || {
        let (id, target) = split(uri)?;
        Route::find(&host.panel(id)?.reactor().program(), method.as_str(), target).ok()
    };
    found().is_some_and(|route| route.signer.is_some())
}

fn unauthorized(reason: &str) -> Response {
    sent(route::Response::refusal(401, "PERMISSION_DENIED", reason))
}

fn sent(route::Response { status, headers, body, .. }: route::Response) -> Response {
    let mut response = Response::new(Body::from(body));
    *response.status_mut() = StatusCode::from_u16(status)
        .ok()
        .filter(|status| !status.is_informational())
        .unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    let valid =
        |(name, value): (String, String)| HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
    for (name, value) in headers.into_iter().filter_map(valid) {
        response.headers_mut().append(name, value);
    }
    response
}

impl Routes {
    /// The routes of a host.
    pub fn new(host: &Host) -> Self {
        let unchecked_bodies = RequestBudget::new(host.limits()).into();
        Self { host: host.clone(), requests: RequestPolicy::default(), unchecked_bodies, reported: Arc::default() }
    }

    /// Says who is calling, from the request. Whoever it names counts as authenticated.
    pub fn caller(mut self, identify: impl Fn(&Parts) -> Option<Caller> + Send + Sync + 'static) -> Self {
        self.requests.identify_by(identify);
        self
    }

    /// Gives every caller one name, which proves nothing.
    pub fn fixed_caller(mut self, caller: Option<Caller>) -> Self {
        self.requests.fix_caller(caller);
        self
    }

    /// Also accepts requests for this host name, beside those of loopback.
    pub fn allow_host(mut self, name: impl Into<String>) -> Self {
        self.requests.allow_host(name.into());
        self
    }

    /// A router to merge into or nest in your own.
    pub fn router<S: Clone + Send + Sync + 'static>(&self) -> Router<S> {
        let answer = any(async |State(routes): State<Arc<Self>>, request: Request| {
            routes.answer(request).await.unwrap_or_else(|refusal| refusal)
        });
        let router =
            Router::new().route("/r/{nexus_panel}/", answer.clone()).route("/r/{nexus_panel}/{*nexus_path}", answer);
        self.requests.guard(router).with_state(Arc::new(self.clone()))
    }

    async fn answer(&self, request: Request) -> Result<Response, Response> {
        let (head, body) = request.into_parts();
        let ((id, target), permissions) = (split(&head.uri).unwrap_or_default(), permissions(&head));
        // It is the same whether there is such a panel or not.
        let unknown = || {
            sent(CallError::NotFound("no such panel is served here, or this token is not for all of it".into()).into())
        };
        let panel = self.host.panel(id).filter(|_| permissions.covers(id)).ok_or_else(unknown)?;
        let program = panel.reactor().program();
        let route = Route::find(&program, head.method.as_str(), target).map_err(sent)?;
        let (secret, budget) = match route.signer {
            Some(signer) => {
                let secret = self.host.route_secret(&program, &route.path).map_err(|missing| {
                    if self.reported.lock().insert(missing.to_string()) {
                        tracing::warn!("{missing}");
                    }
                    unauthorized(
                        "this route has no secret to check a signature with; its operator sets one in the config",
                    )
                })?;
                (Some((signer, secret)), &*self.unchecked_bodies)
            }
            None if head.extensions.get::<WithoutToken>().is_some() => {
                return Err(unauthorized("this route needs a token now"));
            }
            None if !route.only_reads && !permissions.may_change(id) => {
                return Err(guard::forbidden("this token is read-only; ask for another"));
            }
            None => (None, self.host.request_budget()),
        };
        let (body, _reservation) = body::read_within(budget, self.host.limits().value_bytes, body)
            .await
            .map_err(IntoResponse::into_response)?;
        let headers = head
            .headers
            .iter()
            .map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into()));
        let request =
            route::Request { method: head.method.as_str(), target, headers: headers.collect(), body: body.into() };
        let delivery = secret.map(|(signer, secret)| signatures::verify(signer, &secret, &request, now_ms() / 1000));
        let delivery = delivery.transpose().map_err(|error| unauthorized(&error.to_string()))?;

        let caller = self.requests.caller_of(Some(&head), "http");
        Ok(sent(Box::pin(route.answer(panel.with_caller(caller.clone()).reactor(), request, delivery, &caller)).await))
    }
}
