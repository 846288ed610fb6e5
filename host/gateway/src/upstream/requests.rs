//! Relays one request. It is sent a second time only if it is certain that the server never acted on the first.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use nexus_catalog::schema::{MirroredHeader, mirrored_headers};
use nexus_core::CallError;
use nexus_core::upstream::{Item, Refusal, Request};
use nexus_net::exact_numbers;
use nexus_reactor::not_found;
use reqwest::StatusCode;
use serde_json::{Map, Value as Json};

use super::results;
use super::supervisor::RefreshReason;
use super::{Link, MAX_UNDER_WAY, Replica, Server, questions};
use crate::connection::{Asker, Connection, ConnectionError, MirroredHeaders, Options};

const HEADER_MISMATCH: i64 = -32020;

fn header_values(tool: &Item, arguments: &Map<String, Json>) -> MirroredHeaders {
    let value = |MirroredHeader { name, path }| {
        let (first, rest) = path.split_first()?;
        let given = arguments.get(first).or_else(|| arguments.get(tool.renamed.get(first)?))?;
        let text = match exact_numbers::rounded(rest.iter().fold(given, |inner, step| &inner[step]).clone()) {
            Json::Null => return None,
            Json::String(text) => text,
            other => other.to_string().trim_end_matches(".0").into(),
        };
        Some((name, text))
    };
    let schema = tool.definition.get("inputSchema").and_then(Json::as_object);
    schema.and_then(mirrored_headers).into_iter().flatten().filter_map(value).collect()
}

impl Server {
    pub(super) fn failure(&self, what: String) -> Refusal {
        CallError::Upstream(format!("the server `{}` {what}", self.name).into()).into()
    }

    pub(super) async fn relay(self: Arc<Self>, mut request: Request, asker: Asker) -> Result<Json, Refusal> {
        let _permit = self.under_way.try_acquire().map_err(|_| {
            CallError::Busy(format!("{MAX_UNDER_WAY} requests to `{}` are under way; try again", self.name).into())
        })?;
        // A name that is not listed is no reason to start a server.
        if self.known().is_some() && !self.replicas.iter().any(Replica::is_active) {
            self.translate(&request, false)?;
        }
        let slot = self.slot(&request).await;
        if let Some(result) = slot.as_ref().and_then(|slot| self.results.lock().get(slot)) {
            return Ok(result);
        }
        let (candidates, questions) = (self.candidates(&mut request), asker.asked.clone());
        let outcome = self.relay_to_any(candidates, &request, asker).await;
        if request.method == "tools/call" {
            self.results.lock().note_call();
        }
        let mut result = outcome?;
        // What it says of caching holds for its own clients, and ours may not all see the same.
        let ttl_ms = result["ttlMs"].as_u64();
        if let Some(result) = result.as_object_mut().filter(|result| !result.contains_key("taskId")) {
            result.retain(|key, _| key != "ttlMs" && key != "cacheScope");
        }
        if let Some(slot) = slot.filter(|_| !questions.load(Ordering::Relaxed)) {
            self.results.lock().keep(slot, &result, ttl_ms);
        }
        Ok(result)
    }

    /// A task and a round of questions are known only to the replica that began them.
    fn candidates(&self, request: &mut Request) -> Vec<&Replica> {
        let mut index = request.dialogue.as_ref().and_then(|dialogue| dialogue.memo.as_ref()?["replica"].as_u64());
        if let Some(id) = request.params.get_mut("taskId").filter(|_| self.replicas.len() > 1)
            && let Some((replica, own)) = id.as_str().and_then(|id| id.split_once('.'))
        {
            (index, *id) = (replica.parse().ok(), own.into());
        }
        index
            .and_then(|index| self.replicas.get(index as usize))
            .map_or_else(|| self.replicas.iter().collect(), |only| vec![only])
    }

    async fn relay_to_any(
        self: &Arc<Self>,
        mut candidates: Vec<&Replica>,
        request: &Request,
        asker: Asker,
    ) -> Result<Json, Refusal> {
        let mut is_first = true;
        loop {
            let assignment = self.assign(&candidates).ok_or_else(|| self.failure("has no replica".into()))?;
            let (replica, has_others) = (assignment.0, candidates.len() > 1);
            candidates.retain(|candidate| !has_others || candidate.index != replica.index);
            let connection = {
                let _turn = tokio::task::coop::unconstrained(replica.ordering_lock.lock()).await;
                let connection = match self.connection(replica).await {
                    Err(_) if has_others => continue,
                    other => other?,
                };
                self.catch_up(&connection, request).await?;
                connection.ask_for_logs(request.log_level.as_deref()).await;
                connection
            };
            let fault = match self.send(&connection, request, &asker).await? {
                Ok(result) => return self.answered(replica, request, Ok(result)),
                // The request did not run. Its tool may have come to want other headers since it was listed.
                Err(ConnectionError::Refused(error))
                    if error["code"] == HEADER_MISMATCH && std::mem::take(&mut is_first) =>
                {
                    connection.inbox.note_change();
                    self.fetch_lists(&connection).await?;
                    continue;
                }
                Err(ConnectionError::Refused(error)) => {
                    return self.answered(replica, request, Err(Refusal::Upstream(error)));
                }
                Err(fault) => fault,
            };
            let reason = connection.hide(fault.to_string());
            replica.note_failure(reason.clone());
            let outcome = match fault {
                ConnectionError::NotSent(_) => {
                    connection.inbox.retire(reason.clone());
                    if has_others || std::mem::take(&mut is_first) {
                        continue;
                    }
                    "The request was not sent"
                }
                ConnectionError::Unauthorized(..) | ConnectionError::Status(StatusCode::TOO_MANY_REQUESTS, _)
                    if has_others =>
                {
                    continue;
                }
                ConnectionError::Unauthorized(..) => "The request did not run",
                ConnectionError::Status(status, _) if status.is_client_error() => "The request did not run",
                _ => {
                    self.probe(connection.clone());
                    "The request may have run, and was not sent again"
                }
            };
            return Err(self.failure(format!("failed: {reason}. {outcome}")));
        }
    }

    /// The outer error is for a request that names nothing which is listed.
    async fn send(
        &self,
        connection: &Connection,
        request: &Request,
        asker: &Asker,
    ) -> Result<Result<Json, ConnectionError>, CallError> {
        let (mut params, mirrored) = self.translate(request, connection.mirrors_arguments())?;
        params.extend(questions::continuation(request));
        let options = Options {
            timeout: Some(self.settings().timeout()),
            notices: request.notices.clone(),
            log_level: request.log_level.clone(),
            mirrored,
            asker: Some(asker.clone()),
            has_tasks: request.has_tasks,
        };
        let hidden = |json| match request.is_for_guest {
            true => connection.inbox.secrets.lock().hide_in(exact_numbers::for_javascript(json)),
            false => json,
        };
        Ok(match connection.request(request.method, params, Some(options)).await {
            Err(ConnectionError::Refused(error)) => Err(ConnectionError::Refused(hidden(error))),
            other => other.map(hidden),
        })
    }

    /// After a notice of change, the lists are fetched first if the tool may be new, or must be the one approved.
    async fn catch_up(&self, connection: &Connection, request: &Request) -> Result<(), Refusal> {
        connection.check_expiry();
        if !connection.is_stale()
            || (self.settings().approval_terms.is_none() && self.translate(request, false).is_ok())
        {
            return Ok(());
        }
        self.fetch_lists(connection).await
    }

    async fn fetch_lists(&self, connection: &Connection) -> Result<(), Refusal> {
        let settings = self.settings();
        let refreshed = tokio::time::timeout(settings.timeout(), self.refresh(connection, RefreshReason::Change)).await;
        let refreshed = refreshed.unwrap_or(Err(ConnectionError::Timeout(settings.timeout())));
        refreshed.map_err(|fault| self.failure(format!("has changed its lists, and {fault}. The request was not sent")))
    }

    fn answered(&self, replica: &Replica, request: &Request, answer: Result<Json, Refusal>) -> Result<Json, Refusal> {
        replica
            .status
            .send_if_modified(|status| matches!(status.link, Link::Up { .. }) && status.error.take().is_some());
        let mut result = answer?;
        match (result["resultType"].as_str(), result["taskId"].as_str()) {
            (None | Some("complete"), _) => {}
            (Some("input_required"), _) => {
                return Err(Refusal::Questions(questions::round(&result, replica.index).into()));
            }
            (Some("task"), Some(id)) if request.has_tasks && request.method == "tools/call" => {
                if self.replicas.len() > 1 {
                    result["taskId"] = format!("{}.{id}", replica.index).into();
                }
                return Ok(result);
            }
            _ => return Err(self.failure("gave a kind of result that was not asked for".into())),
        }
        results::check(request.method, &mut result)
            .map_err(|error| self.failure(format!("gave a result that is not valid MCP: {error}")))?;
        Ok(result)
    }

    /// One slow tool is no reason for a restart, but a server that answers nothing is.
    fn probe(&self, connection: Arc<Connection>) {
        let timeout = self.settings().timeout().min(Duration::from_secs(10));
        tokio::spawn(self.stopping.clone().run_until_cancelled_owned(async move {
            if !connection.is_responsive(timeout).await {
                connection.inbox.close("it has stopped answering".into());
            }
        }));
    }

    /// The parameters in the server's own names, and the arguments that it wants in headers too.
    pub(super) fn translate(
        &self,
        request: &Request,
        mirrors: bool,
    ) -> Result<(Map<String, Json>, MirroredHeaders), CallError> {
        let (listing, mut params) = (self.listing(), request.params.clone());
        let (kind, items, name) = match request.method {
            "tools/call" => ("tool", &listing.tools, params.get_mut("name")),
            "prompts/get" => ("prompt", &listing.prompts, params.get_mut("name")),
            _ => ("prompt", &listing.prompts, params.get_mut("ref").and_then(|reference| reference.get_mut("name"))),
        };
        let Some(Json::String(name)) = name else { return Ok((params, Vec::new())) };
        let known = |item: &'_ Item| if request.is_for_guest { item.name == *name } else { item.listed == *name };
        let item = items.iter().find(|item| known(item)).ok_or_else(|| {
            not_found(
                kind,
                name,
                items.iter().map(|item| if request.is_for_guest { &*item.name } else { &*item.listed }),
            )
        })?;
        name.clone_from(&item.name);
        let Some(Json::Object(arguments)) = params.get_mut("arguments") else { return Ok((params, Vec::new())) };
        let mirrored = if mirrors { header_values(item, arguments) } else { Vec::new() };
        for (listed, original) in &item.renamed {
            arguments.shift_remove(listed).map(|value| arguments.insert(original.clone(), value));
        }
        Ok((params, mirrored))
    }
}
