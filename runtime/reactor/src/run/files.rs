//! The requests behind `$files`, and the files among a tool's arguments. New ones only go into the run's draft.

use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};
use nexus_sandbox::wire;

use super::codec::{Message, Request};
use super::{Context, Draft, Reply, Run, Unit, required};
use crate::files::{File, FileId, FileStore, NewFile};
use crate::{CallError, Failure, Value, shorten};

fn mistake(message: String) -> CallError {
    CallError::InvalidArgument(message.into())
}

/// A reference, or its `uri` alone.
fn id_of(file: &Value) -> Result<FileId, CallError> {
    match file.child("uri").unwrap_or(file) {
        Value::Text(uri) => FileId::of_uri(uri),
        other => Err(mistake(format!("{} is no file; give an object with the `uri` of one", other.kind()))),
    }
}

impl Draft {
    fn add_file(&mut self, context: Context<'_>, new: NewFile) -> Result<Value, CallError> {
        let reference = new.file.to_value();
        if self.files.iter().all(|earlier| earlier.id != new.id) {
            self.files.push(Arc::new(new));
        }
        context.runtime.limits.admit_new_files(self.files.len(), self.files.iter().map(|new| new.bytes.len()).sum())?;
        Ok(reference)
    }

    async fn find_file(&self, context: Context<'_>, id: FileId) -> Result<File, CallError> {
        match self.files.iter().find(|new| new.id == id) {
            Some(new) => Ok(new.file.clone()),
            None => Ok(FileStore(context.journal).record(id).await?.ok_or_else(|| id.unknown())?.file),
        }
    }

    /// A file as its sender gave it, as the reference that a handler gets.
    pub async fn take_file(&mut self, context: Context<'_>, given: &Value) -> Result<Value, CallError> {
        if given.child("uri").is_some() {
            return Ok(self.find_file(context, id_of(given)?).await?.to_value());
        }
        let bytes = NewFile::content_of(given).map_err(|reason| mistake(reason.into()))?;
        let new = NewFile::new(FileId::random()?, context.program.id(), given, bytes, &context.runtime.limits)?;
        self.add_file(context, NewFile { is_upload: true, ..new })
    }

    /// The same for a file or a list of them.
    pub async fn take_files(&mut self, context: Context<'_>, given: &Value) -> Result<Value, CallError> {
        let Value::List(list) = given else { return self.take_file(context, given).await };
        let mut files = Vec::new();
        for file in Vec::from_iter(list.iter()) {
            files.push(self.take_file(context, file).await?);
        }
        Ok(files.into_iter().collect())
    }

    /// A tool's arguments, with references in place of the files among them.
    pub async fn take_arguments(
        &mut self,
        context: Context<'_>,
        tool: usize,
        arguments: Value,
    ) -> Result<Value, CallError> {
        let Value::Object(mut members) = arguments else { return Ok(arguments) };
        for arg in context.program.panel.tools[tool].args.iter().filter(|arg| arg.holds_files) {
            let Some(given) = members.get(&arg.name) else { continue };
            let taken = Box::pin(self.take_files(context, given)).await.map_err(|error| match error {
                CallError::InvalidArgument(_) | CallError::NotFound(_) => {
                    let message = format!("the argument `{}` is invalid: {error}", arg.name);
                    let invalid = [(nexus_nxml::client_safe_name(&arg.name), "Choose the file again.".into())].into();
                    CallError::InvalidArgument(Failure { invalid, ..message.into() })
                }
                other => other,
            })?;
            members = members.with(&arg.name, Some(taken));
        }
        Ok(Value::Object(members))
    }
}

impl Run<'_> {
    /// Gives `{value}`, or an `{error}` to throw.
    pub(super) async fn use_files(&mut self, request: &mut Request<'_>) -> Reply {
        let method = required(request.text())?;
        let given = self.message_value(request, "the file")?.unwrap_or_default();
        let reply = Message::default().tag(wire::OBJECT).text("value");
        let reply = match method {
            "put" => self.put_file(&given, required(request.bytes())?).map(|file| reply.value(&file)),
            "put-text" => self.put_file(&given, required(request.text())?.as_bytes()).map(|file| reply.value(&file)),
            "bytes" => self.file_bytes(&given).await.map(|bytes| reply.bytes(&bytes)),
            _ => {
                let label = request.text();
                self.file_bytes(&given).await.and_then(|bytes| Ok(reply.text(&decode(&bytes, label)?)))
            }
        };
        match reply {
            Ok(reply) => Ok(reply.tag(wire::END)),
            Err(error @ (CallError::InvalidArgument(_) | CallError::NotFound(_))) => {
                let message = format!("$files.{}: {error}", method.trim_end_matches("-text"));
                Ok(Message::default().value(&Value::from_iter([("error", message.as_str().into())])))
            }
            Err(fatal) => Err(fatal),
        }
    }

    fn put_file(&mut self, details: &Value, bytes: &[u8]) -> Result<Value, CallError> {
        if !matches!(self.frames[0].unit, Unit::Handler(_)) || self.context.tester.is_some() {
            return Err(mistake("only a handler can store a file; give a tool {name, text} or {name, blob}".into()));
        }
        // The id follows from the seed, so that a replay gives the same.
        let id = FileId::of_digest(&crate::sha256([&self.seed()?[..], details.to_string().as_bytes(), bytes]));
        let context = self.context;
        self.draft
            .add_file(context, NewFile::new(id, context.program.id(), details, bytes.into(), &context.runtime.limits)?)
    }

    pub(super) async fn file_bytes(&mut self, file: &Value) -> Result<Vec<u8>, CallError> {
        let id = id_of(file)?;
        if let Some(new) = self.draft.files.iter().find(|new| new.id == id) {
            return Ok(new.bytes.clone());
        }
        let read = async {
            FileStore(self.context.journal).content(id, self.draft.find_file(self.context, id).await?.size).await
        };
        read.await.inspect_err(|_| self.expire_soon())
    }
}

/// A mark of the byte order counts for more than the label.
fn decode(bytes: &[u8], label: Option<&str>) -> Result<String, CallError> {
    let unknown =
        |label| mistake(format!("there is no encoding `{}`; name one such as windows-1252", shorten(label, 50)));
    let wanted =
        label.map_or(Ok(UTF_8), |label| Encoding::for_label(label.as_bytes()).ok_or_else(|| unknown(label)))?;
    match wanted.decode(bytes) {
        (text, _, false) => Ok(text.into()),
        (_, used, true) => Err(mistake(format!(
            "the file is not text in {}; name its encoding, as in $files.text(file, \"windows-1252\")",
            used.name()
        ))),
    }
}
