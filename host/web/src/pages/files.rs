//! A stored file, for a page to show or to save. Whatever is in it, it never runs in the page's origin.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::header::{
    CACHE_CONTROL, CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_SECURITY_POLICY, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::request::Parts;
use axum::http::{HeaderName, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::stream::try_unfold;
use nexus_core::CallError;
use nexus_reactor::FileReader;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::{Pages, permissions, uncovered};

#[derive(serde::Deserialize)]
pub struct FilePath {
    nexus_panel: String,
    nexus_file: String,
}

pub async fn download(State(pages): State<Arc<Pages>>, Path(path): Path<FilePath>, request: Parts) -> Response {
    let (FilePath { nexus_panel: id, nexus_file: file }, caller) = (path, pages.caller_of(&request));
    let Some(panel) = pages.host.panel(&id).filter(|_| permissions(&request).covers(&id)) else { return uncovered() };
    let uri = format!("nexus://{id}/files/{file}");
    match panel.with_caller(caller.clone()).reactor().open_file(&uri, &caller, true).await {
        Ok(reader) => streamed(reader),
        Err(error @ (CallError::NotFound(_) | CallError::InvalidArgument(_))) => {
            (StatusCode::NOT_FOUND, format!("{error}\n")).into_response()
        }
        Err(error) => (StatusCode::SERVICE_UNAVAILABLE, format!("{error}\n")).into_response(),
    }
}

fn streamed(reader: FileReader) -> Response {
    let file = &reader.file;
    // As anything else, it could be loaded as a script or a style sheet of this origin.
    let r#type = file.r#type.split(';').next().filter(|r#type| r#type.starts_with("image/"));
    let headers = [
        (CONTENT_TYPE, r#type.unwrap_or("application/octet-stream").into()),
        (CONTENT_LENGTH, file.size.to_string()),
        (
            CONTENT_DISPOSITION,
            format!("attachment; filename*=UTF-8''{}", utf8_percent_encode(&file.name, NON_ALPHANUMERIC)),
        ),
        (CONTENT_SECURITY_POLICY, "default-src 'none'; style-src 'unsafe-inline'; img-src data:; sandbox".into()),
        (X_CONTENT_TYPE_OPTIONS, "nosniff".into()),
        (HeaderName::from_static("cross-origin-resource-policy"), "same-origin".into()),
        (CACHE_CONTROL, "private, no-cache".into()),
    ];
    let pieces = try_unfold((reader, 0), |(reader, offset)| async move {
        let piece = reader.piece(offset).await?;
        let next = offset + piece.len() as u64;
        Ok::<_, CallError>((next > offset).then_some((piece, (reader, next))))
    });
    (headers, Body::from_stream(pieces)).into_response()
}
