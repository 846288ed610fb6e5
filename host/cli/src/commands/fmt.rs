//! `nexus fmt`.

use std::path::Path;

use nexus_core::{Limits, files, source};

use crate::arguments::Fmt;
use crate::home;
use crate::terminal::{Failed, print_text};

pub fn run(Fmt { paths, check }: Fmt) -> Result<(), Failed> {
    let (limits, found) = (home::config()?.limits, source::find(&paths));
    let unreadable = found.errors.iter().map(|(_, error)| Err(error.into()));
    let results = found
        .files
        .iter()
        .filter(|path| !source::is_built(path))
        .map(|path| format_file(path, check, &limits))
        .chain(unreadable);
    if results.filter_map(Result::err).map(Failed::report).count() == 0 { Ok(()) } else { Err(Failed::Reported) }
}

fn format_file(path: &Path, check: bool, limits: &Limits) -> Result<(), Failed> {
    let (bytes, file) = (source::read(path, limits)?, path.display());
    let options =
        nexus_nxml::Options { max_bytes: limits.source_bytes, max_depth: limits.source_depth, ..Default::default() };
    let formatted = nexus_nxml::format(&bytes, &options).map_err(|diagnostics| {
        let first = diagnostics.first().map_or(String::new(), |found| {
            format!(":{}:{}: {}", found.position.line, found.position.column, found.message)
        });
        format!("{file}{first}; it was left as it is, and `nexus check` says more")
    })?;
    match (formatted == bytes, check) {
        (true, _) => Ok(()),
        (false, true) => print_text(&format!("{file} is not formatted; run `nexus fmt`\n")).and(Err(Failed::Reported)),
        (false, false) => Ok(files::replace(path, &formatted).map(|()| tracing::info!("formatted {file}"))?),
    }
}
