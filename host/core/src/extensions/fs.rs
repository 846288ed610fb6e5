//! `nexus.fs`: files inside granted folders.
//!
//! A path is judged with its links resolved. It is then opened from a handle on the granted folder, through
//! cap-std, so that a link made in the meantime cannot lead out of it either.

use std::io::{self, Read, Write};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use base64::prelude::{BASE64_STANDARD, Engine};
use cap_std::ambient_authority;
use cap_std::fs::{Dir, OpenOptions};
use futures_util::future::BoxFuture;
use nexus_files::paths::{real_entry, real_path};
use nexus_reactor::{Extension, ExtensionCall, ExtensionError, shorten};
use serde_json::{Value as Json, json};
use tokio::sync::Semaphore;

use super::{MAX_BODY_BYTES, failed, from_base64};
use crate::grants::{Access, GrantKind, Requester};
use crate::source;

const MAX_PATH_BYTES: usize = 4096;
const MAX_ENTRIES: usize = 100_000;
/// Each operation takes a thread, of a pool that the store needs too.
static THREADS: Semaphore = Semaphore::const_new(16);

pub struct Files(pub Arc<Access>);

impl Extension for Files {
    fn methods(&self) -> Vec<String> {
        ["readFile", "readBytes", "readDir", "stat", "writeFile", "mkdir", "rename", "remove"].map(String::from).into()
    }

    fn call(&self, call: ExtensionCall) -> BoxFuture<'static, Result<Json, ExtensionError>> {
        let access = self.0.clone();
        Box::pin(async move {
            let _thread = THREADS.acquire().await;
            tokio::task::spawn_blocking(move || operate(&access, &call))
                .await
                .unwrap_or_else(|error| Err(failed(error.to_string())))
        })
    }
}

fn operate(access: &Access, call: &ExtensionCall) -> Result<Json, ExtensionError> {
    access.check_source(call)?;
    let method = call.method.as_str();
    let text = |position: usize, what: &str| {
        call.arguments
            .get(position)
            .and_then(Json::as_str)
            .ok_or_else(|| failed(format!("{method} needs {what}, as a string")))
    };
    let given = text(0, "a path")?;
    let (folder, path) = locate(access, call, given)?;
    let done = match method {
        "readFile" => read_file(&folder, &path)
            .and_then(|bytes| nexus_nxml::decode_text(&bytes).map_err(io::Error::other))
            .map(Json::from),
        "readBytes" => read_file(&folder, &path).map(|bytes| json!({ "base64": BASE64_STANDARD.encode(bytes) })),
        "readDir" => read_folder(&folder, &path).map(Json::from),
        "stat" => stat(&folder, &path),
        "writeFile" => {
            let content = match call.arguments.get(1).and_then(|content| content.get("base64")) {
                Some(base64) => from_base64(base64)?,
                None => text(1, "the content")
                    .map_err(|_| failed("writeFile needs the content, as a string or a Uint8Array"))?
                    .into(),
            };
            write_file(&folder, &path, &content).map(|()| Json::Null)
        }
        "mkdir" => folder.create_dir_all(&path).map(|()| Json::Null),
        "rename" => return rename(access, call, (&folder, &path), [given, text(1, "the new path")?]),
        _ => remove(&folder, &path).map(|()| Json::Null),
    };
    done.map_err(|error| match error.kind() {
        // cap-std's own refusal has no code from the system.
        io::ErrorKind::PermissionDenied if error.raw_os_error().is_none() => {
            access.denial(call.into(), &format!("follow the link {given} out of its folder"), GrantKind::Read, "FOLDER")
        }
        _ => failed(format!("{method} failed on {given}: {error}")),
    })
}

fn rename(
    access: &Access,
    call: &ExtensionCall,
    (folder, path): (&Dir, &Path),
    names: [&str; 2],
) -> Result<Json, ExtensionError> {
    let ([old, new], (new_folder, new_path)) = (names, locate(access, call, names[1])?);
    if holds_code(folder, path) {
        return Err(guarded(call, Path::new(old)));
    }
    let grants = access.grants(call.into());
    let [was_readable, is_readable] = names.map(|name| real_entry(&named(access, call, name))).map(|entry| {
        grants.iter().flat_map(|grants| &grants.allow_read).any(|root| entry.starts_with(real_path(root)))
    });
    if is_readable && !was_readable {
        return Err(access.denial(
            call.into(),
            &format!("move {old} to where it could read it"),
            GrantKind::Read,
            "FOLDER",
        ));
    }
    let renamed = folder.rename(path, &new_folder, &new_path);
    renamed.map(|()| Json::Null).map_err(|error| failed(format!("rename failed from {old} to {new}: {error}")))
}

fn named(access: &Access, call: &ExtensionCall, given: &str) -> PathBuf {
    normalised(&access.folder(&call.panel).unwrap_or_default().join(given))
}

/// The granted folder that holds a path, and the way from there.
fn locate(access: &Access, call: &ExtensionCall, given: &str) -> Result<(Dir, PathBuf), ExtensionError> {
    if given.len() > MAX_PATH_BYTES || given.contains('\0') {
        return Err(failed(format!("{} cannot be a path", shorten(given, 100))));
    }
    let (panel, is_write) =
        (Requester::from(call), matches!(&*call.method, "writeFile" | "mkdir" | "rename" | "remove"));
    let named = named(access, call, given);
    if !named.is_absolute() {
        return Err(failed("this panel was not loaded from a file, so its paths must be absolute"));
    }
    // Removing or renaming a link does that to the link.
    let entry = real_entry(&named);
    let real = if matches!(&*call.method, "remove" | "rename") { entry.clone() } else { real_path(&named) };
    let grants = access.grants(panel);
    let granted = grants.iter().flat_map(|grants| if is_write { &grants.allow_write } else { &grants.allow_read });
    let Some(root) = granted.map(|folder| real_path(folder)).find(|root| real.starts_with(root)) else {
        // Only a folder that exists can be granted. Where a link leads is not the panel's to learn.
        let kind = if is_write { GrantKind::Write } else { GrantKind::Read };
        let parent = if call.method == "readDir" { &named } else { named.parent().unwrap_or(&named) };
        let folder = if real == named { parent.ancestors().find(|folder| !is_write || folder.is_dir()) } else { None };
        let what =
            format!("{kind} {}{}", named.display(), if real == named { "" } else { ", which leads through a link" });
        return Err(access.denial(
            panel,
            &what,
            kind,
            &folder.map_or("FOLDER".into(), |folder| folder.display().to_string()),
        ));
    };
    if access.paths.is_guarded(&real, is_write)
        || access.paths.is_guarded(&entry, is_write)
        || (call.method == "rename" && access.paths.guards_inside(&real))
    {
        return Err(guarded(call, &named));
    }
    let folder = Dir::open_ambient_dir(&root, ambient_authority())
        .map_err(|error| failed(format!("cannot open the granted folder: {error}")))?;
    Ok((folder, Path::new(".").components().chain(real.components().skip(root.components().count())).collect()))
}

fn guarded(call: &ExtensionCall, path: &Path) -> ExtensionError {
    let reason = "no --allow-read or --allow-write reaches the home, the cache or the files of served panels, and no .nxml or .wasm file, imported file or installed package can be changed";
    ExtensionError::Denied(format!("`{}` may not use {}: {reason}", call.panel, path.display()))
}

/// Whether a folder holds a panel or a package at any depth, or too much to tell. Moving it would change those.
fn holds_code(root: &Dir, path: &Path) -> bool {
    let is_folder = root.symlink_metadata(path).is_ok_and(|metadata| metadata.is_dir());
    let (mut pending, mut seen) = (Vec::from_iter(is_folder.then(|| path.to_owned())), 0);
    while let Some(folder) = pending.pop() {
        for entry in root.read_dir(&folder).into_iter().flatten().flatten() {
            let path = folder.join(entry.file_name());
            seen += 1;
            if seen > MAX_ENTRIES || source::is_code(&path) || source::is_installed(&path) {
                return true;
            }
            pending.extend(entry.file_type().is_ok_and(|kind| kind.is_dir()).then_some(path));
        }
    }
    false
}

/// `..` is taken by the letter, so that it tells nothing of what exists outside the grants.
fn normalised(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut normal, part| {
        match part {
            Component::ParentDir => _ = normal.pop(),
            Component::CurDir => {}
            other => normal.push(other),
        }
        normal
    })
}

fn read_file(folder: &Dir, path: &Path) -> io::Result<Vec<u8>> {
    // Opening a pipe or a device could block for ever.
    if !folder.metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a file"));
    }
    let mut bytes = Vec::new();
    if folder.open(path)?.take(MAX_BODY_BYTES as u64 + 1).read_to_end(&mut bytes)? > MAX_BODY_BYTES {
        return Err(io::Error::other("it is over 16 MiB"));
    }
    Ok(bytes)
}

fn read_folder(folder: &Dir, path: &Path) -> io::Result<Vec<String>> {
    let names =
        folder.read_dir(path)?.take(MAX_ENTRIES + 1).map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut names = names.collect::<io::Result<Vec<_>>>()?;
    names.sort();
    if names.len() > MAX_ENTRIES {
        Err(io::Error::other(format!("it has over {MAX_ENTRIES} entries")))
    } else {
        Ok(names)
    }
}

fn stat(folder: &Dir, path: &Path) -> io::Result<Json> {
    let metadata = folder.metadata(path)?;
    let modified = metadata
        .modified()?
        .into_std()
        .duration_since(std::time::UNIX_EPOCH)
        .map_or(0, |since| since.as_millis() as u64);
    Ok(
        json!({ "size": metadata.len(), "isFile": metadata.is_file(), "isDirectory": metadata.is_dir(), "modified": modified }),
    )
}

/// A reader sees the old content or the new, and never a part.
fn write_file(root: &Dir, path: &Path, content: &[u8]) -> io::Result<()> {
    static WRITES: AtomicU64 = AtomicU64::new(0);
    let (parent, name) = path.parent().zip(path.file_name()).ok_or_else(|| io::Error::other("it is not a file"))?;
    root.create_dir_all(parent)?;
    let folder = root.open_dir(parent)?;
    let draft =
        format!(".nexus-{}-{}-{}", std::process::id(), nexus_reactor::now_ms(), WRITES.fetch_add(1, Ordering::Relaxed));
    let mut file = folder.open_with(&draft, OpenOptions::new().write(true).create_new(true))?.into_std();
    let mut write = || {
        // Opening a pipe could block for ever.
        let old = folder.metadata(name).is_ok_and(|old| old.is_file()).then(|| folder.open(name));
        old.into_iter().try_for_each(|old| nexus_files::inherit_access(&file, &old?.into_std().metadata()?))?;
        file.write_all(content)?;
        file.sync_all()?;
        folder.rename(&draft, &folder, name)
    };
    write().inspect_err(|_| drop(folder.remove_file(&draft)))
}

/// A folder must be empty.
fn remove(folder: &Dir, path: &Path) -> io::Result<()> {
    if folder.symlink_metadata(path)?.is_dir() { folder.remove_dir(path) } else { folder.remove_file(path) }
}
