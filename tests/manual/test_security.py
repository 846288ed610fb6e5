"""Each claim of docs/security.md names a test, and that test exists."""

import re

import pytest
from blocks import ROOT

ROWS = re.findall(r"(?m)^\| (?!Claim \|)(.+) \| (.*) \|$", (ROOT / "docs/security.md").read_text())
# What stands around a test's name in each kind of file. In JavaScript, it may also start a row of cases.
DEFINITIONS = {".rs": r"\bfn {}\(", ".py": r"\bdef {}\(", ".toml": r'name = "{}"', ".js": r'(test\(|\[)["`]{}["`],'}


def test_the_claims_are_found():
    assert ROWS


@pytest.mark.parametrize("tests", [tests for _, tests in ROWS], ids=[claim[:50] for claim, _ in ROWS])
def test_a_claim_names_tests_that_exist(tests):
    assert re.fullmatch(r"(`[^`]+`: `[^`]+`(, `[^`]+`)*(; |$))+", tests), "write `FILE`: `TEST`, `TEST`; `FILE`: `TEST`"
    for file, names in re.findall(r"`([^`]+)`: (`[^`]+`(?:, `[^`]+`)*)", tests):
        path = ROOT / (file if file.startswith(("host/", "runtime/")) else f"tests/{file}")
        assert path.is_file(), f"there is no {path}"
        for name in re.findall(r"`([^`]+)`", names):
            pattern = DEFINITIONS[path.suffix].format(".+".join(map(re.escape, name.split("…"))))
            assert re.search(pattern, path.read_text()), f"{file} has no test `{name}`"
