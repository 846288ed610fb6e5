"""Runs a command as on a kernel without Landlock: a seccomp filter says that there is no such system call."""

import ctypes
import errno
import os
import struct
import sys

CREATE_RULESET, NO_NEW_PRIVS, SET_SECCOMP, FILTER = 444, 38, 22, 2
STEPS = [(0x20, 0, 0, 0), (0x15, 0, 1, CREATE_RULESET), (0x06, 0, 0, 0x50000 | errno.ENOSYS), (0x06, 0, 0, 0x7FFF0000)]

steps = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in STEPS))
libc = ctypes.CDLL(None)
assert libc.prctl(NO_NEW_PRIVS, 1, 0, 0, 0) == 0
assert libc.prctl(SET_SECCOMP, FILTER, struct.pack("HP", len(STEPS), ctypes.addressof(steps))) == 0
os.execv(sys.argv[1], sys.argv[1:])
