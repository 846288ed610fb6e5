//! What a command needs in order to run at all: its program, the interpreter behind that, its package, and the files that it names.
//!
//! Nothing that the program can write is believed here, since it could then choose what its next run may read.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Component, Path, PathBuf};
use std::process::Command;

use super::paths::{self, Paths};

/// What stands beside the `bin` of an installation. Its `share` is left out, since in `~/.local` that holds the user's data.
const INSTALLATION: [&str; 7] = ["bin", "lib", "lib64", "libexec", "pyvenv.cfg", "share/zoneinfo", "ssl/cacert.pem"];
const MANIFESTS: [&str; 4] = ["package.json", "pyproject.toml", "requirements.txt", "setup.py"];
const MAX_INTERPRETERS: usize = 4;

/// Real paths.
#[derive(Default)]
pub struct Files {
    /// The `bin` and `lib` folders, and their like, of the program and its interpreters.
    pub installations: Vec<PathBuf>,
    pub others: Vec<PathBuf>,
}

struct Search<'a> {
    paths: &'a Paths,
    folder: &'a Path,
    search_path: &'a OsStr,
    found: Files,
}

pub fn files_of(command: &Command, programs: &[PathBuf], paths: &Paths) -> Files {
    let search_path = command.get_envs().find(|(name, _)| *name == "PATH").and_then(|(_, value)| value);
    let folder = command.get_current_dir().unwrap_or(Path::new("/"));
    let mut search = Search { paths, folder, search_path: search_path.unwrap_or_default(), found: Files::default() };
    search.add_program(command.get_program().as_ref(), MAX_INTERPRETERS);
    programs.iter().for_each(|program| search.add_program(program, MAX_INTERPRETERS));
    let words = command.get_args().flat_map(|word| [Some(word), word.to_str().and_then(value_of_option)]).flatten();
    let named = Vec::from_iter(words.map(|word| folder.join(word)).filter(|path| !search.climbs_out(path)));
    let named = named.iter().filter_map(|path| paths.resolve(path).ok()).filter(|file| file.is_file());
    for file in named.filter(|file| !file.starts_with("/proc")) {
        if is_script(&file) {
            search.add_package_of(&file);
        }
        search.found.others.push(file);
    }
    search.found
}

fn value_of_option(word: &str) -> Option<&OsStr> {
    word.strip_prefix('-')?.split_once('=').map(|(_, value)| value.as_ref())
}

fn is_script(file: &Path) -> bool {
    file.extension().is_some_and(|end| ["js", "mjs", "cjs", "ts", "mts", "py"].iter().any(|known| end == *known))
}

impl Search<'_> {
    /// Nobody has named it, so a link must not make it anything else than a part of that folder, or other installed packages.
    fn part_of(&self, folder: &Path, part: &str) -> Option<PathBuf> {
        let real = self.paths.resolve(&folder.join(part)).ok()?;
        ((real.starts_with(folder) && real != folder) || real.ends_with("node_modules")).then_some(real)
    }

    /// Nobody who reads the command can tell where `..` leads from a private folder.
    fn climbs_out(&self, path: &Path) -> bool {
        path.strip_prefix(self.folder).is_ok_and(|rest| rest.components().any(|part| part == Component::ParentDir))
            && self.folder.canonicalize().is_ok_and(|folder| self.paths.private.contains(&folder))
    }

    fn locate(&self, program: &Path) -> Option<PathBuf> {
        if program.parent() != Some(Path::new("")) {
            return Some(self.folder.join(program));
        }
        let places = std::env::split_paths(self.search_path).map(|folder| folder.join(program));
        places.filter(|place| place.is_absolute()).find(|place| place.is_file())
    }

    fn add_program(&mut self, program: &Path, interpreters_left: usize) {
        let mut links = Vec::new();
        let place = self.locate(program).filter(|place| !self.climbs_out(place));
        let real = place.and_then(|place| paths::resolve(&place, &mut links).ok());
        let Some(real) = real.filter(|real| real.is_file()) else { return };
        let is_its_own = !links.iter().any(|link| self.paths.is_writable(link));
        let is_trusted = is_its_own && !self.paths.is_writable(&real);
        if is_its_own {
            // A virtual environment's interpreter is a link to that of another installation, and needs both.
            links.iter().chain([&real]).for_each(|place| self.add_installation_of(place));
            self.add_package_of(&real);
            self.found.others.push(real.clone());
        }
        let interpreter = interpreter_of(&real).filter(|name| is_trusted || name.parent() == Some(Path::new("")));
        if let Some((interpreter, left)) = interpreter.zip(interpreters_left.checked_sub(1)) {
            self.add_program(&interpreter, left);
        }
    }

    fn add_installation_of(&mut self, program: &Path) {
        let Some((folder, prefix)) = program.parent().and_then(|folder| Some((folder, folder.parent()?))) else {
            return;
        };
        if folder.ends_with("bin") {
            self.found.installations.extend(INSTALLATION.map(|part| self.part_of(prefix, part)).into_iter().flatten());
        } else if folder.ends_with("shims") && !holds_users_home(prefix) {
            // Those of pyenv and its like start a program from elsewhere in the manager's folder.
            self.found.others.push(prefix.into());
        }
    }

    /// An installed package needs its neighbours, and a project its own folder and whatever is installed above that.
    fn add_package_of(&mut self, file: &Path) {
        let folders = Vec::from_iter(file.ancestors().skip(1));
        let installed = folders.iter().rfind(|folder| folder.ends_with("node_modules"));
        let has_manifest = |folder: &&&Path| {
            !self.paths.is_writable(folder) && MANIFESTS.iter().any(|name| folder.join(name).is_file())
        };
        let project = || folders.iter().find(has_manifest).filter(|folder| !holds_users_home(folder));
        self.found.others.extend(installed.or_else(project).map(PathBuf::from));
        if is_script(file) {
            let above = Vec::from_iter(folders.iter().filter_map(|folder| self.part_of(folder, "node_modules")));
            self.found.others.extend(above);
        }
    }
}

fn holds_users_home(folder: &Path) -> bool {
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    folder.parent().is_none() || home.is_some_and(|home| home.starts_with(folder))
}

/// The program that a script's first line names, by its path or through `env`.
fn interpreter_of(script: &Path) -> Option<PathBuf> {
    let mut line = String::new();
    BufReader::new(File::open(script).ok()?.take(256)).read_line(&mut line).ok()?;
    let mut words = line.strip_prefix("#!")?.split_whitespace();
    match words.next()? {
        env if env.ends_with("/env") => words.find(|word| !word.starts_with('-') && !word.contains('=')),
        program => Some(program),
    }
    .map(PathBuf::from)
}
