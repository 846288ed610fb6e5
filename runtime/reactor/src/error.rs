//! Why a call failed.

use std::fmt;
use std::time::Instant;

use serde::ser::{Serialize, SerializeMap, Serializer};

use crate::{LogLine, shorten};

/// Where in the panel's code something happened, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Location {
    /// The line.
    pub line: usize,
    /// The character in that line.
    pub column: usize,
}

/// What is known about a failed call.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Failure {
    /// What went wrong, and the way out.
    pub message: String,
    /// The code that was running.
    pub location: Option<Location>,
    /// The imported file that the location is in, as a path from the panel's folder. `None` means the panel's own.
    pub file: Option<Box<str>>,
    /// What the handler logged until then.
    pub logs: Vec<LogLine>,
    /// What else the caller should know.
    pub warnings: Vec<String>,
    /// What the handler needs answers to. With them in [`CallOptions`](crate::CallOptions), call it again.
    pub questions: Box<[crate::Question]>,
    /// For a form: the name of each refused field, and the rule that it broke.
    #[doc(hidden)]
    pub invalid: Box<[(String, String)]>,
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Self { message, ..Self::default() }
    }
}

impl From<&str> for Failure {
    fn from(message: &str) -> Self {
        message.to_owned().into()
    }
}

macro_rules! call_errors {
    ($($(#[$doc:meta])* $variant:ident = $code:literal,)*) => {
        /// A failed call. It changed no state and delivered no event.
        ///
        /// It serialises as the result object that MCP clients see.
        #[derive(Clone, Debug)]
        #[non_exhaustive]
        pub enum CallError {
            $($(#[$doc])* $variant(Failure),)*
        }

        impl CallError {
            /// The code that MCP clients see, such as `TIMEOUT`.
            pub fn code(&self) -> &'static str {
                match self {
                    $(Self::$variant(_) => $code,)*
                }
            }

            /// The message, the location and the logs.
            pub fn failure(&self) -> &Failure {
                match self {
                    $(Self::$variant(failure))|* => failure,
                }
            }

            pub(crate) fn failure_mut(&mut self) -> &mut Failure {
                match self {
                    $(Self::$variant(failure))|* => failure,
                }
            }
        }
    };
}

call_errors! {
    /// An argument is missing, or does not fit its schema.
    InvalidArgument = "INVALID_ARGUMENT",
    /// The handler threw an exception or panicked, or it waits for something that can never happen.
    Execution = "EXECUTION_ERROR",
    /// The handler lacks a token, the caller lacks a role, or the panel lacks a grant. It is also the code when a row
    /// names another owner, when the caller may not undo a commit, and when no control is bound to a pointer.
    PermissionDenied = "PERMISSION_DENIED",
    /// The call ran or waited for longer than its limit.
    Timeout = "TIMEOUT",
    /// The call used more memory than its limit.
    MemoryLimit = "MEMORY_LIMIT",
    /// The call recursed too deeply.
    RecursionLimit = "RECURSION_LIMIT",
    /// The call passed another limit, such as that on the size or depth of a value, or on the number of events. The
    /// message names the limit.
    ResourceLimit = "RESOURCE_LIMIT",
    /// The state, a result or an event holds something that is not JSON, a result does not fit the tool's
    /// `outputSchema`, or a block of `$reply` is not valid.
    Serialization = "SERIALIZATION_ERROR",
    /// A value does not fit its key, or a row does not fit its collection. It is also the code when a key is not
    /// declared, when a computed value was changed, and when another version of the panel has renamed the key.
    State = "STATE_ERROR",
    /// The handler called `$fail`, a Rust handler rejected the call, or a question got no answer.
    Rejected = "REJECTED",
    /// There is no such panel, tool, resource, pointer or version. It is also the code when `update` finds no row, when
    /// a tool is switched off, and when a file is gone or the caller may not read it.
    NotFound = "NOT_FOUND",
    /// The state is not what the caller counted on. The id or a unique value of a row is taken, `ifVersion` is out of
    /// date, a later commit is in the way of an undo, or a control has changed or gone. It is also the code when a
    /// retry key was used for another call, or its result is no longer kept.
    Conflict = "CONFLICT",
    /// Nexus cannot take the call now, so try again. The panel's queue is full, another process has held the panel or
    /// its keys for too long, large requests take all the memory, rows changed too much while they were read, or a
    /// relayed server has too many requests.
    Busy = "BUSY",
    /// The store failed. The message says so if it is unknown whether the call was committed.
    Store = "STORE_ERROR",
    /// A relayed server or an approved API is down, or gave no usable answer. The message says so if the call may have
    /// run.
    Upstream = "UPSTREAM_ERROR",
}

impl CallError {
    /// A check against a schema that failed at its deadline failed for want of time.
    pub(crate) fn or_timeout(self, deadline: Instant) -> Self {
        if Instant::now() < deadline {
            return self;
        }
        Self::Timeout(format!("{self}; simplify the schema, or raise the handler's `timeout_ms`").into())
    }
}

impl fmt::Display for CallError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Failure { message, location, file, .. } = self.failure();
        let file = file.as_ref().map_or(String::new(), |file| format!("{file}, "));
        f.write_str(message)?;
        location.iter().try_for_each(|at| write!(f, " ({file}line {}, column {})", at.line, at.column))
    }
}

impl std::error::Error for CallError {}

impl Serialize for CallError {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Failure { message, location, file, logs, warnings, questions, .. } = self.failure();
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("success", &false)?;
        map.serialize_entry("code", self.code())?;
        map.serialize_entry("error", message)?;
        if let Some(location) = location {
            let mut place = serde_json::json!(location);
            file.iter().for_each(|file| place["file"] = file.as_ref().into());
            map.serialize_entry("location", &place)?;
        }
        if !logs.is_empty() {
            map.serialize_entry("logs", logs)?;
        }
        if !warnings.is_empty() {
            map.serialize_entry("warnings", warnings)?;
        }
        if !questions.is_empty() {
            map.serialize_entry("questions", questions)?;
        }
        map.end()
    }
}

/// The error for a name that is not known, with the nearest that is, or else some of them.
pub fn not_found<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str> + Clone) -> CallError {
    let hint = nexus_nxml::did_you_mean(name, known.clone()).unwrap_or_else(|| {
        let some: Vec<&str> = known.into_iter().take(21).collect();
        match some.len() {
            0 => "there are none".into(),
            21 => format!("the choices are: {}, and more", some[..20].join(", ")),
            _ => format!("the choices are: {}", some.join(", ")),
        }
    });
    CallError::NotFound(format!("there is no {what} `{}`; {hint}", shorten(name, 200)).into())
}
