//! `nexus token`.

use nexus_catalog::ToolScope;
use nexus_reactor::rfc3339;
use nexus_server::auth::access_tokens::{self, AccessToken};
use serde_json::json;

use crate::arguments::TokenCommand;
use crate::home::home;
use crate::terminal::{self, Failed};

pub async fn run(command: TokenCommand) -> Result<(), Failed> {
    match command {
        TokenCommand::Create { name, allow, read_only, roles, expires } => {
            let secret =
                access_tokens::create(&home().records()?, &name, ToolScope { allow, read_only }, roles, expires)
                    .await?;
            terminal::print_text(&format!("{secret}\n"))
        }
        TokenCommand::List { json } => list(&access_tokens::list(&home().records_if_any()?).await?, json),
        TokenCommand::Revoke { name } => {
            access_tokens::revoke(&home().records_if_any()?, &name).await?;
            tracing::info!("revoked `{name}`");
            Ok(())
        }
    }
}

fn list(tokens: &[AccessToken], as_json: bool) -> Result<(), Failed> {
    if as_json {
        return terminal::print_json(&Vec::from_iter(tokens.iter().map(|AccessToken { name, tool_scope, roles, created, expires, .. }| {
            json!({ "name": name, "allow": tool_scope.allow, "read_only": tool_scope.read_only, "roles": roles, "created": rfc3339(*created), "expires": expires.map(rfc3339) })
        })));
    }
    let row = |token: &AccessToken| {
        let expiry = token.expires.map(|when| {
            format!("{} {}", if when > nexus_reactor::now_ms() { "expires" } else { "expired" }, rfc3339(when))
        });
        let access = if token.tool_scope.read_only { "read-only" } else { "" };
        let roles = if token.roles.is_empty() { String::new() } else { format!("as {}", token.roles.join(", ")) };
        vec![token.name.clone(), token.tool_scope.allow.join(" "), access.into(), expiry.unwrap_or_default(), roles]
    };
    terminal::print_table(&Vec::from_iter(tokens.iter().map(row)), "there is no token; `nexus token create` makes one")
}
