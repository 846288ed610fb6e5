//! Notices when a workspace's files change.
//!
//! Folders are watched, not files, because editors save by renaming a new file over the old. An event only prompts a
//! scan, so a lost or odd one does no harm.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::{Notice, Workspace};
use crate::source;

/// A save is several steps, and they take less than this.
const SETTLE: Duration = Duration::from_millis(40);
/// Some editors move the old file away before they write the new one.
const GRACE: Duration = Duration::from_millis(200);
/// Some file systems send no events, and a watch can fail.
const POLL: Duration = Duration::from_secs(2);

#[derive(Default)]
struct Signal {
    /// The names of the files that were touched. A time and a size can be the same after an edit.
    names: Mutex<HashSet<std::ffi::OsString>>,
    wake: Notify,
}

impl Workspace {
    /// Scans whenever something changes, for ever.
    pub async fn watch(mut self, mut report: impl FnMut(Notice) + Send) {
        let signal = Arc::new(Signal::default());
        let mut watcher =
            self.watcher(signal.clone()).inspect_err(|error| tracing::debug!("polling for edits: {error}")).ok();
        let mut watched = HashSet::new();
        loop {
            let folders = self.folders_to_watch();
            if let Some(watcher) = &mut watcher {
                // A folder that is gone has lost its watch already.
                watched.difference(&folders).for_each(|folder: &PathBuf| drop(watcher.unwatch(folder)));
                for folder in folders.difference(&watched) {
                    watcher
                        .watch(folder, RecursiveMode::NonRecursive)
                        .unwrap_or_else(|error| tracing::debug!("polling {folder:?}: {error}"));
                    // What happened before the watch began sent no event.
                    signal.wake.notify_one();
                }
            }
            watched = folders;

            if timeout(POLL, signal.wake.notified()).await.is_ok() {
                sleep(SETTLE).await;
            }
            if self.files.iter().any(|(path, file)| file.panel.is_some() && file.refusal.is_none() && !path.exists()) {
                sleep(GRACE).await;
            }
            let touched = std::mem::take(&mut *signal.names.lock());
            for file in self.files.values_mut().filter(|_| !touched.is_empty()) {
                let is_touched = |path: &Path| path.file_name().is_some_and(|name| touched.contains(name));
                file.is_settled &= !file.dependencies.own_paths().any(is_touched);
            }
            self.scan().await.into_iter().for_each(&mut report);
        }
    }

    fn watcher(&self, signal: Arc<Signal>) -> notify::Result<RecommendedWatcher> {
        let named: HashSet<_> = self.paths.iter().filter_map(|path| path.file_name()).map(ToOwned::to_owned).collect();
        // Linux tells when a written file is closed. Each write would wake us for nothing, as those of a database beside a panel do.
        let written = if cfg!(target_os = "linux") { EventKindMask::ACCESS_CLOSE } else { EventKindMask::MODIFY_DATA };
        let kinds = EventKindMask::CORE.difference(EventKindMask::MODIFY_DATA).union(written);
        let note = move |event: notify::Result<notify::Event>| {
            for path in event.into_iter().flat_map(|event| event.paths) {
                let Some(name) = path.file_name() else { continue };
                if source::may_be_code(&path) || source::is_importable(&path) || named.contains(name) || path.is_dir() {
                    signal.names.lock().insert(name.into());
                    signal.wake.notify_one();
                }
            }
        };
        RecommendedWatcher::new(note, notify::Config::default().with_event_kinds(kinds))
    }

    fn folders_to_watch(&self) -> HashSet<PathBuf> {
        let parent = |path: &Path| std::path::absolute(path).ok()?.parent().map(Path::to_owned);
        let of_named_files = self.paths.iter().filter(|path| !path.is_dir()).filter_map(|path| parent(path));
        let of_link_targets =
            self.files.keys().filter(|path| path.is_symlink()).filter_map(|path| parent(&path.canonicalize().ok()?));
        // Packages change seldom and have many folders, so they are left to the polling.
        let own = self.files.values().flat_map(|file| file.dependencies.own_paths());
        let of_modules = own.filter(|path| source::is_importable(path) && path.is_file()).filter_map(parent);
        self.folders.iter().cloned().chain(of_named_files).chain(of_link_targets).chain(of_modules).collect()
    }
}
