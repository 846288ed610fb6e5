//! The system calls that Landlock does not cover, and what becomes of each.

use libc::*;

use super::seccomp::Action::{Allow, Return, Supervise};
use super::seccomp::{Action, Condition, Rule};

/// These reach other processes' memory, the user's keys, or parts of the kernel that no server needs.
const FORBIDDEN: [c_long; 25] = [
    SYS_ptrace,
    SYS_process_vm_readv,
    SYS_process_vm_writev,
    SYS_pidfd_getfd,
    SYS_shmget,
    SYS_shmat,
    SYS_shmctl,
    SYS_msgget,
    SYS_msgsnd,
    SYS_msgrcv,
    SYS_msgctl,
    SYS_semget,
    SYS_semop,
    SYS_semtimedop,
    SYS_semctl,
    SYS_mq_open,
    SYS_mq_unlink,
    SYS_add_key,
    SYS_request_key,
    SYS_keyctl,
    SYS_bpf,
    SYS_perf_event_open,
    SYS_syslog,
    SYS_unshare,
    SYS_setns,
];
/// These would starve the user's other processes, unless that argument has the value that stands for the caller.
const ON_ITSELF: [(c_long, u32, i32); 9] = [
    (SYS_prlimit64, 0, 0),
    (SYS_sched_setaffinity, 0, 0),
    (SYS_sched_setattr, 0, 0),
    (SYS_sched_setparam, 0, 0),
    (SYS_sched_setscheduler, 0, 0),
    (SYS_setpriority, 0, 0),
    (SYS_setpriority, 1, 0),
    (SYS_ioprio_set, 0, 1),
    (SYS_ioprio_set, 1, 0),
];
const FCHMODAT2: c_long = 452;
/// A filter cannot see what these do. Programs manage without them where they are told that the kernel has none.
const ABSENT: [c_long; 6] =
    [SYS_clone3, SYS_io_uring_setup, SYS_io_uring_enter, SYS_io_uring_register, SYS_userfaultfd, FCHMODAT2];
const CHANGING_ATTRIBUTES: [c_long; 6] =
    [SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr, SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr];
/// `FS_IOC_SETFLAGS`, `FS_IOC_FSSETXATTR` and `FS_IOC_ENABLE_VERITY` change a file that is only open for reading.
const CHANGING_FLAGS: [i32; 3] = [0x4008_6602, 0x401C_5820, 0x4080_6685];
/// With a route of its own, a packet would go first to any host.
const ROUTING_OPTIONS: [(i32, i32); 4] =
    [(SOL_IP, IP_OPTIONS), (SOL_IPV6, IPV6_RTHDR), (SOL_IPV6, IPV6_2292RTHDR), (SOL_IPV6, IPV6_2292PKTOPTIONS)];

fn always(syscalls: &[c_long], action: Action) -> impl Iterator<Item = Rule> {
    syscalls.iter().map(move |syscall| Rule(*syscall, Vec::new(), action))
}

pub fn rules(has_hosts: bool) -> Vec<Rule> {
    let mut rules = vec![Rule(SYS_clone, vec![Condition::has(0, CLONE_NEWUSER)], Return(EPERM))];
    rules.extend(ON_ITSELF.map(|(syscall, argument, value)| {
        Rule(syscall, vec![Condition::is(argument, value).negated()], Return(EPERM))
    }));
    rules.extend(always(&FORBIDDEN, Return(EPERM)).chain(always(&ABSENT, Return(ENOSYS))));
    rules.extend(for_metadata().into_iter().chain(for_sockets(has_hosts)));
    rules
}

fn for_metadata() -> Vec<Rule> {
    let mut rules = Vec::from_iter(always(&[SYS_fchmod, SYS_fchmodat, SYS_utimensat], Supervise));
    rules.extend(always(&[SYS_fchown, SYS_fchownat], Return(EPERM)));
    #[cfg(target_arch = "x86_64")]
    rules.extend(
        always(&[SYS_chmod], Supervise)
            .chain(always(&[SYS_chown, SYS_lchown, SYS_utime, SYS_utimes, SYS_futimesat], Return(EPERM))),
    );
    rules.extend(always(&CHANGING_ATTRIBUTES, Return(EOPNOTSUPP)));
    rules.extend(CHANGING_FLAGS.map(|request| Rule(SYS_ioctl, vec![Condition::is(1, request)], Return(EPERM))));
    rules
}

/// The only sockets are those of TCP, and pairs that cannot be pointed elsewhere. Only the supervisor connects one.
fn for_sockets(has_hosts: bool) -> Vec<Rule> {
    let (is, refuse) = (Condition::is, Return(EACCES));
    let is_of_type = |r#type| Condition::masked(1, !(SOCK_NONBLOCK | SOCK_CLOEXEC), r#type);
    let mut rules = Vec::new();
    for family in [AF_INET, AF_INET6] {
        let stream = |protocol| Rule(SYS_socket, vec![is(0, family), is_of_type(SOCK_STREAM), is(2, protocol)], Allow);
        rules.extend([0, IPPROTO_TCP].map(stream));
        rules.extend(has_hosts.then(|| Rule(SYS_socket, vec![is(0, family), is_of_type(SOCK_DGRAM)], Supervise)));
    }
    let pair = |r#type| Rule(SYS_socketpair, vec![is(0, AF_UNIX), is_of_type(r#type)], Allow);
    rules.extend([SOCK_STREAM, SOCK_SEQPACKET].map(pair));
    rules.extend(always(&[SYS_socket, SYS_socketpair, SYS_bind, SYS_listen], refuse));
    let option = |(level, name), action| Rule(SYS_setsockopt, vec![is(1, level), is(2, name)], action);
    rules.extend(ROUTING_OPTIONS.map(|named| option(named, refuse)));
    // The C library gives up on a name server's socket that lacks these, and ours is no IP socket.
    rules.extend([(SOL_IP, IP_RECVERR), (SOL_IPV6, IPV6_RECVERR)].map(|named| option(named, Return(0))));
    rules.extend([
        Rule(SYS_connect, Vec::new(), Supervise),
        Rule(SYS_sendto, vec![is(4, 0).negated()], refuse),
        Rule(SYS_sendto, vec![is(4, 0).negated().in_upper_half()], refuse),
        // This flag has a send make the connection.
        Rule(SYS_sendmsg, vec![Condition::has(2, MSG_FASTOPEN)], refuse),
        Rule(SYS_sendmmsg, vec![Condition::has(3, MSG_FASTOPEN)], refuse),
    ]);
    rules
}
