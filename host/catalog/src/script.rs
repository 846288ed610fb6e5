//! `nexus_run`: a script whose only way out is the tools that its caller may call.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use nexus_net::exact_numbers;
use nexus_reactor::{CallError, Extension, ExtensionCall, ExtensionError, Outcome, shorten};
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::{Value as Json, json};

use crate::{Answer, Catalog, Client};

pub const NAME: &str = "nexus_run";
const MAX_ERROR_CHARS: usize = 300;

/// A call that a script has made.
#[derive(Clone, Serialize)]
struct Call {
    tool: String,
    /// `None` if the script ended first, so that the call was cancelled, and may or may not have taken effect.
    success: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    /// Whether the result had more than the script was given.
    #[serde(skip)]
    is_cut: bool,
}

#[derive(Clone)]
struct Tools {
    catalog: Catalog,
    client: Client,
    /// The last is one too many if the script went over the limit, and was not made.
    calls: Arc<Mutex<Vec<Call>>>,
}

impl Catalog {
    pub(crate) async fn run_script(&self, code: &str, client: &Client) -> Answer {
        // The script cannot stop for a question or a task and go on later, and it is no App.
        let client = Client { permissions: client.permissions.clone(), ..client.caller.clone().into() };
        let (tools, most) =
            (Tools { catalog: self.clone(), client, calls: Arc::default() }, self.host.limits().script_calls);
        let ended = self.host.run_script(code, &tools.client.caller, Arc::new(tools.clone())).await;
        let mut calls = std::mem::take(&mut *tools.calls.lock());
        let error = match ended {
            _ if calls.len() > most => CallError::ResourceLimit(
                format!("the script made over {most} calls; make fewer, or raise `script_calls` under [limits]").into(),
            ),
            Ok(outcome) => return success(outcome, calls),
            // A script has no `timeout_ms` to raise, and the time that its tools run counts as its own.
            Err(CallError::Timeout(mut failure)) => {
                failure.message =
                    format!("the script ran out of time after {} calls; do less in one script", calls.len());
                CallError::Timeout(failure)
            }
            Err(error) => error,
        };
        calls.truncate(most);
        Answer::of_error(error).edited(|object| object["calls"] = json!(calls))
    }
}

fn success(Outcome { value, logs, mut warnings, .. }: Outcome, calls: Vec<Call>) -> Answer {
    if value.is_none() && logs.is_empty() {
        warnings.push(format!("the script made {} calls and returned nothing; `code` is the body of a function, as in: return await tools.NAME({{}})", calls.len()));
    }
    let cut = BTreeSet::from_iter(calls.iter().filter(|call| call.is_cut).map(|call| &call.tool));
    warnings.extend(
        cut.iter()
            .map(|tool| format!("{tool} also gave content such as images or links, which only a direct call gets")),
    );
    let calls = if calls.iter().all(|call| call.success.is_some()) { Vec::new() } else { calls };
    let details = [("logs", json!(logs)), ("warnings", json!(warnings)), ("calls", json!(calls))];
    let details = details.into_iter().filter(|(_, list)| *list != json!([]));
    Answer::own(true, &Json::from_iter([("success", true.into()), ("value", value.into())].into_iter().chain(details)))
}

impl Extension for Tools {
    fn methods(&self) -> Vec<String> {
        vec!["call".into()]
    }

    fn call(&self, call: ExtensionCall) -> BoxFuture<'static, Result<Json, ExtensionError>> {
        let tools = self.clone();
        Box::pin(async move {
            let [Json::String(name), arguments] = &call.arguments[..] else {
                return Err(ExtensionError::Failed("call a tool as tools.NAME(args)".into()));
            };
            let number = tools.begin(name)?;
            let given = tools.call_tool(name, arguments).await;
            if let Some(call) = tools.calls.lock().get_mut(number) {
                call.is_cut = given["isCut"] == true;
                (call.success, call.error) = (
                    Some(given.get("error").is_none()),
                    given["error"].as_str().map(|text| shorten(text, MAX_ERROR_CHARS)),
                );
            }
            Ok(given)
        })
    }
}

impl Tools {
    fn begin(&self, tool: &str) -> Result<usize, ExtensionError> {
        let mut calls = self.calls.lock();
        calls.push(Call { tool: shorten(tool, 100), success: None, error: None, is_cut: false });
        match calls.len() > self.catalog.host.limits().script_calls {
            true => Err(ExtensionError::Denied(String::new())),
            false => Ok(calls.len() - 1),
        }
    }

    /// `{value, isCut?}`, or `{error, code}`.
    async fn call_tool(&self, name: &str, arguments: &Json) -> Json {
        let answer = match name {
            NAME => Answer::of_error(CallError::RecursionLimit("a script cannot run another; write a function".into())),
            _ if !arguments.is_object() => {
                Answer::of_error(CallError::InvalidArgument("give a tool its arguments as one object".into()))
            }
            _ => self
                .catalog
                .call(name, arguments, &self.client)
                .await
                .unwrap_or_else(|refusal| Answer::of_error(refusal.into())),
        };
        match answer {
            Answer::Whole(result) => of_relayed(exact_numbers::for_javascript(result.into())),
            own => {
                let mut object = own.into_object();
                if name == "nexus_read"
                    && let Err(error) = check_whole(&object, arguments)
                {
                    object = Answer::of_error(error).into_object();
                }
                let is_cut = object.get("content").is_some();
                let mut members = object.as_object_mut().map(std::mem::take).unwrap_or_default();
                members.retain(|key, _| ["value", "error", "code"].contains(&key.as_str()));
                members.insert("isCut".into(), is_cut.into());
                members.into()
            }
        }
    }
}

/// A script gets only the `value` of a read, and would take a part that it did not ask for as the whole.
fn check_whole(read: &Json, arguments: &Json) -> Result<(), CallError> {
    let given = match &read["value"] {
        Json::Array(items) => items.len(),
        Json::Object(members) => members.len(),
        Json::String(text) => text.chars().count(),
        _ => 0,
    };
    // A tool also takes a number that is written as a string.
    let offset = arguments["offset"].as_f64().or_else(|| arguments["offset"].as_str()?.trim().parse().ok());
    let end = (offset.unwrap_or(0.0) as u64).saturating_add(given as u64);
    let message = match read["total"].as_u64() {
        _ if read.get("outline").is_some() => {
            "the value is over 32 KiB; read it in parts, with pointer, where, fields, offset and limit".to_owned()
        }
        Some(total) if end < total && arguments["limit"].is_null() => {
            format!("this would give only {given} of {total}; name a `limit`, and read on with `offset`")
        }
        _ => return Ok(()),
    };
    Err(CallError::ResourceLimit(message.into()))
}

fn of_relayed(mut result: Json) -> Json {
    let blocks = result["content"].as_array().into_iter().flatten();
    let texts =
        Vec::from_iter(blocks.filter_map(|block| block["text"].as_str().or(block["resource"]["text"].as_str())));
    let is_cut = result["content"].get(texts.len()).is_some();
    let text = (!texts.is_empty()).then(|| texts.join("\n"));
    match (result["isError"] == true, result["structuredContent"].take(), text) {
        (true, data, text) => json!({ "error": text.unwrap_or_else(|| data.to_string()), "code": "UPSTREAM_ERROR" }),
        (_, Json::Null, Some(text)) => json!({ "value": text, "isCut": is_cut }),
        // An image or a link has no text, and must not pass for an empty result.
        (_, Json::Null, None) if result["content"].get(0).is_some() => json!({ "value": result["content"].take() }),
        (_, data, _) => json!({ "value": data, "isCut": is_cut }),
    }
}
