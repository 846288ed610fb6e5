//! `nexus.mcp`: the tools of granted servers.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use nexus_reactor::{CallError, Extension, ExtensionCall, ExtensionError, shorten};
use serde_json::{Map, Value as Json};

use super::failed;
use crate::grants::{Access, GrantKind};
use crate::upstream::{Request, Upstreams};

pub struct Mcp {
    pub access: Arc<Access>,
    pub upstreams: Arc<dyn Upstreams>,
}

impl Extension for Mcp {
    fn methods(&self) -> Vec<String> {
        vec!["call".into()]
    }

    fn call(&self, call: ExtensionCall) -> BoxFuture<'static, Result<Json, ExtensionError>> {
        let started = self.request(&call).map(|(server, request)| self.upstreams.request(server, request));
        Box::pin(async move { started?.await.map_err(|refusal| failed(CallError::from(refusal).to_string())) })
    }
}

impl Mcp {
    fn request<'c>(&self, call: &'c ExtensionCall) -> Result<(&'c str, Request), ExtensionError> {
        let (server, tool, arguments) = match &call.arguments[..] {
            [Json::String(server), tool @ Json::String(_)]
            | [Json::String(server), tool @ Json::String(_), Json::Null] => (server, tool, Map::new()),
            [Json::String(server), tool @ Json::String(_), Json::Object(arguments)] => {
                (server, tool, arguments.clone())
            }
            _ => return Err(failed("call takes a server's name, a tool's name, and an object of arguments")),
        };
        self.access.check_source(call)?;
        if !self.access.grants(call.into()).iter().any(|grants| grants.allow_mcp.contains(server)) {
            let server = shorten(server, 100);
            return Err(self.access.denial(
                call.into(),
                &format!("call the server `{server}`"),
                GrantKind::Mcp,
                &server,
            ));
        }
        let params = Map::from_iter([("name".into(), tool.clone()), ("arguments".into(), arguments.into())]);
        Ok((
            server,
            Request {
                method: "tools/call",
                params,

                is_for_guest: true,
                caller: call.caller.name().into(),
                ..Request::default()
            },
        ))
    }
}
