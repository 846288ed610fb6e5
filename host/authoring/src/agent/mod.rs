//! The tools with which an agent writes panels, under `serve --author`.

mod arguments;
mod put;
mod remove;
mod source;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use nexus_catalog::{Answer, Client, Effect, OptionalTool};
use nexus_core::{CallError, Findings, Host};
use nexus_reactor::Program;
use nexus_registry::Registrar;
use serde_json::{Value as Json, json};

use arguments::{CheckArguments, GuideArguments};

/// How long the workspace may take to notice a file.
const LOAD_TIMEOUT: Duration = Duration::from_secs(40);

/// The language, for a model to read.
pub const GUIDE: &str = include_str!("guide.md");
/// The pages behind that one, by name.
const TOPICS: [(&str, &str); 6] = [
    ("javascript", include_str!("javascript.md")),
    ("collections", include_str!("collections.md")),
    ("background", include_str!("background.md")),
    ("views", include_str!("views.md")),
    ("files", include_str!("files.md")),
    ("widgets", include_str!("widgets.md")),
];

/// What the tools work on.
pub struct AuthoringTools {
    host: Host,
    registrar: Arc<Registrar>,
    folder: PathBuf,
    base_url: Option<String>,
    /// Held from the look at a panel until its new source is in force.
    writing: tokio::sync::Mutex<()>,
}

impl AuthoringTools {
    /// New panels go into `folder`, which the host's workspace watches. `base_url` is where the pages are, if they are served.
    pub fn new(host: &Host, registrar: Arc<Registrar>, folder: PathBuf, base_url: Option<String>) -> Self {
        Self { host: host.clone(), registrar, folder, base_url, writing: Default::default() }
    }

    /// `nexus_guide`, `nexus_check`, `nexus_source`, `nexus_put` and `nexus_remove`.
    pub fn tools(self) -> Vec<OptionalTool> {
        let checking = Arc::new(self);
        let [reading, putting, removing] = [(); 3].map(|()| checking.clone());
        vec![
            OptionalTool::new(
                "nexus_guide",
                "Explains how to write a panel: a lasting tool with state, a view and tests. Read it before nexus_put.",
                Effect::Reads,
                |arguments: GuideArguments, _| async move { guide(arguments.topic.as_deref()) },
            ),
            OptionalTool::new(
                "nexus_check",
                "Gives every error and warning in a panel's NXML. Nothing runs or is saved.",
                Effect::Reads,
                move |arguments, _| checking.clone().check_tool(arguments),
            ),
            OptionalTool::new(
                "nexus_source",
                "Gives a panel's NXML without the defaults of private keys, its hash, and the hashes of its earlier sources.",
                Effect::Reads,
                move |arguments, client| reading.clone().source(arguments, client),
            ),
            OptionalTool::new(
                "nexus_put",
                "Checks and tests a new or edited panel, and then serves it, or queues it for a person's approval. Give `source`, or `panel` with `edits` or `restore`.",
                Effect::Changes,
                move |arguments, client| putting.clone().put(arguments, client),
            ),
            OptionalTool::new(
                "nexus_remove",
                "Stops serving a panel that you wrote, and deletes its file. Its data is kept, so using the id again needs a person's approval.",
                Effect::Changes,
                move |arguments, client| removing.clone().remove(arguments, client),
            ),
        ]
    }

    /// A large file takes a while, and must not hold up calls.
    async fn check(&self, text: &str, is_strict: bool) -> Result<(Option<Program>, Findings), CallError> {
        let (text, folder, limits) = (text.to_owned(), self.folder.clone(), self.host.limits().clone());
        let checking =
            tokio::task::spawn_blocking(move || nexus_core::source::check_draft(&text, &folder, is_strict, &limits));
        checking.await.map_err(|error| CallError::Execution(error.to_string().into()))
    }

    /// It reports what `nexus_put` would, which first writes down the capabilities.
    async fn check_tool(self: Arc<Self>, arguments: CheckArguments) -> Result<Json, CallError> {
        let (program, findings) = self.pinned(&arguments.source).await?;
        Ok(json!({ "success": true, "value": { "valid": program.is_some(), "diagnostics": findings.diagnostics } }))
    }

    /// The program of a text in which every handler declares its capabilities. No line moves by that.
    async fn pinned(&self, text: &str) -> Result<(Option<Program>, Findings), CallError> {
        let (program, findings) = self.check(text, false).await?;
        let Some(program) = program else { return Ok((None, findings)) };
        let pinned = nexus_nxml::declare_capabilities(text.as_bytes(), &program.panel)
            .and_then(|bytes| String::from_utf8(bytes).ok());
        match self.check(pinned.as_deref().unwrap_or(text), self.host.is_strict()).await? {
            (Some(program), _) => Ok((Some(program), findings)),
            refused => Ok(refused),
        }
    }
}

fn guide(topic: Option<&str>) -> Answer {
    let Some(topic) = topic else { return Answer::of_value(GUIDE) };
    if let Some((_, page)) = TOPICS.iter().find(|(name, _)| *name == topic) {
        return Answer::of_value(page);
    }
    let (topic, known) = (nexus_reactor::shorten(topic, 100), TOPICS.map(|(name, _)| name).join(", "));
    let message = format!("there is no topic `{topic}`; leave `topic` out for the front page, or give one of: {known}");
    Answer::of_error(CallError::InvalidArgument(message.into()))
}

fn require_cover(client: &Client, id: &str) -> Result<(), CallError> {
    let refusal = || {
        CallError::PermissionDenied(
            format!("this token has no pattern that covers `{0}`, such as {0}__*", nexus_reactor::shorten(id, 100))
                .into(),
        )
    };
    client.permissions.covers(id).then_some(()).ok_or_else(refusal)
}
