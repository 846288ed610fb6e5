//! Turns rules into a seccomp filter, and hears of the system calls that it holds back.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;

use libc::{BPF_ABS, BPF_ALU, BPF_AND, BPF_JEQ, BPF_JGT, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W, sock_filter};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};

use super::checked;

const ARCHITECTURE: u32 = if cfg!(target_arch = "x86_64") { 0xC000_003E } else { 0xC000_00B7 };
/// Nobody has judged the system calls after `mseal`, so the program is told that there are none.
const LAST_KNOWN: u32 = 462;

#[derive(Clone, Copy)]
pub enum Action {
    Allow,
    /// Fails with this error, or with 0 succeeds, and does nothing.
    Return(i32),
    Supervise,
}

/// A test of one 32-bit word of the arguments.
#[derive(Clone, Copy)]
pub struct Condition {
    word: u32,
    mask: u32,
    value: u32,
    is_equal: bool,
}

impl Condition {
    pub fn is(argument: u32, value: i32) -> Self {
        Self::masked(argument, !0, value)
    }

    pub fn masked(argument: u32, mask: i32, value: i32) -> Self {
        Self { word: 2 * argument, mask: mask as u32, value: value as u32, is_equal: true }
    }

    pub fn has(argument: u32, flags: i32) -> Self {
        Self::masked(argument, flags, 0).negated()
    }

    pub fn negated(self) -> Self {
        Self { is_equal: !self.is_equal, ..self }
    }

    pub fn in_upper_half(self) -> Self {
        Self { word: self.word + 1, ..self }
    }
}

/// The first rule whose conditions all hold decides. Without one, a call is allowed.
pub struct Rule(pub libc::c_long, pub Vec<Condition>, pub Action);

pub fn compile(rules: &[Rule]) -> Vec<sock_filter> {
    let instruction =
        |code: u32, k, jt: usize, jf: usize| sock_filter { code: code as u16, k, jt: jt as u8, jf: jf as u8 };
    let load = |offset| instruction(BPF_LD | BPF_W | BPF_ABS, offset, 0, 0);
    let jump = |test, value, if_so, otherwise| instruction(BPF_JMP | test | BPF_K, value, if_so, otherwise);
    let end = |verdict| instruction(BPF_RET | BPF_K, verdict, 0, 0);
    let (number, architecture, arguments) = (0, 4, 16);
    let mut filter = vec![
        load(architecture),
        jump(BPF_JEQ, ARCHITECTURE, 1, 0),
        end(libc::SECCOMP_RET_KILL_PROCESS),
        load(number),
        jump(BPF_JGT, LAST_KNOWN, 0, 1),
        end(libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32),
    ];
    for Rule(syscall, conditions, action) in rules {
        filter.extend([load(number), jump(BPF_JEQ, *syscall as u32, 0, 3 * conditions.len() + 1)]);
        for (done, Condition { word, mask, value, is_equal }) in conditions.iter().enumerate() {
            let rest = 3 * (conditions.len() - done - 1) + 1;
            let test = if *is_equal { jump(BPF_JEQ, *value, 0, rest) } else { jump(BPF_JEQ, *value, rest, 0) };
            filter.extend([load(arguments + 4 * word), instruction(BPF_ALU | BPF_AND | BPF_K, *mask, 0, 0), test]);
        }
        filter.push(end(match action {
            Action::Allow => libc::SECCOMP_RET_ALLOW,
            Action::Return(error) => libc::SECCOMP_RET_ERRNO | *error as u32,
            Action::Supervise => libc::SECCOMP_RET_USER_NOTIF,
        }));
    }
    filter.push(end(libc::SECCOMP_RET_ALLOW));
    filter
}

/// Runs in the child, and gives the listener. It does not allocate.
pub fn install(filter: &[sock_filter]) -> io::Result<OwnedFd> {
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut() };
    // Without the second flag, a signal would have the program repeat a call that the supervisor has made already.
    let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    // SAFETY: the kernel only reads the program, and gives a new descriptor that nothing else owns.
    unsafe {
        let listener = libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program);
        checked(listener).map(|listener| OwnedFd::from_raw_fd(listener as i32))
    }
}

/// A system call that waits for the supervisor.
pub struct Call {
    listener: Arc<OwnedFd>,
    id: u64,
    thread: u32,
    pub number: libc::c_long,
    pub arguments: [u64; 6],
}

/// # Safety
///
/// `T` must be the type that the request takes.
unsafe fn control<T>(listener: &OwnedFd, request: libc::Ioctl, argument: &mut T) -> io::Result<libc::c_long> {
    // SAFETY: the caller has matched the type to the request.
    checked(unsafe { libc::ioctl(listener.as_raw_fd(), request, std::ptr::from_mut(argument)) }.into())
}

impl Call {
    /// Gives `None` once no process has the filter any more.
    pub fn next(listener: &Arc<OwnedFd>) -> Option<Self> {
        loop {
            let mut polled = [PollFd::new(listener, PollFlags::IN)];
            if poll(&mut polled, None).is_ok() && !polled[0].revents().contains(PollFlags::IN) {
                return None;
            }
            let data = libc::seccomp_data { nr: 0, arch: 0, instruction_pointer: 0, args: [0; 6] };
            let mut heard = libc::seccomp_notif { id: 0, pid: 0, flags: 0, data };
            let is_waiting = polled[0].revents().contains(PollFlags::IN);
            // SAFETY: the request takes a `seccomp_notif`.
            if is_waiting && unsafe { control(listener, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut heard) }.is_ok() {
                let (number, arguments) = (heard.data.nr.into(), heard.data.args);
                return Some(Self { listener: listener.clone(), id: heard.id, thread: heard.pid, number, arguments });
            }
        }
    }

    /// The calling thread's folder in `/proc`.
    pub fn folder(&self) -> PathBuf {
        format!("/proc/{}", self.thread).into()
    }

    /// What was opened by the thread's id is the caller's only if the call still waits, since ids are used again.
    pub fn confirm<T>(&self, opened: T) -> io::Result<T> {
        // SAFETY: the request takes an id.
        unsafe { control(&self.listener, libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut { self.id }) }.map(|_| opened)
    }

    /// A copy of up to so many bytes at an argument. The program cannot change that after it has been judged.
    pub fn read(&self, argument: usize, most: usize) -> io::Result<Vec<u8>> {
        let (memory, mut bytes) = (self.confirm(File::open(self.folder().join("mem"))?)?, vec![0; most]);
        let length = memory.read_at(&mut bytes, self.arguments[argument])?;
        bytes.truncate(length);
        Ok(bytes)
    }

    /// The socket or file that an argument stands for.
    pub fn descriptor(&self, argument: usize) -> io::Result<OwnedFd> {
        let status = std::fs::read(self.folder().join("status"))?;
        let status = String::from_utf8_lossy(&status);
        let process = status.lines().find_map(|line| Pid::from_raw(line.strip_prefix("Tgid:")?.trim().parse().ok()?));
        let process = self.confirm(pidfd_open(process.ok_or(io::ErrorKind::NotFound)?, PidfdFlags::empty())?)?;
        Ok(pidfd_getfd(process, self.arguments[argument] as i32, PidfdGetfdFlags::empty())?)
    }

    /// Ends the call. An error that is not the system's becomes `EACCES`.
    pub fn finish(&self, outcome: io::Result<()>) {
        let error = outcome.err().map_or(0, |error| -error.raw_os_error().unwrap_or(libc::EACCES));
        let mut response = libc::seccomp_notif_resp { id: self.id, val: 0, error, flags: 0 };
        // SAFETY: the request takes a `seccomp_notif_resp`.
        drop(unsafe { control(&self.listener, libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response) });
    }

    /// Ends the call with a new descriptor as its result.
    pub fn finish_with(&self, descriptor: BorrowedFd<'_>) -> io::Result<()> {
        let mut given = libc::seccomp_notif_addfd {
            id: self.id,
            flags: libc::SECCOMP_ADDFD_FLAG_SEND as u32,
            srcfd: descriptor.as_raw_fd() as u32,
            newfd: 0,
            newfd_flags: libc::O_CLOEXEC as u32,
        };
        // SAFETY: the request takes a `seccomp_notif_addfd`.
        unsafe { control(&self.listener, libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut given) }.map(drop)
    }
}
