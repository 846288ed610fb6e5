//! One file. The serde form of its record is part of the stored format.

use std::sync::Arc;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use serde::{Deserialize, Serialize};

use crate::{CallError, Limits, Value, shorten};

/// Files are stored, sent and read in pieces of this size.
pub const PIECE_BYTES: usize = 512 << 10;
const MAX_NAME_CHARS: usize = 255;
const ID_DIGITS: usize = 32;
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// The end of a file's URI. Nobody can guess one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(pub u128);

impl FileId {
    /// The id that a text starts with.
    pub fn at_start_of(text: &str) -> Option<Self> {
        let digits = text
            .get(..ID_DIGITS)
            .filter(|digits| digits.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f')))?;
        u128::from_str_radix(digits, 16).ok().map(Self)
    }

    pub fn of_uri(uri: &str) -> Result<Self, CallError> {
        let id = uri.strip_prefix("nexus://").and_then(|rest| rest.split_once("/files/"));
        id.filter(|(_, id)| id.len() == ID_DIGITS).and_then(|(_, id)| Self::at_start_of(id)).ok_or_else(|| {
            let message =
                format!("`{}` is not the `uri` of a file, which looks like nexus://ID/files/…", shorten(uri, 100));
            CallError::InvalidArgument(message.into())
        })
    }

    pub fn random() -> Result<Self, CallError> {
        Ok(Self::of_digest(&crate::hex(&crate::random_bytes()?)))
    }

    pub fn of_digest(digits: &str) -> Self {
        Self::at_start_of(digits).unwrap_or(Self(0))
    }

    pub fn uri(self, panel: &str) -> String {
        format!("nexus://{panel}/files/{:032x}", self.0)
    }

    /// It is the same whether the file is gone or is somebody else's.
    pub fn unknown(self) -> CallError {
        let message = format!(
            "there is no file {:032x}, or nothing that this caller can see refers to it; send the file itself",
            self.0
        );
        CallError::NotFound(message.into())
    }
}

/// A reference to a stored file, as values hold it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct File {
    /// `nexus://ID/files/…`. It is empty for a file that is yet to be stored.
    #[serde(default)]
    pub uri: String,
    /// Its name, without a folder.
    pub name: String,
    /// Its media type.
    #[serde(default)]
    pub r#type: String,
    /// In bytes.
    pub size: u64,
}

impl File {
    /// One that is yet to be stored. Without a type, it has the one that its name suggests.
    pub fn new(name: &str, r#type: &str, size: u64) -> Self {
        let name = name.rsplit(['/', '\\']).next().unwrap_or_default().trim();
        let name: String = name.chars().filter(|letter| !letter.is_control()).take(MAX_NAME_CHARS).collect();
        let r#type = match r#type.trim().parse::<mime_guess::Mime>() {
            Ok(given) if r#type.len() <= MAX_NAME_CHARS => given,
            _ => mime_guess::from_path(&name).first_or_octet_stream(),
        };
        let name = if name.is_empty() { "file".into() } else { name };
        Self { uri: String::new(), name, r#type: r#type.to_string(), size }
    }

    pub(crate) fn to_value(&self) -> Value {
        Value::from(&serde_json::json!(self))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub file: File,
    /// How much of it is there. That is less than its size while it is being uploaded.
    pub received: u64,
    /// The caller who was given its URI, and so may read it even if nothing that they can see refers to it.
    pub holder: Option<Arc<str>>,
    /// When it was last written, and the state's version then.
    pub time: u64,
    pub version: u64,
}

/// A file that is stored if its call commits.
#[derive(Debug)]
pub struct NewFile {
    pub id: FileId,
    pub file: File,
    pub bytes: Vec<u8>,
    /// Whether the caller sent it, as an argument.
    pub is_upload: bool,
}

impl NewFile {
    /// `details` may have its `name` and its `type`.
    pub fn new(id: FileId, panel: &str, details: &Value, bytes: Vec<u8>, limits: &Limits) -> Result<Self, CallError> {
        limits.admit_file(bytes.len() as u64)?;
        let [name, r#type] = ["name", "type"].map(|name| details.child(name).map(Value::to_text).unwrap_or_default());
        let file = File { uri: id.uri(panel), ..File::new(&name, &r#type, bytes.len() as u64) };
        Ok(Self { id, file, bytes, is_upload: false })
    }

    /// The content of `{name, text}` or `{name, blob}`.
    pub fn content_of(given: &Value) -> Result<Vec<u8>, &'static str> {
        match [given.child("text"), given.child("blob")] {
            [Some(Value::Text(text)), None] => Ok(text.as_bytes().into()),
            [None, Some(Value::Text(blob))] => {
                BASE64.decode(blob.replace(char::is_whitespace, "")).map_err(|_| "its `blob` is not base64")
            }
            _ => Err("a file has either a `text`, or a `blob` in base64, or the `uri` of a stored one"),
        }
    }
}
