//! Connects to the servers that a scan found, and registers those that are ready.

use std::collections::BTreeSet;
use std::path::Path;

use futures_util::StreamExt;
use nexus_gateway::{Gateway, Settings};

use crate::plugin_manifest::{self, Metadata};
use crate::{Found, Hook, Places, Scan, Status, plugin_registry};

const AT_ONCE: usize = 8;
const START_TIMEOUT_MS: u64 = 20_000;

/// Probes the servers for which `is_agreed` holds. Gives how many are in the plugin registry for it.
pub async fn probe(scan: &mut Scan, places: &Places, home: &Path, is_agreed: impl Fn(&Found) -> bool) -> usize {
    let (gateway, all_metadata, mut servers) =
        (Gateway::new(home, None, Default::default()), Metadata::all(places, scan), std::mem::take(&mut scan.servers));
    let mut chosen = Vec::from_iter(servers.iter_mut().filter(|server| is_agreed(server)));
    let settings = Vec::from_iter(chosen.iter().map(|server| (server.id(), as_its_client_would(server, scan))));
    let probes = futures_util::stream::iter(&settings).map(|(id, settings)| gateway.probe(id, settings));
    let reports: Vec<_> = probes.buffered(AT_ONCE).collect().await;
    gateway.close().await;

    let mut ready = Vec::new();
    for (server, report) in chosen.iter_mut().zip(reports) {
        let Some(listing) = report.listing else {
            (server.status, server.message) = (Status::Unreachable, report.error);
            continue;
        };
        let tools = Vec::from_iter(listing.tools.iter().map(|tool| tool.name.clone()));
        server.status = match all_metadata.iter().find(|metadata| metadata.is_of(&server.name)) {
            _ if tools.is_empty() => Status::NoTools,
            Some(metadata) => {
                server.hooks = hooks(metadata, &tools, scan);
                ready.push(metadata);
                Status::Ready
            }
            None => {
                let path = places.skills().join(format!("mcp-{}/plugin.yml", server.id()));
                server.message = Some(format!("to register it, create {}", path.display()));
                server.template = Some(plugin_manifest::template(server, &tools));
                Status::NotConfigured
            }
        };
        server.tools = Some(tools);
    }
    scan.servers = servers;
    if ready.is_empty() { 0 } else { plugin_registry::register(&ready, places, home, scan) }
}

/// A client leaves a variable that is not set as it was written, and starts the server all the same.
fn as_its_client_would(server: &Found, scan: &mut Scan) -> Settings {
    let mut settings = server.settings.clone();
    settings.start_timeout_ms.get_or_insert(START_TIMEOUT_MS);
    for name in server.settings.variables().into_iter().filter(|name| std::env::vars_os().all(|(set, _)| set != *name))
    {
        let (written, Settings { args, env, headers, .. }) = (format!("${{{name}}}"), &mut settings);
        for text in
            args.iter_mut().chain(env.values_mut()).chain(headers.values_mut()).filter(|text| text.contains(&written))
        {
            *text = text.replace(&written, &format!("${written}"));
            scan.warn(
                server.file.as_ref(),
                format!("`{}` uses the variable {name}, which is not set", server.name.escape_debug()),
            );
        }
    }
    settings
}

fn hooks(metadata: &Metadata, tools: &[String], scan: &mut Scan) -> Vec<Hook> {
    let check = |hook: &serde_json::Value| {
        let name = hook["name"].as_str().unwrap_or_default();
        let wanted =
            BTreeSet::from_iter(hook["mcp_tools"].as_array().into_iter().flatten().filter_map(|tool| tool.as_str()));
        let missing = Vec::from_iter(wanted.iter().filter(|wanted| tools.iter().all(|tool| tool != *wanted)));
        missing.iter().for_each(|tool| {
            scan.warn(
                &metadata.path,
                format!("the hook `{name}` names the tool `{tool}`, which the server does not have"),
            )
        });
        let is_unavailable = !wanted.is_empty() && missing.len() == wanted.len();
        if is_unavailable {
            scan.warn(&metadata.path, format!("the hook `{name}` is unavailable, as none of its tools is left"));
        }
        Hook { name: name.into(), status: if is_unavailable { "unavailable" } else { "available" } }
    };
    metadata.fields["hooks"].as_array().into_iter().flatten().map(check).collect()
}
