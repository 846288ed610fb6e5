"""The files that introspection leaves."""

import json
from pathlib import Path

import pytest
from harness.formats import NOWHERE, operation, spec
from harness.scratch import Scratch
from harness.upstream import Upstream, tool

PENDING = "capabilities/servers/pending"
API = spec(
    {"/cities/{id}": {"get": operation("getCity"), "delete": operation("raze")}, "/": {"post": operation("report")}},
    servers=[{"url": NOWHERE}],
)


def files(staged):
    folder = Path(staged["output_dir"])
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


def test_each_tool_has_a_capability_and_its_original_schema(user):
    forecast = tool("forecast", 'Says "rain"\\\n', city={"type": "string", "minLength": 2}, days={"type": "integer"})
    forecast["inputSchema"]["required"] = ["city"]
    staged = user.json("introspect", Upstream(user, forecast).command, "--name", "wx")
    assert (staged["source"], staged["capability_files"]) == ("mcp", ["mcp/mcp.wx.forecast.rtfs"])
    assert staged["server_json_path"] == str(user.home / PENDING / "wx/server.rtfs")
    written = files(staged)
    assert ":input-schema [:map [:city :string] [:days :int?]]" in written["mcp/mcp.wx.forecast.rtfs"]
    assert r':description "Says \"rain\"\\\n"' in written["mcp/mcp.wx.forecast.rtfs"]
    assert json.loads(written["mcp/mcp.wx.forecast.json"]) == forecast
    assert '"mcp/mcp.wx.forecast.rtfs"' in written["server.rtfs"]
    assert json.loads(written["approval_link.json"])["approval_id"] == staged["approval_id"]


def test_operations_are_grouped_by_path_and_state_their_effects(user):
    staged = user.json("introspect", user.write("api.json", API))
    effects = {
        "openapi/cities/getCity.rtfs": "[:network_request]",
        "openapi/cities/raze.rtfs": "[:network_request :state_delete]",
        "openapi/root/report.rtfs": "[:network_request :state_write]",
    }
    assert staged["capability_files"] == list(effects)
    assert all(f":effects {own}" in files(staged)[path] for path, own in effects.items())


def test_the_same_target_gives_the_same_bytes(user, tmp_path_factory):
    target = user.write("api.json", API)
    first = files(user.json("introspect", target))
    assert files(user.json("introspect", target)) == first
    with Scratch(tmp_path_factory.mktemp("other")) as other:
        elsewhere = files(other.json("introspect", target))
    del first["approval_link.json"], elsewhere["approval_link.json"]
    assert elsewhere == first


def test_staging_again_drops_old_files_and_supersedes_the_request(user):
    upstream = Upstream(user, tool("old"))
    first = user.json("introspect", upstream.command, "--name", "wx")
    upstream.offer(tool("new"))
    assert not [path for path in files(user.json("introspect", upstream.command, "--name", "wx")) if "old" in path]
    assert "superseded" in user.fails("approvals", "approve", first["approval_id"])


@pytest.mark.parametrize("name", ["../../out", "..", "@acme/my server", "/", "x" * 300], ids=lambda name: name[:20])
def test_an_unsafe_name_stays_in_its_folder(user, name):
    staged = user.json("introspect", user.write("api.json", API), "--name", name)
    assert Path(staged["output_dir"]).resolve().parent == user.home / PENDING
    assert "server.rtfs" in files(staged)


def test_tools_whose_file_names_would_collide_each_get_one(user):
    tools = map(tool, ["a/b", "a b", "A_B", "../../up"])
    staged = user.json("introspect", Upstream(user, *tools).command, "--name", "wx")
    assert len({path.lower() for path in staged["capability_files"]}) == 4
    assert set(staged["capability_files"]) <= set(files(staged))


@pytest.mark.parametrize(("verdict", "folder"), [("approve", "approved"), ("reject", "rejected")])
def test_a_verdict_moves_the_files(user, verdict, folder):
    staged = user.json("introspect", user.write("api.json", API))
    user.succeeds("approvals", verdict, staged["approval_id"])
    assert list((user.home / PENDING).iterdir()) == []
    assert (user.home / PENDING).with_name(folder).joinpath("wx/server.rtfs").exists()
