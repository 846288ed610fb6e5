//! Follows a panel's imports to every module that they need, and checks that what is imported is exported.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use nexus_nxml::{self as nxml, Code, Export, Import, ImportBinding, ImportKind};
use serde_json::{Value as Json, json};

use super::Report;
use super::folder::{Files, ImportRequest, Unresolved};
use crate::shorten;

const MAX_MODULES: usize = 20_000;

/// The JavaScript, TypeScript and JSON modules of a panel.
#[derive(Default)]
pub struct Imports {
    /// The modules, in the order in which they were found.
    pub modules: Vec<Imported>,
    /// What came of each import: the name of a module, or why there is none.
    pub resolutions: BTreeMap<ImportRequest, Result<String, Unresolved>>,
    positions: HashMap<String, usize>,
    is_for_browser: bool,
}

/// One of them.
pub struct Imported {
    /// Its path from the panel's folder, with `/` between its parts.
    pub name: String,
    /// Its text, and what that was compiled to.
    pub module: nxml::Module,
}

/// An import that the panel cannot run without, and that cannot be made.
pub(super) struct LinkError {
    pub code: Code,
    pub message: String,
    pub help: String,
}

impl Imports {
    /// Reports what is wrong at the statement of the script that leads to it, and marks the script's live bindings.
    pub(super) fn link(
        script: &mut nxml::Script,
        files: &dyn Files,
        max_bytes: usize,
        report: &mut Report<'_>,
    ) -> Self {
        let (mut linked, mut room, mut checked) = (Self::default(), max_bytes, HashSet::new());
        for import in script.imports.iter_mut().filter(|import| import.kind != ImportKind::Types) {
            if let Err(LinkError { code, message, help }) =
                linked.add(import, files, (&mut room, max_bytes), &mut checked)
            {
                report(code, import.specifier.span, message, &help);
                if code == Code::LimitExceeded {
                    break;
                }
            } else if let Ok(target) = linked.target(None, import) {
                let is_live = |name: &String| linked.is_live(target, name) == Some(true);
                import.bindings.iter_mut().for_each(|binding| binding.is_live = binding.export.iter().any(is_live));
            }
        }
        linked
    }

    pub(super) fn for_browser() -> Self {
        Self { is_for_browser: true, ..Self::default() }
    }

    /// Follows an import of the panel itself, within the room that is left of a limit, and checks what it leads to.
    pub(super) fn add(
        &mut self,
        import: &Import,
        files: &dyn Files,
        (room, max_bytes): (&mut usize, usize),
        checked: &mut HashSet<usize>,
    ) -> Result<(), LinkError> {
        self.follow(self.request(None, import), files, room).ok_or_else(|| LinkError {
            code: Code::LimitExceeded,
            message: format!("the imports are over {max_bytes} bytes, or over {MAX_MODULES} files"),
            help: "import less, or raise `module_bytes` under [limits]".into(),
        })?;
        self.check(import, checked)
    }

    fn request(&self, importer: Option<&str>, import: &Import) -> ImportRequest {
        let (specifier, is_require) = (import.specifier.value.clone(), import.kind.is_require());
        ImportRequest {
            importer: importer.map(String::from),
            specifier,
            is_require,
            is_for_browser: self.is_for_browser,
        }
    }

    /// What `library/modules.js` must know of a module. `renumber` gives the position by which it knows another.
    pub(crate) fn describe(&self, imported: &Imported, renumber: impl Fn(usize) -> usize) -> Json {
        let link = |import: &Import| {
            let target = self.target(Some(imported), import).map_or_else(
                |unresolved| {
                    json!(format!("{}; {}", refusal(Some(imported), import, &unresolved.reason), unresolved.help))
                },
                |target| json!(renumber(target)),
            );
            let kind = match import.kind {
                ImportKind::Require { .. } => "require",
                ImportKind::Dynamic => "dynamic",
                ImportKind::Static | ImportKind::Types => "static",
            };
            json!({ "specifier": import.specifier.value, "kind": kind, "target": target })
        };
        let links = Vec::from_iter(imported.module.imports.iter().map(link));
        json!({ "name": imported.name, "isEsModule": imported.module.exports.is_some(), "links": links })
    }

    /// A module, and all that it may load.
    pub(super) fn behind(&self, module: usize) -> impl Iterator<Item = &Imported> {
        self.reach(module, |module| (0..module.imports.len()).collect())
    }

    /// Loads all that a request leads to. Gives `None` if that is too much.
    fn follow(&mut self, request: ImportRequest, files: &dyn Files, room: &mut usize) -> Option<()> {
        let mut pending = vec![request];
        while let Some(request) = pending.pop() {
            if self.resolutions.contains_key(&request) {
                continue;
            }
            let mut resolution = files.resolve(&request);
            if let Ok(name) = resolution.clone()
                && !self.positions.contains_key(&name)
            {
                let bytes = files.read_import(&name);
                *room = room.checked_sub(bytes.as_ref().map_or(0, Vec::len))?;
                match bytes.and_then(|bytes| compile(&name, &bytes)) {
                    Ok(_) if self.modules.len() == MAX_MODULES => return None,
                    Ok(module) => {
                        pending.extend(module.imports.iter().map(|import| self.request(Some(&name), import)));
                        self.positions.insert(name.clone(), self.modules.len());
                        self.modules.push(Imported { name, module });
                    }
                    Err(error) => {
                        resolution = Err(Unresolved::new(format!("{name}: {error}"), "correct that file").on_disk())
                    }
                }
            }
            self.resolutions.insert(request, resolution);
        }
        Some(())
    }

    /// The position of the module behind an import of the script, or of a module.
    pub(crate) fn target(&self, importer: Option<&Imported>, import: &Import) -> Result<usize, &Unresolved> {
        let request = self.request(importer.map(|importer| importer.name.as_str()), import);
        self.resolutions[&request].as_ref().map(|name| self.positions[name])
    }

    /// Whether a specifier of the panel itself has led to a file, usable or not.
    pub(super) fn has_found(&self, specifier: &str) -> bool {
        self.resolutions.iter().any(|(request, resolution)| {
            request.importer.is_none()
                && request.specifier == specifier
                && resolution.as_ref().err().is_none_or(|unresolved| unresolved.is_on_disk)
        })
    }

    /// What is optional is left to fail when the code reaches it, as it may never do.
    fn check(&self, import: &Import, checked: &mut HashSet<usize>) -> Result<(), LinkError> {
        let mut pending = vec![(None, import)];
        while let Some((importer, import)) = pending.pop() {
            let target = self.target(importer, import).map_err(|unresolved| LinkError {
                code: Code::InvalidImport,
                message: refusal(importer, import, &unresolved.reason),
                help: unresolved.help.clone(),
            })?;
            let imported = &self.modules[target];
            let is_missing = |binding: &&ImportBinding| {
                binding.is_used && binding.export.as_ref().is_some_and(|name| self.is_live(target, name).is_none())
            };
            if let Some(name) = import.bindings.iter().find(is_missing).and_then(|binding| binding.export.as_deref()) {
                let reason = format!("{} has no export `{}`", imported.name, shorten(name, 100));
                let known = self.with_stars(target).flat_map(|(_, exports)| exports.into_iter().flat_map(names));
                let help = nxml::did_you_mean(name, known).unwrap_or_else(|| "import a name that it exports".into());
                return Err(LinkError { code: Code::InvalidImport, message: refusal(importer, import, &reason), help });
            }
            let needed = imported.module.imports.iter().rev().filter(|import| !import.kind.is_optional());
            pending.extend(
                checked.insert(target).then_some(needed).into_iter().flatten().map(|import| (Some(imported), import)),
            );
        }
        Ok(())
    }

    /// A module, and all that it passes on with `export *`. CommonJS has no exports that can be known.
    fn with_stars(&self, module: usize) -> impl Iterator<Item = (&Imported, Option<&nxml::Exports>)> {
        self.reach(module, |module| module.exports.iter().flat_map(|exports| exports.stars.clone()).collect())
            .map(|imported| (imported, imported.module.exports.as_ref()))
    }

    /// The modules that can be reached from one, through the imports at the positions that `edges` gives.
    fn reach(&self, start: usize, edges: fn(&nxml::Module) -> Vec<usize>) -> impl Iterator<Item = &Imported> {
        let (mut pending, mut seen) = (vec![start], HashSet::from([start]));
        std::iter::from_fn(move || {
            let imported = &self.modules[pending.pop()?];
            let imports = edges(&imported.module).into_iter().rev().map(|at| &imported.module.imports[at]);
            let targets = imports.filter_map(|import| self.target(Some(imported), import).ok());
            pending.extend(targets.filter(|target| seen.insert(*target)));
            Some(imported)
        })
    }

    /// Whether an export can change after its module has run, or `None` if there is no such export.
    fn is_live<'i>(&'i self, mut module: usize, mut name: &'i str) -> Option<bool> {
        for _ in 0..MAX_MODULES {
            let sources = || self.with_stars(module).take(if name == "default" { 1 } else { usize::MAX });
            let found = sources().find_map(|(imported, exports)| Some((imported, exports?.named.get(name)?)));
            (module, name) = match found {
                None => return sources().any(|(_, exports)| exports.is_none()).then_some(false),
                Some((_, Export::Local { is_live, .. })) => return Some(*is_live),
                Some((_, Export::Forwarded(_, None))) => return Some(false),
                Some((imported, Export::Forwarded(from, Some(original)))) => {
                    // An import that cannot be made is reported for itself.
                    let Ok(target) = self.target(Some(imported), &imported.module.imports[*from]) else {
                        return Some(false);
                    };
                    (target, original)
                }
            };
        }
        None
    }

    /// The specifiers of the script behind which a module may call `fetch`.
    pub(super) fn fetching(&self, script: &nxml::Script) -> BTreeSet<String> {
        let may_fetch = |target| self.behind(target).any(|reached| reached.module.mentions_fetch);
        let imports = script.imports.iter().filter(|import| import.kind != ImportKind::Types);
        let fetching = imports.filter(|import| self.target(None, import).is_ok_and(may_fetch));
        fetching.map(|import| import.specifier.value.clone()).collect()
    }

    /// The SHA-256 of the modules and of the ways between them, or `None` if there are none.
    pub(super) fn hash(&self) -> Option<String> {
        let ways = json!(Vec::from_iter(&self.resolutions)).to_string();
        let files = self.modules.iter().flat_map(|imported| [&imported.name, imported.module.source.text()]);
        (!self.modules.is_empty()).then(|| crate::sha256([ways.as_str()].into_iter().chain(files).map(str::as_bytes)))
    }
}

fn compile(name: &str, bytes: &[u8]) -> Result<nxml::Module, Box<dyn std::error::Error>> {
    Ok(nxml::Module::compile(name, &nxml::decode_text(bytes)?)?)
}

fn names(exports: &nxml::Exports) -> impl Iterator<Item = &str> {
    exports.named.keys().map(String::as_str)
}

/// Says who wanted what, and why it cannot be had.
fn refusal(importer: Option<&Imported>, import: &Import, reason: &str) -> String {
    let by = importer.map_or(String::new(), |Imported { name, module }| {
        format!(" by {name}, line {}", module.source.position(import.specifier.span.start).line)
    });
    format!("`{}` cannot be imported{by}: {}", shorten(&import.specifier.value, 200), shorten(reason, 600))
}
