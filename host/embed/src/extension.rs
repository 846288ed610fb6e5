//! An extension whose methods are the app's functions.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use nexus_reactor::{Extension, ExtensionCall, ExtensionError};
use serde_json::{Value as Json, json};

use crate::peer::Peer;

pub struct AppExtension {
    pub name: String,
    pub methods: Vec<String>,
    pub peer: Arc<Peer>,
}

impl Extension for AppExtension {
    fn methods(&self) -> Vec<String> {
        self.methods.clone()
    }

    fn call(
        &self,
        ExtensionCall { panel, caller, method, arguments, .. }: ExtensionCall,
    ) -> BoxFuture<'static, Result<Json, ExtensionError>> {
        let roles = Vec::from_iter(caller.roles());
        let context = json!({ "panel": panel, "caller": caller.name(), "roles": roles });
        let params = json!({ "extension": self.name, "method": method, "arguments": arguments, "context": context });
        let peer = self.peer.clone();
        Box::pin(async move { peer.call_extension(params).await })
    }
}
