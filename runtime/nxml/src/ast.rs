//! A panel as a typed tree. Every part knows its place in the file.

use serde::Serialize;
use serde_json::Value as Json;

use crate::{Binding, Component, Routine, Script, Span, UriTemplate};

/// A whole panel.
#[derive(Debug, Default)]
pub struct Panel {
    /// The root's attributes.
    pub meta: Meta,
    /// Whether callers may take back their commits.
    pub undo: bool,
    /// Whether each caller has a state of their own.
    pub is_per_caller: bool,
    /// The language tag by which its code formats and sorts, unless the code names another.
    pub locale: Option<Spanned<String>>,
    /// The name of the time zone that is local to its code.
    pub time_zone: Option<Spanned<String>>,
    /// The state keys.
    pub state: Vec<State>,
    /// The keys that belong to one open page, and are never stored.
    pub locals: Vec<State>,
    /// The collections.
    pub collections: Vec<Collection>,
    /// The computed values.
    pub computed: Vec<Computed>,
    /// The extensions that handlers may use.
    pub extensions: Vec<Extension>,
    /// The declarations that all code shares.
    pub script: Script,
    /// Every handler. Tools, the lifecycle and the view refer to them by index.
    pub handlers: Vec<Handler>,
    /// The tools.
    pub tools: Vec<Tool>,
    /// The resources that the author wrote.
    pub resources: Vec<Resource>,
    /// The prompts.
    pub prompts: Vec<Prompt>,
    /// The tests.
    pub tests: Vec<Test>,
    /// The timers.
    pub timers: Vec<Timer>,
    /// The calls by the calendar.
    pub schedules: Vec<Schedule>,
    /// The routes.
    pub routes: Vec<Route>,
    /// The handler that seeds new state.
    pub mount: Option<usize>,
    /// The handler that runs before a reset.
    pub unmount: Option<usize>,
    /// The root of the view.
    pub view: Component,
    /// Every expression in the view. Components refer to them by index.
    pub bindings: Vec<Binding>,
}

/// What the root element says about the panel.
#[derive(Clone, Debug, Default, Serialize)]
#[expect(missing_docs, reason = "each field is the attribute of its name")]
pub struct Meta {
    pub id: String,
    pub title: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub author: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    pub r#type: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub icon: Option<String>,
}

/// The type of a state key or an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the variants are JSON's types")]
pub enum Type {
    String,
    Number,
    Integer,
    Boolean,
    List,
    Object,
    Any,
}

impl Type {
    pub(crate) const ALL: [Self; 7] =
        [Self::String, Self::Number, Self::Integer, Self::Boolean, Self::List, Self::Object, Self::Any];

    /// Its name in NXML.
    pub fn name(self) -> &'static str {
        match self {
            Self::String => "string",
            Self::Number => "number",
            Self::Integer => "integer",
            Self::Boolean => "boolean",
            Self::List => "list",
            Self::Object => "object",
            Self::Any => "any",
        }
    }

    /// Its name in JSON Schema.
    pub fn schema_name(self) -> Option<&'static str> {
        match self {
            Self::Any => None,
            Self::List => Some("array"),
            other => Some(other.name()),
        }
    }

    /// Whether its values can be changed in place.
    pub fn has_parts(self) -> bool {
        matches!(self, Self::List | Self::Object | Self::Any)
    }
}

/// A value and where it was written.
#[derive(Clone, Debug)]
pub struct Spanned<T> {
    /// The value.
    pub value: T,
    /// Its place.
    pub span: Span,
}

/// `<State>`.
#[derive(Debug)]
pub struct State {
    /// The key.
    pub name: String,
    /// Where the name stands.
    pub span: Span,
    /// The type of its values, besides `null`.
    pub r#type: Type,
    /// Its value until it is first written.
    pub default: Spanned<Json>,
    /// What it is for.
    pub description: Option<String>,
    /// A JSON Schema that its values must meet.
    pub schema: Option<Spanned<Json>>,
    /// Whether the runtime hides its value.
    pub private: bool,
    /// The version of its values' meaning, from 1.
    pub version: u32,
    /// Converts `$old`: a value that an earlier version stored or, in version 1, one that no longer fits.
    pub migrate: Option<Routine>,
    /// The key's former name.
    pub was: Option<String>,
}

/// `<Collection>`.
#[derive(Debug, Default)]
pub struct Collection {
    /// The name under which `$db` offers it.
    pub name: String,
    /// Where the name stands.
    pub span: Span,
    /// What it is for.
    pub description: Option<String>,
    /// A JSON Schema that each row must meet.
    pub schema: Option<Spanned<Json>>,
    /// The fields whose words `search` looks in.
    pub search: Vec<String>,
    /// The field that names the one caller who may see a row.
    pub owner: Option<String>,
    /// The roles that may see everyone's rows.
    pub roles: Vec<String>,
    /// Its indexes.
    pub indexes: Vec<Index>,
    /// The version of its rows' meaning, from 1.
    pub version: u32,
    /// Converts `$old`, one row.
    pub migrate: Option<Routine>,
    /// Its former name, as a collection or as a key that held a list.
    pub was: Option<String>,
}

/// `<Index>`.
#[derive(Debug)]
pub struct Index {
    /// The fields by which it orders rows, without the `id` that every index ends in.
    pub fields: Vec<String>,
    /// Whether no two rows may have the same values in them.
    pub is_unique: bool,
}

/// `<Computed>`.
#[derive(Debug)]
pub struct Computed {
    /// The name under which `$state` offers it.
    pub name: String,
    /// Where the name stands.
    pub span: Span,
    /// The expression.
    pub value: Routine,
}

/// `<Extension>`.
#[derive(Debug)]
pub struct Extension {
    /// The name under which the host knows it.
    pub name: String,
    /// The name under which `$ext` offers it.
    pub alias: String,
    /// The hosts that the panel wants to reach. This grants nothing.
    pub hosts: Vec<String>,
    /// Where the name stands.
    pub span: Span,
}

/// Who may call a tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    /// Anyone.
    Public,
    /// The view's controls and other tools.
    View,
    /// Other tools.
    Internal,
    /// Nobody: it stands behind a resource, a prompt or a route.
    Unnamed,
}

/// `<Tool>`, or a named handler that no tool refers to.
#[derive(Debug)]
pub struct Tool {
    /// Its name.
    pub name: String,
    /// Where the name stands.
    pub span: Span,
    /// What it does, for agents.
    pub description: Option<String>,
    /// Those of [`Tool::CONTEXT`] that it has.
    pub context: Vec<(&'static str, String)>,
    /// Who may call it.
    pub visibility: Visibility,
    /// Its arguments, in order.
    pub args: Vec<Arg>,
    /// An index into [`Panel::handlers`].
    pub handler: usize,
    /// The JSON Schema of all its arguments, in place of `args`.
    pub input_schema: Option<Spanned<Json>>,
    /// The JSON Schema of what it returns.
    pub output_schema: Option<Spanned<Json>>,
    /// The state key that must be true for it to be offered.
    pub enabled_by: Option<String>,
    /// If there are any, a caller needs one of these roles.
    pub roles: Vec<String>,
    /// Whether it runs as a job, for a client that can follow one.
    pub task: TaskSupport,
    /// Whether a call of it opens the view, in a host of MCP Apps.
    pub shows: bool,
}

/// A tool's `task`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TaskSupport {
    /// It is a plain call for all.
    #[default]
    Never,
    /// It is a plain call for clients without tasks.
    Optional,
    /// Such clients are refused.
    Required,
}

/// `<Route>`.
#[derive(Debug)]
pub struct Route {
    /// Its method, in capitals.
    pub method: &'static str,
    /// Its path, from a slash.
    pub path: UriTemplate,
    /// Whose signature takes the place of a token.
    pub signer: Option<Signer>,
    /// An index into [`Panel::tools`].
    pub tool: usize,
}

impl Route {
    /// Those that a route can have.
    pub const METHODS: [&str; 5] = ["GET", "POST", "PUT", "PATCH", "DELETE"];
}

/// A route's `verify`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is named after its sender")]
pub enum Signer {
    StandardWebhooks,
    GitHub,
    Stripe,
    Slack,
}

impl Signer {
    pub(crate) const ALL: [(&str, Self); 4] = [
        ("standard-webhooks", Self::StandardWebhooks),
        ("github", Self::GitHub),
        ("stripe", Self::Stripe),
        ("slack", Self::Slack),
    ];
}

/// `<Resource>`.
#[derive(Debug)]
pub struct Resource {
    /// Its URI.
    pub uri: UriTemplate,
    /// The type of its content.
    pub mime_type: Option<String>,
    /// Whether its handler returns bytes, in base64.
    pub is_binary: bool,
    /// An index into [`Panel::tools`].
    pub tool: usize,
}

/// `<Prompt>`.
#[derive(Debug)]
pub struct Prompt {
    /// An index into [`Panel::tools`].
    pub tool: usize,
}

/// `<Test>`.
#[derive(Debug)]
pub struct Test {
    /// What it shows.
    pub name: String,
    /// An index into [`Panel::handlers`].
    pub handler: usize,
}

impl Tool {
    pub(crate) fn new(
        name: Spanned<String>,
        description: Option<&str>,
        visibility: Visibility,
        args: Vec<Arg>,
        handler: usize,
    ) -> Self {
        let (Spanned { value: name, span }, description) = (name, description.map(String::from));
        let (context, input_schema, output_schema, enabled_by, roles, task, shows) = Default::default();
        Self {
            name,
            span,
            description,
            context,
            visibility,
            args,
            handler,
            input_schema,
            output_schema,
            enabled_by,
            roles,
            task,
            shows,
        }
    }

    /// The attributes that help an agent to choose among tools.
    pub const CONTEXT: [&str; 3] = ["coreResponsibility", "outputContext", "whenToUse"];
}

/// `<Arg>`.
#[derive(Debug)]
pub struct Arg {
    /// Its name.
    pub name: String,
    /// Where the name stands.
    pub span: Span,
    /// Whether a call without it fails. An argument with a default is not required.
    pub required: bool,
    /// Its value when it is not given.
    pub default: Option<Spanned<Json>>,
    /// The JSON Schema that its attributes amount to.
    pub schema: Json,
    /// Whether it is a file, or a list of them.
    pub holds_files: bool,
}

/// `<Handler>`, or an arrow function in the view.
#[derive(Debug)]
pub struct Handler {
    /// Its code and tokens.
    pub routine: Routine,
    /// The name in its start tag.
    pub span: Span,
    /// Its own limit on running time; 0 asks for the most allowed.
    pub timeout_ms: Option<u64>,
    /// Whether the author wrote its tokens. Otherwise they are inferred.
    pub declared: bool,
    /// Whether its events and view commands are for everyone's views, and not only its caller's.
    pub is_for_all: bool,
    /// Its code, if that is not JavaScript.
    pub wasm: Option<Wasm>,
}

/// A handler in a WebAssembly module.
#[derive(Debug)]
pub struct Wasm {
    /// The module, relative to the panel's folder, with `/` between its parts.
    pub path: Spanned<String>,
    /// The handler's name in it.
    pub export: Spanned<String>,
}

/// `<Every cron>`.
#[derive(Debug)]
pub struct Schedule {
    /// The expression, with single spaces.
    pub cron: Spanned<String>,
    /// An index into [`Panel::tools`].
    pub tool: usize,
}

/// `<Every interval>`.
#[derive(Debug, PartialEq, Eq)]
pub struct Timer {
    /// The time between beats.
    pub interval: std::time::Duration,
    /// An index into [`Panel::tools`].
    pub tool: usize,
}
