//! The requests behind `$reply`, `$progress` and `$ask`.

use std::time::Instant;

use nexus_nxml::CapabilityKind;

use super::codec::{Message, Request};
use super::{Reply, Run, Simulation, nothing, required};
use crate::client_protocol::{Question, Report};
use crate::{CallError, Failure, Value, shorten};

const MAX_QUESTIONS: usize = 32;
const MAX_BLOCKS: usize = 1000;

impl Run<'_> {
    pub(super) fn add_block(&mut self, request: &mut Request<'_>) -> Reply {
        let (block, limits) =
            (self.message_value(request, "the reply")?.unwrap_or_default(), &self.context.runtime.limits);
        self.content_bytes += block.size();
        if self.content_bytes > limits.value_bytes || self.finished.content.len() >= MAX_BLOCKS {
            return Err(limits.too_large("the reply"));
        }
        let block = block.to_json();
        self.context
            .runtime
            .protocol
            .check_content(&block)
            .map_err(|wanted| CallError::Serialization(format!("$reply: {wanted}").into()))?;
        self.finished.content.push(block);
        Ok(nothing())
    }

    /// Clients want each report to be further on than the last.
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
        let can = self.context.simulation.is_some()
            || self.context.options.is_some_and(|options| options.client.kinds.contains(&kind));
        Ok(Message::default().value(&Value::Bool(can)))
    }

    /// Gives the id of the wait, or a text for the guest to throw.
    pub(super) fn ask_client(&mut self, request: &mut Request<'_>) -> Reply {
        let (frame, kind, key) = (self.frame(request)?, required(request.text())?, required(request.text())?);
        self.demand(frame, CapabilityKind::Ask, kind)?;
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
            &*self.context.runtime.protocol,
            kind,
            key,
            self.message_value(request, "the question")?.unwrap_or_default().to_json(),
        ) {
            Ok(question) => question,
            Err(reason) => return Ok(Message::default().text(&format!("$ask.{kind}: {reason}"))),
        };
        if self.asked.iter().any(|(asked, fingerprint)| asked == key && *fingerprint != question.fingerprint) {
            let message =
                format!("$ask.{kind}: the key `{key}` stands for another question; give each question its own key");
            return Ok(Message::default().text(&message));
        }
        self.asked.push((key.into(), question.fingerprint.clone()));
        let options = self
            .context
            .options
            .filter(|options| options.client.asked.get(key).is_none_or(|asked| *asked == question.fingerprint));
        match options.and_then(|options| {
            self.context.runtime.protocol.accept(
                &question,
                options.answers.get(key)?,
                Instant::now() + self.running_time(),
            )
        }) {
            Some(answer) => return self.start(async { Ok(Some(answer)) }),
            None if matches!(self.context.simulation, Some(Simulation::Replay(_))) => {}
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
