//! `nexus pack`, and the command that a bundle runs.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use nexus_authoring::bundle::{self, Bundle, Platform};
use nexus_core::config::Config;
use nexus_server::{Exposure, Home, HostOptions, ServeOptions};

use super::{Needs, build, open};
use crate::arguments::{Hosting, Pack, ServeBundle, Target};
use crate::home::home;
use crate::terminal::{self, Failed};

/// Above even a build with debugging information.
const MAX_BINARY_BYTES: u64 = 2 << 30;

pub async fn pack(Pack { file, output, mut binary }: Pack) -> Result<(), Failed> {
    if let Some(output) = output.as_ref().filter(|output| output.extension() != Some("mcpb".as_ref())) {
        return Err(Failed::Usage(format!(
            "clients take only a name that ends in .mcpb, and not {}",
            output.display()
        )));
    }
    if binary.is_empty() {
        binary.push(std::env::current_exe()?);
    }
    let mut binaries = BTreeMap::new();
    for path in &binary {
        let (platform, bytes) = read_binary(path)?;
        if binaries.insert(platform, bytes).is_some() {
            return Err(format!(
                "a bundle has one binary for each system, and {} is a second for {}",
                path.display(),
                platform.name()
            )
            .into());
        }
    }

    let target = Target { file, hosting: Hosting { memory: true, ..Hosting::default() } };
    let opened = open(&target, Needs::EveryState).await?;
    let panel = &opened.panel;
    let (program, built) = (panel.reactor().program(), build::whole(&opened).await?);
    let configured = home().config()?.panels.remove(panel.id()).unwrap_or_default();
    let (zip, settings) =
        Bundle { program: &program, built: &built, configured: &configured, binaries: &binaries }.pack()?;
    let output = output.unwrap_or_else(|| format!("{}.mcpb", panel.id()).into());
    nexus_files::replace(&output, &zip)?;

    if nexus_nxml::without_private_defaults(program.text()) != program.text() {
        tracing::warn!("whoever has the bundle can read the defaults of the panel's private keys");
    }
    if !program.panel.routes.is_empty() {
        tracing::warn!("a bundle is served on stdio, so nothing can reach the panel's routes");
    }
    let platforms = Vec::from_iter(binaries.keys().map(|platform| platform.name())).join(", ");
    let settings = if settings.is_empty() { "none".into() } else { settings.join("; ") };
    tracing::info!("it runs on {platforms}, and its settings are: {settings}");
    terminal::print_text(&format!("{}\n", output.display()))
}

/// Looks at the start and the size of a file before it reads the rest.
fn read_binary(path: &Path) -> Result<(Platform, Vec<u8>), String> {
    let unreadable = |error: std::io::Error| format!("cannot read {}: {error}", path.display());
    let refusal = |why: &str| format!("{} {why}; name the `nexus` inside a release's archive", path.display());
    let (file, mut bytes) = (std::fs::File::open(path).map_err(unreadable)?, Vec::new());
    (&file).take(4).read_to_end(&mut bytes).map_err(unreadable)?;
    let platform = Platform::of(&bytes).ok_or_else(|| refusal("is no program"))?;
    if file.metadata().map_err(unreadable)?.len() > MAX_BINARY_BYTES {
        return Err(refusal(&format!("is larger than {} GiB", MAX_BINARY_BYTES >> 30)));
    }
    (&file).read_to_end(&mut bytes).map_err(unreadable)?;
    Ok((platform, bytes))
}

pub async fn serve(ServeBundle { folder, home: name, host, hosts, read, write }: ServeBundle) -> Result<(), Failed> {
    // Clients replace a bundle's folder at each update, so its data is kept elsewhere.
    let bundle_home = home().folder()?.join("bundles").join(name);
    nexus_files::make_private_folder(&bundle_home)?;
    nexus_files::replace(&Config::path(&bundle_home), &std::fs::read(folder.join(bundle::CONFIG))?)?;

    let switched_on = host.iter().filter_map(|host| host.strip_suffix("=true"));
    // For a setting that was left empty, some clients pass its placeholder.
    let is_set = |value: &&str| !value.is_empty() && !value.starts_with("${user_config.");
    let folders = |given: Vec<String>| given.iter().map(String::as_str).filter(is_set).map(Into::into).collect();
    let host = HostOptions {
        allow_net: switched_on.chain(hosts.split([',', ' ']).filter(is_set)).map(String::from).collect(),
        allow_read: folders(read),
        allow_write: folders(write),
        way_to_grant: Some(|_, wanted| {
            format!("the person can allow {wanted} in this app's settings, in their MCP client")
        }),
        guarded_home: home().folder.clone(),
        ..HostOptions::default()
    };
    let options = ServeOptions {
        paths: vec![folder.join(bundle::PANEL)],
        address: None,
        exposure: Exposure::default(),
        host,
        adopt: true,
        caller: None,
        compact: false,
        author: false,
        shows_diagnostics: false,
    };
    super::serve::serve_in(&Home { folder: Some(bundle_home), store_url: None, ..home().clone() }, options).await
}
