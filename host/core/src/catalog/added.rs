//! The `nexus_` tools that other parts of the host bring: those for discovery, and for writing panels.

use futures_util::future::BoxFuture;
use nexus_reactor::{Limits, Signature};
use serde_json::{Value as Json, json};

use super::{Answer, Client};
use crate::ToolInfo;

type Run = dyn Fn(Json, Client) -> BoxFuture<'static, Answer> + Send + Sync;

/// A tool that needs a token over HTTP.
pub struct AddedTool {
    pub(super) info: ToolInfo,
    signature: Signature,
    run: Box<Run>,
}

/// What a tool may do, for its hints.
#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    /// It only reads the host.
    Reads,
    /// It only reads, also from elsewhere.
    Searches,
    /// It changes the host.
    Changes,
}

impl AddedTool {
    /// `run` gets arguments that fit `properties`.
    pub fn new<F: Future<Output: Into<Answer>> + Send + 'static>(
        name: &str,
        description: &str,
        effect: Effect,
        required: &[&str],
        properties: Json,
        run: impl Fn(Json, Client) -> F + Send + Sync + 'static,
    ) -> Self {
        let signature = Signature::of_schema(&json!({ "properties": properties, "required": required }));
        let info = ToolInfo {
            name: name.into(),
            description: description.into(),
            input_schema: signature.schema(),
            read_only: effect != Effect::Changes,
            open_world: effect == Effect::Searches,
            output_schema: None,
            context: Vec::new(),
        };
        let run =
            move |arguments, client| Box::pin(futures_util::FutureExt::map(run(arguments, client), Into::into)) as _;
        Self { info, signature, run: Box::new(run) }
    }

    /// An unknown argument is refused, since dropping a misspelt `dryRun` would make the call real.
    pub(super) async fn call(&self, arguments: &Json, client: &Client, limits: &Limits) -> Answer {
        let known = Vec::from_iter(
            self.info.input_schema["properties"].as_object().into_iter().flatten().map(|(name, _)| name.as_str()),
        );
        if let Some((unknown, _)) =
            arguments.as_object().into_iter().flatten().find(|(name, _)| !known.contains(&name.as_str()))
        {
            let message = nexus_reactor::not_found("argument", unknown, known).to_string();
            return Answer::of_error(nexus_reactor::CallError::InvalidArgument(message.into()));
        }
        match self.signature.bind(arguments, limits) {
            Ok((bound, _)) => (self.run)(bound.to_json(), client.clone()).await,
            Err(error) => Answer::of_error(error),
        }
    }
}
