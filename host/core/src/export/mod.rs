//! The file that `export` writes and `import` reads. Rows pass through a part at a time, however many there are.

mod files;
mod import;

use std::io::{self, Write};

use base64::prelude::BASE64_STANDARD;
use base64::write::EncoderWriter;
use futures_util::TryStreamExt;
use nexus_reactor::{
    CallError, CollectionRows, Contents, FileReader, Job, KeyVersions, Mentions, PIECE_BYTES, Panel, Value,
};
use serde::Serialize;
use serde_json::{Map, Value as Json};

pub use import::import;

const FORMAT: &str = "nexus-export";
/// The second added `versions`, `jobs`, `collections` and `files`. The first is still read.
const FORMAT_VERSION: u64 = 2;

/// Why an export is not whole.
#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    /// The state could not be read.
    #[error(transparent)]
    Read(#[from] CallError),
    /// The export could not be written.
    #[error(transparent)]
    Write(#[from] io::Error),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Keys<'a> {
    format: &'a str,
    format_version: u64,
    panel: &'a str,
    /// For people: an import makes a version of its own.
    version: u64,
    state: Value,
    /// The `version` of each key that has one above 1.
    #[serde(skip_serializing_if = "KeyVersions::is_empty")]
    versions: KeyVersions,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    jobs: Vec<Job>,
    /// It comes last and is empty, so that the rows can be written into it.
    collections: Map<String, Json>,
}

/// Writes every key, job, row and file of a panel as they are at one version, private and hidden ones too. Each row has a
/// line of its own.
pub async fn export(panel: &Panel, out: &mut impl Write, is_indented: bool) -> Result<(), ExportError> {
    let (version, Contents { state, versions, collections, jobs }) = panel.export().await?;
    let mut mentions = Mentions::of([&state]);
    mentions.add_text(&serde_json::to_string(&jobs).map_err(io::Error::from)?);
    let has_more = !collections.is_empty() || !mentions.is_empty();
    let keys = Keys {
        format: FORMAT,
        format_version: FORMAT_VERSION,
        panel: panel.id(),
        version,
        state,
        versions,
        jobs,
        collections: Map::new(),
    };
    let keys = if is_indented { serde_json::to_string_pretty(&keys) } else { serde_json::to_string(&keys) };
    let keys = keys.map_err(io::Error::from)?;
    if !has_more {
        return Ok(writeln!(out, "{keys}")?);
    }
    write!(out, "{}", keys.trim_end_matches(['}', '\n']))?;
    for (position, CollectionRows { name, version, last_id, mut rows }) in collections.into_iter().enumerate() {
        let (comma, name) = (if position > 0 { "," } else { "" }, Value::Text(name));
        write!(out, "{comma}\n{name}:{{\"version\":{version},\"lastId\":{last_id},\"rows\":[")?;
        let mut separator = "\n";
        while let Some(rows) = rows.try_next().await? {
            rows.iter().for_each(|row| mentions.add(row));
            rows.iter().try_for_each(|row| write!(out, "{}{row}", std::mem::replace(&mut separator, ",\n")))?;
        }
        write!(out, "\n]}}")?;
    }
    write!(out, "}}")?;
    let files = panel.files_of(mentions).await?;
    for (position, reader) in files.iter().enumerate() {
        write!(out, "{}", if position == 0 { ",\"files\":[\n" } else { ",\n" })?;
        write_file(reader, out).await?;
    }
    Ok(writeln!(out, "{}}}", if files.is_empty() { "" } else { "\n]" })?)
}

/// Its reference, with its content as `blob`.
async fn write_file(reader: &FileReader, out: &mut impl Write) -> Result<(), ExportError> {
    let reference = serde_json::to_string(&reader.file).map_err(io::Error::from)?;
    write!(out, "{},\"blob\":\"", reference.trim_end_matches('}'))?;
    let mut encoder = EncoderWriter::new(&mut *out, &BASE64_STANDARD);
    for offset in (0..reader.file.size).step_by(PIECE_BYTES) {
        encoder.write_all(&reader.piece(offset).await?)?;
    }
    Ok(write!(encoder.finish()?, "\"}}")?)
}
