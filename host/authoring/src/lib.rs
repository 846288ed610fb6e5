//! Helps to write panels. People get `templates`, a language server (`lsp`) and a way to share one (`bundle`), and agents the tools of `agent`.

pub mod agent;
pub mod bundle;
pub mod lsp;
pub mod templates;
