//! MCP on standard input and output.
//!
//! rmcp's own transport falls short in three ways that matter here. It runs each request as a task, which loses
//! their order; it gives calls five seconds once input has ended; and it leaves some bad requests unanswered.

mod calls;
mod startup;
mod streams;

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use nexus_net::lines::{Line, Lines};
use nexus_reactor::Reservation;
use nexus_web::body::BodyError;
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, ClientRequest, ErrorData, GetExtensions, RequestId, ServerJsonRpcMessage,
};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use rmcp::{RoleServer, ServiceExt};
use tokio::io::AsyncRead;
use tokio::sync::{mpsc, watch};

use crate::backpressure::open_request::OpenRequests;
use crate::backpressure::output::Output;
use crate::connection::Connection;
use crate::{Endpoint, admission, results, verbatim};
use calls::Calls;
pub use streams::standard_streams;

/// How long the reader keeps the thread while input is waiting.
const TURN: Duration = Duration::from_micros(500);

/// Serves one client until its input ends or the endpoint is closed, and the calls under way are answered.
pub async fn serve_stdio(endpoint: &Endpoint) -> io::Result<()> {
    let (input, output) = standard_streams();
    let (output, writing) = Output::start(output, endpoint.closing.clone());
    // The end of input is no reason to give up on a client that reads slowly.
    let (served_by, endpoint) = (endpoint, &Endpoint { closing: endpoint.closing.child_token(), ..endpoint.clone() });
    // What waits in the channel counts among the open requests.
    let (connection, open_requests, (to_rmcp, messages)) =
        (Connection::new(Arc::new(endpoint.clone())), OpenRequests::new(output.clone()), mpsc::unbounded_channel());
    let calls = Calls::new(&connection, output.clone(), open_requests.clone());
    let handshake = Handshake::default();
    let reader = Reader {
        endpoint: endpoint.clone(),
        output: output.clone(),
        open_requests,
        calls,
        to_rmcp,
        handshake: handshake.clone(),
    };
    let reading = tokio::spawn(reader.read(Lines::new(input, endpoint.catalog.max_request_bytes())));
    let served = match connection.serve(Stdio { messages, output, handshake }).await {
        Ok(running) => running.waiting().await.map(drop).map_err(io::Error::other),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(io::Error::other(error)),
    };
    reading.abort();
    writing.finish().await;
    served_by.close();
    served
}

/// The id of an `initialize` request, until it is answered.
type Handshake = watch::Sender<Option<RequestId>>;

struct Reader {
    endpoint: Endpoint,
    output: Output,
    open_requests: Arc<OpenRequests>,
    calls: Arc<Calls>,
    to_rmcp: mpsc::UnboundedSender<ClientJsonRpcMessage>,
    handshake: Handshake,
}

impl Reader {
    async fn read(self, mut lines: Lines<impl AsyncRead + Unpin>) {
        let read_all = async {
            let mut yielded = Instant::now();
            while let Some(mut line) = self.next_line(&mut lines).await {
                let Some(reservation) = self.admit(&mut line).await else { continue };
                let for_rmcp = match line {
                    Line::Whole(bytes) => self.calls.take(bytes, &reservation).map(Line::Whole),
                    too_long => Some(too_long),
                };
                let is_forwarded = for_rmcp.map(|line| self.forward(&line, reservation)).is_some();
                if is_forwarded {
                    // A script sends its calls without waiting for the handshake, and they need what it says.
                    drop(self.handshake.subscribe().wait_for(Option::is_none).await);
                }
                // Calls that never wait would keep their own answers from being written.
                if is_forwarded || (lines.has_more() && yielded.elapsed() > TURN) {
                    tokio::task::yield_now().await;
                    yielded = Instant::now();
                }
            }
        };
        self.endpoint.closing.run_until_cancelled(read_all).await;
        self.endpoint.close();
        self.open_requests.all_answered().await;
    }

    /// The next line, once there is room for what comes of it. `None` at the end of input.
    async fn next_line(&self, lines: &mut Lines<impl AsyncRead + Unpin>) -> Option<Line> {
        self.output.room().await;
        self.open_requests.room().await;
        lines.next().await
    }

    /// Gives `None` if the line is refused, and answers it then.
    async fn admit(&self, line: &mut Line) -> Option<Reservation> {
        let Line::Whole(bytes) = line else { return Some(Reservation::default()) };
        match admission::admit(&self.endpoint.catalog, bytes).await {
            Ok((reservation, mended)) => {
                mended.into_iter().for_each(|mended| *bytes = mended);
                if self.endpoint.host.is_starting() {
                    Box::pin(startup::wait(&self.endpoint.host, bytes)).await;
                }
                Some(reservation)
            }
            Err(error) => {
                self.output.push(&admission::refusal(bytes, error, !self.calls.has_legacy_client())?);
                None
            }
        }
    }

    fn forward(&self, line: &Line, reservation: Reservation) {
        let Some(mut message) = self.parse(line) else { return };
        match &mut message {
            ClientJsonRpcMessage::Request(request) => {
                if matches!(request.request, ClientRequest::InitializeRequest(_)) {
                    self.handshake.send_replace(Some(request.id.clone()));
                }
                request.request.extensions_mut().insert(self.open_requests.admit(reservation));
            }
            ClientJsonRpcMessage::Notification(notice) => {
                if let ClientNotification::CancelledNotification(cancelled) = &notice.notification {
                    cancelled.params.request_id.iter().for_each(|id| self.calls.cancel(id));
                }
                notice.notification.extensions_mut().insert(self.open_requests.admit(reservation));
            }
            // Before its first request, rmcp would end the connection over an answer that nobody waits for.
            _ if !self.calls.has_legacy_client() => return,
            _ => {}
        }
        drop(self.to_rmcp.send(message));
    }

    fn parse(&self, line: &Line) -> Option<ClientJsonRpcMessage> {
        let error = match line {
            Line::Whole(bytes) => match serde_json::from_slice(bytes) {
                Ok(message) => return Some(message),
                Err(error) if error.is_data() => ErrorData::invalid_request("this is not an MCP message", None),
                Err(error) => ErrorData::parse_error(format!("this cannot be read as JSON: {error}"), None),
            },
            Line::TooLong { .. } => ErrorData::invalid_request(
                BodyError::TooLong(self.endpoint.catalog.max_request_bytes()).to_string(),
                None,
            ),
        };
        // Without an id, nobody is waiting for an answer.
        match line.id() {
            Some(id) => self.output.push(&results::to_text(&ServerJsonRpcMessage::error(error, Some(id)))),
            None => tracing::warn!("ignored a line of input: {}", error.message),
        }
        None
    }
}

struct Stdio {
    messages: mpsc::UnboundedReceiver<ClientJsonRpcMessage>,
    output: Output,
    handshake: Handshake,
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.output.push(&verbatim::unpack(results::to_text(&message)));
        let answered = match &message {
            ServerJsonRpcMessage::Response(response) => Some(&response.id),
            ServerJsonRpcMessage::Error(error) => error.id.as_ref(),
            _ => None,
        };
        self.handshake.send_if_modified(|open| open.take_if(|id| answered == Some(id)).is_some());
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
        self.messages.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
