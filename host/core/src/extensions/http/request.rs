//! A handler's arguments as a request, and what a redirect makes of that request.

use std::time::Duration;

use nexus_reactor::{ExtensionCall, ExtensionError, shorten};
use reqwest::header::{self, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, Response};
use serde_json::Value as Json;
use url::Url;

use crate::extensions::failed;

/// These say where a request goes or where it ends, which is not the handler's to say.
const RESERVED_HEADERS: [HeaderName; 5] =
    [header::HOST, header::CONTENT_LENGTH, header::TRANSFER_ENCODING, header::CONNECTION, header::UPGRADE];

/// A `HeaderMap` panics when it is full, and the host adds headers of its own.
const MAX_HEADERS: usize = 1000;

pub struct Request {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Option<String>,
    pub timeout: Duration,
}

impl Request {
    pub fn new(call: &ExtensionCall, base: Option<&str>) -> Result<Self, ExtensionError> {
        let argument = |position: usize| call.arguments.get(position).unwrap_or(&Json::Null);
        let (method, url, body, options) = match call.method.as_str() {
            "request" => (
                argument(0)["method"].as_str().unwrap_or("GET"),
                &argument(0)["url"],
                &argument(0)["body"],
                argument(0),
            ),
            method @ ("post" | "put" | "patch") => (method, argument(0), argument(1), argument(2)),
            method => (method, argument(0), &Json::Null, argument(1)),
        };
        // TRACE would echo the headers that the host adds, and CONNECT would open a tunnel.
        let method = method
            .to_ascii_uppercase()
            .parse()
            .ok()
            .filter(|method| ![Method::TRACE, Method::CONNECT].contains(method));
        let mut headers = headers(&options["headers"])?;
        let body = match body {
            Json::Null => None,
            Json::String(text) => Some(text.clone()),
            data => {
                headers.entry(header::CONTENT_TYPE).or_insert(HeaderValue::from_static("application/json"));
                Some(data.to_string())
            }
        };
        // Without one of its own, a request has the limit on every extension call.
        let timeout = options["timeout"]
            .as_f64()
            .filter(|ms| *ms > 0.0)
            .and_then(|ms| Duration::try_from_secs_f64(ms / 1000.0).ok());
        Ok(Self {
            method: method.ok_or_else(|| failed("that is not a method that can be sent; use GET, POST or the like"))?,
            url: absolute(
                url.as_str().ok_or_else(|| failed(format!("{} needs a URL, as a string", call.method)))?,
                base,
                &call.panel,
            )?,
            headers,
            body,
            timeout: timeout.unwrap_or(Duration::MAX),
        })
    }

    /// Turns this into the request that a redirect asks for. Gives `false` if the response is not one.
    pub fn follow(&mut self, response: &Response) -> Result<bool, ExtensionError> {
        let status = response.status().as_u16();
        let Some(location) =
            response.headers().get(header::LOCATION).filter(|_| matches!(status, 301..=303 | 307 | 308))
        else {
            return Ok(false);
        };
        let next = self.url.join(&String::from_utf8_lossy(location.as_bytes()));
        let next = next.map_err(|error| failed(format!("{} redirects to an invalid URL: {error}", self.site())))?;
        if (status == 303 && self.method != Method::HEAD) || (status < 303 && self.method == Method::POST) {
            (self.method, self.body) = (Method::GET, None);
            self.headers.remove(header::CONTENT_TYPE);
        }
        if next.origin() != self.url.origin() {
            for credential in [header::AUTHORIZATION, header::COOKIE, header::PROXY_AUTHORIZATION] {
                self.headers.remove(credential);
            }
        }
        self.url = next;
        Ok(true)
    }

    /// For messages. The rest of a URL may hold a key.
    pub fn site(&self) -> String {
        shorten(&self.url.origin().ascii_serialization(), 300)
    }

    pub fn failure(&self, error: reqwest::Error) -> ExtensionError {
        let error = error.without_url();
        let cause = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source()).last();
        failed(format!("the request to {} failed: {}", self.site(), cause.unwrap_or(&error)))
    }
}

fn absolute(text: &str, base: Option<&str>, panel: &str) -> Result<Url, ExtensionError> {
    Url::options().base_url(base.and_then(|base| Url::parse(base).ok()).as_ref()).parse(text).map_err(|error| {
        match error {
            url::ParseError::RelativeUrlWithoutBase => failed(format!(
                "`{}` is a relative URL; give a whole one, or set base_url under [panels.{panel}]",
                shorten(text, 100)
            )),
            _ => failed(format!("`{}` is not a URL: {error}", shorten(text, 100))),
        }
    })
}

fn headers(given: &Json) -> Result<HeaderMap, ExtensionError> {
    if given.as_object().is_some_and(|given| given.len() > MAX_HEADERS) {
        return Err(failed(format!("a request may have at most {MAX_HEADERS} headers; send fewer")));
    }
    let mut headers = HeaderMap::new();
    for (name, value) in given.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
        let text = value.as_str().map_or_else(|| value.to_string(), String::from);
        let valid_name = HeaderName::try_from(name).ok().filter(|name| !RESERVED_HEADERS.contains(name));
        let added = valid_name
            .zip(HeaderValue::try_from(text).ok())
            .and_then(|(name, value)| headers.try_insert(name, value).ok());
        added.ok_or_else(|| {
            failed(format!("the header `{}` cannot be sent; it is reserved, or holds a line break", shorten(name, 100)))
        })?;
    }
    Ok(headers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_has_only_so_many_headers() {
        let given = |count: usize| Json::from_iter((0..count).map(|number| (format!("x-{number}"), "y")));
        assert!(headers(&given(MAX_HEADERS)).is_ok());
        assert!(headers(&given(MAX_HEADERS + 1)).is_err());
    }
}
