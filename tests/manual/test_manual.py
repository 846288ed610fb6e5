"""Runs each fenced block of the manual. One that is not exempt needs a runner for its language, or a claim."""

import re
import tomllib

import pytest
from blocks import BLOCKS, ROOT, commands, find, panel_around
from claims import CLAIMS

# What is not run here, and why: whole blocks, by the start of `LANGUAGE: TEXT`, and single commands, as `$ COMMAND`.
EXEMPT = {
    r"rust\b": "tests/e2e/manual.rs runs it",
    r"sh: nexus new \w+ --template rust\n": "it builds a crate, so `tests/run rust-template` follows it",
    r"lua: vim\.|elisp: |toml: \[language-server\.": "it needs its editor, and the page says that it is untried",
    r"\$ (\w+=\S+ )*cargo (bench|build|install|test)\b": "a build, or the tests themselves",
    r"\$ host/package/build\b": "a build",
    r"\$ nexus pack\b": "a debug build takes minutes to compress, so `tests/run packages` runs it",
    r"\$ (\w+=\S+ )*tests/(run|released/freeze)\b": "the tests and benchmarks themselves",
}


def exemption(text):
    return next((reason for pattern, reason in EXEMPT.items() if re.match(pattern, text)), None)


def run_sh(reader, block):
    for command in commands(block):
        for path in re.findall(r"(?<!\S)(?:tests|host)/[\w./-]+", command):
            assert (ROOT / path).exists(), f"there is no {path}"
        if not all(exemption(f"$ {part}") for part in re.split(r"\s*[&|;]+\s*", command)):
            reader.type(command)


def run_xml(reader, block):
    reader.write("example.nxml", panel_around(block))
    if "./split.ts" in block.text:
        reader.write("split.ts", find(block.page, "export function split").text)
    # The Rust on the page is not built here. Another guest stands in, without the list of its handlers.
    guest = (ROOT / "tests/guests/test_guest.wasm").read_bytes()
    (reader.folder / "budget.wasm").write_bytes(guest.replace(b"nexus.handlers", b"nexus.unlisted"))
    for export in re.findall(r'export="(\w+)"', block.text):
        find(block.page, f"fn {export}(")
    assert reader.json("check", "example.nxml")["diagnostics"] == []
    if "<Test " in block.text:
        reader.succeeds("test", "example.nxml")


def run_toml(reader, block):
    if "[dependencies]" in block.text:
        return check_manifest(tomllib.loads(block.text))
    # A key that is commented out must exist too.
    reader.configure(re.sub(r"(?m)^# (?=\w+ = )", "", block.text))
    shown = reader.run("config", "show")
    assert (shown.returncode, shown.stderr) == (0, "")
    reader.serve(f"nexus serve --http {reader.node} --auth")


def check_manifest(manifest):
    """Without a build: each crate of ours is where a Cargo.toml says, and has those features."""
    for name, wanted in manifest["dependencies"].items():
        if name.startswith("nexus"):
            crate = tomllib.loads((ROOT / wanted["path"].removeprefix("../nexus/") / "Cargo.toml").read_text())
            assert crate["package"]["name"] == name
            assert set(wanted.get("features", [])) <= set(crate.get("features", []))


RUNNERS = {"sh": run_sh, "xml": run_xml, "toml": run_toml}


@pytest.mark.parametrize("block", BLOCKS, ids=str)
def test_example(request, block):
    if reason := exemption(f"{block.language}: {block.text}"):
        pytest.skip(reason)
    claims = [claim for (page, words), claim in CLAIMS.items() if page == block.page and words in block.text]
    # The claim about a `sh` block runs it, since it may have to prepare for it.
    runner = None if claims and block.language == "sh" else RUNNERS.get(block.language)
    assert runner or claims, f"nothing runs the `{block.language}` block at {block}: give it a claim in claims/"
    reader = request.getfixturevalue("reader")
    for step in filter(None, [runner, *claims]):
        step(reader, block)
        reader.stop_servers()


def test_each_claim_is_about_one_block():
    for page, words in CLAIMS:
        find(page, words)
