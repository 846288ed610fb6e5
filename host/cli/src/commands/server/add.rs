//! `nexus server add`.

use std::collections::BTreeSet;
use std::path::Path;

use nexus_core::config::Config;
use nexus_core::source;
use nexus_discovery::options::Options;
use nexus_gateway::config_edit::edit;
use nexus_gateway::{Settings, npm};
use nexus_net::secrets::redact;

use crate::arguments::AddServer;
use crate::terminal::Failed;

/// The ids of the panels in the home, which no server may have as its name.
pub fn panel_ids(home: &Path, config: &Config) -> BTreeSet<String> {
    let id = |path: &std::path::PathBuf| {
        let (program, _) = source::check(&source::read(path, &config.limits).ok()?, path, false, &config.limits);
        Some(program?.id().to_owned())
    };
    source::find(&[home.join("panels")]).files.iter().filter_map(id).collect()
}

fn warn_of_ungranted_folders(name: &str, settings: &Settings) {
    let named =
        settings.args.iter().filter_map(|word| Path::new(word).canonicalize().ok()).filter(|path| path.is_dir());
    let is_granted = |folder: &Path| {
        settings.allow_read.iter().chain(&settings.allow_write).any(|granted| folder.starts_with(granted))
    };
    for folder in named.filter(|folder| settings.is_confined() && !is_granted(folder)) {
        tracing::warn!(
            "the command names the folder {}, which it may not read; add that to `allow_read` under [servers.{name}]",
            folder.display()
        );
    }
}

pub async fn run(home: &Path, config: &Config, server: AddServer) -> Result<(), Failed> {
    let AddServer {
        name,
        mut command,
        npm,
        url,
        fallback_url,
        env,
        header: headers,
        cwd,
        include,
        exclude,
        replicas,
        sandbox,
        grants,
        client,
    } = server;
    if panel_ids(home, config).contains(&name) {
        return Err(format!(
            "a panel in {} has the id `{name}`; give the server another name",
            home.join("panels").display()
        )
        .into());
    }
    // The server will be started from elsewhere, so a relative path needs the folder that it was meant in.
    let is_relative = |word: &String| Path::new(word).is_relative() && Path::new(word).exists();
    let cwd = cwd.or_else(|| command.iter().any(is_relative).then(|| ".".into()));
    let cwd = cwd.map(|folder| {
        folder.canonicalize().map_err(|error| format!("cannot use the folder {}: {error}", folder.display()))
    });
    if let Some(package) = npm {
        command.splice(..0, npm::command(&npm::pinned(&package, Options::of(config)?.npm_registry()).await?));
    }
    let header = |text: &String| {
        let (name, value) =
            text.split_once([':', '=']).ok_or_else(|| Failed::Usage("write --header as 'NAME: VALUE'".into()))?;
        Ok::<_, Failed>((name.trim().to_owned(), value.trim().to_owned()))
    };
    let variable = |text: &String| {
        text.split_once('=')
            .map_or_else(|| (text.clone(), format!("${{{text}}}")), |(name, value)| (name.into(), value.into()))
    };
    let (mut words, (url, urls)) =
        (command.into_iter(), if url.len() == 1 { (url.first().cloned(), Vec::new()) } else { (None, url) });
    let mut settings = Settings {
        urls,
        replicas,
        allow_read: grants.allow_read,
        allow_write: grants.allow_write,
        allow_net: grants.allow_net,
        oauth: super::sign_in::with_client(Default::default(), client),
        command: words.next(),
        args: words.collect(),
        env: env.iter().map(variable).collect(),
        cwd: cwd.transpose()?.map(|folder| folder.display().to_string()),
        url,
        fallback_urls: fallback_url,
        headers: headers.iter().map(header).collect::<Result<_, _>>()?,
        include_tools: Some(include).filter(|patterns| !patterns.is_empty()),
        exclude_tools: exclude,
        ..Settings::default()
    };
    settings.sandbox = (sandbox || !settings.grants().is_empty()).then_some(true);
    edit(home, |draft| draft.add(&name, &settings))?;
    warn_of_ungranted_folders(&name, &settings);
    for (key, _) in settings
        .env
        .iter()
        .chain(&settings.headers)
        .filter(|(key, value)| redact::is_secret(key, value) && !value.contains("${"))
    {
        tracing::warn!(
            "the value of {key} now stands in the config; to keep it out, name a variable as '${{NAME}}', in single quotes"
        );
    }
    tracing::info!("added {name}: {}; try it with `nexus server check {name}`", settings.target());
    Ok(())
}
