//! `/metrics`, in Prometheus's text format. A token sees the panels and servers that it covers.

use std::fmt::Display;
use std::sync::Arc;

use axum::Extension;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use nexus_catalog::Permissions;
use nexus_core::{Host, Panel};
use nexus_gateway::{Gateway, Health};
use nexus_reactor::CallCounts;

use crate::connections::Connections;

#[derive(Clone)]
pub struct Gauges {
    pub host: Host,
    pub gateway: Option<Arc<Gateway>>,
    pub connections: Connections,
}

#[derive(Default)]
struct Page {
    text: String,
    family: &'static str,
}

impl Page {
    fn family(&mut self, name: &'static str, r#type: &str, help: &str) {
        self.family = name;
        self.text += &format!("# HELP {name} {help}\n# TYPE {name} {type}\n");
    }

    fn sample(&mut self, suffix: &str, labels: &[(&str, &str)], value: impl Display) {
        let escaped = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
        let labels =
            Vec::from_iter(labels.iter().map(|(name, text)| format!("{name}=\"{}\"", escaped(text)))).join(",");
        let labels = if labels.is_empty() { labels } else { format!("{{{labels}}}") };
        self.text += &format!("{}{suffix}{labels} {value}\n", self.family);
    }
}

pub async fn page(State(gauges): State<Gauges>, permissions: Option<Extension<Permissions>>) -> impl IntoResponse {
    let (permissions, mut page) = (permissions.map(|permissions| permissions.0).unwrap_or_default(), Page::default());
    add_calls(&mut page, &gauges.host, &permissions);
    add_panels(&mut page, &gauges.host, &permissions);
    if let Some(gateway) = gauges.gateway.filter(|_| permissions != Permissions::Panels) {
        add_servers(&mut page, &gateway, &permissions);
    }
    page.family("nexus_connections", "gauge", "Open HTTP connections, without the sockets of pages.");
    page.sample("", &[], gauges.connections.count());
    if let Some(bytes) = resident_bytes() {
        page.family("process_resident_memory_bytes", "gauge", "Resident memory.");
        page.sample("", &[], bytes);
    }
    ([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], page.text)
}

fn add_calls(page: &mut Page, host: &Host, permissions: &Permissions) {
    let counts = host.metrics().read();
    let covered = counts.iter().filter(|(panel, _)| permissions.covers(panel));
    let tools = Vec::from_iter(covered.flat_map(|(panel, tools)| {
        tools.iter().map(|(tool, tally)| ([("panel", panel.as_str()), ("tool", tool.as_str())], tally))
    }));
    page.family(
        "nexus_calls_total",
        "counter",
        "Calls of panels' tools, by success, question, or the code of the failure.",
    );
    for ([panel, tool], tally) in &tools {
        tally
            .outcomes
            .iter()
            .for_each(|(outcome, count)| page.sample("", &[*panel, *tool, ("outcome", outcome)], count));
    }
    page.family("nexus_call_duration_seconds", "histogram", "From a call's arrival to its answer, waits included.");
    for ([panel, tool], tally) in tools {
        let (mut below, count) = (0, tally.outcomes.values().sum::<u64>());
        for (bound, within) in CallCounts::BOUNDS.iter().zip(tally.buckets) {
            below += within;
            page.sample("_bucket", &[panel, tool, ("le", &bound.to_string())], below);
        }
        page.sample("_bucket", &[panel, tool, ("le", "+Inf")], count);
        page.sample("_sum", &[panel, tool], tally.seconds);
        page.sample("_count", &[panel, tool], count);
    }
}

fn add_panels(page: &mut Page, host: &Host, permissions: &Permissions) {
    let mut panels = host.panels();
    panels.retain(|panel| permissions.covers(panel.id()));
    page.family("nexus_queue_depth", "gauge", "Calls that are waiting or running.");
    for panel in panels.iter().map(Panel::reactor) {
        let of_instances: usize = panel.open_instances().iter().map(|instance| instance.queue_depth()).sum();
        page.sample("", &[("panel", panel.id())], panel.queue_depth() + of_instances);
    }
    page.family("nexus_instances", "gauge", "Callers' own states that are in memory.");
    for panel in panels.iter().map(Panel::reactor).filter(|panel| panel.program().panel.is_per_caller) {
        page.sample("", &[("panel", panel.id())], panel.open_instances().len());
    }
}

fn add_servers(page: &mut Page, gateway: &Gateway, permissions: &Permissions) {
    page.family("nexus_upstream_health", "gauge", "1 for the state that another server is in.");
    for server in gateway.settings().keys().filter(|name| permissions.covers(name)) {
        let Some(report) = gateway.report(server) else { continue };
        for (state, health) in [
            ("idle", Health::Idle),
            ("healthy", Health::Healthy),
            ("degraded", Health::Degraded),
            ("unhealthy", Health::Unhealthy),
        ] {
            page.sample("", &[("server", server), ("state", state)], u8::from(report.health == health));
        }
    }
}

/// Only Linux has this file.
fn resident_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?.split_whitespace().next()?;
    kibibytes.parse().ok().map(|kibibytes: u64| kibibytes << 10)
}
