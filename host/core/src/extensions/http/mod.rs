//! `nexus.http`: requests to granted hosts.
//!
//! Every hop is judged on its parsed URL, and then goes to exactly the addresses that were judged. So
//! neither a redirect nor a second lookup can lead elsewhere, and no request is ever sent twice.

mod configured;
mod connections;
mod request;
mod response;

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use nexus_net::HostPattern;
use nexus_net::address::{self, is_private};
use nexus_net::redirect;
use nexus_reactor::{Extension, ExtensionCall, ExtensionError};
use parking_lot::Mutex;
use serde_json::Value as Json;
use tokio::sync::Semaphore;
use url::Url;

use super::failed;
use crate::grants::{Access, GrantKind, Requester};
use configured::Configured;
use connections::Connections;
use request::Request;

/// For each panel. More wait their turn, which bounds the sockets and the bodies that a panel holds.
const MAX_AT_ONCE: usize = 32;

#[derive(Clone)]
pub struct Http(Arc<Shared>);

struct Shared {
    access: Arc<Access>,
    connections: Connections,
    turns: Mutex<HashMap<String, Arc<Semaphore>>>,
}

impl Extension for Http {
    fn methods(&self) -> Vec<String> {
        ["get", "head", "options", "delete", "post", "put", "patch", "request"].map(String::from).into()
    }

    fn call(&self, call: ExtensionCall) -> BoxFuture<'static, Result<Json, ExtensionError>> {
        let http = self.clone();
        Box::pin(async move {
            let configured = Configured::new(http.0.access.grants((&call).into()))?;
            let request = Request::new(&call, configured.base_url.as_ref())?;
            let configured = Mutex::new(configured);
            let turns = http
                .0
                .turns
                .lock()
                .entry(call.panel.clone())
                .or_insert_with(|| Semaphore::new(MAX_AT_ONCE).into())
                .clone();
            let _turn = turns.acquire().await;
            let timeout = request.timeout;
            let late = failed(format!("the request to {} timed out after {} ms", request.site(), timeout.as_millis()));
            let fetched = tokio::time::timeout(timeout, http.fetch(&call, &request, &configured)).await;
            let secrets = configured.into_inner().secrets;
            match fetched.unwrap_or(Err(late)) {
                Ok(response) => Ok(secrets.hide_in(response)),
                Err(ExtensionError::Denied(message)) => Err(ExtensionError::Denied(secrets.hide(message))),
                Err(error) => Err(failed(secrets.hide(error.to_string()))),
            }
        })
    }
}

impl Http {
    pub fn new(access: Arc<Access>) -> Self {
        Self(Arc::new(Shared { access, connections: Connections::default(), turns: Mutex::default() }))
    }

    async fn fetch(
        &self,
        call: &ExtensionCall,
        request: &Request,
        configured: &Mutex<Configured>,
    ) -> Result<Json, ExtensionError> {
        // These are without what the config adds to them.
        let visited = &Mutex::new(Vec::new());
        let send = |mut hop: reqwest::Request| async move {
            visited.lock().push(hop.url().clone());
            self.0.access.check_source(call)?;
            let (target, addresses) = self.judge(call.into(), hop.url()).await?;
            let mut url = hop.url().clone();
            configured.lock().apply(&target, &mut url, hop.headers_mut())?;
            *hop.url_mut() = url;
            let client = self.0.connections.client(&call.panel, hop.url(), &addresses)?;
            let url = hop.url().clone();
            client.execute(hop).await.map_err(|error| request::failure(&url, nexus_net::http::cause(&error)))
        };
        let response = redirect::follow(request.first_hop(), request.redirects, send).await?;
        let secrets = configured.lock().secrets.clone();
        let mut result = response::read(response.map_err(|error| request.failure(error))?, request, &secrets).await?;
        if let [_, .., last] = visited.lock().as_slice() {
            (result["redirected"], result["url"]) = (true.into(), last.as_str().into());
        }
        Ok(result)
    }

    /// The host and port of a URL, if they are granted, and the addresses at which they may be reached.
    async fn judge(&self, panel: Requester<'_>, url: &Url) -> Result<(HostPattern, Vec<SocketAddr>), ExtensionError> {
        let access = &self.0.access;
        let (Some(host), Some(port), "http" | "https") = (url.host(), url.port_or_known_default(), url.scheme()) else {
            return Err(ExtensionError::Denied(format!(
                "`{panel}` may not use a {}: URL; --allow-net grants only http and https",
                nexus_reactor::shorten(url.scheme(), 20)
            )));
        };
        let target = HostPattern::exactly(host.to_owned(), port);
        if !access.allows_host(panel, &target) {
            let shown = nexus_reactor::shorten(&target.to_string(), 300);
            return Err(access.denial(panel, &format!("reach {shown}"), GrantKind::Net, &shown));
        }
        let found = address::resolve(url).await.map_err(|error| failed(format!("cannot find {host}: {error}")))?;
        let found = Vec::from_iter(found.into_iter().map(|address| SocketAddr::new(address, port)));
        if found.iter().any(|address| access.is_own_address(*address)) {
            return Err(ExtensionError::Denied(format!(
                "`{panel}` may not reach {target}, which is this server itself; no --allow-net grants that"
            )));
        }
        let is_allowed = |address: &SocketAddr| {
            !is_private(address.ip()) || access.allows_host(panel, &HostPattern::of_address(*address))
        };
        let (allowed, private): (Vec<_>, Vec<_>) = found.into_iter().partition(is_allowed);
        match private.iter().min_by_key(|address| address.is_ipv6()).filter(|_| allowed.is_empty()) {
            Some(address) => Err(access.denial(
                panel,
                &format!("reach {target} at the private address {}", address.ip()),
                GrantKind::Net,
                &address.to_string(),
            )),
            None => Ok((target, allowed)),
        }
    }
}
