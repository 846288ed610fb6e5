//! One app's host, and the answer to each of its requests.

use std::collections::HashMap;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use nexus_core::grants::GrantKind;
use nexus_core::{BuildError, CallOptions, Caller, Changes, DbMethod, Host, HostBuilder, Panel, ToolInfo};
use nexus_reactor::not_found;
use parking_lot::Mutex;
use serde_json::{Value as Json, json};
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::error::RequestError;
use crate::extension::AppExtension;
use crate::mcp::McpServer;
use crate::peer::Peer;
use crate::request::{Handle, Options, PanelRequest, Request};

type Answer = Result<Json, RequestError>;

pub struct Session {
    host: Host,
    feeds: Mutex<HashMap<u64, Arc<Feed>>>,
    mcp: OnceCell<McpServer>,
    closing: CancellationToken,
    /// All that closing waits for.
    under_way: TaskTracker,
}

struct Feed {
    panel: String,
    changes: tokio::sync::Mutex<Changes>,
    viewer: Caller,
    ended: CancellationToken,
}

impl Session {
    pub fn open(builder: HostBuilder, options: Options, peer: &Arc<Peer>) -> Result<Arc<Self>, RequestError> {
        if options.sqlite.is_some() && options.postgres.is_some() {
            return Err(
                BuildError::Store("both `sqlite` and `postgres` say where to keep state; give one".into()).into()
            );
        }
        let mut builder =
            builder.limits(options.limits).strict(options.strict).way_to_grant(|kind, wanted| match kind {
                GrantKind::Mcp => "an embedded host has no other servers, so offer that as an extension".into(),
                _ => format!("add {wanted} to the host's option allow_{kind}, in camel case for Node"),
            });
        builder = options.sqlite.into_iter().fold(builder, HostBuilder::sqlite);
        builder = options.postgres.into_iter().fold(builder, HostBuilder::postgres);
        builder = options.allow_net.iter().fold(builder, |builder, host| builder.allow_net(host));
        builder = options.allow_read.into_iter().fold(builder, HostBuilder::allow_read);
        builder = options.allow_write.into_iter().fold(builder, HostBuilder::allow_write);
        for (name, methods) in options.extensions {
            builder =
                builder.untyped_extension(&name, AppExtension { name: name.clone(), methods, peer: peer.clone() });
        }
        let (host, closing, under_way) = (builder.build()?, CancellationToken::new(), TaskTracker::new());
        if options.timers {
            let (host, closed) = (host.clone(), closing.clone().cancelled_owned());
            under_way.spawn(async move { host.run_timers(closed).await });
        }
        Ok(Arc::new(Self { host, feeds: Mutex::default(), mcp: OnceCell::new(), closing, under_way }))
    }

    /// A closing host still takes requests, since an extension that a call waits for may make some.
    pub fn answer(self: &Arc<Self>, id: u64, request: Request) -> impl Future<Output = Answer> + use<> {
        let (session, token) = (self.clone(), (!matches!(request, Request::Close)).then(|| self.under_way.token()));
        async move {
            let _under_way = token;
            session.answer_now(id, request).await
        }
    }

    async fn answer_now(&self, id: u64, request: Request) -> Answer {
        match request {
            Request::Load { base64 } => return Ok(self.host.load(BASE64_STANDARD.decode(base64)?).await?.id().into()),
            Request::LoadFile { path } => return Ok(self.host.load_file(path).await?.id().into()),
            Request::Next { feed } => return Ok(self.next_change(feed).await.unwrap_or_default()),
            Request::Panel(handle, request) => return self.of_panel(id, &handle, request).await,
            Request::Open(_) => {}
            Request::Unload { id } => {
                self.host.unload(&id);
                self.feeds.lock().extract_if(|_, feed| feed.panel == id).for_each(|(_, feed)| feed.ended.cancel());
            }
            Request::Unfollow { feed } => {
                self.feeds.lock().remove(&feed).into_iter().for_each(|feed| feed.ended.cancel())
            }
            Request::Close => {
                self.closing.cancel();
                self.under_way.close();
                self.under_way.wait().await;
            }
        }
        Ok(Json::Null)
    }

    fn panel(&self, handle: &Handle) -> Result<Panel, RequestError> {
        let unknown = || not_found("panel", &handle.id, self.host.panels().iter().map(Panel::id));
        let mut panel = self.host.panel(&handle.id).ok_or_else(unknown)?;
        if let Some(key) = &handle.instance {
            panel = panel.instance(key);
        }
        Ok(if handle.caller.is_some() { panel.with_caller(handle.caller()) } else { panel })
    }

    async fn of_panel(&self, id: u64, handle: &Handle, request: PanelRequest) -> Answer {
        let panel = self.panel(handle)?;
        handle.check(panel.reactor().program().panel.is_per_caller, matches!(request, PanelRequest::McpServer))?;
        Ok(match request {
            PanelRequest::Call { tool, arguments, dry_run, if_version, key, answers } => {
                let options = CallOptions {
                    dry_run,
                    if_version,
                    key,
                    answers: answers.unwrap_or_default(),
                    ..CallOptions::default()
                };
                json!(panel.call_with(&tool, arguments, &options).await?)
            }
            PanelRequest::Tools => panel.tools().into_iter().map(describe).collect(),
            PanelRequest::Read(uri) if uri.contains("://") => panel.read(&uri).await?,
            PanelRequest::Read(name) => panel.read(&format!("nexus://{}/{name}", panel.id())).await?,
            PanelRequest::Rows { collection, method, arguments: (first, second) } => {
                let method = DbMethod::named(&method).ok_or_else(|| not_found("method", &method, DbMethod::names()))?;
                panel.use_rows(&collection, method, &first, &second).await?
            }
            PanelRequest::Upload { name, r#type, base64 } => {
                let bytes = BASE64_STANDARD.decode(base64)?;
                json!(panel.upload(&name, &r#type, bytes.len() as u64, &bytes[..]).await?)
            }
            PanelRequest::ReadFile(uri) => BASE64_STANDARD.encode(panel.open_file(&uri).await?.bytes().await?).into(),
            PanelRequest::Reload { base64 } => panel.reload(BASE64_STANDARD.decode(base64)?).await?.into(),
            PanelRequest::Follow => {
                let feed = Feed {
                    panel: handle.id.clone(),
                    changes: panel.changes().into(),
                    viewer: handle.caller(),
                    ended: self.closing.child_token(),
                };
                self.feeds.lock().insert(id, feed.into());
                Json::Null
            }
            PanelRequest::McpServer => {
                let start = || McpServer::start(&self.host, &self.closing, &self.under_way);
                self.mcp.get_or_try_init(start).await?.settings_for(handle)
            }
        })
    }

    async fn next_change(&self, feed: u64) -> Option<Json> {
        let feed = self.feeds.lock().get(&feed)?.clone();
        let change = feed.ended.run_until_cancelled(async { feed.changes.lock().await.next().await }).await?;
        let change = change.for_viewer(&feed.viewer);
        Some(json!({
            "version": change.version, "changed": change.changed, "events": change.events, "patch": change.patch(),
            "isReload": change.is_reload(),
        }))
    }
}

fn describe(ToolInfo { name, description, input_schema, output_schema, read_only, open_world, .. }: ToolInfo) -> Json {
    json!({
        "name": name, "description": description, "inputSchema": input_schema, "outputSchema": output_schema,
        "readOnly": read_only, "openWorld": open_world,
    })
}
