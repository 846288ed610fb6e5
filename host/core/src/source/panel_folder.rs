//! A panel's other files on disk: which file an import means, and whether the panel may have it.
//!
//! An import reads a file that the operator has not granted. So it reaches only installed packages and the panel's own
//! project, and only code and JSON there.

use std::cell::{OnceCell, RefCell};
use std::error::Error;
use std::path::{Component, Path, PathBuf};

use nexus_files::paths::real_path;
use nexus_nxml::MODULE_EXTENSIONS;
use nexus_reactor::{Files, ImportRequest, Limits, Unresolved};
use oxc_resolver::{ResolveContext, ResolveError, ResolveOptions, Resolver};

use super::dependencies::Dependencies;
use super::{PACKAGES, has_extension, is_hidden, is_importable, is_installed, read_start};

/// Stands for a module that a package's `browser` field leaves out. No file has this name, as it is no path.
const EMPTY_MODULE: &str = "/empty.cjs";

/// Who wrote a panel, which decides what it may import.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Author {
    /// It may import packages, and the files of its project.
    Operator,
    /// It may import only packages.
    Agent,
}

pub(super) struct PanelFolder<'a> {
    /// A real path.
    folder: &'a Path,
    author: Author,
    limits: &'a Limits,
    /// For the sandbox and for browsers; and in each for `import` and for `require`.
    resolvers: OnceCell<[[Resolver; 2]; 2]>,
    /// The real folders of the packages that were installed as links.
    linked_packages: RefCell<Vec<PathBuf>>,
    pub dependencies: RefCell<Dependencies>,
}

#[derive(Debug, thiserror::Error)]
enum ModuleError {
    #[error("it cannot be found: {0}")]
    NotFound(std::io::Error),
    #[error("it is not a file inside the panel's folder, and a link may not lead out of it")]
    Outside,
    #[error("it cannot be read: {0}")]
    Unreadable(std::io::Error),
}

impl Files for PanelFolder<'_> {
    fn read_wasm(&self, module: &str) -> Result<Vec<u8>, Box<dyn Error>> {
        if self.author == Author::Agent {
            return Err("an agent's panel has no WebAssembly modules; write the handler in JavaScript".into());
        }
        self.dependencies.borrow_mut().add(self.folder.join(module));
        let path = self.folder.join(module).canonicalize().map_err(ModuleError::NotFound)?;
        if !path.starts_with(self.folder) || !path.is_file() {
            return Err(ModuleError::Outside.into());
        }
        Ok(read_start(&path, self.limits.module_bytes).map_err(ModuleError::Unreadable)?)
    }

    fn resolve(&self, request: &ImportRequest) -> Result<String, Unresolved> {
        let (specifier, package) = (request.specifier.as_str(), package_name(&request.specifier));
        // This comes before any look at the disk, so that it does not tell which files exist.
        if self.author == Author::Agent && request.importer.is_none() && package.is_none() {
            return Err(Unresolved::new(
                "an agent's panel may import only installed packages",
                "put the code into <Script>",
            ));
        }
        let importer = request.importer.as_ref().map(|name| real_path(&self.folder.join(name)));
        let from = importer.as_deref().and_then(Path::parent).unwrap_or(self.folder);
        let resolver = &self.resolvers.get_or_init(resolvers)[usize::from(request.is_for_browser)]
            [usize::from(request.is_require)];
        let mut context = ResolveContext::default();
        let resolved = resolver.resolve_with_context(from, specifier, None, &mut context);
        package.into_iter().for_each(|package| self.note_if_linked(from, package));
        let has_links = !self.linked_packages.borrow().is_empty();
        for path in context.file_dependencies.into_iter().chain(context.missing_dependencies) {
            // A linked package must be guarded where it really is.
            self.dependencies.borrow_mut().add(if has_links { real_path(&path) } else { path.clone() });
            self.dependencies.borrow_mut().add(path);
        }
        let path = match resolved {
            Ok(resolution) => resolution.into_path_buf(),
            Err(ResolveError::Ignored(_)) => return Ok(EMPTY_MODULE.into()),
            Err(error) => return Err(self.explain(error, specifier, package)),
        };
        let is_for_package = package.is_some() || importer.is_some_and(|importer| self.is_in_package(&importer));
        match (self.is_in_package(&path), is_for_package) {
            (true, true) => {}
            (true, false) if specifier.starts_with('#') => {}
            (false, true) => {
                return Err(Unresolved::new(
                    "it is in no package, and only installed packages can be reached in this way",
                    "only the panel's own code can import that file, by its path",
                )
                .on_disk());
            }
            (_, false) => self.admit_own(&path).map_err(Unresolved::on_disk)?,
        }
        let is_style_sheet = request.is_for_browser && has_extension(&path, "css");
        if !is_importable(&path) && !is_style_sheet {
            return Err(Unresolved::new(
                "it is not JavaScript, TypeScript or JSON",
                "read other files with `nexus.fs`",
            )
            .on_disk());
        }
        Ok(self.name(&path))
    }

    fn read_import(&self, name: &str) -> Result<Vec<u8>, Box<dyn Error>> {
        if name == EMPTY_MODULE {
            return Ok(Vec::new());
        }
        let path = real_path(&self.folder.join(name));
        self.dependencies.borrow_mut().add(path.clone());
        Ok(read_start(&path, self.limits.module_bytes).map_err(ModuleError::Unreadable)?)
    }
}

impl<'a> PanelFolder<'a> {
    pub fn new(folder: &'a Path, author: Author, limits: &'a Limits) -> Self {
        let (resolvers, linked_packages, dependencies) = Default::default();
        Self { folder, author, limits, resolvers, linked_packages, dependencies }
    }

    /// A link to the panel's own project does not make that a package.
    fn note_if_linked(&self, from: &Path, package: &str) {
        let installed = from.ancestors().find_map(|folder| folder.join(PACKAGES).join(package).canonicalize().ok());
        let linked = installed.filter(|real| !self.is_in_package(real) && !self.folder.starts_with(real));
        self.linked_packages.borrow_mut().extend(linked);
    }

    fn is_in_package(&self, path: &Path) -> bool {
        is_installed(path) || self.linked_packages.borrow().iter().any(|package| path.starts_with(package))
    }

    /// The nearest folder with a `package.json`, or else the panel's own. The user's home is nobody's project.
    fn project(&self) -> &Path {
        let home = std::env::home_dir().map(|home| real_path(&home));
        let is_above_home = |folder: &Path| home.as_ref().is_some_and(|home| home.starts_with(folder));
        let has_manifest = |folder: &&Path| {
            self.dependencies.borrow_mut().add(folder.join("package.json"));
            folder.join("package.json").is_file()
        };
        self.folder.ancestors().take_while(|folder| !is_above_home(folder)).find(has_manifest).unwrap_or(self.folder)
    }

    /// Refuses a real path that is not one of the project's own files.
    fn admit_own(&self, path: &Path) -> Result<(), Unresolved> {
        let help = "move it into the panel's folder, or put a package.json into a folder that holds both";
        let inside = path.strip_prefix(self.folder).or_else(|_| path.strip_prefix(self.project()));
        match inside.map_err(|_| Unresolved::new("it is outside the panel's project", help))?.ancestors().any(is_hidden)
        {
            true => Err(Unresolved::new("it is hidden, or in a hidden folder", "give it a name without the dot")),
            false => Ok(()),
        }
    }

    /// The way from the panel's folder to a path.
    fn name(&self, path: &Path) -> String {
        let shared =
            self.folder.components().zip(path.components()).take_while(|(ours, theirs)| ours == theirs).count();
        let up = self.folder.components().skip(shared).map(|_| Component::ParentDir);
        Vec::from_iter(up.chain(path.components().skip(shared)).map(|part| part.as_os_str().to_string_lossy()))
            .join("/")
    }

    /// The resolver's own messages hold paths of this machine, which a built panel would keep. Those on JSON do not.
    fn explain(&self, error: ResolveError, specifier: &str, package: Option<&str>) -> Unresolved {
        let built_ins = Resolver::new(ResolveOptions { builtin_modules: true, ..ResolveOptions::default() });
        if specifier.starts_with("node:")
            || matches!(built_ins.resolve(self.folder, specifier), Err(ResolveError::Builtin { .. }))
        {
            let help = "use `fetch`, `crypto` or `nexus.fs`, or a package that also runs in browsers";
            return Unresolved::new("it is built into Node, and the sandbox does not have it", help);
        }
        let is_present = |package| self.folder.ancestors().any(|folder| folder.join(PACKAGES).join(package).exists());
        match (error, package) {
            (ResolveError::Json(error), _) => {
                let name = self.name(&error.path);
                // The parser takes another encoding for a mistake of syntax. UTF-16 has zero bytes even without a mark.
                let is_misencoded = std::fs::read(&error.path)
                    .is_ok_and(|bytes| bytes.contains(&0) || std::str::from_utf8(&bytes).is_err());
                let unresolved = match is_misencoded {
                    true => {
                        Unresolved::new(format!("{name} is not in UTF-8"), "save it as UTF-8, which Node needs too")
                    }
                    false => {
                        Unresolved::new(format!("{name} is not valid JSON: {}", error.message), "correct that file")
                    }
                };
                unresolved.on_disk()
            }
            _ if specifier.starts_with("@/") || specifier.starts_with("~/") => Unresolved::new(
                "the `paths` of tsconfig.json are not read",
                "use a relative path, or `imports` in package.json",
            ),
            _ if specifier.contains("://") => Unresolved::new("it is a URL", "install the package with `npm install`"),
            (ResolveError::NotFound(_), Some(package)) if !is_present(package) => Unresolved::new(
                "the package is not installed",
                format!("run `npm install {package}` in the panel's folder"),
            ),
            (_, Some(package)) => Unresolved::new(
                format!("the package `{package}` offers no such module outside Node"),
                "import one of the `exports` in its package.json",
            ),
            (_, None) => Unresolved::new(
                "there is no such file",
                "check the path, which starts from the importing file; for a .d.ts, write `import type`",
            ),
        }
    }
}

/// The package that a specifier names, if it is no path and no URL.
fn package_name(specifier: &str) -> Option<&str> {
    let is_plain = |part: &str| !matches!(part, "" | "." | "..") && !part.contains(['\\', '%']);
    let is_bare = !specifier.starts_with(['.', '#']) && (!specifier.contains(':') || specifier.starts_with("node:"));
    let end = specifier.match_indices('/').nth(usize::from(specifier.starts_with('@'))).map(|(at, _)| at);
    (is_bare && specifier.trim_end_matches('/').split('/').all(is_plain))
        .then(|| &specifier[..end.unwrap_or(specifier.len())])
}

/// A package's builds for workers and browsers are those that do without Node.
fn resolvers() -> [[Resolver; 2]; 2] {
    let words = |words: &[&str]| Vec::from_iter(words.iter().map(ToString::to_string));
    let options = |place, condition| ResolveOptions {
        condition_names: words(&[place, "browser", condition]),
        main_fields: words(&["browser", "main", "module"]),
        alias_fields: vec![words(&["browser"])],
        extensions: MODULE_EXTENSIONS.iter().map(|extension| format!(".{extension}")).collect(),
        // TypeScript's own convention is to import a file by the name that it would be compiled to.
        extension_alias: ["", "m", "c"]
            .map(|kind| (format!(".{kind}js"), vec![format!(".{kind}js"), format!(".{kind}ts")]))
            .into(),
        node_path: false,
        ..ResolveOptions::default()
    };
    let first = Resolver::new(options("worker", "import"));
    ["worker", "browser"].map(|place| ["import", "require"].map(|kind| first.clone_with_options(options(place, kind))))
}
