//! Loads a large folder while the server is already answering.

use std::collections::VecDeque;
use std::path::PathBuf;

use super::{File, Notice, Workspace};
use crate::host::Startup;
use crate::source;

/// As many as a server's instructions name.
const FIRST_FILES: usize = 20;

/// What is left of a first scan.
pub struct Backlog {
    files: VecDeque<PathBuf>,
    notices: Vec<Notice>,
}

impl Workspace {
    /// Loads the first few files, if there are more than that. The host [is starting](crate::Host::is_starting) from then
    /// until [`Workspace::finish`].
    pub async fn begin(&mut self) -> Option<Backlog> {
        let files = source::find(&self.paths).files;
        if files.len() <= FIRST_FILES || self.load_options.adopt {
            return None;
        }
        self.host.0.startup.send_replace(Some(Startup::default()));
        let mut backlog = Backlog { files: files.into(), notices: Vec::new() };
        for _ in 0..FIRST_FILES {
            self.load_next(&mut backlog).await;
        }
        Some(backlog)
    }

    /// Loads the others, and then reports on all.
    pub async fn finish(&mut self, mut backlog: Backlog, report: impl FnMut(Notice)) {
        while !backlog.files.is_empty() {
            tokio::task::yield_now().await;
            self.load_next(&mut backlog).await;
        }
        backlog.notices.into_iter().chain(self.scan().await).for_each(report);
        self.host.0.startup.send_replace(None);
    }

    async fn load_next(&mut self, backlog: &mut Backlog) {
        let next = self.place_of_wanted(&backlog.files).await.unwrap_or(0);
        let (Some(path), mut file) = (backlog.files.remove(next), File::default()) else { return };
        self.host.0.access.paths.guard(&path);
        backlog.notices.extend(self.update(&path, &mut file).await);
        self.files.insert(path, file);
        self.host.0.startup.send_modify(|_| ());
    }

    /// Only the store can tell which file has an id, and of that file's copies the first gets it. Any other panel waits for its turn.
    async fn place_of_wanted(&self, files: &VecDeque<PathBuf>) -> Option<usize> {
        let mut wanted = None;
        self.host.0.startup.send_if_modified(|startup| {
            wanted = startup.as_mut().and_then(|startup| startup.wanted.take());
            false
        });
        let owner = self.host.0.ownership.file_of(&wanted?).await?;
        let read = |path: &PathBuf| source::read(path, self.host.limits()).ok();
        let text = read(&owner).filter(|_| !source::is_built(&owner))?;
        files.iter().position(|path| read(path).as_ref() == Some(&text))
    }
}
