//! Texts that describe servers: our config, other clients' configs, OpenAPI documents, and a database's URL.

use std::fs;
use std::path::Path;

use nexus_clients::install::Installation;
use nexus_clients::known_clients::Client;
use nexus_clients::{Places, scan};
use nexus_core::Limits;
use nexus_core::config::Config;
use nexus_gateway::openapi::{Api, convert, parse};
use nexus_gateway::{Servers, mask};
use nexus_store::PostgresStore;
use percent_encoding::percent_decode;

/// Any config is refused, or its servers can be listed and their lists written.
pub fn config(input: &[u8]) {
    let Ok(config) = Config::of_text(Path::new("home"), &String::from_utf8_lossy(input)) else { return };
    _ = nexus_discovery::options::Options::of(&config);
    _ = (nexus_server::Settings::of(&config), nexus_clients::Options::of(&config));
    for settings in Servers::of(&config).iter().flat_map(|servers| servers.servers.values()) {
        toml::to_string(&mask::settings(settings)).unwrap();
        _ = (settings.target(), settings.exact_target(), settings.variables());
    }
}

/// The first byte picks a client, and the rest is its config. Installing into it loses no server, or changes nothing.
pub fn clients(input: &[u8]) {
    let Some((choice, text)) = input.split_first() else { return };
    let (client, folder) = (Client::ALL[usize::from(*choice) % Client::ALL.len()], tempfile::tempdir().unwrap());
    let place = |name: &str| folder.path().join(name);
    let places = Places { user: place("user"), apps: place("apps"), variable: |_| None, project: place("project") };
    let file = client.user_files(&places).remove(0);
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(&file, text).unwrap();

    let before = scan(&places);
    serde_json::to_string(&before).unwrap();
    before.servers.iter().for_each(|server| _ = server.imported());

    let (name, command) = ("fuzzed".to_owned(), "/bin/nexus".to_owned());
    let installation = Installation { client, name, command, args: vec!["serve".into()], env: Default::default() };
    if installation.write(&file, false).is_err() {
        return assert_eq!(fs::read(&file).unwrap(), text);
    }
    let after = scan(&places);
    assert!(before.servers.iter().all(|server| after.servers.iter().any(|kept| kept.name == server.name)));
}

/// Any document is refused, or gives tools with distinct names that can be stored and read back.
pub fn openapi(input: &[u8]) {
    let Ok(document) = parse(&String::from_utf8_lossy(input)) else { return };
    let Ok((api, _)) = convert(&document, "https://api.example/v1/openapi.json".parse().ok().as_ref()) else { return };
    let stored = serde_json::to_string(&api).unwrap();
    serde_json::from_str::<Api>(&stored).unwrap();
    let (stored, mut names) = (serde_json::to_value(&api).unwrap(), std::collections::HashSet::new());
    for operation in stored["operations"].as_array().unwrap() {
        assert!(names.insert(operation["name"].as_str().unwrap()));
        assert_eq!(operation["input_schema"]["type"], "object");
    }
}

/// The input is what follows the password in a URL. No refusal quotes that password. Opening a store contacts nothing.
pub fn postgres(input: &[u8]) {
    const PASSWORD: &str = "Zq7-not-for-the-log";
    let decoded = percent_decode(input).decode_utf8_lossy();
    // These would have it read whichever file the input names. libFuzzer learns the password from the comparison below.
    if ["sslrootcert", "sslcert", PASSWORD].iter().any(|word| decoded.contains(*word)) {
        return;
    }
    let url = format!("postgres://ann:{PASSWORD}@{}", String::from_utf8_lossy(input));
    if let Err(error) = PostgresStore::open(&url, &Limits::default()) {
        assert!(!error.to_string().contains(PASSWORD), "{error}");
    }
}
