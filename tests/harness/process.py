"""Child processes whose log a test can wait on."""

import re
import subprocess

from harness.eventually import PATIENCE, eventually


class Process(subprocess.Popen):
    """A command that runs as a scratch user, and ends with it at the latest. Its standard error goes to `log`."""

    def __init__(self, scratch, *command):
        self.log = scratch.folder / f"process-{len(scratch.processes)}.log"
        with self.log.open("w") as log:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log, "text": True}
            super().__init__(command, env=scratch.env, cwd=scratch.folder, **pipes)
        scratch.processes.append(self)

    def logged(self, pattern):
        """Waits for a match in the log, and fails at once if the process ends instead."""

        def look():
            assert self.poll() is None, self.log.read_text()
            return re.search(pattern, self.log.read_text())

        return eventually(look)

    def origin(self):
        """Waits until it serves MCP over HTTP, and gives `http://HOST:PORT`."""
        return self.logged(r"serving MCP at (http://[\d.:]+)/mcp")[1]

    def stop(self):
        """Asks it to end, and gives its exit status."""
        self.terminate()
        return self.wait(PATIENCE)
