//! How a panel gets the other files that it consists of. The reactor reads none itself.

use std::error::Error;

use serde::{Deserialize, Serialize};

/// The folder of a panel, or what stands for one. Paths are relative to it, with `/` between their parts.
pub trait Files {
    /// The bytes of a WebAssembly module that a handler names.
    fn read_wasm(&self, path: &str) -> Result<Vec<u8>, Box<dyn Error>>;

    /// The path of the file that an import means.
    fn resolve(&self, request: &ImportRequest) -> Result<String, Unresolved>;

    /// The bytes at a path that [`Files::resolve`] gave.
    fn read_import(&self, path: &str) -> Result<Vec<u8>, Box<dyn Error>>;
}

/// An import, as far as it decides which file is meant.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ImportRequest {
    /// The path of the module that imports, or `None` for the panel itself.
    pub importer: Option<String>,
    /// The module as it was written.
    pub specifier: String,
    /// Whether it is a `require`.
    pub is_require: bool,
    /// Whether it is a widget's, which runs in a browser and may import style sheets.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_for_browser: bool,
}

/// Why an import cannot be made. A built panel keeps this, for the imports that fail only if code reaches them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Unresolved {
    /// What is wrong.
    pub reason: String,
    /// The way out.
    pub help: String,
    /// Whether the file is there, though it cannot be used. A built panel holds no such file.
    #[serde(skip)]
    pub is_on_disk: bool,
}

impl Unresolved {
    /// From a reason and a way out.
    pub fn new(reason: impl Into<String>, help: impl Into<String>) -> Self {
        Self { reason: reason.into(), help: help.into(), is_on_disk: false }
    }

    /// The same of a file that is there.
    #[must_use]
    pub fn on_disk(self) -> Self {
        Self { is_on_disk: true, ..self }
    }
}

/// For a panel that was given as text.
pub struct NoFiles;

const NO_FOLDER: &str = "this panel has no folder";
const LOAD_A_FILE: &str = "load it from a file, or load a built panel";

impl Files for NoFiles {
    fn read_wasm(&self, _: &str) -> Result<Vec<u8>, Box<dyn Error>> {
        Err(format!("{NO_FOLDER}; {LOAD_A_FILE}").into())
    }

    fn resolve(&self, _: &ImportRequest) -> Result<String, Unresolved> {
        Err(Unresolved::new(NO_FOLDER, LOAD_A_FILE))
    }

    fn read_import(&self, path: &str) -> Result<Vec<u8>, Box<dyn Error>> {
        self.read_wasm(path)
    }
}
