//! Changes a file's mode or times for a confined program, if it may write that file. Landlock would let it change any.

use std::ffi::{CStr, OsStr};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::{AtFlags, CWD, Mode, OFlags, Timespec, Timestamps};

use super::paths::Paths;
use super::seccomp::Call;

pub fn change(call: &Call, paths: &Paths) -> io::Result<()> {
    let [first, second, third, flags, ..] = call.arguments;
    let (folder, follows) = (first as i32, flags as i32 & libc::AT_SYMLINK_NOFOLLOW == 0);
    let (file, mode) = match call.number {
        libc::SYS_utimensat => (open(call, folder, Some(1).filter(|_| second != 0), follows)?, None),
        libc::SYS_fchmod => (open(call, folder, None, true)?, Some(second)),
        libc::SYS_fchmodat => (open(call, folder, Some(1), true)?, Some(third)),
        _ => (open(call, libc::AT_FDCWD, Some(0), true)?, Some(second)),
    };
    // The change goes through the descriptor, so it reaches the file that was judged.
    let opened = format!("/proc/self/fd/{}", file.as_raw_fd());
    if !paths.is_writable(&std::fs::read_link(&opened)?) {
        return Err(io::Error::from_raw_os_error(libc::EPERM));
    }
    Ok(match mode {
        Some(mode) => rustix::fs::chmod(opened, Mode::from_raw_mode(mode as u32) - Mode::SUID - Mode::SGID),
        None => rustix::fs::utimensat(CWD, opened, &times(call)?, AtFlags::empty()),
    }?)
}

/// Opens what the caller means by a descriptor, and by the path at an argument if there is one.
fn open(call: &Call, descriptor: i32, path: Option<usize>, follows: bool) -> io::Result<OwnedFd> {
    let bytes = path.map(|argument| call.read(argument, libc::PATH_MAX as usize)).transpose()?.unwrap_or(vec![0]);
    let path = CStr::from_bytes_until_nul(&bytes).map_err(|_| io::Error::from_raw_os_error(libc::ENAMETOOLONG))?;
    let path = Path::new(OsStr::from_bytes(path.to_bytes()));
    let start =
        call.folder().join(if descriptor == libc::AT_FDCWD { "cwd".into() } else { format!("fd/{descriptor}") });
    let (whole, follows) = match path.strip_prefix("/proc/self") {
        Ok(rest) => (call.folder().join(rest), follows),
        Err(_) if path.as_os_str().is_empty() => (start, true),
        Err(_) => (start.join(path), follows),
    };
    let flags = OFlags::PATH | OFlags::CLOEXEC | if follows { OFlags::empty() } else { OFlags::NOFOLLOW };
    call.confirm(rustix::fs::open(whole, flags, Mode::empty())?)
}

fn times(call: &Call) -> io::Result<Timestamps> {
    let numbers = match call.arguments[2] {
        0 => vec![0, libc::UTIME_NOW, 0, libc::UTIME_NOW],
        _ => call.read(2, 32)?.as_chunks().0.iter().copied().map(i64::from_ne_bytes).collect(),
    };
    let time = |tv_sec, tv_nsec| Timespec { tv_sec, tv_nsec };
    match numbers[..] {
        [read_s, read_ns, written_s, written_ns] => {
            Ok(Timestamps { last_access: time(read_s, read_ns), last_modification: time(written_s, written_ns) })
        }
        _ => Err(io::Error::from_raw_os_error(libc::EFAULT)),
    }
}
