//! `<Handler wasm="..." export="...">`. The module itself is the loader's to read and check.

use super::Lowering;
use crate::diagnostic::Code;
use crate::markup::Element;
use crate::{Spanned, Wasm};

impl Lowering<'_> {
    /// `has_capabilities` says whether an element around the handler declares some.
    pub(super) fn wasm(&mut self, handler: &Element, has_capabilities: bool) -> Option<Wasm> {
        handler.attribute("wasm").or(handler.attribute("export"))?;
        if !handler.code.text().is_empty() {
            self.findings
                .error(Code::ParseError, handler.code.span(), "this handler has both a module and JavaScript")
                .help("remove one of them");
        }
        if !has_capabilities && handler.attribute("capabilities").is_none() {
            self.findings
                .error(Code::UndeclaredCapabilities, handler.name_span, "capabilities cannot be inferred from a module")
                .help("add capabilities=\"...\", which may be empty");
        }
        let (path, export) = (self.required(handler, "wasm"), self.required(handler, "export"));
        let (path, export) = (&path?.value, &export?.value);
        let text = path.text().trim();
        let parts: Vec<&str> = text.split(['/', '\\']).filter(|part| !part.is_empty() && *part != ".").collect();
        if parts.is_empty()
            || text.starts_with(['/', '\\'])
            || parts.iter().any(|part| *part == ".." || part.contains(':'))
        {
            self.findings
                .error(Code::InvalidModule, path.span(), format!("`{text}` is not a path inside the panel's folder"))
                .help("put the module beside the panel or under it, and name it without `..` or a leading `/`");
            return None;
        }
        let export = Spanned { value: export.text().trim().into(), span: export.span() };
        Some(Wasm { path: Spanned { value: parts.join("/"), span: path.span() }, export })
    }
}
