//! `nexus new`.

use std::fs;
use std::io::Write;
use std::path::Path;

use nexus_authoring::templates;

use crate::arguments::New;
use crate::terminal::Failed;

pub fn run(New { name, template }: New) -> Result<(), Failed> {
    let (folder, stem) =
        (name.parent().unwrap_or(Path::new("")), name.file_name().unwrap_or_default().to_string_lossy());
    let id = stem.strip_suffix(".nxml").unwrap_or(&stem);
    if !nexus_nxml::is_valid_id(id) {
        return Err(Failed::Usage(format!(
            "`{id}` cannot be a panel's id; use up to 32 letters, digits, `-` and single `_`, as in {}",
            nexus_nxml::id_from_stem(id)
        )));
    }
    let files =
        Vec::from_iter(templates::files(&template, id).into_iter().map(|(path, text)| (folder.join(path), text)));
    if let Some((taken, _)) = files.iter().find(|(path, _)| path.symlink_metadata().is_ok()) {
        return Err(format!("{} exists; choose another name", taken.display()).into());
    }
    for (path, text) in &files {
        let write = || {
            fs::create_dir_all(path.with_file_name(""))
                .and_then(|()| fs::File::create_new(path)?.write_all(text.as_bytes()))
        };
        write().map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    }
    let file = files[0].0.display();
    tracing::info!("wrote {file}; next:");
    if template == "rust" {
        tracing::info!("  (cd {} && cargo build --release --target wasm32-unknown-unknown)", folder.join(id).display());
    }
    tracing::info!("  nexus test {file}\n  nexus dev {file}\n  nexus install CLIENT {file}");
    Ok(())
}
