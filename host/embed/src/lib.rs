//! The host behind the Python and Node packages, which run it as a child process.
//!
//! Both sides write one JSON object on each line. A request is `{id, method, params}`, and its answer is `{id, result}` or
//! `{id, error}`. `{id, cancel: true}` withdraws a request. The app's requests are in `request.rs`, and begin with `open`.
//! The host's only one is `extension`. Each package carries its own binary, so all this may change in any release.

mod error;
mod extension;
mod mcp;
mod peer;
mod request;
mod session;

use std::collections::HashMap;
use std::sync::Arc;

use nexus_core::HostBuilder;
use nexus_net::lines::{Line, Lines};
use tokio::io::AsyncRead;
use tokio::task::JoinSet;

use error::RequestError;
use peer::{Message, Peer};
use request::Request;
use session::Session;

/// A stored file travels as one line.
const MAX_LINE_BYTES: usize = 1 << 30;

/// Serves one app on standard input and output, until it closes the host or has gone. The app's options are added to those in `builder`.
pub async fn serve(builder: HostBuilder) {
    let (input, output) = nexus_mcp::standard_streams();
    let (peer, writing) = Peer::new(output);
    tokio::select! {
        () = read(builder, Lines::new(input, MAX_LINE_BYTES), peer) => {}
        () = writing => {}
    }
}

async fn read(builder: HostBuilder, mut lines: Lines<impl AsyncRead + Unpin>, peer: Arc<Peer>) {
    let (mut builder, mut opened) = (Some(builder), Err(RequestError::Closed));
    let (mut tasks, mut open_requests) = (JoinSet::new(), HashMap::new());
    while let Some(line) = lines.next().await {
        while tasks.try_join_next().is_some() {}
        let (id, request) = match &line {
            Line::Whole(bytes) => match Message::parse(bytes) {
                Some(Message::Request(id, request)) => (id, request),
                Some(Message::Answer(id, answer)) => {
                    peer.settle(id, answer);
                    continue;
                }
                Some(Message::Cancel(id)) => {
                    open_requests.remove(&id).inspect(tokio::task::AbortHandle::abort);
                    continue;
                }
                None => continue,
            },
            Line::TooLong { .. } => (line.id().unwrap_or_default(), Err(RequestError::TooLong)),
        };
        match (request, &opened) {
            (Ok(Request::Open(options)), _) if let Some(builder) = builder.take() => {
                opened = Session::open(builder, *options, &peer);
                peer.answer(id, opened.as_ref().map(drop));
            }
            (Err(error), _) if builder.take().is_some() => {
                peer.answer::<()>(id, Err(&error));
                opened = Err(error);
            }
            (Err(ref error), _) | (_, &Err(ref error)) => peer.answer::<()>(id, Err(error)),
            // Tasks are first polled in this order, which is then the order of calls that conflict.
            (Ok(request), Ok(session)) => {
                let is_last = matches!(request, Request::Close);
                let (answering, peer) = (session.answer(id, request), peer.clone());
                let task = tasks.spawn(async move {
                    peer.answer(id, answering.await.as_ref());
                    // The end of input may never come, since a process that the app has forked keeps it open.
                    if is_last {
                        peer.finish();
                    }
                });
                if open_requests.len() > 2 * tasks.len() {
                    open_requests.retain(|_, task| !task.is_finished());
                }
                open_requests.insert(id, task);
            }
        }
    }
}
