//! Servers that announce themselves on the local network.

use std::time::Duration;

use mdns_sd::{IfKind, ResolvedService, ServiceDaemon, ServiceEvent};
use tokio::time::{Instant, timeout_at};

use super::SourceSearch;
use crate::PipelineError;
use crate::search::Candidate;

const SERVICE: &str = "_mcp._tcp.local.";
const LISTENING: Duration = Duration::from_secs(2);
const MAX_ANSWERS: usize = 1000;

/// Its thread would otherwise outlive a search that is given up.
struct Daemon(ServiceDaemon);

impl Drop for Daemon {
    fn drop(&mut self) {
        drop(self.0.shutdown());
    }
}

pub async fn search(source_search: &mut SourceSearch<'_>) -> Result<(), PipelineError> {
    let daemon = Daemon(ServiceDaemon::new().map_err(PipelineError::failed)?);
    if let Some(interface) = source_search.endpoint.and_then(|address| address.parse().ok()) {
        let only =
            daemon.0.disable_interface(IfKind::All).and_then(|()| daemon.0.enable_interface(IfKind::Addr(interface)));
        only.map_err(PipelineError::failed)?;
    }
    let (events, mut found) = (daemon.0.browse(SERVICE).map_err(PipelineError::failed)?, Vec::new());
    let end = Instant::now() + LISTENING.min(source_search.context.options.timeout() / 2);
    while found.len() < MAX_ANSWERS
        && let Ok(Ok(event)) = timeout_at(end, events.recv_async()).await
    {
        if let ServiceEvent::ServiceResolved(service) = event {
            found.extend(candidate(&service));
        }
    }
    source_search.keep_matching(found);
    Ok(())
}

fn candidate(service: &ResolvedService) -> Option<Candidate> {
    let (text, instance) = (
        |key| service.get_property_val_str(key),
        service.get_fullname().trim_end_matches(SERVICE).trim_end_matches('.'),
    );
    let host = service
        .get_addresses_v4()
        .into_iter()
        .min()
        .map_or_else(|| service.get_hostname().into(), |address| address.to_string());
    let scheme = if text("protocol") == Some("https") { "https" } else { "http" };
    let url =
        format!("{scheme}://{host}:{}/{}", service.get_port(), text("path").unwrap_or("mcp").trim_start_matches('/'));
    let found = Candidate::on_the_web(text("name").unwrap_or(instance), text("description").unwrap_or_default(), &url)?;
    Some(Candidate { category: "mcp".into(), keywords: instance.into(), ..found })
}
