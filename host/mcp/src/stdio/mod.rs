//! MCP on standard input and output.
//!
//! rmcp's own transport falls short in three ways that matter here. It runs each request as a task, which loses
//! their order; it gives calls five seconds once input has ended; and it leaves some bad requests unanswered.

mod arrival;
mod output;

use std::io;
use std::sync::Arc;

use nexus_core::lines::{Line, Lines};
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, ErrorData, GetExtensions, ServerJsonRpcMessage};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use rmcp::{RoleServer, ServiceExt};
use tokio::io::AsyncRead;

use crate::Endpoint;
use crate::connection::Connection;
pub use arrival::Arrival;
use arrival::Arrivals;
use output::Output;

/// What an open read counts as. Its answer can be the whole state, so only a few are taken on at once.
const READ_BYTES: usize = 8 << 20;

/// Serves one client until its input ends or the endpoint is closed, and the calls under way are answered.
pub async fn serve_stdio(endpoint: &Endpoint) -> io::Result<()> {
    let (input, output) = rmcp::transport::io::stdio_pipes();
    let (output, writing) = Output::start(output);
    let lines = Lines::new(input, endpoint.catalog.max_request_bytes());
    let transport = Stdio { lines, output, arrivals: Arc::default(), endpoint: endpoint.clone(), has_ended: false };
    let served = match Connection::new(Arc::new(endpoint.clone())).serve(transport).await {
        Ok(running) => running.waiting().await.map(drop).map_err(io::Error::other),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(io::Error::other(error)),
    };
    writing.finish().await;
    served
}

struct Stdio<R> {
    lines: Lines<R>,
    output: Output,
    arrivals: Arc<Arrivals>,
    endpoint: Endpoint,
    has_ended: bool,
}

impl<R: AsyncRead + Unpin + Send> Stdio<R> {
    /// The next line, once there is room for what comes of it. `None` at the end of input.
    async fn next_line(&mut self) -> Option<Line> {
        let line = async {
            self.output.room().await;
            self.arrivals.room().await;
            self.lines.next().await
        };
        self.endpoint.closing.run_until_cancelled(line).await?
    }

    fn parse(&self, line: &Line) -> Option<ClientJsonRpcMessage> {
        let error = match line {
            Line::Whole(bytes) => match serde_json::from_slice(bytes) {
                Ok(message) => return Some(message),
                Err(error) if error.is_data() => ErrorData::invalid_request("this is not an MCP message", None),
                Err(error) => ErrorData::parse_error(format!("this cannot be read as JSON: {error}"), None),
            },
            Line::TooLong { .. } => {
                let most = self.endpoint.catalog.max_request_bytes();
                ErrorData::invalid_request(
                    format!("the request is over {most} bytes; send less, or raise `value_bytes` under [limits]"),
                    None,
                )
            }
        };
        // Without an id, nobody is waiting for an answer.
        match line.id() {
            Some(id) => self.output.push(&ServerJsonRpcMessage::error(error, Some(id))),
            None => tracing::warn!("ignored a line of input: {}", error.message),
        }
        None
    }
}

impl<R: AsyncRead + Unpin + Send> Transport<RoleServer> for Stdio<R> {
    type Error = io::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.output.push(&message);
        // Only notices wait for a slow reader. Answers are bounded by reading no more requests.
        let output = matches!(message, ServerJsonRpcMessage::Notification(_)).then(|| self.output.clone());
        async move {
            if let Some(output) = output {
                output.room().await;
            }
            Ok(())
        }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        while !self.has_ended
            && let Some(line) = self.next_line().await
        {
            let Some(mut message) = self.parse(&line) else { continue };
            if let ClientJsonRpcMessage::Request(request) = &mut message {
                let is_call = matches!(request.request, ClientRequest::CallToolRequest(_));
                let is_read = matches!(request.request, ClientRequest::ReadResourceRequest(_));
                let bytes = line.size() + if is_read { READ_BYTES } else { 0 };
                request.request.extensions_mut().insert(self.arrivals.admit(bytes, is_call));
            }
            return Some(message);
        }
        self.has_ended = true;
        self.endpoint.close();
        self.arrivals.all_answered().await;
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
