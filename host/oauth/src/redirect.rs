//! The address on this machine that a browser comes back to after a sign-in.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr};

use axum::extract::RawQuery;
use nexus_net::{address, urls};
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use crate::OAuthError;

const DONE: &str = "Nexus has the answer. You can close this page, and go back to the terminal.";

pub struct Listener {
    pub uri: String,
    queries: mpsc::Receiver<String>,
    _serving: Option<AbortOnDropHandle<std::io::Result<()>>>,
}

impl Listener {
    /// Nothing listens at a registered address that is not this machine's. The person pastes that one.
    pub async fn bind(registered: Option<&str>) -> Result<Self, OAuthError> {
        let (url, (sender, queries)) = (registered.and_then(urls::web_url), mpsc::channel(16));
        let loopback = IpAddr::from(Ipv4Addr::LOCALHOST);
        let address = match &url {
            Some(url) if url.scheme() == "http" && urls::is_local(url) => {
                (address::literal(url).unwrap_or(loopback), url.port().unwrap_or(80))
            }
            Some(_) => return Ok(Self { uri: registered.unwrap_or_default().into(), queries, _serving: None }),
            None => (loopback, 0),
        };
        let socket = TcpListener::bind(address).await.map_err(|error| {
            OAuthError::Failed(format!("cannot listen on the port {} for the sign-in's answer: {error}", address.1))
        })?;
        let bound = socket.local_addr().map_err(OAuthError::failed)?;
        let receive = async move |RawQuery(query): RawQuery| {
            drop(sender.send(query.unwrap_or_default()).await);
            DONE
        };
        let serving = tokio::spawn(axum::serve(socket, axum::Router::new().fallback(receive)).into_future());
        let uri = registered.map_or_else(|| format!("http://{bound}/callback"), String::from);
        Ok(Self { uri, queries, _serving: Some(AbortOnDropHandle::new(serving)) })
    }

    /// Any page or program can reach the port, so all requests without the state are ignored.
    pub async fn next_with(&mut self, state: &str) -> String {
        while let Some(query) = self.queries.recv().await {
            let address = format!("?{query}");
            if parameters(&address).get("state").is_some_and(|given| given == state) {
                return address;
            }
        }
        std::future::pending().await
    }
}

/// Those in the query of an address, which may have been pasted with quotes or a fragment.
pub fn parameters(address: &str) -> HashMap<String, String> {
    let address = address.trim().trim_matches(['"', '\'', '<', '>']);
    let query = address.split_once('?').map_or(address, |(_, query)| query).split('#').next().unwrap_or_default();
    url::form_urlencoded::parse(query.as_bytes()).into_owned().collect()
}
