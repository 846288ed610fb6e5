//! Helps to write panels. People get `templates` and a language server (`lsp`), and agents the tools of `agent`.

pub mod agent;
pub mod lsp;
pub mod templates;
