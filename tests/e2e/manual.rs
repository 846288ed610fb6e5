//! The panels that ship, and those in the manual, are clean.

use std::fs;

use serde_json::json;

use crate::support::{Scratch, repository};

#[test]
fn the_shipped_panels_have_no_findings_under_strict() {
    let output = Scratch::new().command("check --strict --json").arg(repository().join("panels")).output().unwrap();
    assert_eq!(
        serde_json::from_slice::<serde_json::Value>(&output.stdout).unwrap(),
        json!({ "valid": true, "diagnostics": [] })
    );
}

#[test]
fn the_panels_in_the_manual_have_no_findings() {
    let scratch = Scratch::new();
    let pages = fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    for page in pages.filter(|path| path.is_file()).chain([repository().join("README.md")]) {
        let text = fs::read_to_string(&page).unwrap();
        let blocks = text.split("```xml\n").skip(1).filter_map(|rest| rest.split("```").next());
        for (number, example) in blocks.filter(|block| block.starts_with("<NexusPanel")).enumerate() {
            scratch.write(&format!("examples/{}-{number}.nxml", page.file_stem().unwrap().display()), example);
        }
    }
    assert_eq!(scratch.json("check --json examples")["diagnostics"], json!([]));
}
