//! Resources: listing them, and finding who has a URI.
//!
//! A resource that an author or another server has named keeps its URI, since results refer to it. If a panel or a server earlier in
//! the alphabet has the URI too, it is listed in its [qualified] form.

use std::collections::HashSet;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use nexus_core::resource::{Address, Resource};
use nexus_core::upstream::{Listing, Refusal};
use nexus_core::{Caller, Panel, ResourceInfo};
use nexus_nxml::UriTemplate;
use serde_json::{Value as Json, json};

use crate::links::{qualified, unqualified};
use crate::panel_resources::PanelResource;
use crate::subscription::{PanelUpdates, Watched};
use crate::{Catalog, Client, SCHEME, Updates};

/// Two templates that are the same but for their variables' names stand for the same URIs.
fn without_variables(template: &str) -> String {
    let literal = |(at, piece): (usize, &str)| {
        piece.split_once('}').filter(|_| at > 0).map_or(piece.into(), |(_, rest)| format!("{{}}{rest}"))
    };
    template.split('{').enumerate().map(literal).collect()
}

/// How much of a URI another must share to be of the same kind: its scheme, and on the web its host too.
fn site_length(uri: &str) -> Option<usize> {
    match nexus_net::urls::web_url(uri) {
        Some(url) => Some(url.origin().ascii_serialization().len()),
        None => uri.find(':').map(|colon| colon + 1),
    }
}

impl Catalog {
    /// Whether a URI stands for a panel's resource or App, or names a server.
    pub(crate) fn is_reserved(&self, uri: &str) -> bool {
        let is_app =
            |rest: &str| rest.strip_suffix("/view").is_some_and(|id| id == "nexus" || self.host.panel(id).is_some());
        uri.starts_with(SCHEME) || unqualified(uri).is_some() || uri.strip_prefix("ui://").is_some_and(is_app)
    }

    /// The resources or the templates that authors and other servers have named.
    fn named(&self, list: fn(&Listing) -> &[Json], field: &str) -> Vec<Json> {
        let relayed = self.whole_listings().flat_map(|(server, listing)| {
            Vec::from_iter(list(&listing).iter().map(|entry| (server.clone(), entry.clone())))
        });
        let mut taken = HashSet::new();
        let distinct = |(owner, mut entry): (String, Json)| {
            let uri = entry[field].as_str().unwrap_or_default().to_owned();
            if self.is_reserved(&uri) || !taken.insert(without_variables(&uri)) {
                entry[field] = qualified(&owner, &uri).into();
            }
            entry
        };
        self.written_definitions(field).into_iter().chain(relayed).map(distinct).collect()
    }

    /// The definitions of the panels' resources, and then of other servers'.
    pub fn resources(&self) -> Vec<Json> {
        let definition = |ResourceInfo { uri, name, description, mime_type, .. }| json!({ "uri": uri, "name": name, "description": description, "mimeType": mime_type });
        self.whole_panels()
            .iter()
            .flat_map(Panel::resources)
            .map(definition)
            .chain(self.named(|listing| &listing.resources, "uri"))
            .collect()
    }

    /// The definitions of the resource templates.
    pub fn templates(&self) -> Vec<Json> {
        self.named(|listing| &listing.templates, "uriTemplate")
    }

    /// The server that has a URI, and its own form of it.
    pub(crate) fn route(&self, uri: &str) -> Option<(String, String)> {
        if let Some((server, upstream_uri)) = unqualified(uri) {
            let is_allowed = self.upstreams_with(server).is_some() && self.permissions.covers(server);
            return is_allowed.then(|| (server.into(), upstream_uri.into()));
        }
        // A result may link to a resource that is not listed. That is taken for the server's whose URIs are most like it.
        let site = site_length(uri);
        let claim = |listing: &Listing| {
            let listed = listing
                .resources
                .iter()
                .filter_map(|resource| resource["uri"].as_str())
                .map(|listed| (listed == uri, false, listed));
            let templates = listing.templates.iter().filter_map(|template| template["uriTemplate"].as_str());
            let shared =
                |listed: &str| listed.bytes().zip(uri.bytes()).take_while(|(ours, theirs)| ours == theirs).count();
            let all = listed
                .chain(templates.map(|template| (false, UriTemplate::lenient(template).read(uri).is_some(), template)));
            let claims = all.map(|(is_same, fits, listed)| (is_same, fits, shared(listed)));
            claims.filter(|(is_same, fits, shared)| *is_same || *fits || site.is_some_and(|site| *shared >= site)).max()
        };
        let claims =
            self.whole_listings().filter_map(|(server, listing)| Some((std::cmp::Reverse(claim(&listing)?), server)));
        let only_reader = || {
            let mut readers = self.whole_listings().filter(|(_, listing)| listing.has_resources);
            let is_foreign = site.is_some() && !self.is_reserved(uri) && !uri.starts_with("nexus:");
            readers.next().filter(|_| is_foreign && readers.next().is_none()).map(|(server, _)| server)
        };
        Some((claims.min().map(|(_, server)| server).or_else(only_reader)?, uri.into()))
    }

    /// The panel or the server that a read of this URI reaches.
    pub(crate) fn owner_of(&self, uri: &str) -> Option<String> {
        self.written(uri).map(|written| written.panel.id().into()).or_else(|| Some(self.route(uri)?.0))
    }

    /// The result of `resources/read`.
    pub async fn read(&self, uri: &str, client: &Client) -> Result<Json, Refusal> {
        if let Some(written) = self.written(uri) {
            return Box::pin(written.read(uri, client)).await;
        }
        if let Some((server, upstream_uri)) = self.route(uri) {
            let mut result =
                self.relay_request(&server, "resources/read", json!({ "uri": upstream_uri }), client).await?;
            for content in result.get_mut("contents").and_then(Json::as_array_mut).into_iter().flatten() {
                if content["uri"] == upstream_uri || content["uri"] == qualified(&server, &upstream_uri) {
                    content["uri"] = uri.into();
                }
                self.adapt_view(&server, content);
            }
            return Ok(result);
        }
        let Address { panel, resource } = Address::parse(uri)?;
        let panel = self.whole_panel(&panel)?.with_caller(client.caller.clone());
        if let Resource::File(_) = resource {
            return Ok(Box::pin(self.read_file(&panel, uri)).await?);
        }
        let (_, content) = resource.read(panel.reactor(), &client.caller, self.naming).await?;
        Ok(json!({ "contents": [{ "uri": uri, "mimeType": resource.mime_type(), "text": content.to_text() }] }))
    }

    /// MCP has no way to send it in pieces.
    async fn read_file(&self, panel: &Panel, uri: &str) -> Result<Json, nexus_core::CallError> {
        let reader = panel.open_file(uri).await?;
        let _reservation = self.request_budget().before_reading(reader.file.size as usize).await?;
        let (bytes, r#type) = (reader.bytes().await?, &reader.file.r#type);
        let is_text = r#type.starts_with("text/") || r#type.ends_with("json") || r#type.ends_with("xml");
        let (key, content) = match str::from_utf8(&bytes) {
            Ok(text) if is_text => ("text", text.into()),
            _ => ("blob", BASE64_STANDARD.encode(bytes)),
        };
        let mut result = json!({ "contents": [{ "uri": uri, "mimeType": r#type }] });
        result["contents"][0][key] = content.into();
        Ok(result)
    }

    /// Follows a resource from now on.
    pub fn follow(&self, uri: &str, caller: &Caller) -> Result<Updates, nexus_core::CallError> {
        if let Some(PanelResource { panel, own_uri, .. }) = self.written(uri) {
            return Ok(Updates::Own(Box::new(PanelUpdates::new(
                &self.host,
                panel.id(),
                Watched::Written(own_uri),
                caller,
            ))));
        }
        if let Some(((server, upstream_uri), upstreams)) = self.route(uri).zip(self.upstreams()) {
            return upstreams.follow(&server, &upstream_uri).map(Updates::Relayed);
        }
        let address = Address::parse(uri)?;
        self.whole_panel(&address.panel)?;
        Ok(Updates::Own(Box::new(PanelUpdates::new(
            &self.host,
            &address.panel,
            Watched::Fixed(address.resource),
            caller,
        ))))
    }
}
