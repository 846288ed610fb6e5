//! What a handler knows of the job or the request that it runs for.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The job that a call is an attempt of.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Job {
    /// It is the same in every attempt.
    pub id: String,
    /// From 1.
    pub attempt: u32,
}

/// The request that a route's handler answers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// Its method, in capitals.
    pub method: String,
    /// Its path below the panel's, still percent-encoded.
    pub path: String,
    /// Each parameter's text, or a list of them if it came more than once.
    pub query: serde_json::Map<String, serde_json::Value>,
    /// Its headers, by their names in lower case.
    pub headers: BTreeMap<String, String>,
    /// Its body.
    #[serde(skip)]
    pub body: Vec<u8>,
}

/// An answer to a request, in place of the JSON of a handler's result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Response {
    /// Its status.
    pub status: u16,
    /// The names and values of its headers.
    pub headers: Vec<(String, String)>,
    /// Its body.
    pub body: Vec<u8>,
}
