//! Reads a page of documentation: the specs that it links to, and the endpoints in its text.

use nexus_gateway::openapi;
use nexus_net::urls;
use scraper::{Html, Node};
use serde_json::{Value as Json, json};
use url::Url;

const METHODS: [&str; 5] = ["GET", "POST", "PUT", "PATCH", "DELETE"];
const BLOCKS: [&str; 15] =
    ["p", "div", "li", "tr", "pre", "br", "h1", "h2", "h3", "h4", "h5", "dt", "dd", "section", "title"];
const MAX_ENDPOINTS: usize = 500;

pub struct DocsPage {
    title: String,
    pub text: String,
    /// The likeliest first.
    pub spec_links: Vec<Url>,
    pub endpoints: Vec<Endpoint>,
}

pub struct Endpoint {
    method: String,
    origin: Option<String>,
    /// With each parameter as `{name}`.
    path: String,
    query: Vec<String>,
    summary: String,
}

fn bare(word: &str) -> &str {
    word.trim_start_matches(['"', '\'', '`', '(']).trim_end_matches(['"', '\'', '`', ')', '.', ',', ';', ':'])
}

impl Endpoint {
    pub fn new(method: &str, address: &str, summary: &str) -> Option<Self> {
        let (address, query) = address.split_once('?').unwrap_or((address, ""));
        let start = if urls::web_url(address).is_some() { address.match_indices('/').nth(2)?.0 } else { 0 };
        let (origin, path) = address.split_at(start);
        let segment = |part: &str| match part
            .strip_prefix(':')
            .or(part.strip_prefix('<').and_then(|rest| rest.strip_suffix('>')))
        {
            Some(name) => format!("{{{name}}}"),
            None => part.into(),
        };
        (METHODS.contains(&method.to_ascii_uppercase().as_str()) && path.starts_with('/') && path.len() < 500).then(
            || Self {
                method: method.to_ascii_lowercase(),
                origin: Some(origin.to_owned()).filter(|origin| !origin.is_empty()),
                path: Vec::from_iter(path.split('/').map(segment)).join("/"),
                query: query
                    .split('&')
                    .filter_map(|pair| pair.split('=').next())
                    .filter(|name| !name.is_empty())
                    .map(String::from)
                    .collect(),
                summary: nexus_reactor::shorten(summary, 200),
            },
        )
    }
}

impl DocsPage {
    pub fn read(html: &str, url: &Url) -> Self {
        let (mut title, mut text, mut links) = (String::new(), String::new(), Vec::new());
        let document = Html::parse_document(html);
        for node in document.tree.root().descendants() {
            let parent = node.parent().and_then(|parent| parent.value().as_element()).map(|parent| parent.name());
            match (node.value(), parent) {
                (Node::Element(element), _) => {
                    text.extend(
                        BLOCKS
                            .contains(&element.name())
                            .then_some('\n')
                            .or(["td", "span", "code"].contains(&element.name()).then_some(' ')),
                    );
                    links.extend(["href", "spec-url", "data-url"].iter().filter_map(|name| element.attr(name)));
                }
                // Swagger UI and its kin are told of their spec in a script.
                (Node::Text(script), Some("script")) => {
                    links.extend(script.split(['"', '\'', '`']).filter(|piece| !piece.contains(char::is_whitespace)))
                }
                (Node::Text(_), Some("style")) => {}
                (Node::Text(words), Some("title")) if title.is_empty() => title = words.trim().into(),
                (Node::Text(words), _) => text.push_str(words),
                _ => {}
            }
        }
        let is_telling = |link: &Url| {
            ["openapi", "swagger", "api-docs"].iter().any(|word| link.path().to_ascii_lowercase().contains(word))
        };
        let links = links
            .into_iter()
            .filter(|link| link.len() < 2000 && link.contains(['.', '/']))
            .filter_map(|link| urls::web_url(url.join(link).ok()?.as_str()));
        let is_likely = |link: &Url| {
            openapi::is_named_as_spec(link)
                || (is_telling(link) && !link.path().contains('.') && link.path() != url.path())
        };
        let mut spec_links = Vec::from_iter(links.filter(is_likely).take(1000));
        spec_links.sort_by_cached_key(|link| (!is_telling(link), !openapi::is_named_as_spec(link), link.to_string()));
        spec_links.dedup();
        Self { title, endpoints: endpoints(&text), text, spec_links }
    }

    /// The address after the words "base URL".
    fn base_url(&self) -> Option<&str> {
        let after = &self.text[self.text.to_ascii_lowercase().find("base url")?..];
        after.split_whitespace().take(12).map(bare).find(|word| urls::web_url(word).is_some())
    }

    pub fn as_openapi(&self) -> Json {
        let base =
            self.base_url().or(self.endpoints.iter().find_map(|endpoint| endpoint.origin.as_deref())).unwrap_or("/");
        let mut document =
            json!({ "openapi": "3.1.0", "info": { "title": self.title }, "servers": [{ "url": base }], "paths": {} });
        for Endpoint { method, origin, path, query, summary } in &self.endpoints {
            let parameters = Vec::from_iter(
                query.iter().map(|name| json!({ "name": name, "in": "query", "schema": { "type": "string" } })),
            );
            let mut operation = json!({ "summary": summary, "parameters": parameters });
            origin.iter().for_each(|origin| operation["servers"] = json!([{ "url": origin }]));
            if !["get", "delete"].contains(&method.as_str()) {
                operation["requestBody"] =
                    json!({ "content": { "application/json": { "schema": { "type": "object" } } } });
            }
            if document["paths"][path][method].is_null() {
                document["paths"][path][method] = operation;
            }
        }
        document
    }
}

/// A method in capitals and then an address. The rest of the line, or else the next, says what it does.
fn endpoints(text: &str) -> Vec<Endpoint> {
    let lines = text.lines().map(|line| Vec::from_iter(line.split_whitespace())).filter(|words| !words.is_empty());
    let words =
        Vec::from_iter(lines.enumerate().flat_map(|(line, words)| words.into_iter().map(move |word| (line, word))));
    let found = (0..words.len()).filter(|at| METHODS.contains(&words[*at].1)).filter_map(|at| {
        let (rest, address) = (words.get(at + 2..)?, bare(words[at + 1].1));
        let summary = rest.iter().take(40).take_while(|(line, word)| *line == rest[0].0 && !METHODS.contains(word));
        Endpoint::new(
            words[at].1,
            address,
            Vec::from_iter(summary.map(|(_, word)| *word)).join(" ").trim_start_matches(['-', '–', '—', ':', ' ']),
        )
    });
    found.take(MAX_ENDPOINTS).collect()
}
