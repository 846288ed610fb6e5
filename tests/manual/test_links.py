"""Every relative link in the repository's Markdown leads to a file, and to a heading of it if it names one."""

import re
import subprocess
from collections import Counter
from urllib.parse import unquote

import pytest
from blocks import FENCED, ROOT
from reference.markdown import anchor

LISTING = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "*.md"]
NAMES = subprocess.run(LISTING, cwd=ROOT, check=True, capture_output=True, text=True).stdout.split("\0")
CODE = re.compile(r"(`+)(?:(?!\n\n).)+?\1", re.DOTALL)
# An inline link or image, the definition of a reference, or an attribute in HTML.
TARGET = re.compile(r'(?:\]\(|^\[[^\]]+\]: +|\b(?:href|src)=")([^\s)"]+)', re.MULTILINE)


def anchors_of(page):
    seen = Counter()
    for heading in re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text()), re.MULTILINE):
        name = anchor(re.sub(r"\]\(.*?\)", "", heading))
        yield f"{name}-{seen[name]}" if seen[name] else name
        seen[name] += 1


def broken_links(page):
    for target in TARGET.findall(CODE.sub("", FENCED.sub("", page.read_text()))):
        if re.match(r"[a-z]+:", target):
            continue
        path, _, fragment = unquote(target).partition("#")
        file = page.parent / path if path else page
        if not file.exists() or (fragment and file.suffix == ".md" and fragment not in anchors_of(file)):
            yield target


@pytest.mark.parametrize("name", sorted({name for name in NAMES if (ROOT / name).is_file()}))
def test_links_resolve(name):
    broken = list(broken_links(ROOT / name))
    assert not broken, f"{name} links to {', '.join(broken)}"


def test_a_broken_link_is_found(tmp_path):
    (tmp_path / "other.md").write_text("# `$db.NAME`\n## Twice\n## Twice\n```sh\n# comment\n```\n")
    good = ["other.md#dbname", "other.md#twice-1", "#here", "https://example.com/gone"]
    bad = ["gone.md", "other.md#comment", "#there"]
    page = tmp_path / "page.md"
    page.write_text("# Here\n`[code](gone.md)`\n" + "".join(f"[`a`]({target})\n" for target in good + bad))
    assert list(broken_links(page)) == bad
