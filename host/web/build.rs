//! Joins the front end's modules into scripts and a style sheet for the pages, and one document for the App.
//!
//! The modules are written so that this is all the bundling they need: each import stands on one line, and no two
//! share a top-level name.

use std::io;
use std::path::{Path, PathBuf};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=assets");
    let out = PathBuf::from(std::env::var_os("OUT_DIR").unwrap_or_default());
    std::fs::write(out.join("page.js"), bundle(&["page"], "js")?)?;
    std::fs::write(out.join("page.css"), bundle(&["page"], "css")?)?;
    std::fs::write(out.join("approvals.js"), bundle(&["page", "approvals"], "js")?)?;
    let app = std::fs::read_to_string("assets/app/app.html")?;
    let app = app.replace("{{style}}", &bundle(&["app"], "css")?).replace("{{script}}", &bundle(&["app"], "js")?);
    std::fs::write(out.join("app.html"), app)
}

/// The renderer's files and then those of `folders`, each by name. Only the last folder's `main` is taken, and comes last.
fn bundle(folders: &[&str], extension: &str) -> io::Result<String> {
    let is_main = |file: &PathBuf| file.file_stem().is_some_and(|stem| stem == "main");
    let mut bundle = String::new();
    for folder in ["renderer"].iter().chain(folders) {
        let entries = std::fs::read_dir(Path::new("assets").join(folder))?;
        let mut files = entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        files.retain(|file| file.extension().is_some_and(|own| own == extension));
        files.retain(|file| !is_main(file) || folders.last() == Some(folder));
        files.sort_by_key(|file| (is_main(file), file.clone()));
        for file in files {
            for line in std::fs::read_to_string(file)?.lines().filter(|line| !line.starts_with("import ")) {
                bundle.extend([line.strip_prefix("export ").unwrap_or(line), "\n"]);
            }
        }
    }
    Ok(bundle)
}
