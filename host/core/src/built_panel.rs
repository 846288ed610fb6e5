//! A panel as one WebAssembly file: a module that has nothing but custom sections. See `docs/reference/language.md`.
//!
//! The NXML inside is the authority. Loading checks it like any other, and compiles what runs from it afresh, so a
//! built panel cannot do what its source does not say, and it does not depend on the engine that built it.

use std::collections::BTreeMap;
use std::error::Error;

use nexus_reactor::{CallError, Files, ImportRequest, Program, Runtime, Unresolved, compile_all};
use wasm_encoder::{CustomSection, Module};
use wasmparser::{Parser, Payload};

const FORMAT: &str = "2";
/// The same without imports. It is still read.
const FIRST_FORMAT: &str = "1";
const HEADER: &str = "nexus.panel";
const ID: &str = "nexus.id";
const SOURCE: &str = "nexus.nxml";
const MODULE: &str = "nexus.module/";
const IMPORT: &str = "nexus.import/";
const RESOLUTIONS: &str = "nexus.resolutions";
const BYTECODE: &str = "nexus.bytecode/";
/// The module's own header, and that of a first section named [`HEADER`].
pub(crate) const SIGNATURE_BYTES: usize = 8 + 3 + HEADER.len();

pub async fn build(runtime: &Runtime, program: &Program) -> Result<Vec<u8>, CallError> {
    let mut file = Module::new();
    let mut add = |name: &str, data: &[u8]| _ = file.section(&CustomSection { name: name.into(), data: data.into() });
    let imports = [&program.imports, &program.widgets.imports];
    let sources = BTreeMap::from_iter(
        imports.iter().flat_map(|imports| &imports.modules).map(|one| (&one.name, &one.module.source)),
    );
    add(HEADER, FORMAT.as_bytes());
    add(ID, program.id().as_bytes());
    add(SOURCE, program.text().as_bytes());
    for (path, module) in &program.modules {
        add(&format!("{MODULE}{path}"), &module.bytes);
    }
    for (name, source) in &sources {
        add(&format!("{IMPORT}{name}"), source.text().as_bytes());
    }
    if !sources.is_empty() {
        let resolutions = Vec::from_iter(imports.iter().flat_map(|imports| &imports.resolutions));
        add(RESOLUTIONS, serde_json::json!(resolutions).to_string().as_bytes());
    }
    for (name, bytecode) in compile_all(runtime, program).await? {
        add(&format!("{BYTECODE}{name}"), &bytecode);
    }
    Ok(file.finish())
}

pub(crate) fn is_wasm(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\0asm")
}

/// Tells a built panel from a guest module by its first bytes.
pub(crate) fn has_signature(start: &[u8]) -> bool {
    is_wasm(start) && start.get(..SIGNATURE_BYTES).is_some_and(|start| start.ends_with(HEADER.as_bytes()))
}

/// Why a WebAssembly file cannot be loaded as a panel.
#[derive(Debug, thiserror::Error)]
pub enum BuiltPanelError {
    #[error("this WebAssembly file is not a built panel; a guest module is named by a panel's <Handler wasm>")]
    NotAPanel,
    #[error("this built panel is damaged, or too large: {}", .0.message())]
    Unreadable(#[from] wasmparser::BinaryReaderError),
    #[error("this built panel has a section that is repeated or does not belong")]
    StraySection,
    #[error("this built panel is damaged: a section is missing")]
    MissingSection,
    #[error("this panel was built in a newer format; upgrade Nexus")]
    NewerFormat,
    #[error("it is not in the built panel")]
    MissingModule,
}

/// The parts of a built panel.
pub(crate) struct Built<'a> {
    /// For a source that names none.
    pub id: &'a str,
    pub source: &'a [u8],
    sections: BTreeMap<&'a str, &'a [u8]>,
    resolutions: BTreeMap<ImportRequest, Result<String, Unresolved>>,
}

impl<'a> Built<'a> {
    pub fn open(bytes: &'a [u8]) -> Result<Self, BuiltPanelError> {
        if !has_signature(bytes) {
            return Err(BuiltPanelError::NotAPanel);
        }
        let mut sections = BTreeMap::new();
        for payload in Parser::new(0).parse_all(bytes) {
            match payload? {
                Payload::Version { .. } | Payload::End(_) => {}
                // With two of a name, a reviewer could read one while the other runs.
                Payload::CustomSection(section) if sections.insert(section.name(), section.data()).is_none() => {}
                _ => return Err(BuiltPanelError::StraySection),
            }
        }
        let text = |name: &str| sections.get(name).and_then(|data| str::from_utf8(data).ok());
        let (id, source) = match (text(HEADER), text(ID), sections.get(SOURCE)) {
            (Some(FIRST_FORMAT | FORMAT), Some(id), Some(&source)) => (id, source),
            (Some(FIRST_FORMAT | FORMAT) | None, ..) => return Err(BuiltPanelError::MissingSection),
            _ => return Err(BuiltPanelError::NewerFormat),
        };
        let resolutions: Vec<_> =
            serde_json::from_str(text(RESOLUTIONS).unwrap_or("[]")).map_err(|_| BuiltPanelError::MissingSection)?;
        Ok(Self { id, source, sections, resolutions: resolutions.into_iter().collect() })
    }

    fn section(&self, kind: &str, path: &str) -> Result<Vec<u8>, Box<dyn Error>> {
        Ok(self.sections.get(&*format!("{kind}{path}")).ok_or(BuiltPanelError::MissingModule)?.to_vec())
    }
}

impl Files for Built<'_> {
    fn read_wasm(&self, path: &str) -> Result<Vec<u8>, Box<dyn Error>> {
        self.section(MODULE, path)
    }

    fn resolve(&self, request: &ImportRequest) -> Result<String, Unresolved> {
        let missing = || Err(Unresolved::new(BuiltPanelError::MissingModule.to_string(), "build the panel again"));
        self.resolutions.get(request).cloned().unwrap_or_else(missing)
    }

    fn read_import(&self, path: &str) -> Result<Vec<u8>, Box<dyn Error>> {
        self.section(IMPORT, path)
    }
}
