//! `nexus server login` and `logout`.

use std::io::{self, IsTerminal};
use std::path::Path;
use std::time::Duration;

use nexus_gateway::config_edit::edit;
use nexus_gateway::{Authorizer, Gateway, Grant, OAuthSettings, Settings, SignIns};
use nexus_net::secrets::redact;
use nexus_store::Records;
use tokio::sync::mpsc;

use crate::arguments::{Login, OAuthClient};
use crate::terminal::{Failed, plain, print_text};

const SIGN_IN_TIMEOUT: Duration = Duration::from_secs(600);

/// The settings with what the options say.
pub fn with_client(settings: OAuthSettings, options: OAuthClient) -> OAuthSettings {
    if options.client_secret.as_ref().is_some_and(|secret| !secret.contains("${")) {
        tracing::warn!(
            "the client's secret will stand in the config; to keep it out, name a variable as '${{NAME}}', in single quotes"
        );
    }
    OAuthSettings {
        grant: options.client_credentials.then_some(Grant::ClientCredentials).or(settings.grant),
        client_id: options.client_id.or(settings.client_id),
        client_secret: options.client_secret.or(settings.client_secret),
        redirect_uri: options.redirect_uri.or(settings.redirect_uri),
        ..settings
    }
}

pub async fn login(
    home: &Path,
    mut settings: Settings,
    Login { name, scope, no_open, client, .. }: Login,
) -> Result<(), Failed> {
    if !settings.is_remote() {
        return Err(format!("`{name}` is a program, and has no sign-in; give it its key in `env`").into());
    }
    let before = settings.oauth.clone();
    settings.oauth = with_client(settings.oauth, client);
    settings.check(&name)?;
    if settings.oauth != before {
        edit(home, |draft| draft.set_oauth(&name, &settings.oauth))?;
        tracing::info!("these options are kept in the config, under [servers.{name}.oauth]");
    }
    let gateway = crate::home::home().gateway(crate::home::home().records()?)?;
    let (authorizers, mut pasted, mut has_failed) = (gateway.authorizers(&name, &settings), None, false);
    if authorizers.is_empty() {
        return Err(format!("`{name}` has credentials in its `headers` or its URL, or its URL needs a variable; see `nexus server check {name}`").into());
    }
    for authorizer in &authorizers {
        let place = if authorizers.len() > 1 {
            format!("{name} at {}", redact::url(authorizer.url().as_str()))
        } else {
            name.clone()
        };
        match sign_in(authorizer, &scope, no_open, &mut pasted).await {
            Ok(()) => tracing::info!("signed in to {place}"),
            Err(reason) => {
                tracing::error!("cannot sign in to {place}: {}", plain(&reason.to_string()));
                has_failed = true;
            }
        }
    }
    if has_failed { Err(Failed::Reported) } else { Ok(()) }
}

async fn sign_in(
    authorizer: &Authorizer,
    scopes: &[String],
    no_open: bool,
    pasted: &mut Option<mpsc::Receiver<String>>,
) -> Result<(), Box<dyn std::error::Error>> {
    let Some(mut login) = authorizer.login(scopes).await? else { return Ok(()) };
    tracing::info!(
        "Sign in at this address. If your browser is on another machine, paste the address that it ends at here."
    );
    drop(print_text(&format!("{}\n", login.page())));
    if !no_open {
        open_browser(login.page().as_str());
    }
    let (lines, mut late) =
        (pasted.get_or_insert_with(lines_of_input), std::pin::pin!(tokio::time::sleep(SIGN_IN_TIMEOUT)));
    loop {
        let address = tokio::select! {
            address = login.redirect() => address,
            Some(line) = lines.recv() => line,
            () = &mut late => return Err(format!("no answer came within {} minutes", SIGN_IN_TIMEOUT.as_secs() / 60).into()),
        };
        if login.ends_at(&address) {
            return Ok(login.finish(&address).await?);
        } else if !address.trim().is_empty() {
            tracing::warn!(
                "that is not where this sign-in ends; paste the whole address from the browser, even if its page did not load"
            );
        }
    }
}

/// The address has been printed, so a browser that does not start is no failure.
fn open_browser(url: &str) {
    match std::env::var("BROWSER").ok().filter(|browser| !browser.is_empty()) {
        Some(browser) => drop(open::with_detached(url, browser)),
        None if io::stderr().is_terminal() && std::env::var_os("SSH_CONNECTION").is_none() => {
            drop(open::that_detached(url))
        }
        None => {}
    }
}

fn lines_of_input() -> mpsc::Receiver<String> {
    let (sender, lines) = mpsc::channel(1);
    std::thread::spawn(move || {
        io::stdin().lines().map_while(Result::ok).try_for_each(|line| sender.blocking_send(line))
    });
    lines
}

/// Gives whether anybody was signed in.
pub async fn logout(
    gateway: &Gateway,
    records: &Records,
    name: &str,
    settings: Option<&Settings>,
) -> Result<bool, Failed> {
    for authorizer in settings.iter().flat_map(|settings| gateway.authorizers(name, settings)) {
        if let Err(error) = authorizer.revoke().await {
            tracing::warn!(
                "the tokens of {name} are forgotten here, but could not be revoked: {}",
                plain(&error.to_string())
            );
        }
    }
    Ok(SignIns::from(records.clone()).forget(name).await?)
}
