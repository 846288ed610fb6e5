//! A request for a panel's `<Route>`, and its answer, apart from any server.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use nexus_nxml::Signer;
use nexus_reactor::{self as reactor, CallError, Caller, Event, Program, RouteRequest, RouteResponse, Value, shorten};
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value as Json, json};

/// These may carry Nexus's own credentials.
const HIDDEN_HEADERS: [&str; 4] = ["authorization", "proxy-authorization", "cookie", "mcp-session-id"];
/// The starts of the names of headers that act on the whole origin, on the connection or on a proxy, and not on one answer.
const REFUSED_HEADERS: [&str; 29] = [
    "accept-ch",
    "access-control-",
    "alt-svc",
    "attribution-",
    "clear-site-data",
    "connection",
    "content-security-policy",
    "critical-ch",
    "cross-origin-",
    "keep-alive",
    "mcp-",
    "nel",
    "origin-",
    "proxy-",
    "public-key-pins",
    "refresh",
    "report",
    "sec-",
    "service-worker-",
    "set-",
    "speculation-rules",
    "strict-transport-security",
    "trailer",
    "transfer-encoding",
    "upgrade",
    "use-as-dictionary",
    "www-authenticate",
    "x-accel-",
    "x-sendfile",
];
/// A page from a route has an origin of its own, and neither runs nor loads anything.
const POLICY: &str =
    "sandbox allow-downloads; default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'";

/// A request, as it came.
pub struct Request<'a> {
    /// Its method.
    pub method: &'a str,
    /// Its path below `/r/ID`, and its query. Both are still percent-encoded.
    pub target: &'a str,
    /// Its headers, with their names in lower case.
    pub headers: Vec<(String, String)>,
    /// Its body.
    pub body: Vec<u8>,
}

/// An answer that is safe to send from Nexus's origin.
pub struct Response {
    /// Its status.
    pub status: u16,
    /// Its headers, with their names in lower case.
    pub headers: Vec<(String, String)>,
    /// Its body.
    pub body: Vec<u8>,
    /// What its call emitted.
    pub events: Vec<Event>,
}

/// The route that a request is for.
pub struct Route {
    /// Its `path`, as the panel has it.
    pub path: String,
    /// Its `verify`.
    pub signer: Option<Signer>,
    /// Whether it is a `GET`.
    pub only_reads: bool,
    tool: String,
    arguments: Json,
}

fn path_and_query(target: &str) -> (&str, &str) {
    target.split_once('?').unwrap_or((target, ""))
}

impl Route {
    /// Of several that fit, the one whose path has the most fixed text counts.
    pub fn find(program: &Program, method: &str, target: &str) -> Result<Self, Response> {
        let ((path, _), wanted) = (path_and_query(target), if method == "HEAD" { "GET" } else { method });
        let fitting = program.panel.routes.iter().filter_map(|route| Some((route, route.path.read(path)?)));
        let candidates = fitting.clone().filter(|(route, _)| route.method == wanted).rev();
        let best = candidates.max_by_key(|(route, _)| route.path.literals().map(str::len).sum::<usize>());
        let Some((route, variables)) = best else {
            let allowed = Vec::from_iter(fitting.map(|(route, _)| route.method)).join(", ");
            let error = format!("`{}` has no route {method} {}", program.id(), shorten(path, 200));
            let mut refusal = Response::from(CallError::NotFound(error.into()));
            if !allowed.is_empty() {
                refusal.status = 405;
                refusal.headers.push(("allow".into(), allowed));
            }
            return Err(refusal);
        };
        let decoded = variables.into_iter().map(|(name, value)| match percent_decode_str(value).decode_utf8() {
            Ok(value) => Ok((name, value)),
            Err(_) => Err(CallError::InvalidArgument(format!("the path's `{name}` is not UTF-8").into())),
        });
        Ok(Self {
            path: route.path.text().into(),
            signer: route.signer,
            only_reads: route.method == "GET",
            tool: program.panel.tools[route.tool].name.clone(),
            arguments: decoded.collect::<Result<_, _>>()?,
        })
    }

    /// Makes its call. `delivery` is present if the request's signature was right, and is the same for a repeat.
    pub async fn answer(
        &self,
        panel: &reactor::Panel,
        request: Request<'_>,
        delivery: Option<String>,
        caller: &Caller,
    ) -> Response {
        let request = RouteRequest { head: request.head(), body: request.body, delivery };
        match panel.run_route(&self.tool, &self.arguments, &request, caller).await {
            Ok(outcome) => {
                let response = match (outcome.response, outcome.value) {
                    (Some(own), _) => Response::of_handler(*own),
                    (None, Some(value)) => Response::json(200, &value),
                    (None, None) => Response::new(200, Vec::new(), Vec::new()),
                };
                Response { events: outcome.events, ..response }
            }
            Err(error) => error.into(),
        }
    }
}

impl Request<'_> {
    /// The first header of this name.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(given, _)| given == name).map(|(_, value)| value.as_str())
    }

    fn head(&self) -> Value {
        let ((path, given), mut query, mut headers) = (path_and_query(self.target), Map::new(), Map::new());
        for (name, value) in url::form_urlencoded::parse(given.as_bytes()) {
            match query.entry(name).or_insert(Json::Null) {
                Json::Array(values) => values.push(value.into()),
                first @ Json::Null => *first = value.into(),
                second => *second = json!([second, value]),
            }
        }
        for (name, value) in self.headers.iter().filter(|(name, _)| !HIDDEN_HEADERS.contains(&name.as_str())) {
            match headers.entry(name).or_insert(Json::Null) {
                Json::String(earlier) => earlier.extend([", ", value]),
                first => *first = value.as_str().into(),
            }
        }
        Value::from(&json!({ "method": self.method, "path": path, "query": query, "headers": headers }))
    }
}

impl Response {
    fn new(status: u16, mut headers: Vec<(String, String)>, body: Vec<u8>) -> Self {
        let is_cached = headers.iter().any(|(name, _)| name == "cache-control");
        let own = [
            ("content-security-policy", POLICY),
            ("x-content-type-options", "nosniff"),
            ("cross-origin-resource-policy", "same-origin"),
        ];
        let own = own.into_iter().chain((!is_cached).then_some(("cache-control", "no-store")));
        headers.extend(own.map(|(name, value)| (name.into(), value.into())));
        Self { status, headers, body, events: Vec::new() }
    }

    fn json(status: u16, value: &Json) -> Self {
        Self::new(status, vec![("content-type".into(), "application/json".into())], value.to_string().into())
    }

    /// A refusal that is no call's.
    pub fn refusal(status: u16, code: &str, reason: &str) -> Self {
        Self::json(status, &json!({ "success": false, "code": code, "error": reason }))
    }

    fn of_handler(RouteResponse { status, headers, base64, .. }: RouteResponse) -> Self {
        let is_kept = |name: &str| {
            !matches!(name, "content-length" | "x-content-type-options")
                && !REFUSED_HEADERS.iter().any(|start| name.starts_with(start))
        };
        let headers = headers
            .into_iter()
            .map(|(name, value)| (name.to_ascii_lowercase(), value))
            .filter(|(name, _)| is_kept(name));
        let headers = headers.map(|(name, value)| {
            let value =
                if name == "content-type" && is_code(&value) { "text/plain; charset=utf-8".into() } else { value };
            (name, value)
        });
        Self::new(status, headers.collect(), BASE64_STANDARD.decode(base64).unwrap_or_default())
    }
}

/// Nexus's own pages trust every script and style sheet of their origin.
fn is_code(media_type: &str) -> bool {
    let media_type = media_type.to_ascii_lowercase();
    ["javascript", "ecmascript", "jscript", "livescript", "text/css", "/wasm"]
        .iter()
        .any(|word| media_type.contains(word))
}

/// A sender tries again after a 5xx, and gives up after a 4xx.
impl From<CallError> for Response {
    fn from(error: CallError) -> Self {
        let status = match error {
            CallError::InvalidArgument(_) | CallError::Rejected(_) => 400,
            CallError::PermissionDenied(_) => 403,
            CallError::NotFound(_) => 404,
            CallError::Conflict(_) => 409,
            CallError::Busy(_) | CallError::Store(_) => 503,
            CallError::Timeout(_) => 504,
            _ => 500,
        };
        Self::refusal(status, error.code(), &error.failure().message)
    }
}
