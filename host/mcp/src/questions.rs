//! The requests that may ask the client something, in both eras.
//!
//! The catalog knows only rounds. A modern client gets each as a result and repeats its request, with a state that is
//! sealed to it. A legacy client is asked while its request stays open.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{OptionFuture, try_join_all};
use nexus_catalog::{Answer, Catalog, Client};
use nexus_core::CallError;
use nexus_core::mcp::QUESTION_KINDS;
use nexus_core::upstream::{Refusal, Round};
use nexus_reactor::MAX_ROUNDS;
use rmcp::model::{
    CustomRequest, InputRequiredResult, InputResponses, RequestStateCodec, SealOptions, ServerNotification,
    ServerRequest,
};
use rmcp::{ErrorData, Peer, RoleServer};
use serde::Serialize;
use serde_json::{Map, Value as Json, json};
use tokio::sync::Semaphore;

use crate::Endpoint;
use crate::apps::POLL_TOOL;
use crate::backpressure::open_request::OpenRequest;
use crate::notifications::Notices;
use crate::results::{self, Step};
use crate::url_elicitation;

const ANSWER_TIMEOUT: Duration = Duration::from_secs(3600);

#[derive(Serialize)]
pub enum Operation<'a> {
    Call(&'a str, &'a Json),
    Prompt(&'a str, &'a Json),
    Read(&'a str),
}

/// What a repeated request brings.
pub struct Continuation {
    pub answers: Option<InputResponses>,
    pub request_state: Option<String>,
}

impl Operation<'_> {
    pub async fn get(&self, endpoint: &Endpoint, catalog: &Catalog, client: &Client) -> Result<Answer, Refusal> {
        match *self {
            Self::Call(POLL_TOOL, arguments) if client.shows_apps && catalog.only_server().is_none() => {
                Ok(Box::pin(endpoint.apps.poll(catalog, arguments, &client.caller)).await.into())
            }
            Self::Call(name, arguments) => catalog.call(name, arguments, client).await,
            Self::Prompt(name, arguments) => Box::pin(catalog.prompt(name, arguments, client)).await.map(Answer::whole),
            Self::Read(uri) => Box::pin(catalog.read(uri, client)).await.map(Answer::whole),
        }
    }

    fn sealed_to(&self, client: &Client) -> String {
        let mut subject = json!([client.caller.name(), self]);
        subject.sort_all_objects();
        subject.to_string()
    }

    fn failed(&self, message: String) -> Step {
        let error = CallError::Rejected(message.into());
        Step::Done(if matches!(self, Self::Call(..)) { Ok(Answer::of_error(error)) } else { Err(error.into()) })
    }
}

impl Endpoint {
    async fn codec(&self) -> Result<RequestStateCodec, ErrorData> {
        let key = self.host.sealing_key().await.map_err(|error| results::error(CallError::from(error), None))?;
        RequestStateCodec::try_new(key).map_err(|error| ErrorData::internal_error(error.to_string(), None))
    }
}

/// One request, through all its rounds. Dropping its future rolls a call back.
pub struct Exchange<'a> {
    pub endpoint: &'a Endpoint,
    pub catalog: &'a Catalog,
    pub wanted: Operation<'a>,
    pub client: Client,
    pub notices: Notices,
    pub era: Era,
    /// On stdio, a read waits for room for its answer.
    pub read_turn: Option<&'a OpenRequest>,
}

#[derive(Clone)]
pub enum Era {
    Modern,
    /// A client that has skipped the handshake, or takes no stream of events, cannot be asked.
    Legacy(Option<LegacyPeer>),
}

/// The way to ask a legacy client.
#[derive(Clone)]
pub struct LegacyPeer {
    pub peer: Peer<RoleServer>,
    /// Bounds the requests that wait for its answers.
    pub open_questions: Arc<Semaphore>,
    /// Bounds the URL elicitations whose end is waited for, over all connections.
    pub open_pages: Arc<Semaphore>,
}

impl Exchange<'_> {
    /// `notify` sends a notification to the client.
    pub async fn run<Sent: Future>(
        mut self,
        given: Continuation,
        notify: impl Fn(ServerNotification) -> Sent,
    ) -> Result<Step, ErrorData> {
        let mut rounds = 0;
        if let Some(sealed) = given.request_state {
            rounds = Box::pin(self.resume(&sealed)).await?;
        }
        self.client.answers = given.answers.into_iter().flatten().collect();
        loop {
            let done = {
                let Self { endpoint, catalog, wanted, client, notices, read_turn, .. } = &mut self;
                let work = std::pin::pin!(async {
                    let _turn = OptionFuture::from(read_turn.map(OpenRequest::turn_to_read)).await;
                    wanted.get(endpoint, catalog, client).await
                });
                notices.during(&notify, work).await
            };
            let round = match done {
                Err(Refusal::Questions(round)) => round,
                Err(Refusal::Upstream(error)) => match self.round_for_pages(&error) {
                    Some(round) => round.into(),
                    None => return Ok(Step::Done(Err(Refusal::Upstream(error)))),
                },
                done => return Ok(Step::Done(done)),
            };
            rounds += 1;
            // Few calls have questions, so the others are spared the size of this future.
            if let Some(step) = Box::pin(self.put_questions(*round, rounds)).await? {
                return Ok(step);
            }
        }
    }

    /// A legacy client gets the error that asks for them as it is.
    fn round_for_pages(&self, error: &Json) -> Option<Round> {
        if let Era::Legacy(Some(legacy)) = &self.era {
            legacy.report_completions(self.catalog, url_elicitation::in_error(error));
        }
        url_elicitation::as_round(error, &self.client).filter(|_| matches!(self.era, Era::Modern))
    }

    fn remember(&mut self, memo: Json) {
        if let Some(dialogue) = &mut self.client.dialogue {
            dialogue.memo = Some(memo);
        }
    }

    /// Gives the number of rounds so far.
    async fn resume(&mut self, sealed: &str) -> Result<u32, ErrorData> {
        const REFUSAL: &str = "requestState was changed, has expired, or is of another request; start again without it";
        let subject = self.wanted.sealed_to(&self.client);
        let opened = self.endpoint.codec().await?.open_json_with(sealed, subject.as_bytes());
        let (rounds, memo) = opened.map_err(|_| ErrorData::invalid_params(REFUSAL, None))?;
        self.remember(memo);
        Ok(rounds)
    }

    /// Gives `None` once a legacy client has answered, and the request is to be run again.
    async fn put_questions(&mut self, mut round: Round, rounds: u32) -> Result<Option<Step>, ErrorData> {
        let missing = self.client.missing_capabilities(&round.requests);
        let reason = match (self.era.clone(), missing.keys().next()) {
            _ if rounds > MAX_ROUNDS => format!(
                "there were {MAX_ROUNDS} rounds of questions; a question must be the same each time that the handler runs, and its answer must fit"
            ),
            (Era::Modern, None) => return Ok(Some(Step::Ask(self.input_required(round, rounds).await?))),
            (Era::Modern, Some(_)) => return Err(results::error(Refusal::MissingCapability(missing.into()), None)),
            (Era::Legacy(_), Some(capability)) => {
                format!("it has a question, and this client has not declared `{capability}`; use a client that has")
            }
            (Era::Legacy(None), None) => "it has a question, and this client has not sent `initialize`".into(),
            (Era::Legacy(Some(legacy)), None) => {
                legacy.report_completions(self.catalog, round.requests.values().map(|request| &request["params"]));
                url_elicitation::add_ids(&mut round.requests);
                let requests = std::mem::take(&mut round.requests);
                let asked = self.endpoint.closing.run_until_cancelled(legacy.ask(requests)).await;
                match asked.unwrap_or(Err(AskError::Closing)) {
                    Ok(answers) => {
                        self.client.answers = answers;
                        round.keep_open();
                        self.remember(round.memo);
                        return Ok(None);
                    }
                    Err(error) => error.to_string(),
                }
            }
        };
        Ok(Some(self.wanted.failed(reason)))
    }

    async fn input_required(&self, mut round: Round, rounds: u32) -> Result<InputRequiredResult, ErrorData> {
        round.keep_open();
        let subject = self.wanted.sealed_to(&self.client);
        let options = SealOptions::new().associated_data(subject.as_bytes()).ttl(ANSWER_TIMEOUT);
        let sealed = self.endpoint.codec().await?.seal_json_with(&(rounds, round.memo), &options);
        let requests = Some(round.requests).filter(|requests| !requests.is_empty());
        let requests = requests.map(|requests| results::typed(requests.into())).transpose();
        Ok(InputRequiredResult::new(requests.map_err(|error| results::error(error, None))?, sealed.ok()))
    }
}

#[derive(Debug, thiserror::Error)]
enum AskError {
    #[error("it has a question, and too many are open; answer or cancel those first")]
    TooMany,
    #[error("its question got no answer: it is of an unknown kind")]
    UnknownKind,
    #[error("its question got no answer: the client was silent")]
    Silence,
    #[error("its question got no answer: the connection is closing")]
    Closing,
    #[error("its question got no answer: {}", nexus_reactor::shorten(&.0.to_string(), 500))]
    Failed(#[from] rmcp::ServiceError),
}

impl LegacyPeer {
    async fn ask(&self, requests: Map<String, Json>) -> Result<Map<String, Json>, AskError> {
        let _open = self.open_questions.try_acquire().map_err(|_| AskError::TooMany)?;
        let questions = requests.into_iter().map(|(key, mut request)| async move {
            let mut methods = QUESTION_KINDS.iter().map(|(_, method, _)| *method);
            let method = methods.find(|method| request["method"] == *method).ok_or(AskError::UnknownKind)?;
            let request = CustomRequest::new(method, Some(request["params"].take()).filter(Json::is_object));
            Ok::<_, AskError>((key, json!(self.peer.send_request(ServerRequest::CustomRequest(request)).await?)))
        });
        let answered = tokio::time::timeout(ANSWER_TIMEOUT, try_join_all(questions)).await;
        Ok(answered.map_err(|_| AskError::Silence)??.into_iter().collect())
    }
}
