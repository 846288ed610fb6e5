//! Resources: listing them, and finding who has a URI.
//!
//! A resource that an author or another server has named keeps its URI, since results refer to it. If a panel or a server earlier in
//! the alphabet has the URI too, it is listed as `nexus://OWNER/URI`, a form that always works.

use std::collections::HashSet;

use nexus_core::resource::Address;
use nexus_core::upstream::{Listing, Refusal};
use nexus_core::{Caller, Panel, ResourceInfo};
use nexus_nxml::UriTemplate;
use serde_json::{Value as Json, json};

use crate::panel_resources::PanelResource;
use crate::subscription::{PanelUpdates, Watched};
use crate::{Catalog, Client, SCHEME, Updates};

impl Catalog {
    /// Whether a URI stands for a panel's resource or App, or names a server.
    fn is_reserved(&self, uri: &str) -> bool {
        let is_app =
            |rest: &str| rest.strip_suffix("/view").is_some_and(|id| id == "nexus" || self.host.panel(id).is_some());
        uri.starts_with(SCHEME) || uri.strip_prefix("ui://").is_some_and(is_app)
    }

    /// The resources or the templates that authors and other servers have named.
    fn named(&self, list: fn(&Listing) -> &[Json], field: &str) -> Vec<Json> {
        let relayed = self.whole_listings().flat_map(|(server, listing)| {
            Vec::from_iter(list(&listing).iter().map(|entry| (server.clone(), entry.clone())))
        });
        let mut taken = HashSet::new();
        let distinct = |(owner, mut entry): (String, Json)| {
            let uri = entry[field].as_str().unwrap_or_default().to_owned();
            if self.is_reserved(&uri) || !taken.insert(uri.clone()) {
                entry[field] = format!("{SCHEME}{owner}/{uri}").into();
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
        if let Some(rest) = uri.strip_prefix(SCHEME) {
            let (server, upstream_uri) = rest.split_once('/')?;
            return self
                .upstreams_with(server)
                .filter(|_| self.permissions.covers(server))
                .map(|_| (server.into(), upstream_uri.into()));
        }
        // A result may link to a resource that is not listed. That is taken for the server's whose URIs are most like it.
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
            claims
                .filter(|(is_same, fits, shared)| {
                    *is_same || *fits || uri.find(':').is_some_and(|colon| *shared > colon)
                })
                .max()
        };
        let claims =
            self.whole_listings().filter_map(|(server, listing)| Some((std::cmp::Reverse(claim(&listing)?), server)));
        let (_, server) = claims.min()?;
        Some((server, uri.into()))
    }

    /// The result of `resources/read`.
    pub async fn read(&self, uri: &str, client: &Client) -> Result<Json, Refusal> {
        if let Some(written) = self.written(uri) {
            return Box::pin(written.read(uri, client)).await;
        }
        if let Some((server, upstream_uri)) = self.route(uri) {
            let mut result =
                self.relay_request(&server, "resources/read", json!({ "uri": upstream_uri }), client).await?;
            let contents = result.get_mut("contents").and_then(Json::as_array_mut).into_iter().flatten();
            contents.filter(|content| content["uri"] == upstream_uri).for_each(|content| content["uri"] = uri.into());
            return Ok(result);
        }
        let Address { panel, resource } = Address::parse(uri)?;
        let (_, content) = resource
            .read(self.whole_panel(&panel)?.with_caller(client.caller.clone()).reactor(), &client.caller, self.naming)
            .await?;
        Ok(json!({ "contents": [{ "uri": uri, "mimeType": resource.mime_type(), "text": content.to_text() }] }))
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
        if let Some(updates) =
            self.route(uri).and_then(|(server, upstream_uri)| self.upstreams()?.follow(&server, &upstream_uri))
        {
            return Ok(Updates::Relayed(updates));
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
