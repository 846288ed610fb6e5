//! The files of an export, which an import stores before the values that refer to them.

use std::fmt;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use nexus_reactor::{CallError, Caller, File, Panel};
use serde::de::{DeserializeOwned, DeserializeSeed, Deserializer, Error, SeqAccess, Visitor};
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use super::import::{Member, parse};

#[derive(Deserialize)]
struct Exported {
    #[serde(flatten)]
    file: File,
    blob: String,
}

/// The list of them. One at a time is in memory.
struct EachFile(mpsc::Sender<(File, Vec<u8>)>);

impl<'de> DeserializeSeed<'de> for EachFile {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_seq(self)
    }
}

impl<'de> Visitor<'de> for EachFile {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of files")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut files: A) -> Result<(), A::Error> {
        while let Some(Exported { file, blob }) = files.next_element()? {
            let bytes = BASE64_STANDARD.decode(blob).map_err(|_| A::Error::custom("a file's `blob` is not base64"))?;
            self.0.blocking_send((file, bytes)).map_err(|_| A::Error::custom("the import has ended"))?;
        }
        Ok(())
    }
}

/// If the import then fails, nothing refers to them, and they go as unused uploads do.
pub async fn store(panel: &Panel, name: &str, export: Arc<std::fs::File>, caller: &Caller) -> Result<(), CallError> {
    let (sender, mut receiver) = mpsc::channel(1);
    let reading = tokio::task::spawn_blocking(move || parse(&export, Member("files", EachFile(sender))));
    while let Some((file, bytes)) = receiver.recv().await {
        panel.import_file(&file, &bytes, caller).await?;
    }
    let read = reading.await.unwrap_or_else(|error| Err(error.to_string()));
    read.map_err(|reason| CallError::InvalidArgument(format!("{name}: {reason}").into()))
}

/// Gives a function that makes the references in a value of one panel those of another.
pub fn moving<T: Serialize + DeserializeOwned>(from: &str, to: &str) -> impl Fn(T) -> T + Clone + use<T> {
    let [from, to] = [from, to].map(|id| format!("nexus://{id}/files/"));
    move |value: T| match from == to {
        true => value,
        false => serde_json::to_string(&value)
            .and_then(|json| serde_json::from_str(&json.replace(&from, &to)))
            .unwrap_or(value),
    }
}
