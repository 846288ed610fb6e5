//! The modules behind a view's `<CustomComponent>`s. They are linked here, and run only in a browser.

use std::collections::{BTreeMap, HashMap, HashSet};

use nexus_nxml::{
    self as nxml, Code, Diagnostic, Import, ImportBinding, ImportKind, PropValue, Severity, Source, Spanned,
};

use super::linker::LinkError;
use super::{Files, Imports};

const LOADER: &str = include_str!("../../js/library/modules.js");

/// The code of a panel's widgets.
pub struct Widgets {
    /// Their modules.
    pub imports: Imports,
    /// The specifiers of the modules that are there, but could not be linked.
    pub unlinked: Vec<String>,
    /// By the number of each component whose module can run, the position of that. It is the number of its widget.
    entries: BTreeMap<usize, usize>,
}

impl Widgets {
    /// A component without its code shows a notice, so all that is wrong is a warning.
    pub(super) fn link(
        panel: &nxml::Panel,
        source: &Source,
        files: &dyn Files,
        max_bytes: usize,
    ) -> (Self, Vec<Diagnostic>) {
        let (mut widgets, mut room, mut warnings) = (
            Self { imports: Imports::for_browser(), unlinked: Vec::new(), entries: BTreeMap::new() },
            max_bytes,
            Vec::new(),
        );
        for component in panel.view.walk().filter(|component| component.name == "CustomComponent") {
            let module = component.props.iter().find(|prop| prop.name == "module");
            let span = module.map_or(component.span, |module| module.span);
            let mut add = |specifier: &str, export: &str| {
                let binding = ImportBinding {
                    local: String::new(),
                    export: Some(export.into()),
                    span,
                    is_used: true,
                    is_live: false,
                };
                let specifier = Spanned { value: specifier.trim().into(), span };
                let import = Import { specifier, kind: ImportKind::Static, bindings: vec![binding] };
                widgets.imports.add(&import, files, (&mut room, max_bytes), &mut HashSet::new())?;
                Ok(widgets.imports.target(None, &import).ok())
            };
            let linked = match module.map(|module| &module.value) {
                Some(PropValue::Literal(specifier)) => {
                    add(specifier, component.literal("component").unwrap_or("default")).or_else(|error: LinkError| {
                        if error.code == Code::LimitExceeded {
                            Err(error)
                        } else {
                            add(specifier, "default").or(Err(error))
                        }
                    })
                }
                _ => Err(LinkError {
                    code: Code::InvalidImport,
                    message: "this <CustomComponent> does not name its module in plain text".into(),
                    help: "write module=\"./widget.js\"".into(),
                }),
            };
            match linked {
                Ok(entry) => widgets.entries.extend(entry.map(|entry| (component.number, entry))),
                Err(LinkError { code, message, help }) => {
                    let mut warning = source.error(code, span, message, &help);
                    warning.severity = Severity::Warning;
                    warnings.push(warning);
                    if let Some(specifier) = component.literal("module").map(str::trim)
                        && (code == Code::LimitExceeded || widgets.imports.has_found(specifier))
                    {
                        widgets.unlinked.push(specifier.into());
                    }
                    // What has been followed in part cannot be built on.
                    if code == Code::LimitExceeded {
                        break;
                    }
                }
            }
        }
        (widgets, warnings)
    }

    pub(crate) fn of(&self, component: &nxml::Component) -> Option<usize> {
        self.entries.get(&component.number).copied()
    }

    /// An expression whose value is a promise of a widget's exports.
    pub fn script(&self, widget: usize) -> Option<String> {
        let entry = self.entries.values().find(|entry| **entry == widget)?;
        let needed = Vec::from_iter(self.imports.behind(*entry));
        let positions: HashMap<&str, usize> = needed.iter().map(|imported| &*imported.name).zip(0..).collect();
        let renumber = |position: usize| positions[&*self.imports.modules[position].name];
        let modules = needed
            .iter()
            .map(|imported| format!("[{},{}]", imported.module.code.text(), self.imports.describe(imported, renumber)));
        let loader = LOADER[LOADER.find("\n(function")?..].trim_end().trim_end_matches(';');
        // Packages ask `process.env` which of their builds to use, and count on a bundler to answer.
        Some(format!(
            "(async (all, loader) => {{ const same = (code) => code; \
             const modules = loader({{ ask: (_, position) => all[position], compile: same, evaluate: same }}); \
             modules.link(all.length, {{ entries: [] }}); return modules.load(0); }})\
             (((process, global) => [{}])({{ env: {{ NODE_ENV: \"production\" }} }}, globalThis), {loader})",
            Vec::from_iter(modules).join(",\n")
        ))
    }
}
