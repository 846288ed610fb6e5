"""The generated pages are what the code says today."""

import difflib

import pytest
from reference import FOLDER, PAGES, REWRITE, generate
from reference.source import SourceError, item


@pytest.mark.parametrize("name", PAGES)
def test_page_is_up_to_date(request, user, name):
    path, fresh = FOLDER / name, generate(name, user)
    if request.config.getoption("rewrite"):
        path.write_text(fresh)
    committed = path.read_text() if path.exists() else ""
    if committed != fresh:
        diff = difflib.unified_diff(committed.splitlines(), fresh.splitlines(), "committed", "fresh", n=0, lineterm="")
        pytest.fail("\n".join([f"{name} is stale; run `{REWRITE}`", *diff]), pytrace=False)


def test_no_other_page_claims_to_be_generated():
    assert {path.name for path in FOLDER.iterdir()} == set(PAGES)


@pytest.mark.parametrize(
    ("field", "complaint"),
    [
        ("    // Not a doc comment.\n    pub bare: u64,", "bare in .* has no description"),
        ("    Odd(u8),", "cannot read"),
    ],
)
def test_a_source_that_cannot_be_used_is_refused(tmp_path, field, complaint):
    source = tmp_path / "settings.rs"
    source.write_text(f"pub struct Settings {{\n    /// Fine.\n    pub fine: u64,\n{field}\n}}\n")
    with pytest.raises(SourceError, match=complaint):
        _ = [member.doc for member in item(str(source), "struct Settings").members]
