"""Writes the pages under docs/reference/generated/ from the binary and the source. Each module is one page.

The prose is in the code, on the item that it describes. An item without a description stops its page.
"""

from collections.abc import Callable, Iterator

from harness.scratch import Scratch

from reference import api, commands, components, configuration, diagnostics, elements, tools
from reference.source import ROOT

FOLDER = ROOT / "docs/reference/generated"
REWRITE = "tests/run manual test_reference.py --rewrite"
# A page yields its title, and then its blocks of Markdown.
PAGES: dict[str, tuple[str, Callable[[Scratch], Iterator[str]]]] = {
    "api.md": (api.SOURCE, api.page),
    "commands.md": (commands.SOURCE, commands.page),
    "components.md": (components.SOURCE, components.page),
    "configuration.md": (configuration.SOURCE, configuration.page),
    "diagnostics.md": (diagnostics.SOURCE, diagnostics.page),
    "elements.md": (elements.SOURCE, elements.page),
    "tools.md": (tools.SOURCE, tools.page),
}


def generate(name: str, user: Scratch) -> str:
    source, page = PAGES[name]
    notice = f"*Generated from {source}. To change it, edit the source and run `{REWRITE}`.*"
    return "\n\n".join([notice, *page(user)]) + "\n"
