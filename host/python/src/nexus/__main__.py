"""`python -m nexus` is the `nexus` command."""

import os
import subprocess
import sys

from ._binary import find_binary

command = [find_binary(), *sys.argv[1:]]
if os.name == "posix":
    os.execv(command[0], command)
sys.exit(subprocess.call(command))
