//! One open view of a panel, in a page or an App: what it has been sent, and what it asks for.

mod content;
mod inspector;
mod markdown;
mod operations;
mod patch;

use std::future::pending;
use std::time::Duration;

use futures_util::FutureExt;
use nexus_core::tool_names::Naming;
use nexus_core::{Caller, Change, Changes, Host};
use nexus_reactor::view::{Audience, BindingCache, Rendering, Sort, ViewState};
use nexus_reactor::{Panel, Program, Reservation};
use serde::Deserialize;
use serde_json::{Value as Json, json};
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

use crate::assets::{self, Chunk};
pub use operations::refusal;
use operations::{Finished, Operation, Operations};

/// No screen shows changes faster.
const FRAME: Duration = Duration::from_millis(16);
/// Of the events and commands since the last flush, only the latest are passed on.
const MAX_SIGNALS: usize = 100;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Request {
    Open {
        #[serde(default)]
        locals: Json,
    },
    More {
        component: usize,
    },
    Sort {
        component: usize,
        column: Option<String>,
        #[serde(default)]
        descending: bool,
    },
    Page {
        component: usize,
        forward: bool,
    },
    Search {
        component: usize,
        text: String,
    },
    Show {
        tool: String,
        #[serde(default)]
        value: Json,
    },
    Inspect {
        open: bool,
    },
    #[serde(untagged)]
    Operation(Operation),
}

pub struct Session {
    host: Host,
    id: String,
    /// How the model of an App's host knows the panel's tools.
    pub naming: Naming,
    view_state: ViewState,
    cache: BindingCache,
    listing: watch::Receiver<()>,
    followed: Option<Followed>,
    operations: Operations,
    /// The local keys that the page brought, until there is a panel to check them against.
    brought: Option<Json>,
    shown: Shown,
    /// What was last sent of the status and of the inspector, which is `None` while that is closed.
    status: Json,
    inspection: Option<Json>,
    /// Messages that must follow the next patch.
    outbox: Vec<Json>,
    /// When the next flush is due, if anything calls for one.
    due: Option<Instant>,
    /// Rendering takes at most half of the time, however fast the panel changes.
    rested: Instant,
}

struct Followed {
    panel: Panel,
    changes: Changes,
    activity: watch::Receiver<()>,
}

enum Shown {
    /// The page has not said `open` yet.
    Unopened,
    Nothing,
    Gone,
    View(Box<Rendering>),
}

impl Session {
    pub fn new(host: &Host, id: String, caller: Caller, audience: Audience) -> Self {
        Self {
            host: host.clone(),
            id,
            naming: Naming::Own,
            view_state: ViewState::new(audience, caller),
            cache: BindingCache::default(),
            listing: host.follow_panels(),
            followed: None,
            operations: Operations::default(),
            brought: None,
            shown: Shown::Unopened,
            status: Json::Null,
            inspection: None,
            outbox: Vec::new(),
            due: None,
            rested: Instant::now(),
        }
    }

    pub fn set_read_only(&mut self, is_read_only: bool) {
        self.view_state.is_read_only = is_read_only;
    }

    /// Waits for the operations under way. Dropping the future loses nothing.
    pub async fn settle(&mut self) {
        while !self.operations.is_empty() {
            let finished = self.operations.next().await;
            self.take_result(finished);
        }
    }

    pub fn receive(&mut self, request: Request, reservation: Reservation) {
        self.follow();
        let panel = self.followed.as_ref().map(|followed| followed.panel.clone());
        match (request, &panel) {
            (Request::Open { locals }, _) => {
                (self.brought, self.shown, self.status) = (Some(locals), Shown::Nothing, Json::Null)
            }
            (Request::More { component }, Some(panel)) => self.view_state.show_more(&panel.program(), component),
            (Request::Sort { component, column, descending }, Some(panel)) => {
                self.view_state.sort(&panel.program(), component, column.map(|column| Sort { column, descending }));
            }
            (Request::Page { component, forward }, _) => {
                if let Shown::View(shown) = &self.shown {
                    self.view_state.turn_page(shown, component, forward);
                }
            }
            (Request::Search { component, text }, Some(panel)) => {
                self.view_state.search(&panel.program(), component, &text)
            }
            (Request::Show { tool, value }, Some(panel)) => {
                self.view_state.show_result(&panel.program(), &tool, &value, panel.limits());
                self.send_locals();
            }
            (Request::Inspect { open }, _) => {
                self.inspection = (open && self.view_state.is_page()).then_some(Json::Null)
            }
            (Request::Operation(operation), _) => {
                let panel = self.host.panel(&self.id).map(|panel| panel.with_caller(self.view_state.viewer.clone()));
                let refusal = self.operations.start(operation, reservation, panel, &self.view_state, self.naming);
                if refusal.is_none() {
                    return;
                }
                self.outbox.extend(refusal.filter(|_| self.outbox.len() < 2 * MAX_SIGNALS));
            }
            _ => {}
        }
        self.follow();
        self.due = Some(self.rested);
    }

    /// Takes up the panel that has the id now.
    fn follow(&mut self) {
        let current =
            self.host.panel(&self.id).map(|panel| panel.with_caller(self.view_state.viewer.clone()).reactor().clone());
        if current.as_ref() != self.followed.as_ref().map(|followed| &followed.panel) {
            self.followed =
                current.map(|panel| Followed { changes: panel.changes(), activity: panel.activity(), panel });
        }
        if let Some(Followed { panel, .. }) = &self.followed
            && let Some(locals) = self.brought.take()
        {
            self.view_state.restore_locals(&panel.program(), &locals, panel.limits());
        }
    }

    /// Waits until a flush is due. Dropping the future loses nothing.
    pub async fn wait(&mut self) {
        while self.due.is_none_or(|due| due > Instant::now()) {
            if self.due.is_some_and(|due| due <= self.rested) {
                return sleep_until(self.rested).await;
            }
            let (change, timer) = (Self::next_change(&mut self.followed), self.due);
            tokio::select! {
                change = change => self.take_signals(change),
                finished = self.operations.next() => self.take_result(finished),
                _ = self.listing.changed() => self.follow(),
                () = async { if let Some(due) = timer { sleep_until(due).await } else { pending().await } } => {}
            }
            self.due = Some(self.rested);
        }
    }

    /// `None` stands for a change in what the panel is doing.
    async fn next_change(followed: &mut Option<Followed>) -> Option<Change> {
        let Some(Followed { changes, activity, .. }) = followed else { return pending().await };
        tokio::select! {
            biased;
            change = changes.next() => Some(change),
            _ = activity.changed() => None,
        }
    }

    fn take_signals(&mut self, change: Option<Change>) {
        let (Some(change), Some(Followed { panel, .. })) = (change, &self.followed) else { return };
        let (change, program, mut signals) = (change.for_viewer(&self.view_state.viewer), panel.program(), Vec::new());
        for event in &change.events[change.events.len().saturating_sub(MAX_SIGNALS)..] {
            signals.push(json!({ "type": "event", "name": event.name, "payload": event.payload }));
        }
        for command in
            change.commands.iter().filter(|command| !self.view_state.obey(&program, command, self.host.limits()))
        {
            signals.push(json!({ "type": "command", "id": command.component, "command": command.command, "arguments": command.arguments }));
        }
        self.outbox.extend(signals.drain(signals.len().saturating_sub(MAX_SIGNALS)..));
    }

    fn take_result(&mut self, Finished { locals, done, .. }: Finished) {
        if self.view_state.change_locals(locals) {
            self.send_locals();
        }
        self.outbox.push(done);
    }

    fn send_locals(&mut self) {
        self.outbox.retain(|message| message["type"] != "locals");
        self.outbox.push(json!({ "type": "locals", "locals": self.view_state.locals() }));
    }

    /// Takes in all that has happened, and gives the messages that bring the page up to date.
    pub async fn flush(&mut self) -> Vec<Json> {
        self.follow();
        while let Some(finished) = self.operations.next().now_or_never() {
            self.take_result(finished);
        }
        let change = Self::next_change(&mut self.followed).now_or_never();
        self.take_signals(change.flatten());
        self.followed.iter_mut().for_each(|followed| followed.activity.mark_unchanged());
        self.due = None;

        let (start, mut messages) = (Instant::now(), Vec::new());
        match self.followed.as_ref().map(|followed| followed.panel.clone()) {
            _ if matches!(self.shown, Shown::Unopened) => {}
            Some(panel) => self.render(&panel, &mut messages).await,
            None if matches!(self.shown, Shown::Gone) => {}
            None => (self.shown, self.status, messages) = (Shown::Gone, Json::Null, vec![json!({ "type": "gone" })]),
        }
        self.rested = (start + FRAME).max(Instant::now() + start.elapsed());
        // What only shows the time is not worth more than a tenth of it.
        self.due = self.due.map(|due| due.max(Instant::now() + 10 * start.elapsed()));
        // A call's answer comes after the commands that it gave.
        self.outbox.sort_by_key(|message| message["type"] == "done");
        messages.append(&mut self.outbox);
        messages
    }

    async fn render(&mut self, panel: &Panel, messages: &mut Vec<Json>) {
        if matches!(&self.shown, Shown::View(shown) if shown.program.hash != panel.program().hash) {
            self.view_state.forget_components();
        }
        let rendering = panel.view(&self.view_state, &mut self.cache).await;
        let inspection = match &self.inspection {
            Some(last) => {
                inspector::inspect(panel, &self.view_state).await.ok().filter(|inspection| inspection != last)
            }
            None => None,
        };
        let status = match rendering {
            Ok(rendering) => {
                let status = json!({ "type": "status", "busy": rendering.busy, "problems": rendering.problems });
                self.due = rendering.expires.map(Instant::from_std);
                messages.extend(self.show(panel, rendering));
                status
            }
            Err(error) => {
                self.due = Some(Instant::now() + Duration::from_secs(1));
                json!({ "type": "status", "busy": [], "problems": [error.to_string()] })
            }
        };
        if status != self.status {
            self.status = status.clone();
            messages.push(status);
        }
        if let Some(inspection) = inspection {
            self.inspection = Some(inspection.clone());
            messages.push(inspection);
        }
    }

    fn show(&mut self, panel: &Panel, rendering: Rendering) -> Option<Json> {
        let Rendering { program, root, .. } = &rendering;
        let chunk = |Chunk { name, code, .. }: &Chunk| match self.view_state.is_page() {
            true => json!({ "name": name }),
            false => json!({ "name": name, "code": code }),
        };
        let message = match &self.shown {
            Shown::View(shown) if shown.program.hash == program.hash => {
                patch::between(&shown.root, root).map(|patch| json!({ "type": "patch", "patch": patch }))
            }
            _ => Some(json!({
                "type": "view", "source": program.hash, "panel": describe(program), "region": panel.region_of(program),
                "root": patch::whole(root), "chunks": Vec::from_iter(assets::chunks_of(program).map(chunk)),
            })),
        };
        self.shown = Shown::View(Box::new(rendering));
        message
    }
}

/// A panel's id, title and other attributes.
pub fn describe(program: &Program) -> Json {
    json!(program.panel.meta)
}
