//! What a handler can show and ask its client.

use serde::Serialize;

/// A part of a result besides its value. Bytes are given in base64.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
#[non_exhaustive]
#[expect(missing_docs, reason = "the blocks and their fields are those of MCP")]
pub enum Block<'a> {
    Text { text: &'a str },
    Image { data: &'a str, mime_type: &'a str },
    Audio { data: &'a str, mime_type: &'a str },
    Resource { resource: Embedded<'a> },
    ResourceLink { uri: &'a str, name: &'a str },
}

/// The content of a [`Block::Resource`].
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
#[non_exhaustive]
#[expect(missing_docs, reason = "the fields are those of MCP")]
pub enum Embedded<'a> {
    Text { uri: &'a str, mime_type: &'a str, text: &'a str },
    Blob { uri: &'a str, mime_type: &'a str, blob: &'a str },
}

/// Whom a question is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ask {
    /// The person. The request is a message, or `{message, schema}`; the answer is `{action, content}`.
    Elicit,
    /// The client's model. The request is a prompt, or `{messages, maxTokens}`; the answer is `{role, content, model}`.
    Sample,
    /// The client. The request is `()`; the answer is `{roots}`.
    Roots,
}

impl Ask {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Elicit => "elicit",
            Self::Sample => "sample",
            Self::Roots => "roots",
        }
    }
}
