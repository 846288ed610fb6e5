//! Handlers that were compiled to WebAssembly.
//!
//! Each thing that such a guest asks is put as the request that JavaScript would have made, and served by the same
//! code. So the tokens, the limits and the errors cannot differ between the two.

use std::time::Duration;

use futures_util::future::BoxFuture;
use nexus_sandbox::{Failure, GuestCall, GuestHost, GuestReply, GuestRequest, wire};

use super::codec::{Handles, Message, Request};
use super::{Run, Unit, errors, malformed, required};
use crate::{CallError, Structure, Value, shorten};

/// How much longer than its size JSON text can be, with escapes.
const ESCAPING: usize = 6;

impl Run<'_> {
    /// Runs the guest of a frame, and gives its result.
    pub(super) fn run_guest<'r>(
        &'r mut self,
        frame: usize,
        arguments: &'r Value,
    ) -> BoxFuture<'r, Result<Option<Value>, CallError>> {
        Box::pin(async move {
            let (context, time) = (self.context, self.running_time());
            let Unit::Handler(handler) = self.frames[frame].unit else { return Err(malformed()) };
            let (guest, export) = required(context.program.guest(handler))?;
            let (arguments, time_limit) =
                (arguments.to_string(), time + Duration::from_millis(context.runtime.limits.wait_ms));
            let call =
                GuestCall { name: export, arguments: &arguments, caller: context.caller.name(), time, time_limit };

            // A JavaScript caller's waits and handles are its own.
            let first_wait = self.waits.started;
            let (outer_waits, outer_handles) =
                (self.waits.pending.take(), std::mem::replace(&mut self.handles, Handles::none()));
            let mut translator = Translator { run: self, frame, failure: None };
            let ended = context.runtime.sandbox.run_guest(guest, call, context.lane, &mut translator).await;
            let mut failure = translator.failure;
            if failure.is_none() && matches!(ended, Ok(Some(Ok(_)))) {
                failure = self.finish_extension_calls(first_wait).await.err();
            }
            (self.waits.pending, self.handles) = (outer_waits, outer_handles);

            let text = |message: String| shorten(&message, errors::MAX_MESSAGE).into();
            match required(failure.map_or(Ok(()), Err).and(ended.map_err(|fault| self.explain(fault)))?)? {
                Ok(None) => Ok(None),
                Ok(Some(json)) => {
                    let result = self.with_json(Message::default(), &json, "the result")?;
                    self.message_value(&mut Request::new(&result.0), "the result")
                }
                Err(Failure::Failed(message)) => Err(self.thrown(&message, "")),
                Err(Failure::Rejected(message)) => Err(CallError::Rejected(text(message))),
                Err(Failure::InvalidArgument(message)) => Err(CallError::InvalidArgument(text(message))),
                Err(Failure::NotJson(message)) => Err(CallError::Serialization(text(message))),
            }
        })
    }

    /// Adds a guest's JSON to a request. The exact limits are checked when that is served.
    fn with_json(&self, request: Message, json: &str, what: &str) -> Result<Message, CallError> {
        let limits = &self.context.runtime.limits;
        let most = limits.state_bytes.max(limits.value_bytes);
        if json.len() / ESCAPING > most || (json.len() > most && Structure::of(json.as_bytes()).least_size > most) {
            return Err(limits.too_large(what));
        }
        if let Some(integer) = nexus_nxml::integers::rounded_integer(json.as_bytes()) {
            return Err(CallError::Serialization(format!("{what} cannot be kept: {integer}").into()));
        }
        match serde_json::from_str::<Value>(json) {
            Ok(value) => Ok(request.value(&value)),
            Err(error) if error.to_string().starts_with("recursion limit") => Err(limits.too_deep(what)),
            Err(error) => Err(CallError::Serialization(format!("{what} is not JSON: {error}").into())),
        }
    }
}

struct Translator<'r, 'a> {
    run: &'r mut Run<'a>,
    frame: usize,
    failure: Option<CallError>,
}

impl Translator<'_, '_> {
    /// A request that names the frame.
    fn framed(&self, verb: &str) -> Message {
        Message::default().text(verb).value(&self.frame.into())
    }

    async fn send(&mut self, request: Message) -> Result<Value, CallError> {
        let reply = self.run.serve(&mut Request::new(&request.0)).await?;
        Ok(Request::new(&reply.0)
            .value(&self.run.handles, usize::MAX, usize::MAX)
            .map_err(|_| malformed())?
            .unwrap_or_default())
    }

    async fn translate(&mut self, request: GuestRequest) -> Result<GuestReply, CallError> {
        let plain = |verb: &str| Message::default().text(verb);
        let request = match request {
            GuestRequest::Get { key } => return self.get(&key).await,
            GuestRequest::Set { key, value } => {
                if let Value::Text(refusal) = self.send(self.framed("write").text(&key)).await? {
                    return Err(CallError::Execution((*refusal).into()));
                }
                self.run.with_json(self.framed("save").text(&key), &value, &format!("`{key}`"))?
            }
            GuestRequest::Emit { name, payload: None } => self.framed("emit").text(&name).tag(wire::UNDEFINED),
            GuestRequest::Emit { name, payload: Some(json) } => {
                self.run.with_json(self.framed("emit").text(&name), &json, "the event")?
            }
            GuestRequest::View { component, command, arguments } => self.run.with_json(
                self.framed("view").text(&component).text(&command),
                &arguments,
                "the view command",
            )?,
            GuestRequest::Log { level, message } => plain("log").text(level).text(&message),
            GuestRequest::Db { collection, method, first, second } => {
                let request = self.run.with_json(
                    self.framed("db").text(&collection).text(&method),
                    &first,
                    "the row or the query",
                )?;
                let reply = self.send(self.run.with_json(request, &second, "the change")?).await?;
                let code = reply.child("code").map_or(String::new(), |code| format!("{}: ", code.to_text()));
                let error = reply.child("error").map(|message| format!("{code}{}", message.to_text()));
                return Ok(GuestReply {
                    value: reply.child("value").map(Value::to_string),
                    error,
                    ..GuestReply::default()
                });
            }
            GuestRequest::Roles => {
                let value = self.send(plain("caller")).await?.child("roles").map(Value::to_string);
                return Ok(GuestReply { value, ..GuestReply::default() });
            }
            GuestRequest::Now => plain("clock"),
            GuestRequest::Seed => return Ok(GuestReply { bytes: self.run.seed()?.into(), ..GuestReply::default() }),
            GuestRequest::RunJob { tool, arguments, options } => {
                let request = self.run.with_json(self.framed("run-job").text(&tool), &arguments, "the arguments")?;
                self.run.with_json(request, &options, "the options")?
            }
            GuestRequest::CancelJob { id } => return self.yes_or_no(self.framed("cancel-job").text(&id)).await,
            GuestRequest::PutFile { name, media_type, content } => {
                let details = Value::from_iter([("name", name.as_str().into()), ("type", media_type.as_str().into())]);
                plain("files").text("put").value(&details).bytes(&content)
            }
            GuestRequest::ReadFile { uri } => {
                return match self.run.file_bytes(&uri.as_str().into()).await {
                    Ok(bytes) => Ok(GuestReply { bytes, ..GuestReply::default() }),
                    Err(error @ (CallError::InvalidArgument(_) | CallError::NotFound(_))) => {
                        Ok(GuestReply { error: Some(error.to_string()), ..GuestReply::default() })
                    }
                    Err(fatal) => Err(fatal),
                };
            }
            GuestRequest::Job => return self.json(plain("job")).await,
            GuestRequest::Request => return self.json(plain("request")).await,
            GuestRequest::RequestBody => {
                return Ok(GuestReply { bytes: self.run.request_body().into(), ..GuestReply::default() });
            }
            GuestRequest::Respond { status, headers, body } => {
                let request = plain("respond").value(&Value::Number(status.into()));
                self.run.with_json(request, &headers, "the response's headers")?.bytes(&body)
            }
            GuestRequest::StartSleep { milliseconds } => plain("sleep").value(&Value::Number(milliseconds.into())),
            GuestRequest::StartExtension { alias, method, arguments } => {
                self.run.with_json(self.framed("extension").text(&alias).text(&method), &arguments, "the arguments")?
            }
            GuestRequest::Reply { block } => self.run.with_json(plain("reply"), &block, "the reply")?,
            GuestRequest::Progress { done, total, message } => {
                plain("progress").value(&Value::from(&serde_json::json!([done, total, message])))
            }
            GuestRequest::StartQuestion { kind, key, request } => {
                self.run.with_json(self.framed("ask-client").text(&kind).text(&key), &request, "the question")?
            }
            GuestRequest::CanAsk { kind } => return self.yes_or_no(plain("can-ask").text(&kind)).await,
            GuestRequest::Wait => plain("wait"),
            GuestRequest::Panic { message } => return Err(self.run.thrown(&message, "")),
        };
        // A reply is a number, a text to throw, or how a wait ended.
        let reply = self.send(request).await?;
        Ok(GuestReply {
            number: if let Value::Number(number) = reply.child("id").unwrap_or(&reply) { *number as u64 } else { 0 },
            error: if let Value::Text(error) = reply.child("error").unwrap_or(&reply) {
                Some(error.to_string())
            } else {
                None
            },
            value: reply.child("value").map(Value::to_string),
            ..GuestReply::default()
        })
    }

    async fn yes_or_no(&mut self, request: Message) -> Result<GuestReply, CallError> {
        Ok(GuestReply { number: (self.send(request).await? == Value::Bool(true)).into(), ..GuestReply::default() })
    }

    async fn json(&mut self, request: Message) -> Result<GuestReply, CallError> {
        Ok(GuestReply { value: Some(self.send(request).await?.to_string()), ..GuestReply::default() })
    }

    async fn get(&mut self, key: &str) -> Result<GuestReply, CallError> {
        let mut reply = self.send(self.framed("read").text(key).tag(wire::FALSE)).await?;
        if reply.child("dependsOn").is_some() {
            reply = self.send(self.framed("compute").text(key).tag(wire::FALSE)).await?;
            // A JavaScript caller's copy may be older than the one that this guest got.
            self.run.computed.clear();
            if let Value::Text(failure) = reply {
                return Err(CallError::Execution((*failure).into()));
            }
        }
        Ok(GuestReply { value: reply.child("0").map(Value::to_string), ..GuestReply::default() })
    }
}

impl GuestHost for Translator<'_, '_> {
    async fn answer(&mut self, request: GuestRequest) -> Option<GuestReply> {
        self.translate(request).await.map_err(|error| self.failure.get_or_insert(error)).ok()
    }
}
