//! Asks a source on the web: through a cache, and with regard for its rate limit.

use std::path::PathBuf;
use std::time::Duration;

use nexus_net::address::AddressPolicy;
use nexus_net::redirect::{self, Follow};
use nexus_net::response::Reply;
use nexus_net::secrets::Secrets;
use nexus_net::urls;
use parking_lot::Mutex;
use reqwest::{RequestBuilder, Response};
use serde_json::Value as Json;
use url::Url;

use crate::PipelineError;
use crate::context::Context;
use crate::fetch::{self, MAX_DOCUMENT_BYTES};

const ATTEMPTS: usize = 3;
const MAX_CACHED: usize = 200;

pub struct Web<'a> {
    pub context: &'a Context,
    pub headers: Vec<(&'static str, String)>,
    /// What went wrong where an older answer stood in.
    pub stale_warning: Mutex<Option<String>>,
}

impl<'a> Web<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self { context, headers: Vec::new(), stale_warning: Mutex::default() }
    }

    /// The JSON object at a URL, which must have `member` unless that is empty.
    pub async fn get(&self, url: &str, query: &[(&str, &str)], member: &str) -> Result<Json, PipelineError> {
        self.get_sound(url, query, member, |_| Ok(())).await
    }

    /// The same, where a reply that `check` refuses is a failure, and so is not cached.
    pub async fn get_sound(
        &self,
        url: &str,
        query: &[(&str, &str)],
        member: &str,
        check: fn(&Json) -> Result<(), PipelineError>,
    ) -> Result<Json, PipelineError> {
        let mut url = urls::web_url(url).ok_or_else(|| PipelineError::failed("its address is not a URL"))?;
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        let asked = async {
            let json = self.ask(&url).await?.json().unwrap_or_default();
            check(&json)?;
            let is_sound = json.is_object() && (member.is_empty() || json.get(member).is_some());
            is_sound.then_some(json).ok_or_else(|| {
                PipelineError::failed("its reply is not in the format of that service; check its address")
            })
        };
        self.cached(url.as_str(), asked).await
    }

    /// What `asked` gave for this key a short while ago, or gives now.
    pub async fn cached(
        &self,
        key: &str,
        asked: impl Future<Output = Result<Json, PipelineError>>,
    ) -> Result<Json, PipelineError> {
        let life = Duration::from_secs(self.context.options.cache_minutes.saturating_mul(60));
        if life.is_zero() {
            return asked.await;
        }
        let path =
            self.context.home.join(format!("discovery/cache/{}.json", &nexus_reactor::sha256([key.as_bytes()])[..32]));
        let read = || serde_json::from_slice::<Json>(&std::fs::read(&path).ok()?).ok();
        let age = path.metadata().and_then(|metadata| metadata.modified()).ok().and_then(|time| time.elapsed().ok());
        if let Some(fresh) = age.filter(|age| *age < life).and_then(|_| read()) {
            return Ok(fresh);
        }
        match asked.await {
            Ok(json) => {
                let text = json.to_string();
                drop(tokio::task::spawn_blocking(move || keep(path, &text)).await);
                Ok(json)
            }
            Err(error) => read()
                .inspect(|_| *self.stale_warning.lock() = Some(format!("{error}; an older answer is used")))
                .ok_or(error),
        }
    }

    async fn ask(&self, url: &Url) -> Result<Reply, PipelineError> {
        let client = &fetch::client(url, AddressPolicy::Private)?;
        for attempt in 1.. {
            let request = self
                .headers
                .iter()
                .fold(client.get(url.clone()), |request, (name, value)| request.header(*name, value));
            let send = |request| fetch::send(RequestBuilder::from_parts(client.clone(), request));
            // Its token is for that site alone.
            let response = redirect::follow(request.build().map_err(PipelineError::failed)?, Follow::SameOrigin, send);
            let response = response.await?.map_err(PipelineError::failed)?;
            match pause_wanted(&response) {
                _ if response.status().is_success() => {
                    return Reply::read(response, MAX_DOCUMENT_BYTES).await.map_err(PipelineError::failed);
                }
                Some(pause) if attempt < ATTEMPTS && pause <= self.context.options.timeout() / 4 => {
                    tokio::time::sleep(pause).await
                }
                Some(pause) => {
                    return Err(PipelineError::Failed(format!(
                        "its rate limit is reached; try again in {} s",
                        pause.as_secs().max(1)
                    )));
                }
                _ => {
                    let mut secrets = Secrets::default();
                    self.headers.iter().for_each(|(name, value)| drop(secrets.fill_for(name, value)));
                    return Err(fetch::refusal(response, &secrets).await);
                }
            }
        }
        unreachable!("the last attempt returns")
    }
}

/// How long a source that limits its rate wants us to wait.
fn pause_wanted(response: &Response) -> Option<Duration> {
    let number = |name: &str| response.headers().get(name)?.to_str().ok()?.trim().parse::<u64>().ok();
    let until_reset = number("x-ratelimit-reset").filter(|_| number("x-ratelimit-remaining") == Some(0));
    let seconds =
        number("retry-after").or(until_reset.map(|reset| reset.saturating_sub(nexus_reactor::now_ms() / 1000)));
    match response.status().as_u16() {
        429 => Some(seconds.unwrap_or(60)),
        403 | 503 => seconds,
        _ => None,
    }
    .map(Duration::from_secs)
}

/// A cache that cannot be written only makes the next search slower.
fn keep(path: PathBuf, text: &str) -> Option<()> {
    nexus_files::make_private_folder(path.parent()?)
        .and_then(|()| nexus_files::replace(&path, text.as_bytes()))
        .ok()?;
    let entries = path.parent()?.read_dir().ok()?.flatten();
    let mut entries =
        Vec::from_iter(entries.filter_map(|entry| Some((entry.metadata().ok()?.modified().ok()?, entry.path()))));
    entries.sort();
    entries.iter().rev().skip(MAX_CACHED).try_for_each(|(_, oldest)| std::fs::remove_file(oldest)).ok()
}
