//! What a tool gave, and the one place that makes the result of `tools/call` of it.

use nexus_reactor::{CallError, Outcome};
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value as Json, json};

/// It serialises as an MCP result.
pub enum Answer {
    /// That of a panel's tool, or of a `nexus_` one.
    Own {
        /// Whether the call succeeded.
        success: bool,
        /// The result object. It stands in the result twice, and is serialised once.
        object: Box<RawValue>,
        /// Those of `$reply`.
        blocks: Vec<Json>,
        /// Whether the tool lists an `outputSchema`, so that clients demand `structuredContent`.
        has_schema: bool,
    },
    /// Another server's result, or that of another method. It may hold [exact numbers](nexus_net::exact_numbers).
    Whole(Map<String, Json>),
    /// A task, with its `resultType`. A member that is `null` means something there.
    Task(Map<String, Json>),
}

impl Answer {
    /// A success with a value.
    pub fn of_value(value: impl Serialize) -> Self {
        Ok(json!({ "success": true, "value": value })).into()
    }

    /// A failure.
    pub fn of_error(error: CallError) -> Self {
        Self::own(false, &error)
    }

    /// A result as it is.
    pub fn whole(result: Json) -> Self {
        Self::Whole(if let Json::Object(members) = result { members } else { Map::new() })
    }

    pub(crate) fn of_call(mut outcome: Outcome, has_schema: bool) -> Self {
        let blocks = std::mem::take(&mut outcome.content);
        Self::Own { success: true, object: raw(&outcome), blocks, has_schema }
    }

    pub(crate) fn own(success: bool, object: &impl Serialize) -> Self {
        Self::Own { success, object: raw(object), blocks: Vec::new(), has_schema: false }
    }

    /// Changes the result object, if there is one.
    #[must_use]
    pub fn edited(mut self, edit: impl FnOnce(&mut Json)) -> Self {
        if let Self::Own { object, .. } = &mut self {
            let mut parsed = parse(object);
            edit(&mut parsed);
            *object = raw(&parsed);
        }
        self
    }

    /// The result object, with its blocks as `content`, for callers that are no MCP clients.
    pub fn into_object(self) -> Json {
        match self {
            Self::Own { object, blocks, .. } => with_content(&object, blocks),
            Self::Whole(result) | Self::Task(result) => nexus_net::exact_numbers::rounded(result.into()),
        }
    }
}

impl<T: Serialize> From<Result<T, CallError>> for Answer {
    fn from(result: Result<T, CallError>) -> Self {
        result.map_or_else(Self::of_error, |object| Self::own(true, &object))
    }
}

fn raw(object: &impl Serialize) -> Box<RawValue> {
    to_raw_value(object).unwrap_or_default()
}

fn parse(object: &RawValue) -> Json {
    serde_json::from_str(object.get()).unwrap_or_default()
}

fn with_content(object: &RawValue, blocks: Vec<Json>) -> Json {
    let mut object = parse(object);
    if !blocks.is_empty() {
        object["content"] = blocks.into();
    }
    object
}

fn is_binary(block: &Json) -> bool {
    block.get("data").is_some() || block["resource"].get("blob").is_some()
}

/// The result object as text, and then the blocks.
struct Content<'a>(&'a RawValue, &'a [Json]);

impl Serialize for Content<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        #[serde(untagged)]
        enum Block<'a> {
            Object { r#type: &'static str, text: &'a str },
            Other(&'a Json),
        }
        let first = Block::Object { r#type: "text", text: self.0.get() };
        serializer.collect_seq([first].into_iter().chain(self.1.iter().map(Block::Other)))
    }
}

impl Serialize for Answer {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (success, object, blocks, has_schema) = match self {
            Self::Own { success, object, blocks, has_schema } => (success, object, blocks, has_schema),
            Self::Whole(result) | Self::Task(result) => return result.serialize(serializer),
        };
        let mut result = serializer.serialize_map(None)?;
        result.serialize_entry("content", &Content(object, blocks))?;
        // Codex and Claude Code show their model `structuredContent` in place of the blocks. So it repeats those that
        // are text, and where it is not demanded it makes way for an image.
        if blocks.is_empty() {
            result.serialize_entry("structuredContent", object)?;
        } else if *has_schema || !blocks.iter().any(is_binary) {
            let texts = blocks.iter().filter(|block| !is_binary(block)).cloned().collect();
            result.serialize_entry("structuredContent", &with_content(object, texts))?;
        }
        result.serialize_entry("isError", &!success)?;
        result.end()
    }
}
