//! The MCP methods, for one stdio connection, one legacy session, or one modern HTTP request.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Arc, OnceLock};

use axum::http::request::Parts;
use nexus_core::{CallError, Caller};
use rmcp::model::*;
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Value as Json, json};
use tokio::sync::OwnedSemaphorePermit;

use crate::Endpoint;
use crate::apps::POLL_TOOL;
use crate::stdio::Arrival;
use crate::subscriptions::{self, Subscriptions};

type Context = RequestContext<RoleServer>;

pub struct Connection {
    endpoint: Arc<Endpoint>,
    subscriptions: Subscriptions,
    session: OnceLock<OwnedSemaphorePermit>,
}

impl Connection {
    pub fn new(endpoint: Arc<Endpoint>) -> Self {
        Self { endpoint, subscriptions: Subscriptions::default(), session: OnceLock::new() }
    }

    fn caller(&self, context: &Context) -> Caller {
        let request = context.extensions.get::<Parts>();
        let by_own_name = || Caller::new(context.client_info().as_ref().map_or("mcp", |client| &client.name));
        let caller = (self.endpoint.identify)(request).unwrap_or_else(by_own_name);
        if request.is_some() { caller.unordered() } else { caller }
    }
}

fn server() -> Implementation {
    Implementation::new("nexus", env!("CARGO_PKG_VERSION"))
}

/// A modern request stands alone, so each result says which server gave it.
fn result_meta(context: &Context) -> Option<MetaObject> {
    let is_modern = context
        .meta
        .protocol_version()
        .is_some_and(|version| version.as_str() >= ProtocolVersion::V_2026_07_28.as_str());
    is_modern
        .then(|| MetaObject(JsonObject::from_iter([("io.modelcontextprotocol/serverInfo".into(), json!(server()))])))
}

pub fn resource_error(error: &CallError, uri: &str) -> ErrorData {
    match error {
        CallError::NotFound(_) => ErrorData::resource_not_found(error.to_string(), Some(json!({ "uri": uri }))),
        _ => ErrorData::internal_error(error.to_string(), Some(json!({ "uri": uri, "code": error.code() }))),
    }
}

/// Dropping the work is what rolls a call back.
async fn unless_cancelled<T>(context: &Context, work: impl Future<Output = T>) -> Result<T, ErrorData> {
    context
        .ct
        .run_until_cancelled(work)
        .await
        .ok_or_else(|| ErrorData::internal_error("the request was cancelled", None))
}

impl ServerHandler for Connection {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder()
            .enable_tools()
            .enable_tool_list_changed()
            .enable_resources()
            .enable_resources_list_changed()
            .enable_resources_subscribe();
        ServerConfig::new(capabilities.build())
            .with_server_info(server())
            .with_instructions(self.endpoint.catalog.instructions())
    }

    async fn initialize(
        &self,
        request: InitializeRequestParams,
        context: Context,
    ) -> Result<InitializeResult, ErrorData> {
        let seat = self.endpoint.sessions.clone().try_acquire_owned();
        drop(self.session.set(seat.map_err(|_| {
            ErrorData::internal_error("there are too many sessions; end one, or try again later", None)
        })?));
        context.peer.set_peer_info(request.clone());
        self.negotiate_initialize(&request)
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        self.subscriptions.follow_lists(&self.endpoint.catalog, context.peer);
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = self.endpoint.catalog.tools().into_iter().map(|tool| {
            let hints = ToolAnnotations::new().read_only(tool.read_only).open_world(tool.open_world);
            Tool::new(tool.name, tool.description, tool.input_schema).with_annotations(hints)
        });
        let mut tools = tools.collect();
        self.endpoint.add_app_tools(&mut tools);
        let mut result = ListToolsResult::with_all_items(tools);
        result.meta = result_meta(&context);
        Ok(result)
    }

    async fn call_tool(&self, request: CallToolRequestParams, context: Context) -> Result<CallToolResponse, ErrorData> {
        let (caller, arguments) = (self.caller(&context), request.arguments.map_or(Json::Null, Json::Object));
        let mut arrival = context.extensions.get::<Arc<Arrival>>();
        if let Some(arrival) = arrival {
            arrival.turn().await;
        }
        // A call takes its place in its panel's line when it is first polled. Then the next one may.
        let mut call = pin!(async {
            match &*request.name {
                POLL_TOOL => Ok(Box::pin(self.endpoint.apps.poll(&arguments, &caller)).await.into()),
                name => self.endpoint.catalog.call(name, &arguments, &caller).await,
            }
        });
        let call = poll_fn(|task| {
            let progress = call.as_mut().poll(task);
            arrival.take().into_iter().for_each(|arrival| arrival.pass());
            progress
        });
        let answer = unless_cancelled(&context, call)
            .await?
            .map_err(|unknown| ErrorData::invalid_params(unknown.to_string(), None))?;
        let result = if answer.success {
            CallToolResult::structured(answer.json)
        } else {
            CallToolResult::structured_error(answer.json)
        };
        Ok(result.with_meta(result_meta(&context)).into())
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListResourcesResult, ErrorData> {
        let resources = self.endpoint.catalog.resources().into_iter();
        let resources = resources.map(|info| {
            Resource::new(info.uri, info.name).with_description(info.description).with_mime_type(info.mime_type)
        });
        let mut result = ListResourcesResult::with_all_items(resources.chain(self.endpoint.app_resources()).collect());
        result.meta = result_meta(&context);
        Ok(result)
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: Context,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let contents = match self.endpoint.read_app(&request.uri) {
            Some(app) => app,
            None => {
                let read = unless_cancelled(&context, self.endpoint.catalog.read(&request.uri)).await?;
                let (text, mime_type) = read.map_err(|error| resource_error(&error, &request.uri))?;
                ResourceContents::text(text, request.uri).with_mime_type(mime_type)
            }
        };
        let mut result = ReadResourceResult::new(vec![contents]);
        result.meta = result_meta(&context);
        Ok(result.into())
    }

    async fn subscribe(&self, request: SubscribeRequestParams, context: Context) -> Result<(), ErrorData> {
        self.subscriptions.add(&self.endpoint.catalog, request.uri, context.peer)
    }

    async fn unsubscribe(&self, request: UnsubscribeRequestParams, _: Context) -> Result<(), ErrorData> {
        self.subscriptions.remove(&request.uri);
        Ok(())
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        let mut accepted = requested.clone();
        accepted
            .resource_subscriptions
            .iter_mut()
            .for_each(|uris| uris.retain(|uri| self.endpoint.catalog.follow(uri).is_ok()));
        Some(accepted)
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        subscriptions::listen(&self.endpoint, &context).await;
        Ok(())
    }
}
