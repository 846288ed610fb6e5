//! The stage `browser`: gets a page of documentation as a person would see it, and finds the API in it.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use nexus_net::address::AddressPolicy;
use nexus_net::variables::BASIC_VARIABLES;
use serde_json::json;
use tokio::io::AsyncReadExt;
use url::Url;

use super::docs_page::{self, DocsPage};
use super::{Found, Introspection};
use crate::context::Context;
use crate::llm::Model;
use crate::{PipelineError, fetch};

const PROGRAMS: [&str; 5] = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome.exe"];
const ELSEWHERE: [&str; 2] = [
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
];
const FLAGS: [&str; 10] = [
    "--headless",
    "--dump-dom",
    "--virtual-time-budget=5000",
    "--disable-gpu",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-extensions",
    "--host-resolver-rules=MAP 169.254.* ~NOTFOUND",
];
const NOTHING_SHOWN: &str = "it showed nothing; as root, and in many containers, it cannot start its sandbox, so run Nexus as another \
    user, or trust the page and set chromium_no_sandbox = true under [server_discovery_pipeline.introspection]";
/// The rest of a page is not read.
const MAX_PAGE_BYTES: usize = 8 << 20;
/// Of the specs that a page links to. Failing those, endpoints are taken from its text, and then the model is asked.
const MAX_LINKS_TRIED: usize = 5;
const TASK: &str = "You read the documentation of a web API. Give {\"endpoints\":[{\"method\":\"GET\",\"url\":\"/path/{id}?query=\",\"summary\":\"\"}]}, \
    with only the endpoints that the text describes.";

pub async fn introspect(context: &Context, url: &Url) -> Result<Introspection, PipelineError> {
    let (options, policy, mut warnings) = (&context.options, AddressPolicy::of(url).await, Vec::new());
    let (url, mut html) = fetch::within(options.timeout(), fetch::document(url, policy, None)).await?;
    match options.introspection.chromium.clone().or_else(installed) {
        Some(chromium) => {
            match fetch::within(options.timeout(), render(&chromium, &url, options.introspection.chromium_no_sandbox))
                .await
            {
                Ok(rendered) => html = rendered,
                Err(error) => warnings.push(format!("the page was read as plain HTML, since Chromium failed: {error}")),
            }
        }
        None => warnings.push("the page was read as plain HTML, since Chromium is not installed".into()),
    }
    html.truncate(html.floor_char_boundary(MAX_PAGE_BYTES));
    let address = url.clone();
    let reading = async {
        tokio::task::spawn_blocking(move || DocsPage::read(&html, &address)).await.map_err(PipelineError::failed)
    };
    let mut page = fetch::within(options.timeout(), reading).await?;
    for link in page.spec_links.iter().take(MAX_LINKS_TRIED) {
        match fetch::within(options.timeout(), super::spec(link, policy, None)).await {
            Ok(found) => return Ok(from_page(found, warnings)),
            Err(error) => warnings.push(format!("{} is no spec: {error}", link.path())),
        }
    }
    if let Some(model) = Model::of(options).filter(|_| page.endpoints.is_empty()) {
        let answer = model.ask(TASK, &json!({ "text": nexus_reactor::shorten(&page.text, 24_000) })).await?;
        page.endpoints.extend(answer["endpoints"].as_array().into_iter().flatten().filter_map(|endpoint| {
            docs_page::Endpoint::new(
                endpoint["method"].as_str()?,
                endpoint["url"].as_str()?,
                endpoint["summary"].as_str().unwrap_or_default(),
            )
        }));
    }
    if page.endpoints.is_empty() {
        warnings.insert(0, "the page links to no OpenAPI spec, and shows no endpoint such as GET /things".into());
        return Err(PipelineError::Failed(warnings.join("; ")));
    }
    warnings.push("these tools were guessed from the page's text, so their arguments may be incomplete".into());
    Ok(from_page(Introspection::of_openapi(&page.as_openapi(), Some(url.as_str()))?, warnings))
}

fn from_page(mut found: Introspection, warnings: Vec<String>) -> Introspection {
    if let Found::Api(api) = &mut found.found {
        api.is_from_page = true;
    }
    found.warnings.extend(warnings);
    found
}

fn installed() -> Option<PathBuf> {
    let folders = Vec::from_iter(
        std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).filter(|folder| folder.is_absolute()),
    );
    let on_path = PROGRAMS.iter().flat_map(|program| folders.iter().map(move |folder| folder.join(program)));
    on_path.chain(ELSEWHERE.map(PathBuf::from)).find(|path| path.is_file())
}

/// It runs with an empty profile, and without our environment.
async fn render(chromium: &Path, url: &Url, no_sandbox: bool) -> Result<String, PipelineError> {
    let profile = tempfile::tempdir()?;
    let mut command = tokio::process::Command::new(chromium);
    let passed = BASIC_VARIABLES.into_iter().chain(["https_proxy", "http_proxy", "no_proxy"]);
    command
        .env_clear()
        .envs(passed.filter_map(|name| Some((name, std::env::var_os(name)?))))
        .env("HOME", profile.path());
    command.args(FLAGS).arg(format!("--user-data-dir={}", profile.path().display()));
    command.args(no_sandbox.then_some("--no-sandbox"));
    command.arg(url.as_str()).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true);
    let (mut child, mut html) = (command.spawn().map_err(PipelineError::failed)?, Vec::new());
    if let Some(output) = child.stdout.take() {
        output.take(MAX_PAGE_BYTES as u64).read_to_end(&mut html).await?;
    }
    drop(child.kill().await);
    if html.is_empty() { Err(PipelineError::failed(NOTHING_SHOWN)) } else { Ok(String::from_utf8_lossy(&html).into()) }
}
