//! The requests that may ask the client something, in both eras.
//!
//! The catalog knows only rounds. A modern client gets each as a result and repeats its request, with a carrier that is
//! sealed to it. A legacy client is asked while its request stays open.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{OptionFuture, try_join_all};
use nexus_core::CallError;
use nexus_core::catalog::{Answer, Catalog, Client};
use nexus_core::records::Record;
use nexus_core::relay::{Refusal, Round};
use nexus_reactor::{QUESTION_KINDS, StoreError};
use rmcp::ErrorData;
use rmcp::model::{CustomRequest, InputRequiredResult, InputResponses, RequestStateCodec, SealOptions, ServerRequest};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json, json};

use crate::apps::POLL_TOOL;
use crate::connection::Connection;
use crate::notices::Notices;
use crate::request::{Context, is_modern};
use crate::stdio::Arrival;
use crate::{Endpoint, results};

/// A question that changes each time it is asked would otherwise go on for ever.
const MAX_ROUNDS: usize = 40;
const PATIENCE: Duration = Duration::from_secs(3600);

#[derive(Serialize)]
pub enum Wanted<'a> {
    Call(&'a str, &'a Json),
    Prompt(&'a str, &'a Json),
    Read(&'a str),
}

pub enum Step {
    Done(Result<Answer, Refusal>),
    Ask(InputRequiredResult),
}

/// What a repeated request brings.
pub struct Continuation {
    pub answers: Option<InputResponses>,
    pub carrier: Option<String>,
}

/// The key that seals carriers. Every process that shares the store has the same.
#[derive(Serialize, Deserialize)]
struct Seal(String);

impl Record for Seal {
    const KIND: &str = "seal";
}

impl Wanted<'_> {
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
        let records = nexus_core::records(&self.host);
        let key = async {
            loop {
                let mut transaction = records.begin().await?;
                if let Some(Seal(key)) = transaction.get("").await? {
                    return Ok::<_, StoreError>(key);
                }
                transaction.put(
                    "",
                    &Seal(nexus_core::secrets::random_token().map_err(|error| StoreError::Failed(error.to_string()))?),
                )?;
                transaction.commit().await?;
            }
        };
        let key = key.await.map_err(|error| results::error(CallError::from(error), None))?;
        RequestStateCodec::try_new(key).map_err(|error| ErrorData::internal_error(error.to_string(), None))
    }
}

impl Connection {
    /// `begun` is the first round, if the request has run once already.
    pub(crate) async fn converse(
        &self,
        context: &Context,
        wanted: Wanted<'_>,
        given: Continuation,
        mut begun: Option<Round>,
    ) -> Result<Step, ErrorData> {
        let (endpoint, catalog) = (&*self.endpoint, self.catalog(context));
        let (mut client, mut rounds, mut memo) = (endpoint.client_of(context, &catalog), 0, None);
        let level = if is_modern(context) { context.meta.log_level() } else { self.session.lock().log_level };
        let mut notices = Notices::for_client(&mut client, context.meta.get_progress_token(), level);
        if let Some(carrier) = given.carrier {
            let opened = endpoint.codec().await?.open_json_with(&carrier, wanted.sealed_to(&client).as_bytes());
            (rounds, memo) = opened.map_err(|_| {
                ErrorData::invalid_params(
                    "requestState was changed, has expired, or is of another request; start again without it",
                    None,
                )
            })?;
        }
        client.answers = given.answers.into_iter().flatten().collect();
        loop {
            client.dialogue.iter_mut().for_each(|dialogue| dialogue.memo = memo.take());
            let round = match begun.take() {
                Some(round) => round,
                None => {
                    let work = std::pin::pin!(async {
                        let arrival =
                            context.extensions.get::<Arc<Arrival>>().filter(|_| matches!(wanted, Wanted::Read(_)));
                        let _turn = OptionFuture::from(arrival.map(|arrival| arrival.turn_to_read())).await;
                        wanted.get(endpoint, &catalog, &client).await
                    });
                    let work = notices.during(|notice| context.peer.send_notification(notice), work);
                    // Dropping the work rolls a call back.
                    match context.ct.run_until_cancelled(work).await {
                        Some(Err(Refusal::Questions(round))) => *round,
                        Some(done) => return Ok(Step::Done(done)),
                        None => return Err(ErrorData::internal_error("the request was cancelled", None)),
                    }
                }
            };
            rounds += 1;
            let missing = missing_capabilities(&round, &client);
            if rounds > MAX_ROUNDS {
                return Ok(wanted.failed(format!("there were {MAX_ROUNDS} rounds of questions; a question must be the same each time that the handler runs, and its answer must fit")));
            } else if is_modern(context) && !missing.is_empty() {
                return Err(ErrorData::missing_required_client_capability(
                    results::typed(missing.into()).unwrap_or_default(),
                ));
            } else if let Some(capability) = missing.keys().next() {
                return Ok(wanted.failed(format!(
                    "it has a question, and this client has not declared `{capability}`; use a client that has"
                )));
            } else if is_modern(context) {
                let subject = wanted.sealed_to(&client);
                let sealed = endpoint.codec().await?.seal_json_with(
                    &(rounds, round.memo),
                    &SealOptions::new().associated_data(subject.as_bytes()).ttl(PATIENCE),
                );
                let requests = Some(round.requests)
                    .filter(|requests| !requests.is_empty())
                    .map(|requests| results::typed(requests.into()))
                    .transpose();
                return Ok(Step::Ask(InputRequiredResult::new(
                    requests.map_err(|error| results::error(error, None))?,
                    sealed.ok(),
                )));
            }
            let Ok(_asking) = self.asking.try_acquire() else {
                return Ok(
                    wanted.failed("it has a question, and too many are open; answer or cancel those first".into())
                );
            };
            let asked = endpoint.closing.run_until_cancelled(ask(context, round.requests)).await;
            match asked.unwrap_or_else(|| Err("the connection is closing".into())) {
                Ok(answers) => (client.answers, memo) = (answers, Some(round.memo)),
                Err(reason) => return Ok(wanted.failed(format!("its question got no answer: {reason}"))),
            }
        }
    }
}

fn missing_capabilities(round: &Round, client: &Client) -> Map<String, Json> {
    let is_declared = |kind: &&str| client.dialogue.iter().any(|dialogue| dialogue.kinds.contains(kind));
    let asked = QUESTION_KINDS.iter().filter(|(kind, method, _)| {
        !is_declared(kind) && round.requests.values().any(|request| request["method"] == *method)
    });
    asked.map(|(.., capability)| (capability.to_string(), json!({}))).collect()
}

/// Asks a legacy client.
async fn ask(context: &Context, requests: Map<String, Json>) -> Result<Map<String, Json>, String> {
    let questions = requests.into_iter().map(|(key, mut request)| async move {
        let method = QUESTION_KINDS
            .iter()
            .map(|(_, method, _)| *method)
            .find(|method| request["method"] == *method)
            .ok_or("it is of an unknown kind")?;
        let request = ServerRequest::CustomRequest(CustomRequest::new(
            method,
            Some(request["params"].take()).filter(Json::is_object),
        ));
        context
            .peer
            .send_request(request)
            .await
            .map(|answer| (key, json!(answer)))
            .map_err(|error| nexus_reactor::shorten(&error.to_string(), 500))
    });
    let answered = context.ct.run_until_cancelled(tokio::time::timeout(PATIENCE, try_join_all(questions))).await;
    Ok(answered.and_then(Result::ok).ok_or("the client was silent, or cancelled")??.into_iter().collect())
}
