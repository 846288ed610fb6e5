//! A panel's resources: their URIs and their contents.

use std::borrow::Cow;

use nexus_reactor::view::{Audience, ViewState};
use nexus_reactor::{self as reactor, CallError, Caller, HistoryEntry, Value, not_found, shorten};

use crate::text_view;
use crate::tool_names::Naming;

const LATEST_COMMITS: usize = 100;
const FIRST_ROWS: usize = 100;
const FIRST_JOBS: usize = 1000;

/// A resource, as MCP lists it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ResourceInfo {
    /// Its URI.
    pub uri: String,
    /// A short name.
    pub name: String,
    /// What it holds.
    pub description: String,
    /// The type of its text.
    pub mime_type: &'static str,
}

/// One of the resources that Nexus gives a panel.
#[derive(Clone, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is the last part of its URI")]
pub enum Resource {
    State,
    Computed,
    Meta,
    History,
    View,
    Jobs,
    /// `db/NAME`: the rows of a collection.
    Rows(String),
    /// `files/…`: a stored file.
    File(String),
}

impl Resource {
    const FIXED: [Self; 6] = [Self::State, Self::Computed, Self::Meta, Self::History, Self::View, Self::Jobs];

    /// Those that are listed.
    pub(crate) fn all(program: &reactor::Program) -> impl Iterator<Item = Self> {
        let rows = program.panel.collections.iter().map(|collection| Self::Rows(collection.name.clone()));
        Self::FIXED.into_iter().filter(|resource| *resource != Self::Jobs || program.uses_jobs()).chain(rows)
    }

    /// The one whose URI has this after the panel's id.
    pub fn named(name: &str) -> Result<Self, CallError> {
        let rows = || name.strip_prefix("db/").map(|collection| Self::Rows(collection.into()));
        let file = || name.strip_prefix("files/").map(|id| Self::File(id.into()));
        let names = Self::FIXED.map(|resource| resource.name());
        let found = Self::FIXED.into_iter().find(|resource| resource.name() == name).or_else(rows).or_else(file);
        found.ok_or_else(|| not_found("resource", name, names.iter().map(|name| &**name).chain(["db/NAME"])))
    }

    /// What its URI has after the panel's id.
    pub fn name(&self) -> Cow<'static, str> {
        match self {
            Self::State => "state".into(),
            Self::Computed => "computed".into(),
            Self::Meta => "meta".into(),
            Self::History => "history".into(),
            Self::View => "view".into(),
            Self::Jobs => "jobs".into(),
            Self::Rows(collection) => format!("db/{collection}").into(),
            Self::File(id) => format!("files/{id}").into(),
        }
    }

    /// The type of its text.
    pub fn mime_type(&self) -> &'static str {
        if *self == Self::View { "text/markdown" } else { "application/json" }
    }

    pub(crate) fn info(&self, panel: &nexus_nxml::Meta) -> ResourceInfo {
        let holds = match self {
            Self::State => "The state",
            Self::Computed => "The computed values",
            Self::Meta => "The keys, tools, capabilities and problems",
            Self::History => "The latest commits",
            Self::View => "The view, with the tool or pointer behind each control,",
            Self::Jobs => "The schedules and the first 1,000 jobs",
            Self::Rows(_) => "The first rows, which nexus_read pages and filters, of a collection",
            Self::File(_) => "A file",
        };
        ResourceInfo {
            uri: format!("nexus://{}/{}", panel.id, self.name()),
            name: format!("{} {}", panel.id, self.name()),
            description: format!("{holds} of {}.", panel.title),
            mime_type: self.mime_type(),
        }
    }

    /// The panel's version, and the content as it is for this viewer.
    pub async fn read(
        &self,
        panel: &reactor::Panel,
        viewer: &Caller,
        naming: Naming,
    ) -> Result<(u64, Value), CallError> {
        match self {
            Self::State => panel.state().await,
            Self::Computed => panel.computed(viewer).await,
            Self::Meta => panel.meta(viewer).await,
            Self::View => {
                Box::pin(text_view::read(panel, &ViewState::new(Audience::Agent, viewer.clone()), naming)).await
            }
            Self::History => latest_commits(panel, viewer).await,
            Self::Jobs => Box::pin(first_jobs(panel, viewer, FIRST_JOBS)).await,
            Self::Rows(collection) => Box::pin(first_rows(panel, collection, viewer)).await,
            Self::File(id) => Box::pin(file_text(panel, &format!("nexus://{}/files/{id}", panel.id()), viewer)).await,
        }
    }
}

async fn file_text(panel: &reactor::Panel, uri: &str, viewer: &Caller) -> Result<(u64, Value), CallError> {
    let reader = panel.open_file(uri, viewer, false).await?;
    let bytes = if reader.file.size <= panel.limits().value_bytes as u64 { Some(reader.bytes().await?) } else { None };
    let text = bytes.and_then(|bytes| String::from_utf8(bytes).ok()).ok_or_else(|| {
        CallError::InvalidArgument("this file is not UTF-8 text, or is over `value_bytes`; use resources/read".into())
    })?;
    Ok((panel.state().await?.0, text.as_str().into()))
}

/// The panel's version, and the start of its list of jobs.
pub async fn first_jobs(panel: &reactor::Panel, viewer: &Caller, count: usize) -> Result<(u64, Value), CallError> {
    let mut jobs = Vec::new();
    let collect = |job| {
        jobs.push(job);
        jobs.len() < count
    };
    Ok((panel.jobs(viewer, collect).await?, jobs.into_iter().collect()))
}

/// With `total`, so that nobody takes them for all.
async fn first_rows(panel: &reactor::Panel, collection: &str, viewer: &Caller) -> Result<(u64, Value), CallError> {
    let page = panel.read_rows(collection, viewer, &serde_json::Value::Null, (0, FIRST_ROWS), |row| row).await?;
    let mut room = panel.limits().value_bytes;
    let rows = page.rows.into_iter().take_while(|row| room.checked_sub(row.size()).map(|left| room = left).is_some());
    Ok((page.version, Value::from_iter([("total", page.total.into()), ("rows", rows.collect())])))
}

/// A commit for which there is no room is listed without its arguments and its patch.
async fn latest_commits(panel: &reactor::Panel, viewer: &Caller) -> Result<(u64, Value), CallError> {
    let (mut commits, mut room) = (Vec::new(), panel.limits().value_bytes);
    let collect = |HistoryEntry { shown, .. }| {
        commits.push(match room.checked_sub(shown.size()) {
            Some(left) => (shown, room = left).0,
            None => {
                let small = ["version", "time", "tool", "caller", "undoes"].into_iter();
                small
                    .filter_map(|name| Some((name, shown.child(name)?.clone())))
                    .chain([("isCut", true.into())])
                    .collect()
            }
        });
        commits.len() < LATEST_COMMITS
    };
    let (version, _) = panel.history(viewer, 0, collect).await?;
    Ok((version, commits.into_iter().collect()))
}

/// What a URI names.
pub struct Address {
    /// The panel's id.
    pub panel: String,
    /// Which of its resources.
    pub resource: Resource,
}

impl Address {
    /// Reads `nexus://ID/NAME`.
    pub fn parse(uri: &str) -> Result<Self, CallError> {
        let Some((panel, name)) = uri.strip_prefix("nexus://").and_then(|rest| rest.split_once('/')) else {
            return Err(CallError::NotFound(
                format!("there is no resource `{}`; a URI looks like nexus://PANEL/state", shorten(uri, 200)).into(),
            ));
        };
        Ok(Self { panel: panel.into(), resource: Resource::named(name)? })
    }
}
