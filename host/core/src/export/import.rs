//! Reads an export twice: first all but the rows, wherever in the file that stands, and then the rows.

use std::fmt;
use std::fs::File;
use std::io::{BufReader, Read, Seek};
use std::sync::Arc;

use encoding_rs_io::DecodeReaderBytesBuilder;
use futures_util::{StreamExt, TryStreamExt, stream};
use nexus_nxml::integers;
use nexus_reactor::{CallError, Caller, CollectionRows, Contents, Job, KeyVersions, Outcome, Panel, RowStream, Value};
use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use tokio::sync::mpsc;

use super::{FORMAT, FORMAT_VERSION, files};

const PART_BYTES: usize = 256 << 10;
/// How much of a file that cannot be read is searched for the cause.
const MAX_EXPLAINED_BYTES: u64 = 256 << 20;

/// What any version of the format has. The rest is looked at only once the version is known.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Header {
    format: Option<String>,
    format_version: Option<serde_json::Value>,
    collections: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Outline {
    panel: String,
    state: Exact,
    #[serde(default)]
    versions: KeyVersions,
    #[serde(default)]
    jobs: Vec<Job>,
    #[serde(default)]
    files: Vec<IgnoredAny>,
    #[serde(default)]
    #[serde(deserialize_with = "in_order")]
    collections: Vec<(Arc<str>, CollectionOutline)>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct CollectionOutline {
    version: Option<u32>,
    #[serde(default)]
    last_id: u64,
    #[serde(rename = "rows")]
    _rows: Vec<IgnoredAny>,
}

/// The members as they stand in the file. A name that is there twice would lose one of its sets of rows.
fn in_order<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<(Arc<str>, CollectionOutline)>, D::Error> {
    struct Members;
    impl<'de> Visitor<'de> for Members {
        type Value = Vec<(Arc<str>, CollectionOutline)>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object of collections")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Self::Value, A::Error> {
            let mut all = Self::Value::new();
            while let Some((name, outline)) = members.next_entry()? {
                if all.iter().any(|(earlier, _)| *earlier == name) {
                    return Err(A::Error::custom(format_args!("it has the collection `{name}` twice")));
                }
                all.push((name, outline));
            }
            Ok(all)
        }
    }
    deserializer.deserialize_map(Members)
}

/// An object in which no integer has been rounded.
struct Exact(Value);

impl<'de> Deserialize<'de> for Exact {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = Box::<RawValue>::deserialize(deserializer)?;
        integers::rounded_integer(json.get().as_bytes()).map_or(Ok(()), |integer| Err(D::Error::custom(integer)))?;
        match serde_json::from_str(json.get()) {
            Ok(object @ Value::Object(_)) => Ok(Self(object)),
            Ok(other) => Err(D::Error::custom(format_args!("{} stands where an object must", other.kind()))),
            Err(_) => {
                Err(D::Error::custom("a value nests too deeply, or has a number or a text that JavaScript cannot hold"))
            }
        }
    }
}

/// Replaces a panel's state with that of an export, as one commit. If any of it does not fit, nothing changes.
pub async fn import(panel: &Panel, name: &str, file: File, caller: &Caller) -> Result<Outcome, CallError> {
    let name: Arc<str> = name.into();
    let refusal = |name: &str, reason: String| CallError::InvalidArgument(format!("{name}: {reason}").into());
    let Outline { panel: theirs, state: Exact(state), versions, jobs, files, collections } =
        outline(&file).map_err(|reason| refusal(&name, reason))?;
    let (program, ours) = (panel.program(), panel.id());
    let keys = if let Value::Object(state) = &state { Some(state.iter().map(|(key, _)| key)) } else { None };
    let mut names = keys.into_iter().flatten().chain(collections.iter().map(|(name, _)| &**name));
    // Importing under a new id is how a panel's id is changed. With foreign keys, it is the wrong file.
    if let Some(key) = names.find(|key| theirs != ours && !program.knows(key)) {
        let message = format!(
            "{name} is an export of `{theirs}`, and `{ours}` has no key `{key}`; if it is meant for `{ours}`, change its \"panel\""
        );
        return Err(CallError::State(message.into()));
    }
    drop(names);
    let origin: &str = if files.is_empty() { ours } else { &theirs };
    let jobs = Vec::from_iter(jobs.into_iter().map(files::moving::<Job>(origin, ours)));
    let (file, moved) = (Arc::new(file), files::moving::<Value>(origin, ours));
    if !files.is_empty() {
        files::store(panel, &name, file.clone(), caller).await?;
    }

    let (senders, receivers): (Vec<_>, Vec<_>) = collections.iter().map(|_| mpsc::channel(2)).unzip();
    if !senders.is_empty() {
        tokio::task::spawn_blocking(move || {
            let read = parse(&file, Member("collections", EachCollection(&senders)));
            if let Err(reason) = read {
                senders.iter().for_each(|sender| drop(sender.blocking_send(Err(refusal(&name, reason.clone())))));
            }
        });
    }
    let collections = collections.into_iter().zip(receivers).map(|((name, outline), receiver)| CollectionRows {
        name,
        version: outline.version.unwrap_or(1),
        last_id: outline.last_id,
        rows: received(receiver, moved.clone()),
    });
    panel.import(Contents { state: moved(state), versions, collections: collections.collect(), jobs }, caller).await
}

fn outline(file: &File) -> Result<Outline, String> {
    match parse(file, std::marker::PhantomData)? {
        Header { format: Some(format), format_version: Some(version), collections } if format == FORMAT => {
            match version.as_u64() {
                // A typo in that name would drop every row.
                Some(FORMAT_VERSION) if collections.is_none() => {
                    Err("it has no \"collections\"; to drop all rows, write \"collections\": {}".into())
                }
                Some(1..=FORMAT_VERSION) => parse(file, std::marker::PhantomData),
                None => Err("its \"formatVersion\" is not a whole number".into()),
                _ => Err(format!(
                    "the export has format version {version}, and this Nexus reads up to {FORMAT_VERSION}; upgrade Nexus"
                )),
            }
        }
        _ => Err(format!(
            "it is not an export, which has \"format\": \"{FORMAT}\" and a \"formatVersion\"; `nexus export` writes one"
        )),
    }
}

pub(super) fn parse<T>(mut file: &File, seed: impl for<'de> DeserializeSeed<'de, Value = T>) -> Result<T, String> {
    file.rewind().map_err(|error| error.to_string())?;
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
    let mut json = serde_json::Deserializer::from_reader(BufReader::with_capacity(64 << 10, text));
    seed.deserialize(&mut json).and_then(|value| json.end().map(|()| value)).map_err(|error| explain(file, &error))
}

fn explain(mut file: &File, error: &serde_json::Error) -> String {
    let mut bytes = Vec::new();
    let is_read = file.rewind().and_then(|()| file.take(MAX_EXPLAINED_BYTES).read_to_end(&mut bytes)).is_ok();
    let text = match nexus_nxml::decode_text(&bytes) {
        Err(error) if is_read && (bytes.len() as u64) < MAX_EXPLAINED_BYTES => return error.to_string(),
        text => text.unwrap_or_default(),
    };
    match integers::rounded_integer(text.as_bytes()).filter(|_| error.is_data()) {
        Some(integer) => format!("line {}: {integer}", text[..integer.range.start].matches('\n').count() + 1),
        None => format!(
            "it is not a whole export: {error}{}; `nexus export` writes one",
            nexus_files::typos::in_json(&text, error.line())
        ),
    }
}

/// Some rows; or, without any, the end of their collection.
type Part = Result<Option<Vec<Value>>, CallError>;

/// A reader that is gone before it has sent the end must not pass for one that had no more rows.
fn received(receiver: mpsc::Receiver<Part>, moved: impl Fn(Value) -> Value + Send + 'static) -> RowStream<'static> {
    let next = |mut receiver: mpsc::Receiver<Part>| async move {
        let part = receiver
            .recv()
            .await
            .unwrap_or_else(|| Err(CallError::InvalidArgument("the export changed while it was read".into())));
        Ok(part?.map(|rows| (rows, receiver)))
    };
    stream::try_unfold(receiver, next).map_ok(move |rows: Vec<Value>| rows.into_iter().map(&moved).collect()).boxed()
}

/// Reads one member of an object, and passes over the others.
pub(super) struct Member<S>(pub &'static str, pub S);

/// The object of all collections, each of which has a channel.
struct EachCollection<'a>(&'a [mpsc::Sender<Part>]);

/// The list of one collection's rows.
struct Rows<'a>(&'a mpsc::Sender<Part>);

impl<'de, S: DeserializeSeed<'de, Value = ()>> DeserializeSeed<'de> for Member<S> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'de, S: DeserializeSeed<'de, Value = ()>> Visitor<'de> for Member<S> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "an object with \"{}\"", self.0)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        let mut seed = Some(self.1);
        while let Some(name) = members.next_key::<String>()? {
            match seed.take_if(|_| name == self.0) {
                Some(seed) => members.next_value_seed(seed)?,
                None => members.next_value::<IgnoredAny>().map(drop)?,
            }
        }
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for EachCollection<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for EachCollection<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object of collections")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        for sender in self.0 {
            members.next_key::<IgnoredAny>()?.ok_or_else(|| A::Error::custom("it changed while it was read"))?;
            members.next_value_seed(Member("rows", Rows(sender)))?;
        }
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Rows<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_seq(self)
    }
}

impl<'de> Visitor<'de> for Rows<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of rows")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut rows: A) -> Result<(), A::Error> {
        let send = |part| self.0.blocking_send(Ok(part)).map_err(|_| A::Error::custom("the import has ended"));
        let (mut part, mut bytes) = (Vec::new(), 0);
        while let Some(Exact(row)) = rows.next_element()? {
            bytes += row.size();
            part.push(row);
            if bytes > PART_BYTES {
                send(Some(std::mem::take(&mut part)))?;
                bytes = 0;
            }
        }
        send(Some(part)).and_then(|()| send(None))
    }
}
