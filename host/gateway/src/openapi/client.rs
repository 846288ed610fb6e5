//! Makes an approved API's requests, and gives their responses as the results of tools.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use base64::prelude::*;
use futures_util::future::BoxFuture;
use nexus_catalog::Answer;
use nexus_core::CallError;
use nexus_net::address::AddressPolicy;
use nexus_net::http;
use nexus_net::redirect::{self, Follow};
use nexus_net::secrets::Secrets;
use nexus_net::urls::encoded;
use nexus_oauth::{Authorizer, Declared};
use parking_lot::Mutex;
use reqwest::header::{HeaderName, HeaderValue};
use reqwest::{Client, Method, Request, Response};
use serde_json::{Value as Json, json};
use url::Url;

use super::request::{Parts, invalid};
use super::security::{Scheme, Security};
use super::{Api, Operation, Place};
use crate::Adapter;

const USUAL_ACCEPT: &str = "application/json, */*;q=0.8";

/// The client of one approved API.
pub struct ApiClient {
    api: Api,
    /// The variables that a person has let it have.
    approved: BTreeSet<String>,
    fingerprint: String,
    clients: Mutex<HashMap<String, Client>>,
    trouble: Mutex<Option<String>>,
}

impl Adapter for ApiClient {
    fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    fn trouble(&self) -> Option<String> {
        self.trouble.lock().clone()
    }

    fn tools(&self) -> Vec<Json> {
        self.api.tools()
    }

    fn sign_in(&self) -> Option<Declared> {
        self.api.sign_in()
    }

    fn call<'a>(
        &'a self,
        tool: &'a str,
        arguments: &'a Json,
        authorizer: Option<&'a Arc<Authorizer>>,
    ) -> BoxFuture<'a, Json> {
        Box::pin(async move {
            self.request(tool, arguments, authorizer).await.unwrap_or_else(|error| json!(Answer::of_error(error)))
        })
    }
}

impl ApiClient {
    /// `approved` are the variables that it may be given.
    pub fn new(api: Api, approval: &str, approved: BTreeSet<String>) -> Self {
        Self {
            fingerprint: format!("{approval} {approved:?}"),
            api,
            approved,
            clients: Mutex::default(),
            trouble: Mutex::default(),
        }
    }

    async fn request(
        &self,
        tool: &str,
        arguments: &Json,
        authorizer: Option<&Arc<Authorizer>>,
    ) -> Result<Json, CallError> {
        let operation = self
            .api
            .operations
            .iter()
            .find(|operation| operation.name == tool)
            .ok_or_else(|| nexus_reactor::not_found("tool", tool, []))?;
        let secrets = Mutex::new(Secrets::default());
        let send = |token| self.send(operation, arguments, token, &secrets);
        let response = match self.token(operation, authorizer).await?.zip(authorizer) {
            Some((token, authorizer)) => {
                let needed = operation
                    .security
                    .iter()
                    .flat_map(|security| &security.oauth)
                    .flat_map(|oauth| oauth.scopes.clone());
                match authorizer.send(Some(token), &Vec::from_iter(needed), send).await? {
                    (response, None) => response,
                    (_, Some(error)) => {
                        return Err(CallError::PermissionDenied(
                            format!("this API refused the request: {error}").into(),
                        ));
                    }
                }
            }
            None => send(None).await?,
        };
        operation.result(response, &secrets.into_inner()).await
    }

    /// That of a sign-in, if the operation takes one. It is demanded where the spec has OAuth, and no key is at hand.
    async fn token(
        &self,
        operation: &Operation,
        authorizer: Option<&Arc<Authorizer>>,
    ) -> Result<Option<String>, CallError> {
        let security = operation.security.as_ref().filter(|security| security.oauth.is_some() || security.has_bearer());
        let Some((security, authorizer)) = security.zip(authorizer) else { return Ok(None) };
        let token =
            authorizer.token().await.map_err(|error| CallError::Upstream(format!("the API failed: {error}").into()))?;
        match self.sign(security, None, &mut Parts::default(), &mut Secrets::default()) {
            Err(no_key) if token.is_none() && security.oauth.is_some() => authorizer
                .required_token()
                .await
                .map(Some)
                .map_err(|error| CallError::PermissionDenied(format!("{no_key}. Without that, {error}").into())),
            _ => Ok(token),
        }
    }

    async fn send(
        &self,
        operation: &Operation,
        arguments: &Json,
        token: Option<String>,
        secrets: &Mutex<Secrets>,
    ) -> Result<Response, CallError> {
        let mut parts = operation.parts(arguments)?;
        operation
            .security
            .iter()
            .try_for_each(|security| self.sign(security, token.as_deref(), &mut parts, &mut secrets.lock()))?;
        let url = parts.url(&operation.base_url)?;
        let client = self.client(&operation.base_url, &url)?;
        let mut request = Request::new(Method::try_from(&*operation.method).unwrap_or_default(), url);
        parts.headers.push(("accept".into(), operation.accept.as_deref().unwrap_or(USUAL_ACCEPT).into()));
        parts.headers.extend((!parts.cookies.is_empty()).then(|| ("cookie".into(), parts.cookies.join("; "))));
        for (name, value) in &parts.headers {
            let header = HeaderName::try_from(name).ok().zip(HeaderValue::from_bytes(value.as_bytes()).ok());
            let (name, value) = header
                .ok_or_else(|| invalid(format!("the header `{name}` cannot hold line breaks or control characters")))?;
            request.headers_mut().append(name, value);
        }
        *request.body_mut() = parts.body.map(Into::into);
        // Only the approved host gets the request, and its key.
        let sent = redirect::follow(request, Follow::SameOrigin, |hop| client.execute(hop)).await.map_err(|error| {
            let outcome = if error.is_connect() {
                "The request was not sent"
            } else {
                "The request may have run, and was not sent again"
            };
            CallError::Upstream(
                secrets.lock().hide(format!("the API failed: {}. {outcome}", http::cause(&error))).into(),
            )
        });
        *self.trouble.lock() = sent.as_ref().err().map(ToString::to_string);
        sent?.map_err(|error| CallError::Upstream(format!("the API failed: {error}").into()))
    }

    fn client(&self, base: &str, url: &Url) -> Result<Client, CallError> {
        let mut clients = self.clients.lock();
        let client = clients.get(base).cloned().map_or_else(|| http::client_within(url, AddressPolicy::Private), Ok);
        let client = client.map_err(|error| CallError::Upstream(error.to_string().into()))?;
        Ok(clients.entry(base.into()).or_insert(client).clone())
    }

    fn sign(
        &self,
        security: &Security,
        token: Option<&str>,
        parts: &mut Parts,
        secrets: &mut Secrets,
    ) -> Result<(), CallError> {
        parts.headers.extend(token.map(|token| ("Authorization".into(), format!("Bearer {}", secrets.keep(token)))));
        // A token stands in for the bearer credential, or where there is none, for all of them.
        let is_replaced = |scheme| token.is_some() && (matches!(scheme, Scheme::Bearer) || !security.has_bearer());
        for credential in security.credentials.iter().filter(|credential| !is_replaced(credential.scheme)) {
            let variable = &credential.variable;
            let key = match self.approved.contains(variable) {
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
