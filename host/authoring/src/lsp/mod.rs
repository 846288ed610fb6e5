//! The language server. It keeps the open texts, and `answers` turns what the checker knows of one into LSP's shapes.

mod answers;

use std::collections::HashMap;
use std::io;

use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use nexus_core::Limits;
use serde_json::{Value as Json, json};

use answers::OpenDocument;

/// Serves one editor on standard input and output, until it says `exit`.
pub fn serve(limits: &Limits, is_strict: bool) -> io::Result<()> {
    let (connection, threads) = Connection::stdio();
    let capabilities = json!({
        "textDocumentSync": { "openClose": true, "change": 1 },
        "completionProvider": { "triggerCharacters": ["<", ".", "$", ":", "\""] },
        "hoverProvider": true, "definitionProvider": true, "documentFormattingProvider": true,
        "codeActionProvider": { "codeActionKinds": ["quickfix"] },
    });
    connection.initialize(capabilities).map_err(io::Error::other)?;
    let mut texts: HashMap<String, OpenDocument> = HashMap::new();
    for message in &connection.receiver {
        let reply = match message {
            Message::Request(request) if connection.handle_shutdown(&request).map_err(io::Error::other)? => break,
            Message::Request(request) => answer(&texts, request).into(),
            Message::Notification(Notification { method, params }) => {
                let (document, changes) = (&params["textDocument"], params["contentChanges"].as_array());
                let (uri, text) = (
                    document["uri"].as_str().unwrap_or_default(),
                    changes.and_then(|all| all.last()).unwrap_or(document)["text"].as_str(),
                );
                match (method.as_str(), text) {
                    ("exit", _) => break,
                    ("textDocument/didOpen" | "textDocument/didChange", Some(text)) => {
                        texts.insert(uri.into(), OpenDocument::new(uri, text, limits, is_strict))
                    }
                    ("textDocument/didClose", _) => texts.remove(uri),
                    _ => continue,
                };
                let diagnostics = texts.get(uri).map(OpenDocument::diagnostics).unwrap_or_default();
                Notification::new(
                    "textDocument/publishDiagnostics".into(),
                    json!({ "uri": uri, "version": document["version"], "diagnostics": diagnostics }),
                )
                .into()
            }
            Message::Response(_) => continue,
        };
        connection.sender.send(reply).map_err(io::Error::other)?;
    }
    drop(connection);
    threads.join()
}

fn answer(texts: &HashMap<String, OpenDocument>, Request { id, method, params }: Request) -> Response {
    let answer: fn(&OpenDocument, &Json) -> Json = match method.as_str() {
        "textDocument/completion" => OpenDocument::completion,
        "textDocument/hover" => OpenDocument::hover,
        "textDocument/definition" => OpenDocument::definition,
        "textDocument/codeAction" => OpenDocument::code_actions,
        "textDocument/formatting" => OpenDocument::formatting,
        _ => return Response::new_err(id, ErrorCode::MethodNotFound as i32, format!("{method} is not supported")),
    };
    Response::new_ok(
        id,
        params["textDocument"]["uri"].as_str().and_then(|uri| texts.get(uri)).map(|open| answer(open, &params)),
    )
}
