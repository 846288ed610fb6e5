//! The `nexus_` tools that other parts of the host bring: those for discovery, and for writing panels.

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use nexus_core::ToolInfo;
use nexus_reactor::{CallError, Limits, Signature, Value};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use crate::arguments::{parse, refuse_unknown, signature};
use crate::{Answer, Client};

type Run = dyn Fn(&Value, Client) -> Result<BoxFuture<'static, Answer>, CallError> + Send + Sync;

/// A tool that needs a token over HTTP.
pub struct OptionalTool {
    pub(crate) info: ToolInfo,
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

impl OptionalTool {
    /// The tool's input schema is that of `A`, with its fields' comments as descriptions.
    pub fn new<A: DeserializeOwned + JsonSchema, F: Future<Output: Into<Answer>> + Send + 'static>(
        name: &str,
        description: &str,
        effect: Effect,
        run: impl Fn(A, Client) -> F + Send + Sync + 'static,
    ) -> Self {
        let signature = signature::<A>();
        let info = ToolInfo {
            name: name.into(),
            description: description.into(),
            input_schema: signature.schema(),
            read_only: effect != Effect::Changes,
            open_world: effect == Effect::Searches,
            output_schema: None,
            context: Vec::new(),
        };
        let run = move |bound: &Value, client| Ok(run(parse(bound)?, client).map(Into::into).boxed());
        Self { info, signature, run: Box::new(run) }
    }

    pub(crate) async fn call(&self, arguments: &Json, client: &Client, limits: &Limits) -> Answer {
        if let Err(error) = refuse_unknown(&self.info.input_schema, arguments) {
            return Answer::of_error(error);
        }
        match self.signature.bind(arguments, limits).and_then(|(bound, _)| (self.run)(&bound, client.clone())) {
            Ok(running) => running.await,
            Err(error) => Answer::of_error(error),
        }
    }
}
