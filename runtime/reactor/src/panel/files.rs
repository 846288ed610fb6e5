//! Files as callers meet them: uploads, who may read which, and those that a call takes or makes.

use std::sync::Arc;
use std::time::Instant;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use futures_util::FutureExt;

use super::Panel;
use super::transaction::Prepared;
use crate::files::{
    File, FileChange, FileId, FileStore, LOOSE_LIFE_MS, Mentions, NewFile, OVERHEAD_BYTES, PIECE_BYTES, Record,
    is_mentioned, sweep_files,
};
use crate::journal::{Entry, Share};
use crate::{CallError, Caller, Outcome};

/// For each state, in each process. Past this, a caller can read a file only through a reference that they can see.
const MAX_GIVEN: usize = 4096;

/// The latest files that tools' results mentioned, each with the caller who got it.
pub type Given = indexmap::IndexSet<(Arc<str>, FileId)>;

/// A file that has been found, and that its reader may read.
pub struct FileReader {
    panel: Panel,
    id: FileId,
    /// Its name, type and size.
    pub file: File,
}

impl FileReader {
    /// The piece that starts at this offset, which is a sum of the lengths of pieces. At the end it is empty.
    pub async fn piece(&self, offset: u64) -> Result<Vec<u8>, CallError> {
        if offset >= self.file.size { Ok(Vec::new()) } else { self.panel.files().piece(self.id, offset).await }
    }

    /// All of it.
    pub async fn bytes(&self) -> Result<Vec<u8>, CallError> {
        self.panel.files().content(self.id, self.file.size).await
    }
}

fn invalid(message: &str) -> CallError {
    CallError::InvalidArgument(message.into())
}

impl Panel {
    fn files(&self) -> FileStore<'_> {
        FileStore(&self.0.journal)
    }

    /// Finds a file for a viewer who can see a reference to it. At the panel's page, that may be in a private key.
    pub async fn open_file(&self, uri: &str, viewer: &Caller, is_at_page: bool) -> Result<FileReader, CallError> {
        let id = FileId::of_uri(uri)?;
        self.ready().await?;
        match self.files().record(id).await? {
            Some(record) if self.may_read(id, &record, viewer, is_at_page).await? => Ok(self.reader(id, record)),
            _ => Err(id.unknown()),
        }
    }

    fn reader(&self, id: FileId, record: Record) -> FileReader {
        FileReader { panel: self.clone(), id, file: record.file }
    }

    /// The stored files that an export must carry, if it has these values.
    pub async fn files_of(&self, mentions: Mentions) -> Result<Vec<FileReader>, CallError> {
        let mut found = Vec::new();
        for id in mentions.0 {
            found.extend(self.files().record(id).await?.map(|record| self.reader(id, record)));
        }
        Ok(found)
    }

    async fn may_read(
        &self,
        id: FileId,
        record: &Record,
        viewer: &Caller,
        is_at_page: bool,
    ) -> Result<bool, CallError> {
        let (program, snapshot) = (self.program(), self.0.journal.head());
        let keys = program.keys.iter().filter(|key| is_at_page || !key.is_private);
        if record.holder.as_deref() == Some(viewer.name())
            || self.0.given_files.lock().contains(&(viewer.name().into(), id))
            || is_mentioned(id, keys.map(|key| key.value_in(&snapshot)))
        {
            return Ok(true);
        }
        let mut mentioners = self.files().mentioners(id);
        while let Some((key, json)) = mentioners.next().await? {
            let mut tables = snapshot.tables.iter().filter(|(_, table)| key.starts_with(&table.layout.rows.prefix()));
            let collection = tables.next().and_then(|(name, _)| program.collection(name));
            if collection.zip(serde_json::from_slice(&json).ok()).is_some_and(|(rows, row)| rows.shows(&row, viewer)) {
                return Ok(true);
            }
        }
        let computed = self.compute_all(&program, &self.0.journal.durable(), viewer).await;
        Ok(is_mentioned(id, computed.iter().flat_map(|(_, value)| value)))
    }

    /// Refuses what a caller has sent if it mentions a file that they may not read. Once stored, it would let them.
    pub(super) async fn check_mentions(
        &self,
        sent: impl FnOnce() -> String,
        caller: &Caller,
        is_at_page: bool,
    ) -> Result<(), CallError> {
        if self.0.journal.head().header.files.is_empty() {
            return Ok(());
        }
        for id in Mentions::suspected(&sent()).0 {
            let Some(record) = self.files().any_record(id).boxed().await? else { continue };
            if !self.may_read(id, &record, caller, is_at_page).boxed().await? {
                return Err(id.unknown());
            }
            if record.time + LOOSE_LIFE_MS / 2 <= crate::now_ms() && self.is_unreferenced(id).boxed().await? {
                self.renew(id).boxed().await?;
            }
        }
        Ok(())
    }

    async fn is_unreferenced(&self, id: FileId) -> Result<bool, CallError> {
        Ok(!is_mentioned(id, self.0.journal.head().values.values())
            && self.files().mentioners(id).next().await?.is_none())
    }

    /// Gives a file the life of a new upload, so that no sweep takes it while a call is about to store a reference to it.
    async fn renew(&self, id: FileId) -> Result<(), CallError> {
        let (share, lock) = (self.lease("files", Instant::now()).await?, self.0.files_lock.lock().await);
        let (stored, mut change) =
            (self.files().any_record(id).await?.ok_or_else(|| id.unknown())?, FileChange::default());
        change.append(id, Record { time: crate::now_ms(), version: self.0.journal.head().version, ..stored }, &[]);
        self.save_files(change, share, lock).await
    }

    /// Lets a caller read the files in a result, and stores those of the call's new ones that anything may refer to.
    pub(super) fn settle_files(
        &self,
        prepared: &mut Prepared,
        new: &[Arc<NewFile>],
        caller: &Caller,
    ) -> Result<(), CallError> {
        if new.is_empty() && self.0.journal.head().header.files.is_empty() {
            return Ok(());
        }
        let Outcome { value, content, events, response, version, .. } = &prepared.outcome;
        let mut returned = Mentions::default();
        let parts = value.iter().chain(content).chain(events.iter().flat_map(|event| &event.payload));
        parts.for_each(|part| returned.add(&part.into()));
        let is_kept = prepared.entry.makes_commit() || prepared.jobs.is_some();
        if let Some(response) = response.as_ref().filter(|_| !new.is_empty()) {
            returned.add_text(&String::from_utf8_lossy(&BASE64_STANDARD.decode(&response.base64).unwrap_or_default()));
            response.headers.iter().for_each(|(_, value)| returned.add_text(value));
        }
        for file in new.iter().filter(|file| is_kept || returned.0.contains(&file.id)) {
            if !is_kept {
                self.count_temporary(file.file.size)?;
            }
            let holder = (file.is_upload || returned.0.contains(&file.id)).then(|| caller.name().into());
            prepared.entry.files.get_or_insert_default().add(file, holder, *version);
        }
        let mut given = self.0.given_files.lock();
        given.extend(returned.0.into_iter().take(MAX_GIVEN).map(|id| (caller.name().into(), id)));
        let excess = given.len().saturating_sub(MAX_GIVEN);
        given.drain(..excess);
        Ok(())
    }

    /// Even a caller who may only read can make files that are just results, and must not use up the room of the others.
    fn count_temporary(&self, size: u64) -> Result<(), CallError> {
        let (mut counted, hour) = (self.0.temporary_files.lock(), crate::now_ms() / LOOSE_LIFE_MS);
        let bytes = size + OVERHEAD_BYTES + if counted.0 == hour { counted.1 } else { 0 };
        if bytes > self.limits().total_file_bytes / 8 {
            return Err(CallError::ResourceLimit("this hour's results have had too many files; try again later, or raise `total_file_bytes` under [limits]".into()));
        }
        *counted = (hour, bytes);
        Ok(())
    }

    /// Stores the next piece of a file, or with an empty `uri` the first. All but the last have [`PIECE_BYTES`] bytes.
    /// The file can be used once it is whole, and goes after an hour unless a commit has mentioned it by then.
    pub async fn upload(&self, file: &File, offset: u64, piece: &[u8], caller: &Caller) -> Result<File, CallError> {
        let (_queued, (program, _)) = (self.join_queue()?, self.ready().await?);
        if !program.takes_files() {
            return Err(invalid("this panel takes no files; give a tool an <Arg type=\"file\">"));
        }
        self.limits().admit_file(file.size)?;
        let (share, lock) = (self.lease("upload", Instant::now()).await?, self.0.files_lock.lock().await);
        let mut change = FileChange::default();
        let (id, record) = if file.uri.is_empty() {
            let id = FileId::random()?;
            let record = self.new_record(id, file, caller);
            change.reserve(&record);
            (id, record)
        } else {
            let id = FileId::of_uri(&file.uri)?;
            let stored = self.files().any_record(id).await?;
            (id, stored.filter(|record| record.holder.as_deref() == Some(caller.name())).ok_or_else(|| id.unknown())?)
        };
        let (file, left) = (record.file.clone(), record.file.size - record.received);
        if offset != record.received || piece.len() as u64 != left.min(PIECE_BYTES as u64) {
            return Err(invalid("a piece of the file is missing, or it changed while it was sent; send it again"));
        }
        change.append(id, Record { time: crate::now_ms(), ..record }, piece);
        self.save_files(change, share, lock).await.map(|()| file)
    }

    fn new_record(&self, id: FileId, file: &File, caller: &Caller) -> Record {
        let file = File { uri: id.uri(self.id()), ..File::new(&file.name, &file.r#type, file.size) };
        let (holder, version) = (Some(caller.name().into()), self.0.journal.head().version);
        Record { file, received: 0, holder, time: crate::now_ms(), version }
    }

    /// Stores a file of an export under its old id, for the import that follows. One that is stored keeps its content.
    pub async fn import_file(&self, file: &File, bytes: &[u8], caller: &Caller) -> Result<(), CallError> {
        let (id, mut change) = (FileId::of_uri(&file.uri)?, FileChange::default());
        self.limits().admit_file(file.size)?;
        if bytes.len() as u64 != file.size {
            return Err(invalid("the size of a file is not that of its `blob`; export it again"));
        }
        let (share, lock) = (self.lease("import", Instant::now()).await?, self.0.files_lock.lock().await);
        let fresh = Record { holder: None, ..self.new_record(id, file, caller) };
        match self.files().any_record(id).await? {
            Some(stored) => change.append(id, Record { time: fresh.time, version: fresh.version, ..stored }, &[]),
            None => {
                change.reserve(&fresh);
                change.append(id, fresh, bytes);
            }
        }
        self.save_files(change, share, lock).await
    }

    /// Ends once the change is durable.
    pub(super) async fn save_files(&self, change: FileChange, share: Share, lock: impl Send) -> Result<(), CallError> {
        let entry = Entry { files: Some(change.into()), ..Entry::default() };
        let prepared = Prepared { entry, jobs: None, outcome: Outcome::default() };
        let staged = self.submit(prepared, &self.0.journal.baseline(), Some(share));
        drop(lock);
        staged?.durable().boxed().await.map(drop)
    }

    /// Removes some of the files that nothing refers to. It waits for no other sweep, and for no other process.
    pub(super) async fn sweep_files(&self, added: usize) {
        let journal = &self.0.journal;
        let sweep = async {
            let Ok(lock) = self.0.files_lock.try_lock() else { return Ok(()) };
            let share = journal.lease("files", Instant::now(), std::time::Duration::from_millis(20)).await?;
            let change = sweep_files(journal, added).await?;
            if change.writes.is_empty() {
                return Ok(());
            }
            let entry = Entry { files: Some(change.into()), ..Entry::default() };
            let (_, durability) = journal.submit(entry, &journal.baseline(), share, self.limits())?;
            drop(lock);
            Ok::<(), CallError>(durability.wait().await?)
        };
        if let Err(error) = sweep.await {
            tracing::debug!("`{}` keeps unused files for now: {error}", self.id());
        }
    }
}
