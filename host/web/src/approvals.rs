//! The page on which a person approves. It holds nothing itself: its script has the admin sign in, and uses the API.

use axum::http::StatusCode;
use axum::http::header::WWW_AUTHENTICATE;
use axum::response::IntoResponse;
use axum::routing::get;
use axum::{Extension, Router};
use nexus_catalog::Permissions;

use crate::pages::served;

const PAGE: &str = include_str!("../assets/approvals/approvals.html");
const SCRIPT: &str = include_str!("../dist/approvals.js");
const STYLE: &str = include_str!("../assets/approvals/approvals.css");

/// The route `/approvals`, and what it loads.
pub fn router() -> Router {
    let page = async |permissions: Option<Extension<Permissions>>| match permissions {
        Some(Extension(Permissions::Everything)) => served("text/html; charset=utf-8", PAGE),
        _ => (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], served("text/html; charset=utf-8", PAGE))
            .into_response(),
    };
    Router::new()
        .route("/approvals", get(page))
        .route("/assets/approvals.js", get(async || served("text/javascript; charset=utf-8", SCRIPT)))
        .route("/assets/approvals.css", get(async || served("text/css; charset=utf-8", STYLE)))
}
