//! The releases that are installed for a confined server, and the data that it keeps among their files.

use std::collections::HashSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// The note on the release that was started last.
const CURRENT: &str = "current.json";

/// It is noted beside its folder, where the program cannot write.
#[derive(Serialize, Deserialize)]
pub struct Installed {
    pub name: String,
    pub version: Option<String>,
    pub folder: PathBuf,
    pub program: PathBuf,
    /// The Python that its environment was made from.
    pub interpreter: Option<PathBuf>,
}

impl Installed {
    pub fn current(parent: &Path) -> Option<Self> {
        Self::read(&parent.join(CURRENT)).filter(Self::is_whole)
    }

    pub fn at(folder: &Path) -> Option<Self> {
        Self::read(&folder.with_extension("json")).filter(Self::is_whole)
    }

    fn is_whole(&self) -> bool {
        self.program.exists()
    }

    /// The note of a home that has been moved or copied does not hold.
    fn read(note: &Path) -> Option<Self> {
        let installed: Self = serde_json::from_slice(&fs::read(note).ok()?).ok()?;
        (installed.folder.parent() == note.parent()).then_some(installed)
    }

    /// Notes that it is whole, and which files it came with.
    pub fn noted(self) -> io::Result<Self> {
        nexus_files::replace(&self.folder.with_extension("files"), &serde_json::to_vec(&files_in(&self.folder)?)?)?;
        nexus_files::replace(&self.folder.with_extension("json"), &serde_json::to_vec(&self)?).map(|()| self)
    }

    /// Servers such as `server-memory` keep their data beside their code, so what the last release has written there moves here.
    ///
    /// A change to a file that came with the package stays in the old folder, which is kept.
    pub fn make_current(&self, parent: &Path) -> io::Result<()> {
        let is_earlier = |last: &Self| last.name == self.name && last.folder != self.folder && last.folder.is_dir();
        if let Some(last) = Self::read(&parent.join(CURRENT)).filter(is_earlier) {
            let own: HashSet<PathBuf> = serde_json::from_slice(&fs::read(last.folder.with_extension("files"))?)?;
            let move_written = || {
                let written = files_in(&last.folder)?.into_iter().filter(|file| !own.contains(file));
                written.filter(|file| !self.folder.join(file).exists()).try_for_each(|file| {
                    self.folder.join(&file).parent().map_or(Ok(()), fs::create_dir_all)?;
                    fs::rename(last.folder.join(&file), self.folder.join(&file))
                })
            };
            nexus_confinement::within(&[&last.folder, &self.folder], move_written).map_err(|error| {
                io::Error::other(format!("its data cannot be moved from {}: {error}", last.folder.display()))
            })?;
        }
        nexus_files::replace(&parent.join(CURRENT), &serde_json::to_vec(self)?)
    }
}

/// Relative paths. Python's compiled files are of one release only.
fn files_in(root: &Path) -> io::Result<Vec<PathBuf>> {
    let (mut files, mut folders) = (Vec::new(), vec![PathBuf::new()]);
    while let Some(folder) = folders.pop() {
        for entry in root.join(&folder).read_dir()? {
            let entry = entry?;
            match (entry.file_type()?.is_dir(), folder.join(entry.file_name())) {
                (true, path) if path.ends_with("__pycache__") => {}
                (true, path) => folders.push(path),
                (false, path) => files.push(path),
            }
        }
    }
    Ok(files)
}
