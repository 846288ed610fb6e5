//! Installs a package for a confined server.
//!
//! `npx` and `uvx` would need the network and the user's credentials for their registry, inside the sandbox. So the user's own
//! `npm` or `uv` downloads the package outside it, in a way that runs none of its code. Install scripts then run confined.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value as Json;
use tokio::process::{Child, Command};

use super::{Ecosystem, Installed, Package, output_of, split, tool};
use crate::Settings;

const TIMEOUT: Duration = Duration::from_secs(600);
/// The runner's options that are either acted on, or make no difference once the package is installed.
const KNOWN_OPTIONS: &str = "-- -y --yes -q --quiet --silent --loglevel --prefer-online --prefer-offline --ignore-scripts --registry \
    --package --node-options --isolated --no-cache --refresh --native-tls --python --python-preference --with --prerelease --index \
    --index-url --default-index --extra-index-url";

impl Package {
    /// Each release gets a folder of its own in `parent`, and is installed once. `start_confined` starts a command that may change that folder.
    pub(crate) async fn install(
        &self,
        settings: &Settings,
        parent: &Path,
        start_confined: impl FnOnce(Command, &Installed) -> io::Result<Child>,
    ) -> io::Result<Installed> {
        if let Some((option, _)) =
            self.options.iter().find(|(option, _)| !KNOWN_OPTIONS.split(' ').any(|known| known == option))
        {
            return Err(io::Error::other(format!("the option {option} cannot be used in a sandbox")));
        }
        let beside = ["--package", "--with", "--python"].into_iter().flat_map(|option| self.values_of(option));
        let words = [&self.name, &self.extras, &self.requirement].into_iter().chain(&self.program).map(String::as_str);
        let hash = nexus_reactor::sha256(words.chain(beside).map(str::as_bytes));
        let folder = parent.join(&hash[..12]);
        if let Some(installed) = Installed::current(parent).filter(|current| current.folder == folder) {
            return Ok(installed);
        }
        let lock_parent = parent.to_owned();
        let _lock = tokio::task::spawn_blocking(move || nexus_files::lock(&lock_parent, "install")).await??;
        let installed = match Installed::at(&folder) {
            Some(installed) => installed,
            None => {
                // A tool outside the sandbox must never work in a folder that the program has written to.
                if folder.exists() {
                    std::fs::rename(&folder, folder.with_extension(format!("old-{}", nexus_reactor::now_ms())))?;
                }
                nexus_files::make_private_folder(&folder)?;
                let installed = match self.ecosystem {
                    Ecosystem::Npm => self.install_from_npm(settings, &folder, start_confined).await,
                    Ecosystem::PyPi => self.install_from_pypi(settings, &folder).await,
                };
                installed.inspect_err(|_| drop(std::fs::remove_dir_all(&folder)))?.noted()?
            }
        };
        let parent = parent.to_owned();
        tokio::task::spawn_blocking(move || installed.make_current(&parent).map(|()| installed)).await?
    }

    /// What `--node-options` stands for.
    pub(crate) fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        self.values_of("--node-options").map(|value| ("NODE_OPTIONS", value))
    }

    /// The package and those beside it.
    fn requirements(&self, option: &str) -> io::Result<Vec<String>> {
        let own = format!("{}{}{}", self.name, self.extras, self.requirement);
        let checked = |spec: &str| match split(spec) {
            Some(_) if self.ecosystem == Ecosystem::PyPi => Ok(spec.trim_end_matches("@latest").replacen('@', "==", 1)),
            Some(_) => Ok(spec.into()),
            None => Err(io::Error::other(format!("`{spec}` is no package of a registry"))),
        };
        [&*own].into_iter().chain(self.values_of(option)).map(checked).collect()
    }

    async fn install_from_npm(
        &self,
        settings: &Settings,
        folder: &Path,
        start_confined: impl FnOnce(Command, &Installed) -> io::Result<Child>,
    ) -> io::Result<Installed> {
        std::fs::write(folder.join("package.json"), "{}")?;
        let registry = self.registry_options(settings)?;
        let npm = |words: &[&str], requirements: Vec<String>| {
            let mut npm = tool("npm");
            npm.args(words).args(["--no-audit", "--no-fund", "--loglevel=error", "--package-lock", "--global=false"]);
            npm.arg("--prefix").arg(folder).args(&registry).args(requirements).current_dir(folder);
            // A dependency in a repository is built by its own scripts, whatever else is set.
            npm.env("npm_config_ignore_scripts", "true").env("npm_config_git", "false");
            output_of("npm", npm.env("npm_config_install_links", "false").spawn(), TIMEOUT)
        };
        npm(&["install", "--package-lock-only"], self.requirements("--package")?).await?;
        let packages =
            serde_json::from_slice::<Json>(&std::fs::read(folder.join("package-lock.json"))?)?["packages"].take();
        // npm would copy a file of the user's, and would change a folder of theirs and run its scripts.
        let is_local = |package: &Json| {
            package["link"] == true || package["resolved"].as_str().is_some_and(|place| place.starts_with("file:"))
        };
        if let Some((place, _)) = packages.as_object().into_iter().flatten().find(|(_, package)| is_local(package)) {
            return Err(io::Error::other(format!("its dependency {place:?} would be taken from this machine's files")));
        }
        npm(&["ci"], Vec::new()).await?;

        let own = &packages[format!("node_modules/{}", self.name)];
        let programs = own["bin"].as_object().cloned().unwrap_or_default();
        let is_alone = programs.values().all(|file| Some(file) == programs.values().next());
        let usual = programs
            .keys()
            .next()
            .filter(|_| is_alone)
            .map_or(self.name.rsplit('/').next().unwrap_or_default(), |only| only);
        let installed = Installed {
            folder: folder.into(),
            program: self.program_in(folder.join("node_modules/.bin"), usual)?,
            interpreter: None,
            name: self.name.clone(),
            version: own["version"].as_str().map(String::from),
        };
        let has_scripts =
            packages.as_object().into_iter().flatten().any(|(_, package)| package["hasInstallScript"] == true);
        if has_scripts && self.options.iter().all(|(option, _)| option != "--ignore-scripts") {
            let mut npm = tool("npm");
            npm.args(["rebuild", "--loglevel=error", "--no-update-notifier"]).current_dir(folder);
            output_of("npm rebuild", start_confined(npm, &installed), TIMEOUT).await?;
        }
        Ok(installed)
    }

    async fn install_from_pypi(&self, settings: &Settings, folder: &Path) -> io::Result<Installed> {
        let python = self.values_of("--python").next();
        // uv would run a path in order to learn its version.
        if python.is_some_and(|version| {
            !version.trim_start_matches("python").bytes().all(|byte| b"0123456789.<>=,".contains(&byte))
        }) {
            return Err(io::Error::other("in a sandbox, --python takes a version, such as 3.12"));
        }
        let mut uv = tool("uv");
        uv.args(["venv", "--quiet", "--no-project", "--allow-existing"])
            .args(python.map(|version| format!("--python={version}")));
        output_of("uv", uv.arg(folder).current_dir(folder).spawn(), TIMEOUT).await?;
        let interpreter = Some(folder.join("bin/python").canonicalize()?);

        let mut uv = tool("uv");
        // Building or compiling would run the package's code, and a link would let the program change the user's cache.
        uv.args(["pip", "install", "--quiet", "--no-build", "--no-compile-bytecode", "--link-mode=copy", "--python"])
            .arg(folder);
        uv.args(self.registry_options(settings)?).args(self.requirements("--with")?).current_dir(folder);
        output_of("uv", uv.spawn(), TIMEOUT).await?;
        let (program, version) = (self.program_in(folder.join("bin"), &self.name)?, self.version_of_wheel(folder));
        Ok(Installed { folder: folder.into(), program, interpreter, name: self.name.clone(), version })
    }

    /// Asking `uv` would start the environment's Python, which runs code of its packages.
    fn version_of_wheel(&self, folder: &Path) -> Option<String> {
        let normal = |name: &str| name.to_lowercase().replace(['-', '.'], "_");
        let python = folder.join("lib").read_dir().ok()?.next()?.ok()?.path();
        python.join("site-packages").read_dir().ok()?.flatten().find_map(|entry| {
            let (name, version) = entry
                .path()
                .file_name()?
                .to_str()?
                .strip_suffix(".dist-info")?
                .split_once('-')
                .map(|(name, version)| (normal(name), version.to_owned()))?;
            (name == normal(&self.name)).then_some(version)
        })
    }

    fn program_in(&self, programs: PathBuf, usual: &str) -> io::Result<PathBuf> {
        let name = self.program.as_deref().unwrap_or(usual);
        let option = if self.ecosystem == Ecosystem::Npm { "--package" } else { "--from" };
        let missing =
            || io::Error::other(format!("it has no program `{name}`; write `{option} {} PROGRAM`", self.name));
        Some(programs.join(name))
            .filter(|program| program.parent() == Some(&programs) && program.exists())
            .ok_or_else(missing)
    }
}
