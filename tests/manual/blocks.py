"""The fenced blocks of the manual."""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("host/*/README.md")), *sorted(ROOT.glob("docs/**/*.md"))]
# A fence that is never closed runs to the end of the page, as in Markdown.
FENCED = re.compile(r"^[ >]*(`{3,}|~{3,})([^\n]*)\n(.*?)(?:^[ >]*\1|\Z)", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"


def blocks_of(page):
    text, name = page.read_text(), str(page.relative_to(ROOT)).removeprefix("docs/")
    for found in FENCED.finditer(text):
        yield Block(name, text.count("\n", 0, found.start()) + 1, found[2].strip(), textwrap.dedent(found[3]))


BLOCKS = [block for page in PAGES for block in blocks_of(page)]
PANELS = {found[1]: own.text for own in BLOCKS if (found := re.match(r'<NexusPanel\s+id="(.+?)"', own.text))}
PANELS["counter"] = (ROOT / "panels/counter.nxml").read_text()


def find(page, words):
    """The one block of a page that has these words."""
    found = [block for block in BLOCKS if block.page == page and words in block.text]
    assert len(found) == 1, f"{len(found)} blocks of {page} have `{words}`"
    return found[0]


def commands(block):
    """The command lines of a `sh` block, without comments."""
    lines = (re.sub(r"(^|\s+)# .*", "", line) for line in block.text.replace("\\\n", "").splitlines())
    return [line for line in lines if line]


def tutorial_at(block):
    """The tutorial's panel, once its reader has come to a block."""
    first, *added = (
        own for own in BLOCKS if (own.page, own.language) == (block.page, "xml") and own.line <= block.line
    )
    text = first.text
    for fragment in added:
        end = "</NexusPanel>" if fragment.text.startswith(("<View", "<Tests")) else "</Logic>"
        text = text.replace(end, fragment.text + end)
    return text


def panel_around(block):
    """An `xml` block as a whole panel. A fragment joins the panel `loans`, unless it is Rust's or the gallery's."""
    text, loans = block.text, PANELS["loans"]
    match re.match(r'<(\w+)(?: name="(\w+)")?', text).groups():
        case "NexusPanel", _:
            return text
        case _ if block.page == "tutorial.md":
            return tutorial_at(block)
        case _ if block.page == "reference/generated/components.md":
            gallery = (ROOT / "docs/gallery.nxml").read_text()
            assert " ".join(text.split()) in " ".join(gallery.split()), f"{block} is not in gallery.nxml"
            return gallery
        case _ if "wasm=" in text:
            data = '<Data><State name="budget" type="number" /></Data>'
            return f'<NexusPanel id="budget">{data}<Logic>{text}</Logic></NexusPanel>'
        case "State", name:
            return loans.replace("</Data>", f'{text}<Computed name="used" value="$state.{name}" /></Data>')
        case "Capabilities", _:
            handler = '<Handler>$emit("seen"); return [$state.loans, $state.readers];</Handler>'
            return loans.replace("</Logic>", f'<Tool name="look">{text}{handler}</Tool></Logic>')
        case _:
            return loans.replace("</Logic>", f"{text}</Logic>")
