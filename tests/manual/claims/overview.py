"""The README, the tutorial and the architecture."""

import json
import re

from blocks import ROOT, tutorial_at
from harness.eventually import eventually

from claims.support import claim, serve_example


@claim("README.md", '<NexusPanel id="tally"')
def the_tally_counts(reader, block):
    tally = serve_example(reader, block)
    assert [tally.call("add")["value"] for _ in range(3)] == [1, 2, 3]


@claim("README.md", "nexus detect --import")
def imported_and_added_servers_are_relayed(reader, block):
    reader.write(".config/Claude/claude_desktop_config.json", {"mcpServers": {"theirs": {"command": "node"}}})
    workspace = reader.follow(block)[-1]
    eventually(lambda: {"theirs__search", "notes__search"} <= set(workspace.tools()))


def follow_tutorial(reader, block):
    reader.write("plants.nxml", tutorial_at(block))
    return reader.follow(block)


@claim("tutorial.md", "add name=Fern")
def a_second_process_sees_the_row(reader, block):
    assert json.loads(follow_tutorial(reader, block)[-1])["rows"][0]["name"] == "Fern"
    for days, code in [(3, "CONFLICT"), (0, "INVALID_ARGUMENT")]:
        assert json.loads(reader.run("call", "plants.nxml", "add", "name=Fern", f"days={days}").stdout)["code"] == code


@claim("tutorial.md", "nexus undo")
def the_cactus_is_thirsty_again(reader, block):
    assert json.loads(follow_tutorial(reader, block)[-1])["value"] == ["Cactus"]


@claim("tutorial.md", "nexus test")
def the_tutorials_test_passes(reader, block):
    assert "reminds me" in follow_tutorial(reader, block)[0]


@claim("architecture.md", "runtime/")
def a_crate_uses_only_those_after_it_in_the_picture(_reader, block):
    order = re.findall(r"\b[a-z]+\b(?!/)", block.text)
    manifests = {path.parent.name: path for top in ["host", "runtime"] for path in ROOT.glob(f"{top}/*/Cargo.toml")}
    assert sorted(order) == sorted(manifests)
    for position, crate in enumerate(order):
        used = re.findall(r"^nexus-(\w+)", manifests[crate].read_text().split("[dev-dependencies]")[0], re.MULTILINE)
        assert not set(used) & set(order[:position]), crate
