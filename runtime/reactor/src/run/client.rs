//! The requests behind `$reply`, `$progress` and `$ask`.

use nexus_nxml::TokenKind;
use serde_json::Value as Json;

use super::codec::{Message, Request};
use super::{Reply, Run, Stage, nothing, required};
use crate::dialogue::{Question, Report};
use crate::{CallError, Failure, Value, shorten};

const MAX_QUESTIONS: usize = 32;
const MAX_BLOCKS: usize = 1000;

/// Whether a text is base64, as clients check it.
pub fn is_base64(text: &str) -> bool {
    let digits = text.strip_suffix("==").or(text.strip_suffix('=')).unwrap_or(text);
    text.len().is_multiple_of(4) && digits.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/".contains(&byte))
}

/// A block that is not valid would cost a client the whole result.
pub fn check_block(block: &Json) -> Result<(), &'static str> {
    let is_bytes = |data: &Json| data.as_str().is_some_and(is_base64);
    let has_texts = |object: &Json| {
        ["title", "description", "mimeType"].iter().all(|key| object.get(key).is_none_or(Json::is_string))
    };
    let (resource, is_uri) =
        (&block["resource"], |uri: &Json| uri.as_str().is_some_and(|uri| url::Url::parse(uri).is_ok()));
    let (is_valid, wanted) = match block["type"].as_str() {
        Some("text") => (block["text"].is_string(), "a text block needs a string"),
        Some("image" | "audio") => (
            is_bytes(&block["data"]) && block["mimeType"].is_string(),
            "an image or a sound needs its bytes in base64, and then its MIME type",
        ),
        Some("resource") => (
            is_uri(&resource["uri"])
                && has_texts(resource)
                && resource["text"].is_string() != is_bytes(&resource["blob"]),
            "a resource needs { uri, text } or { uri, blob }, with the blob in base64",
        ),
        Some("resource_link") => {
            (is_uri(&block["uri"]) && block["name"].is_string() && has_texts(block), "a link needs { uri, name }")
        }
        _ => (false, "a block's type is text, image, audio, resource or resource_link"),
    };
    is_valid.then_some(()).ok_or(wanted)?;
    let are_valid = has_valid_options(block) && has_valid_options(resource);
    are_valid.then_some(()).ok_or("its size, annotations, icons or _meta is not as MCP defines it")
}

fn has_valid_options(object: &Json) -> bool {
    let may_have = |object: &Json, key: &str, is_valid: &dyn Fn(&Json) -> bool| object.get(key).is_none_or(is_valid);
    let all =
        |list: &Json, is_valid: &dyn Fn(&Json) -> bool| list.as_array().is_some_and(|items| items.iter().all(is_valid));
    let is_annotation = |own: &Json| {
        own.is_object()
            && may_have(own, "audience", &|roles| all(roles, &|role| role == "user" || role == "assistant"))
            && may_have(own, "priority", &|priority| priority.as_f64().is_some_and(|own| (0.0..=1.0).contains(&own)))
            && may_have(own, "lastModified", &|time| {
                time.as_str().is_some_and(|time| time.parse::<jiff::Timestamp>().is_ok())
            })
    };
    let is_icon = |own: &Json| {
        own["src"].is_string()
            && may_have(own, "mimeType", &Json::is_string)
            && may_have(own, "sizes", &|sizes| all(sizes, &Json::is_string))
            && may_have(own, "theme", &|theme| theme == "light" || theme == "dark")
    };
    may_have(object, "size", &|size| size.as_u64().is_some_and(|size| u32::try_from(size).is_ok()))
        && may_have(object, "annotations", &is_annotation)
        && may_have(object, "icons", &|icons| all(icons, &is_icon))
        && may_have(object, "_meta", &Json::is_object)
}

impl Run<'_> {
    pub(super) fn add_block(&mut self, request: &mut Request<'_>) -> Reply {
        let (block, limits) =
            (self.message_value(request, "the reply")?.unwrap_or_default(), &self.context.runtime.limits);
        self.content_bytes += block.size();
        if self.content_bytes > limits.value_bytes || self.finished.content.len() >= MAX_BLOCKS {
            return Err(limits.too_large("the reply"));
        }
        let block = block.to_json();
        check_block(&block).map_err(|wanted| CallError::Serialization(format!("$reply: {wanted}").into()))?;
        self.finished.content.push(block);
        Ok(nothing())
    }

    /// MCP wants each report to be further on than the last.
    pub(super) fn progress(&mut self, request: &mut Request<'_>) -> Reply {
        let given = self.message_value(request, "the progress")?.unwrap_or_default().to_json();
        if let Some(done) = given[0].as_f64().filter(|done| self.progress.is_none_or(|last| *done > last)) {
            self.progress = Some(done);
            self.report(Report::Progress(
                done,
                given[1].as_f64(),
                given[2].as_str().map(|text| shorten(text, 1000)).as_deref(),
            ));
        }
        Ok(nothing())
    }

    pub(super) fn report(&self, report: Report<'_>) {
        if let Some(listener) = self.context.options.and_then(|options| options.client.listener.as_ref()) {
            listener(report);
        }
    }

    pub(super) fn can_ask(&self, request: &mut Request<'_>) -> Reply {
        let kind = required(request.text())?;
        let can = self.context.stage.is_some()
            || self.context.options.is_some_and(|options| options.client.kinds.contains(&kind));
        Ok(Message::default().value(&Value::Bool(can)))
    }

    /// Gives the id of the wait, or a text for the guest to throw.
    pub(super) fn ask_client(&mut self, request: &mut Request<'_>) -> Reply {
        let (frame, kind, key) = (self.frame(request)?, required(request.text())?, required(request.text())?);
        self.demand(frame, TokenKind::Ask, kind)?;
        if self.waits.has_called_extension {
            let message = "a handler cannot ask after an extension call, since it runs again with the answer and would repeat that call; ask first";
            return Err(CallError::Execution(message.into()));
        }
        if self.asked.len() >= MAX_QUESTIONS {
            return Err(CallError::ResourceLimit(
                format!("the call asks over {MAX_QUESTIONS} questions; ask fewer").into(),
            ));
        }
        let question = match Question::new(
            kind,
            key,
            self.message_value(request, "the question")?.unwrap_or_default().to_json(),
        ) {
            Ok(question) => question,
            Err(reason) => return Ok(Message::default().text(&format!("$ask.{kind}: {reason}"))),
        };
        if self.asked.iter().any(|(own, fingerprint)| own == key && *fingerprint != question.fingerprint) {
            let message =
                format!("$ask.{kind}: the key `{key}` stands for another question; give each question its own key");
            return Ok(Message::default().text(&message));
        }
        self.asked.push((key.into(), question.fingerprint.clone()));
        let options = self
            .context
            .options
            .filter(|options| options.client.asked.get(key).is_none_or(|asked| *asked == question.fingerprint));
        match options.and_then(|options| question.accept(options.answers.get(key)?)) {
            Some(answer) => return self.start(async { Ok(Some(answer)) }),
            None if matches!(self.context.stage, Some(Stage::Replay(_))) => {}
            None => self.unanswered.push(question),
        }
        self.start(std::future::pending())
    }

    /// Questions that were asked together are put together, before any other wait begins.
    pub(super) fn demand_answers(&mut self) -> Result<(), CallError> {
        let Some(first) = self.unanswered.first() else { return Ok(()) };
        let message = format!(
            "the call needs an answer to its question `{}`, and changed nothing; make it from a client that can be asked",
            first.key
        );
        Err(CallError::Rejected(Failure { questions: std::mem::take(&mut self.unanswered).into(), ..message.into() }))
    }
}
