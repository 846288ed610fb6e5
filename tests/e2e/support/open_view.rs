//! An App's session, driven without a browser. It speaks the same messages as a page's.

use nexus_catalog::Catalog;
use nexus_core::tool_names::Naming;
use nexus_core::{Caller, Host, Panel};
use nexus_web::Apps;
use serde_json::{Value as Json, json};

use super::{TIMEOUT, builder, panel_with_view};

pub struct OpenView {
    apps: Apps,
    catalog: Catalog,
    pub session: Json,
    pub source: Json,
    pub root: Json,
    /// All that it was sent.
    pub heard: Vec<Json>,
}

pub async fn host_with(keys: &[&str], logic: &str, view: &str) -> (Host, Panel) {
    let host = builder().build().unwrap();
    let panel = host.load(panel_with_view(keys, logic, view)).await.unwrap_or_else(|error| panic!("{error}"));
    (host, panel)
}

fn apply(node: &mut Json, patch: &Json) {
    patch.get("props").into_iter().for_each(|props| node["props"] = props.clone());
    if let Some(order) = patch["order"].as_array() {
        let old = node["children"].as_array().cloned().unwrap_or_default();
        let part = |entry: &Json| match (entry[0].as_u64(), entry[1].as_u64()) {
            (Some(start), Some(count)) => old[start as usize..][..count as usize].to_vec(),
            _ => vec![entry.clone()],
        };
        node["children"] = order.iter().flat_map(part).collect();
    }
    for (index, patch) in patch["children"].as_object().into_iter().flatten() {
        apply(&mut node["children"][index.parse::<usize>().unwrap()], patch);
    }
    node.as_object_mut().unwrap().retain(|_, member| *member != json!([]) && *member != json!({}));
}

impl OpenView {
    pub async fn of(host: &Host) -> Self {
        let mut view = Self {
            apps: Apps::new(host),
            catalog: Catalog::new(host, Naming::Own),
            session: Json::Null,
            source: Json::Null,
            root: Json::Null,
            heard: Vec::new(),
        };
        view.send(json!([])).await;
        view
    }

    pub async fn send(&mut self, messages: Json) -> Vec<Json> {
        let request = json!({ "panel": "p", "session": self.session, "messages": messages });
        let reply = self.apps.poll(&self.catalog, &request, &Caller::new("person")).await.unwrap();
        self.session = reply["value"]["session"].clone();
        let messages = reply["value"]["messages"].as_array().unwrap().clone();
        for message in &messages {
            match message["type"].as_str().unwrap() {
                "view" => (self.source, self.root) = (message["source"].clone(), message["root"].clone()),
                "patch" => apply(&mut self.root, &message["patch"]),
                _ => {}
            }
        }
        self.heard.extend(messages.clone());
        messages
    }

    pub async fn until(&mut self, mut messages: Json, is_awaited: impl Fn(&Json) -> bool) -> Json {
        let deadline = std::time::Instant::now() + TIMEOUT;
        loop {
            if let Some(awaited) =
                self.send(std::mem::replace(&mut messages, json!([]))).await.into_iter().find(&is_awaited)
            {
                return awaited;
            }
            assert!(std::time::Instant::now() < deadline);
            tokio::time::sleep(std::time::Duration::from_millis(5)).await;
        }
    }

    pub async fn operate(&mut self, mut message: Json) -> Json {
        message["id"] = json!(1);
        self.until(json!([message]), |message| message["type"] == "done").await
    }

    pub async fn click(&mut self, at: &Json) -> Json {
        self.operate(json!({ "type": "event", "at": at, "event": { "type": "click" } })).await
    }

    pub async fn enter(&mut self, at: &Json, value: &str) -> Json {
        self.operate(json!({ "type": "input", "at": at, "value": value })).await
    }

    /// The addresses of the controls of one type, in order.
    pub fn controls(&self, r#type: &str) -> Vec<Json> {
        let (mut found, mut pending) = (Vec::new(), vec![(&self.root, Vec::new())]);
        while let Some((node, mut rows)) = pending.pop() {
            rows.extend(node["props"].get("row"));
            if node["type"] == r#type {
                found.push(json!({ "source": self.source, "component": node["props"]["component"], "rows": rows }));
            }
            pending.extend(node["children"].as_array().into_iter().flatten().rev().map(|child| (child, rows.clone())));
        }
        found
    }
}
