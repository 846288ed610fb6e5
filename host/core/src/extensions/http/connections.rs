//! Keeps connections open between a panel's requests.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::time::Duration;

use nexus_reactor::ExtensionError;
use parking_lot::Mutex;
use reqwest::Client;
use url::{Origin, Url};

use crate::extensions::failed;

const MAX_SITES: usize = 64;
const MAX_IDLE_PER_SITE: usize = 4;
/// Many servers close an idle connection after five seconds, and a request that crosses the close is lost.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);

/// A connection serves only the panel that made it, and only while the same addresses are judged to be allowed.
#[derive(PartialEq)]
struct Site {
    panel: String,
    origin: Origin,
    addresses: Vec<SocketAddr>,
}

/// A client for each of the sites that were used last, with the latest first.
#[derive(Default)]
pub struct Connections(Mutex<VecDeque<(Site, Client)>>);

impl Connections {
    /// A client that reaches the URL's host at these addresses, and at no other.
    pub fn client(&self, panel: &str, url: &Url, addresses: &[SocketAddr]) -> Result<Client, ExtensionError> {
        let mut site = Site { panel: panel.into(), origin: url.origin(), addresses: addresses.into() };
        site.addresses.sort();
        let mut clients = self.0.lock();
        let known = clients.iter().position(|(known, _)| *known == site).and_then(|at| clients.remove(at));
        let client = known.map_or_else(|| new_client(url, addresses), |(_, client)| Ok(client))?;
        clients.push_front((site, client.clone()));
        clients.truncate(MAX_SITES);
        Ok(client)
    }
}

fn new_client(url: &Url, addresses: &[SocketAddr]) -> Result<Client, ExtensionError> {
    let client = nexus_net::http::client(url.scheme() == "https").map_err(|error| failed(error.to_string()))?;
    let client = client.resolve_to_addrs(url.host_str().unwrap_or_default(), addresses).no_proxy();
    let client = client.pool_idle_timeout(IDLE_TIMEOUT).pool_max_idle_per_host(MAX_IDLE_PER_SITE);
    client.build().map_err(|error| failed(format!("cannot set up the request: {error}")))
}

/// Only Linux has a second loopback address without being set up for it.
#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;

    use super::*;

    /// Answers each request with the address at which it listens, and keeps the connection open.
    fn listen(address: SocketAddr) -> SocketAddr {
        let listener = TcpListener::bind(address).unwrap();
        let address = listener.local_addr().unwrap();
        let body = address.to_string();
        let response = format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{body}", body.len());
        std::thread::spawn(move || {
            for stream in listener.incoming() {
                let mut stream = stream.unwrap();
                let lines = BufReader::new(stream.try_clone().unwrap()).lines().map_while(Result::ok);
                for _ in lines.filter(String::is_empty) {
                    stream.write_all(response.as_bytes()).unwrap();
                }
            }
        });
        address
    }

    #[tokio::test]
    async fn a_request_goes_only_to_the_addresses_that_were_checked() {
        let looked_up = listen(SocketAddr::from(([127, 0, 0, 1], 0)));
        let other = listen(SocketAddr::from(([127, 0, 0, 2], looked_up.port())));
        let url = Url::parse(&format!("http://localhost:{}/", looked_up.port())).unwrap();
        let connections = Connections::default();
        // Neither a lookup of the name nor a connection that is still open may decide where it goes.
        for checked in [other, looked_up, other] {
            let client = connections.client("p", &url, &[checked]).unwrap();
            let response = client.get(url.clone()).send().await.unwrap();
            assert_eq!(response.bytes().await.unwrap().to_vec(), checked.to_string().into_bytes());
        }
    }
}
