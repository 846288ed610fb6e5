"""An app on the installed wheel: embed.py PANEL."""

import sys

from nexus import Host

with Host() as host:
    counter = host.load_file(sys.argv[1])
    assert [counter.call("increment").value for _ in range(2)] == [1, 2]
