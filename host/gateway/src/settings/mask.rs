//! The secrets that are written into a server's settings.

use nexus_net::secrets::redact::{MASK, argument, url, value};
use nexus_net::secrets::{Secrets, is_secret_name};

use crate::Settings;

/// The secrets that are spelt out in a command's arguments.
pub(crate) fn secrets_in_arguments(settings: &Settings) -> Secrets {
    let mut secrets = Secrets::default();
    for (written, shown) in settings.args.iter().zip(self::settings(settings).args) {
        for (word, _) in written.split(' ').zip(shown.split(' ')).filter(|(_, shown)| shown.contains(MASK)) {
            match word.split_once('=').filter(|(name, _)| !name.contains('/')).unwrap_or(("", word)) {
                (_, value) if value.contains("://") || value.contains("${") => drop(secrets.fill(value)),
                (name, _) if nexus_net::secrets::is_ordinary_name(name) => {}
                (_, value) => drop(secrets.keep(value)),
            }
        }
    }
    secrets
}

/// Settings that are fit to be shown.
pub fn settings(settings: &Settings) -> Settings {
    let mut masked = settings.clone();
    masked.env.values_mut().chain(masked.headers.values_mut()).for_each(|text| *text = value(text));
    masked.oauth.client_secret.iter_mut().chain(&mut masked.oauth.private_key).for_each(|text| *text = value(text));
    masked
        .url
        .iter_mut()
        .chain(&mut masked.urls)
        .chain(&mut masked.fallback_urls)
        .for_each(|address| *address = url(address));
    let mut before = "";
    // An argument may be a whole command line, for a shell.
    for (shown, written) in
        masked.args.iter_mut().chain(&mut masked.command).zip(settings.args.iter().chain(&settings.command))
    {
        let words = written.split(' ').map(|word| {
            let is_announced = before.strip_suffix(':').is_some_and(is_secret_name)
                || ["bearer", "basic"].iter().any(|scheme| before.to_ascii_lowercase().ends_with(scheme));
            let masked = if is_announced { value(word) } else { argument(before, &nexus_reactor::shorten(word, 2048)) };
            before = word;
            masked
        });
        *shown = Vec::from_iter(words).join(" ");
    }
    masked
}
