//! A lease is an operating-system lock on a file, so it ends with its process, however that ends.
//!
//! A second file is the gate. A process holds it while it waits for the lease, which tells the holder that it is
//! wanted and keeps the holder from taking the lease straight back.

use std::fs::{self, File, TryLockError};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use nexus_reactor::{InstanceId, Lease, StoreError};

/// Locks are tried and not waited for, so that a call can be cancelled meanwhile.
const FIRST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(20);
/// As long as the longest name of a tool.
const NOTE_WIDTH: usize = 64;

struct FileLease {
    lease: File,
    gate: File,
    /// The files go with the lease, if it is for one caller's state. A home would otherwise gather two for each caller.
    temporary_files: Option<[PathBuf; 2]>,
}

pub async fn take(folder: &Path, id: &InstanceId, deadline: Instant) -> Result<Box<dyn Lease>, StoreError> {
    // A hash fits every file system, whatever the length and case of a name.
    let name = &nexus_reactor::sha256([id.panel.as_bytes(), id.instance.as_bytes()])[..32];
    let (lease_path, gate_path) = (folder.join(format!("{name}.lease")), folder.join(format!("{name}.gate")));
    let open = |path| File::options().create(true).write(true).truncate(false).open(path);
    let take = async {
        loop {
            let (gate, lease) = (open(&gate_path)?, open(&lease_path)?);
            let is_taken = lock(&gate, deadline).await? && lock(&lease, deadline).await?;
            gate.unlock()?;
            if !is_taken || !was_removed(&lease)? {
                let temporary_files = (is_taken && cfg!(unix) && !id.instance.is_empty())
                    .then(|| [gate_path.clone(), lease_path.clone()]);
                return io::Result::Ok(is_taken.then_some(FileLease { lease, gate, temporary_files }));
            }
        }
    };
    match take.await {
        Ok(Some(lease)) => Ok(Box::new(lease)),
        Ok(None) => {
            let tool = fs::read_to_string(&lease_path).map(|note| note.trim().to_owned());
            Err(StoreError::Busy { tool: tool.ok().filter(|tool| !tool.is_empty()) })
        }
        Err(error) => Err(StoreError::Failed(format!(
            "cannot lock {}: {error}; check the disk and the folder's permissions",
            lease_path.display()
        ))),
    }
}

fn was_removed(file: &File) -> io::Result<bool> {
    #[cfg(unix)]
    return Ok(std::os::unix::fs::MetadataExt::nlink(&file.metadata()?) == 0);
    #[cfg(not(unix))]
    file.metadata().map(|_| false)
}

/// Gives `false` at the deadline.
async fn lock(file: &File, deadline: Instant) -> io::Result<bool> {
    let since = Instant::now();
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(true),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) if Instant::now() >= deadline => return Ok(false),
            Err(TryLockError::WouldBlock) => {
                tokio::time::sleep((since.elapsed() / 50).clamp(FIRST_PAUSE, LONGEST_PAUSE)).await
            }
        }
    }
}

impl Lease for FileLease {
    fn is_wanted(&self) -> bool {
        matches!(self.gate.try_lock().map(|()| self.gate.unlock()), Err(TryLockError::WouldBlock))
    }

    fn announce(&self, tool: &str) {
        let mut file = &self.lease;
        // The note only improves another process's message, so a failure to write it is no failure.
        drop(file.rewind().and_then(|()| file.write_all(format!("{tool:NOTE_WIDTH$}").as_bytes())));
    }
}

/// Closing would not do: a child process that is just being started shares the lock for a moment.
impl Drop for FileLease {
    fn drop(&mut self) {
        if let Some(paths) = self.temporary_files.as_ref().filter(|_| !self.is_wanted()) {
            paths.iter().for_each(|path| drop(fs::remove_file(path)));
        }
        drop(self.lease.unlock());
    }
}
