//! The MCP methods, for one stdio connection, one legacy session, or one modern HTTP request.
#![expect(deprecated, reason = "logging is deprecated in the modern era, and clients of both still ask for it")]

use std::sync::{Arc, OnceLock};

use futures_util::FutureExt;
use nexus_catalog::{Answer, Catalog, Client};
use parking_lot::Mutex;
use rmcp::model::*;
use rmcp::service::{NotificationContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Value as Json, json};
use tokio::sync::Semaphore;

use crate::Endpoint;
use crate::apps::shows_apps;
use crate::backpressure::open_request::OpenRequest;
use crate::http::NoStream;
use crate::notifications::Notices;
use crate::questions::{Continuation, Era, Exchange, LegacyPeer, Operation};
use crate::request::{Context, is_modern, server};
use crate::results::{self, Complete, Step};
use crate::sessions::SessionPermit;
use crate::subscriptions::{self, Subscriptions};
use crate::verbatim::{carry, carry_task};

/// Far fewer than stdio takes on before it stops reading, since the answers come by the same way.
const MAX_ASKING: usize = 1000;

type Page = Option<PaginatedRequestParams>;

pub struct Connection {
    pub(crate) endpoint: Arc<Endpoint>,
    pub(crate) session: Arc<Mutex<Session>>,
    open_questions: Arc<Semaphore>,
    subscriptions: Subscriptions,
    permit: OnceLock<SessionPermit>,
}

/// What a legacy client says once, and a modern one with each request.
#[derive(Default)]
pub struct Session {
    pub client: Option<LegacyClient>,
    pub log_level: Option<LoggingLevel>,
}

pub struct LegacyClient {
    pub name: String,
    pub capabilities: Json,
    pub peer: LegacyPeer,
}

impl Connection {
    pub fn new(endpoint: Arc<Endpoint>) -> Self {
        Self {
            endpoint,
            session: Arc::default(),
            open_questions: Semaphore::new(MAX_ASKING).into(),
            subscriptions: Subscriptions::default(),
            permit: OnceLock::new(),
        }
    }

    pub(crate) fn catalog(&self, context: &Context) -> Catalog {
        self.endpoint.catalog_for(context.extensions.get())
    }

    fn catalog_and_client(&self, context: &Context) -> (Catalog, Client) {
        let catalog = self.catalog(context);
        let client = self.endpoint.client_of(context, &catalog);
        (catalog, client)
    }

    fn legacy_peer(&self, context: &Context) -> LegacyPeer {
        LegacyPeer {
            peer: context.peer.clone(),
            open_questions: self.open_questions.clone(),
            open_pages: self.endpoint.open_pages.clone(),
        }
    }

    async fn run_exchange(
        &self,
        context: &Context,
        wanted: Operation<'_>,
        given: Continuation,
    ) -> Result<Step, ErrorData> {
        let (endpoint, (ref catalog, mut client)) = (&*self.endpoint, self.catalog_and_client(context));
        let level = if is_modern(context) { context.meta.log_level() } else { self.session.lock().log_level };
        let notices = Notices::for_client(&mut client, context.meta.get_progress_token(), level);
        let request = context.extensions.get::<axum::http::request::Parts>();
        let can_be_asked = request.is_none_or(|request| request.extensions.get::<NoStream>().is_none());
        let era =
            if is_modern(context) { Era::Modern } else { Era::Legacy(can_be_asked.then(|| self.legacy_peer(context))) };
        let open_request = context.extensions.get::<Arc<OpenRequest>>().map(|open_request| &**open_request);
        let read_turn = open_request.filter(|_| matches!(wanted, Operation::Read(_)));
        let exchange = Exchange { endpoint, catalog, wanted, client, notices, era, read_turn };
        // Inside those of rmcp, this future would nest too deeply for the compiler.
        let step = Box::pin(exchange.run(given, |notice| context.peer.send_notification(notice)));
        let cancelled = || Err(ErrorData::internal_error("the request was cancelled", None));
        context.ct.run_until_cancelled(step).await.unwrap_or_else(cancelled)
    }
}

fn listing<T: serde::de::DeserializeOwned>(field: &str, entries: Vec<Json>, context: &Context) -> Result<T, ErrorData> {
    carry(field, &Complete::cacheable(Json::from_iter([(field, entries)]), is_modern(context)))
}

impl ServerHandler for Connection {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder()
            .enable_tools()
            .enable_tool_list_changed()
            .enable_resources()
            .enable_resources_list_changed()
            .enable_resources_subscribe()
            .enable_prompts()
            .enable_prompts_list_changed()
            .enable_tasks()
            .enable_logging()
            .enable_completions();
        ServerConfig::new(capabilities.build()).with_server_info(server())
    }

    /// The instructions name panels, so they depend on who asks.
    async fn discover(&self, context: Context) -> Result<DiscoverResult, ErrorData> {
        let info = self.get_info().with_instructions(self.catalog(&context).instructions());
        Ok(DiscoverResult::from_server_info(self.supported_protocol_versions().into_owned(), info))
    }

    async fn initialize(
        &self,
        request: InitializeRequestParams,
        context: Context,
    ) -> Result<InitializeResult, ErrorData> {
        // A name that a client gives itself does not count, since it could give a new one each time.
        let caller = self.endpoint.caller_named(context.extensions.get(), None);
        drop(self.permit.set(self.endpoint.sessions.admit(caller.name())?));
        context.peer.set_peer_info(request.clone());
        self.session.lock().client = Some(LegacyClient {
            name: request.client_info.name.clone(),
            capabilities: json!(request.capabilities),
            peer: self.legacy_peer(&context),
        });
        Ok(self.negotiate_initialize(&request)?.with_instructions(self.catalog(&context).instructions()))
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        self.subscriptions.follow_lists(&self.endpoint.catalog, context.peer);
    }

    async fn list_tools(&self, _: Page, context: Context) -> Result<ListToolsResult, ErrorData> {
        let catalog = self.catalog(&context);
        let mut tools = results::list::<Tool>(catalog.tools());
        self.endpoint.add_app_tools(&catalog, shows_apps(&json!(context.client_capabilities())), &mut tools);
        let result = Json::from_iter([("tools", Json::from(tools)), ("_meta", catalog.marks().into())]);
        carry("tools", &Complete::cacheable(result, is_modern(&context)))
    }

    async fn call_tool(&self, request: CallToolRequestParams, context: Context) -> Result<CallToolResponse, ErrorData> {
        let (name, arguments) = (request.name, request.arguments.map_or(Json::Null, Json::Object));
        let given = Continuation { answers: request.input_responses, request_state: request.request_state };
        Ok(match self.run_exchange(&context, Operation::Call(&name, &arguments), given).await? {
            Step::Ask(questions) => CallToolResponse::InputRequired(questions),
            Step::Done(answer) => {
                let answer = answer.map_err(|refusal| results::error(refusal, None))?;
                carry::<CallToolResult>("content", &Complete::of_call(answer, is_modern(&context)))?.into()
            }
        })
    }

    async fn get_task(&self, request: GetTaskParams, context: Context) -> Result<GetTaskResult, ErrorData> {
        let (catalog, client) = self.catalog_and_client(&context);
        let task = catalog.get_task(&request.task_id, &client).boxed().await;
        carry_task(&Complete::new(task.map_err(|refusal| results::error(refusal, None))?, true))
    }

    async fn update_task(&self, request: UpdateTaskParams, context: Context) -> Result<(), ErrorData> {
        let ((catalog, client), answers) =
            (self.catalog_and_client(&context), request.input_responses.into_iter().collect());
        catalog
            .answer_task(&request.task_id, answers, &client)
            .boxed()
            .await
            .map_err(|refusal| results::error(refusal, None))
    }

    async fn cancel_task(&self, request: CancelTaskParams, context: Context) -> Result<(), ErrorData> {
        let (catalog, client) = self.catalog_and_client(&context);
        catalog.cancel_task(&request.task_id, &client).boxed().await.map_err(|refusal| results::error(refusal, None))
    }

    async fn set_level(&self, request: SetLevelRequestParams, context: Context) -> Result<(), ErrorData> {
        self.session.lock().log_level = Some(request.level);
        self.subscriptions.follow_logs(self.catalog(&context), self.session.clone(), context.peer);
        Ok(())
    }

    async fn list_resources(&self, _: Page, context: Context) -> Result<ListResourcesResult, ErrorData> {
        let catalog = self.catalog(&context);
        let resources = [results::list::<Resource>(catalog.resources()), self.endpoint.app_resources(&catalog)];
        listing("resources", resources.into_iter().flatten().collect(), &context)
    }

    async fn list_resource_templates(
        &self,
        _: Page,
        context: Context,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        listing("resourceTemplates", results::list::<ResourceTemplate>(self.catalog(&context).templates()), &context)
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: Context,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let uri = request.uri.as_str();
        let given = Continuation { answers: request.input_responses, request_state: request.request_state };
        let result = match self.endpoint.read_app(&self.catalog(&context), uri) {
            Some(app) => app,
            None => match self.run_exchange(&context, Operation::Read(uri), given).await? {
                Step::Ask(questions) => return Ok(ReadResourceResponse::InputRequired(questions)),
                Step::Done(read) => json!(read.map_err(|refusal| results::error(refusal, Some(uri)))?),
            },
        };
        Ok(carry::<ReadResourceResult>("contents", &Complete::cacheable(result, is_modern(&context)))?.into())
    }

    async fn list_prompts(&self, _: Page, context: Context) -> Result<ListPromptsResult, ErrorData> {
        listing("prompts", results::list::<Prompt>(self.catalog(&context).prompts()), &context)
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        context: Context,
    ) -> Result<GetPromptResponse, ErrorData> {
        let (name, arguments) = (request.name, json!(request.arguments));
        let given = Continuation { answers: request.input_responses, request_state: request.request_state };
        let prompt = match self.run_exchange(&context, Operation::Prompt(&name, &arguments), given).await? {
            Step::Ask(questions) => return Ok(GetPromptResponse::InputRequired(questions)),
            Step::Done(prompt) => prompt.map_err(|refusal| results::error(refusal, None))?,
        };
        Ok(carry::<GetPromptResult>("messages", &Complete::new(prompt, is_modern(&context)))?.into())
    }

    async fn complete(&self, request: CompleteRequestParams, context: Context) -> Result<CompleteResult, ErrorData> {
        let params = json!({ "ref": request.r#ref, "argument": request.argument, "context": request.context });
        let (catalog, client) = self.catalog_and_client(&context);
        let completed = context.ct.run_until_cancelled(catalog.complete(params, &client)).await;
        carry("completion", &Complete::new(Answer::whole(completed.unwrap_or_default()), is_modern(&context)))
    }

    async fn subscribe(&self, request: SubscribeRequestParams, context: Context) -> Result<(), ErrorData> {
        self.subscriptions.add(&self.catalog(&context), request.uri, &self.endpoint.caller_of(&context), context.peer)
    }

    async fn unsubscribe(&self, request: UnsubscribeRequestParams, _: Context) -> Result<(), ErrorData> {
        self.subscriptions.remove(&request.uri);
        Ok(())
    }

    /// Who asks is not known here, so whether a resource exists must not show.
    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(requested.clone())
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        subscriptions::listen(&self.endpoint, &context).await
    }
}
