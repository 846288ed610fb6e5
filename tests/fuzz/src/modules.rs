//! Imported files: JavaScript, TypeScript, JSON and CSS.

use nexus_nxml::{Export, Module};

/// The first line is the file's name, and the rest is its text. What an ES module compiles to is a valid script, whose
/// exports name only imports that it has.
pub fn modules(input: &[u8]) {
    let input = String::from_utf8_lossy(input);
    let Some((name, text)) = input.split_once('\n') else { return };
    let Ok(module) = Module::compile(name, text) else { return };
    let Some(exports) = &module.exports else { return };
    let forwarded = exports.named.values().filter_map(|export| match export {
        Export::Forwarded(position, _) => Some(position),
        Export::Local { .. } => None,
    });
    assert!(forwarded.chain(&exports.stars).all(|position| *position < module.imports.len()));
    if let Err(error) = Module::compile("compiled.cjs", module.code.text()) {
        panic!("{error}\n{}", module.code.text());
    }
}
