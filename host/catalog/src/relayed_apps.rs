//! Other servers' MCP Apps. An App calls its server's tools by their own names, and some tools are only for it.

use std::collections::BTreeMap;
use std::sync::Arc;

use nexus_core::mcp::APP_TYPE;
use nexus_core::tool_names::{Naming, SEPARATOR};
use nexus_core::upstream::{Item, Listing};
use serde_json::{Value as Json, json};

use crate::tools::Owner;
use crate::{Catalog, relay};

const RENAME_TOOLS: &str = include_str!("rename-tools.js");

fn meta(tool: &Item) -> &Json {
    tool.definition.get("_meta").unwrap_or(&Json::Null)
}

fn is_visible_to(tool: &Item, audience: &str) -> bool {
    meta(tool)["ui"]["visibility"].as_array().is_none_or(|all| all.iter().any(|listed| listed == audience))
}

pub fn is_for_model(tool: &Item) -> bool {
    is_visible_to(tool, "model")
}

fn has_app(tool: &Item) -> bool {
    let meta = meta(tool);
    [&meta["ui"]["resourceUri"], &meta["ui/resourceUri"], &meta["openai/outputTemplate"]]
        .iter()
        .any(|uri| uri.is_string())
}

impl Catalog {
    fn listings_with_apps(&self) -> Vec<(String, Arc<Listing>)> {
        self.listings().filter(|(_, listing)| listing.tools.iter().any(has_app)).collect()
    }

    /// The tools that Apps can call by their own names, which are those that stand for nothing else here.
    fn aliases<'l>(&self, listings: &'l [(String, Arc<Listing>)]) -> BTreeMap<&'l str, (&'l str, &'l Item)> {
        let mut claims = BTreeMap::<_, Option<_>>::new();
        for (server, listing) in listings {
            for tool in self.relayed_tools(listing).filter(|tool| is_visible_to(tool, "app")) {
                claims.entry(&*tool.name).and_modify(|claim| *claim = None).or_insert(Some((&**server, tool)));
            }
        }
        let is_free = |name: &str| {
            !name.starts_with("nexus_") && !name.contains(SEPARATOR) && nexus_nxml::client_safe_name(name) == name
        };
        claims.into_iter().filter_map(|(name, claim)| Some((name, claim.filter(|_| is_free(name))?))).collect()
    }

    /// The server whose App means one of its tools by this name, if only one can.
    pub(crate) fn owner_for_app(&self, name: &str) -> Option<Owner> {
        let mut owners = self.listings_with_apps().into_iter().filter_map(|(server, listing)| {
            let tool = self.relayed_tools(&listing).find(|tool| tool.name == name && is_visible_to(tool, "app"))?;
            Some(Owner::Server { server, listed: tool.listed.clone() })
        });
        owners.next().filter(|_| owners.next().is_none())
    }

    /// The definitions that only a client which shows Apps may get, since only such a client keeps them from its model. Some of
    /// those refuse an App's call of a name that is not listed.
    pub fn tools_for_apps(&self) -> Vec<Json> {
        let mut definitions = Vec::new();
        for (server, listing) in self.listings().filter(|_| !self.is_compact) {
            let (tools, mut links) =
                (self.relayed_tools(&listing).filter(|tool| !is_for_model(tool)), self.links_of(&server));
            definitions.extend(tools.map(|tool| relay::definition(tool, self.name_of(tool), &mut links)));
        }
        let with_apps =
            if self.is_compact || self.naming == Naming::Own { Vec::new() } else { self.listings_with_apps() };
        for (name, (server, tool)) in self.aliases(&with_apps) {
            let mut alias = relay::definition(tool, name, &mut self.links_of(server));
            alias["_meta"] = json!({ "ui": { "visibility": ["app"] } });
            definitions.push(alias);
        }
        definitions
    }

    /// Whether a server's tool is one that only its App may call.
    pub(crate) fn is_only_for_app(&self, server: &str, listed: &str) -> bool {
        let listing = self.upstreams().and_then(|upstreams| upstreams.listing(server));
        listing.is_some_and(|listing| listing.tools.iter().any(|tool| tool.listed == listed && !is_for_model(tool)))
    }

    /// Nothing in a call says which App made it. So the view of a server whose tools have no alias is made to use their listed names.
    pub(crate) fn adapt_view(&self, server: &str, content: &mut Json) {
        if self.naming == Naming::Own
            || content["mimeType"].as_str().is_none_or(|r#type| r#type.replace(' ', "") != APP_TYPE)
        {
            return;
        }
        let with_apps = self.listings_with_apps();
        let (aliases, own) = (self.aliases(&with_apps), with_apps.iter().filter(|(name, _)| name == server));
        let unreachable = own
            .flat_map(|(_, listing)| &listing.tools)
            .filter(|tool| is_visible_to(tool, "app") && !aliases.contains_key(&*tool.name));
        let names = Vec::from_iter(unreachable.map(|tool| [&tool.name, &tool.listed]));
        if let Some(Json::String(html)) = content.get_mut("text").filter(|_| !names.is_empty()) {
            // Before the doctype, it would put the page into quirks mode.
            let doctype =
                html.as_bytes().windows(9).take(4096).position(|start| start.eq_ignore_ascii_case(b"<!doctype"));
            let start = doctype.and_then(|at| Some(at + html[at..].find('>')? + 1)).unwrap_or(0);
            let names = json!(names).to_string().replace('<', "\\u003c");
            html.insert_str(
                start,
                &format!("<script>{}({names});</script>", RENAME_TOOLS.trim_end().trim_end_matches(';')),
            );
        }
    }
}
