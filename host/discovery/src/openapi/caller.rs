//! Makes an approved API's requests, and gives their responses as the results of tools.

use std::collections::{BTreeSet, HashMap};

use base64::prelude::*;
use futures_util::future::BoxFuture;
use nexus_core::CallError;
use nexus_core::catalog::Answer;
use nexus_core::http::{body, cause};
use nexus_core::secrets::Secrets;
use nexus_gateway::Adapter;
use parking_lot::Mutex;
use reqwest::header::{CONTENT_TYPE, HeaderName, HeaderValue};
use reqwest::{Client, Method, Response};
use serde_json::{Value as Json, json};
use url::Url;

use super::request::Parts;
use super::security::Scheme;
use super::{Api, Operation, Place};
use crate::fetch::{self, Reach, encoded};

const MAX_RESPONSE_BYTES: usize = 4 << 20;
const MAX_REDIRECTS: usize = 3;

pub struct Caller {
    api: Api,
    /// The variables that a person has let it have.
    lent: BTreeSet<String>,
    fingerprint: String,
    clients: Mutex<HashMap<String, Client>>,
    trouble: Mutex<Option<String>>,
}

impl Adapter for Caller {
    fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    fn trouble(&self) -> Option<String> {
        self.trouble.lock().clone()
    }

    fn tools(&self) -> Vec<Json> {
        self.api.tools()
    }

    fn call<'a>(&'a self, tool: &'a str, arguments: &'a Json) -> BoxFuture<'a, Json> {
        Box::pin(async move {
            self.request(tool, arguments).await.unwrap_or_else(|error| Answer::of_error(error).into_result())
        })
    }
}

impl Caller {
    pub fn new(api: Api, approval: &str, lent: BTreeSet<String>) -> Self {
        Self {
            fingerprint: format!("{approval} {lent:?}"),
            api,
            lent,
            clients: Mutex::default(),
            trouble: Mutex::default(),
        }
    }

    async fn request(&self, tool: &str, arguments: &Json) -> Result<Json, CallError> {
        let invalid = |reason: String| CallError::InvalidArgument(reason.into());
        let operation = self
            .api
            .operations
            .iter()
            .find(|own| own.name == tool)
            .ok_or_else(|| nexus_reactor::not_found("tool", tool, []))?;
        let (mut parts, mut secrets) = (operation.parts(arguments).map_err(invalid)?, Secrets::default());
        self.sign(operation, &mut parts, &mut secrets)?;
        let mut url = parts.url(&operation.base_url).map_err(invalid)?;
        let (client, mut method) =
            (self.client(&operation.base_url, &url)?, Method::try_from(&*operation.method).unwrap_or_default());
        parts.headers.extend((!parts.cookies.is_empty()).then(|| ("cookie".into(), parts.cookies.join("; "))));
        for _ in 0..=MAX_REDIRECTS {
            let mut request =
                client.request(method.clone(), url.clone()).header("accept", "application/json, */*;q=0.8");
            for (name, value) in &parts.headers {
                let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
                let (name, value) = header.ok_or_else(|| {
                    invalid(format!("the header `{name}` cannot hold line breaks or control characters"))
                })?;
                request = request.header(name, value);
            }
            let response =
                parts.body.clone().into_iter().fold(request, reqwest::RequestBuilder::body).send().await.map_err(
                    |error| {
                        let fate = if error.is_connect() {
                            "The request was not sent"
                        } else {
                            "The request may have run, and was not sent again"
                        };
                        CallError::Upstream(secrets.hide(format!("the API failed: {}. {fate}", cause(&error))).into())
                    },
                );
            *self.trouble.lock() = response.as_ref().err().map(ToString::to_string);
            let response = response?;
            // Only the approved host gets the request, and its key.
            let Some(next) = fetch::redirect(&response).filter(|next| next.origin() == url.origin()) else {
                return result(response, &secrets).await;
            };
            if !matches!(response.status().as_u16(), 307 | 308) && method != Method::HEAD {
                (method, parts.body) = (Method::GET, None);
            }
            url = next;
        }
        Err(CallError::Upstream("the API redirects without end".into()))
    }

    fn client(&self, base: &str, url: &Url) -> Result<Client, CallError> {
        let mut clients = self.clients.lock();
        let client = clients.get(base).cloned().map_or_else(|| fetch::client(url, Reach::Private), Ok)?;
        Ok(clients.entry(base.into()).or_insert(client).clone())
    }

    fn sign(&self, operation: &Operation, parts: &mut Parts, secrets: &mut Secrets) -> Result<(), CallError> {
        let Some(security) = &operation.security else { return Ok(()) };
        for credential in &security.credentials {
            let variable = &credential.variable;
            let key = match self.lent.contains(variable) {
                true => secrets
                    .fill(&format!("${{{variable}}}"))
                    .map(|key| secrets.keep(&key))
                    .map_err(|unset| format!("this API {unset}")),
                false => Err(format!(
                    "this API needs the secret {variable}, which is not approved; a person can do that with `nexus approvals`"
                )),
            };
            let value = match (key, credential.scheme) {
                (Err(_), _) if security.is_optional => continue,
                (Err(reason), _) => return Err(CallError::PermissionDenied(reason.into())),
                (Ok(key), Scheme::Plain) => key,
                (Ok(key), Scheme::Bearer) => format!("Bearer {key}"),
                (Ok(key), Scheme::Basic) => format!("Basic {}", secrets.keep(&BASE64_STANDARD.encode(key))),
            };
            match credential.place {
                Place::Header => parts.headers.push((credential.name.clone(), value)),
                Place::Cookie => parts.cookies.push(format!("{}={value}", credential.name)),
                _ => parts.query.push(format!("{}={}", encoded(&credential.name), secrets.keep(&encoded(&value)))),
            }
        }
        Ok(())
    }
}

async fn result(response: Response, secrets: &Secrets) -> Result<Json, CallError> {
    let status = response.status();
    let charset = response
        .headers()
        .get(CONTENT_TYPE)
        .and_then(|own| own.to_str().ok()?.split_once("charset=")?.1.split(';').next());
    let encoding = charset.and_then(|label| encoding_rs::Encoding::for_label(label.trim_matches('"').as_bytes()));
    let media_type = response
        .headers()
        .get(CONTENT_TYPE)
        .and_then(|own| own.to_str().ok()?.split(';').next())
        .unwrap_or("application/octet-stream")
        .to_owned();
    let bytes = body(response, MAX_RESPONSE_BYTES)
        .await
        .map_err(|error| CallError::Upstream(format!("the API answered {status}, but {error}; ask for less").into()))?;
    let is_text = encoding.is_some() || media_type.starts_with("text/") || std::str::from_utf8(&bytes).is_ok();
    let text = match secrets.hide(encoding.unwrap_or(encoding_rs::UTF_8).decode(&bytes).0.into()) {
        _ if !is_text => format!("HTTP {status}: {} bytes of {media_type}", bytes.len()),
        text if status.is_success() && !text.is_empty() => text,
        text => format!("HTTP {status}{}{text}", if text.is_empty() { "" } else { ": " }),
    };
    let attachment = (!is_text).then(|| match (media_type.split('/').next(), BASE64_STANDARD.encode(&bytes)) {
        (Some(kind @ ("image" | "audio")), data) => json!({ "type": kind, "data": data, "mimeType": media_type }),
        (_, blob) => {
            json!({ "type": "resource", "resource": { "uri": "response:body", "mimeType": media_type, "blob": blob } })
        }
    });
    let content = Vec::from_iter([json!({ "type": "text", "text": text })].into_iter().chain(attachment));
    Ok(json!({ "content": content, "isError": !status.is_success() }))
}
