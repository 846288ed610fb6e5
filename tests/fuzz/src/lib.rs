//! A target for each parser. It takes any bytes, and panics if the parser does, or if a promise about the result is broken.
//!
//! `inputs/TARGET` holds each target's seeds, and every input that once made it fail. `cargo test` runs those.

mod background;
mod guest;
mod host;
mod intl;
mod modules;
mod panels;
mod rows;
mod settings;

/// Takes one input.
pub type Target = fn(&[u8]);

/// The targets, by name.
pub const TARGETS: [(&str, Target); 15] = [
    ("nxml", panels::nxml),
    ("bindings", panels::bindings),
    ("tokens", panels::tokens),
    ("built", panels::loaded),
    ("config", settings::config),
    ("clients", settings::clients),
    ("openapi", settings::openapi),
    ("guest", guest::requests),
    ("modules", modules::modules),
    ("intl", intl::requests),
    ("collections", rows::collections),
    ("exports", rows::exports),
    ("routes", background::routes),
    ("cron", background::cron),
    ("postgres", settings::postgres),
];

#[test]
fn the_seeds_and_the_findings_pass() {
    for (name, target) in TARGETS {
        let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("inputs").join(name);
        for file in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let input = std::fs::read(&file).unwrap();
            assert!(std::panic::catch_unwind(|| target(&input)).is_ok(), "{} fails", file.display());
        }
    }
}
