//! An app gives its panels an extension of its own: `cargo run -p nexus --example extension`.

use nexus::{Caller, Extension, ExtensionContext, ExtensionError, Host};
use serde_json::json;

const PANEL: &str = r#"<NexusPanel id="calls">
  <Data><State name="notes" type="list"/></Data>
  <Logic>
    <Extension name="app.crm"/>
    <Tool name="logCall">
      <Arg name="customer" type="integer"/>
      <Handler capabilities="ext:crm, state:read:notes, state:write:notes">
        const { company } = await $ext.crm.lookup(customer);
        $state.notes.push(`${$caller.name} called ${company}`);
      </Handler>
    </Tool>
  </Logic>
</NexusPanel>"#;

#[derive(serde::Serialize)]
struct Customer {
    company: String,
}

async fn lookup(context: ExtensionContext, id: u32) -> Result<Customer, ExtensionError> {
    if context.caller.name() != "sales" {
        return Err(ExtensionError::Denied("only sales may look customers up".into()));
    }
    Ok(Customer { company: format!("company {id}") })
}

#[tokio::main]
#[expect(clippy::print_stdout, reason = "an example shows its result")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let host = Host::builder().extension("app.crm", Extension::new().method("lookup", lookup)).build()?;
    let panel = host.load(PANEL).await?;
    for name in ["sales", "support"] {
        match panel.with_caller(Caller::new(name)).call("logCall", json!({ "customer": 7 })).await {
            Ok(outcome) => println!("{name}: version {}", outcome.version),
            Err(error) => println!("{name}: {}: {error}", error.code()),
        }
    }
    println!("{}", panel.state().await?);
    Ok(())
}
