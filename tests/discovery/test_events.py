"""How the registry follows what is served: versions, removals and the log of events."""

from greeter import write_greeter
from harness.eventually import eventually
from harness.formats import OFFICIAL
from harness.server import Server
from harness.upstream import Upstream, tool

DOOR = "local.nexus/door"
VERSIONS = "servers/local.nexus%2Fdoor/versions"


def test_a_panels_life_is_in_the_versions_the_events_and_the_audit_log(user):
    path, nexus = write_greeter(user, "door"), Server(user)
    [first] = nexus.get(VERSIONS)["servers"]
    write_greeter(user, "door", "Edited")
    eventually(lambda: len(nexus.events()) == 2)
    latest, earlier = nexus.get(VERSIONS)["servers"]
    assert (latest["server"]["description"], earlier["server"]) == ("Edited", first["server"])
    assert [row["_meta"][OFFICIAL]["isLatest"] for row in [latest, earlier]] == [True, False]
    assert nexus.get(f"{VERSIONS}/latest") == latest
    assert nexus.get(f"{VERSIONS}/{earlier['server']['version']}") == earlier
    assert nexus.get("servers", version="latest")["servers"] == [latest]

    path.unlink()
    eventually(lambda: not nexus.get("servers")["servers"])
    since = nexus.get("servers", updated_since=latest["_meta"][OFFICIAL]["updatedAt"], version="latest")
    assert [row["_meta"][OFFICIAL]["status"] for row in since["servers"]] == ["deleted"]
    assert nexus.get("servers", updated_since="2999-01-01T00:00:00+02:00")["servers"] == []
    changes = ["registered", "updated", "removed"]
    assert nexus.events() == [(f"server.{change}", DOOR) for change in changes]
    assert [step["action"] for step in user.json("approvals", "log")] == changes
    page = nexus.get("events", limit=1)
    assert page["events"] + nexus.get("events", after=page["nextAfter"])["events"] == nexus.get("events")["events"]


def test_neither_a_restart_nor_serving_other_paths_is_an_event(user):
    write_greeter(user, "door")
    user.admit(Upstream(user, tool("forecast")).command, "wx")
    first = Server(user)
    assert list(first.servers()) == ["door", "wx"]
    before = first.events()
    first.stop()
    other = Server(user, write_greeter(user, "gate", folder="elsewhere"))
    assert list(other.servers()) == ["gate"]
    other.stop()
    again = Server(user)
    again.servers()
    assert again.events() == [*before, ("server.registered", "local.nexus/gate")]


def test_a_file_that_went_while_nothing_ran_is_removed_at_the_next_start(user):
    path, first = write_greeter(user, "door"), Server(user)
    assert first.events() == [("server.registered", DOOR)]
    first.stop()
    path.unlink()
    assert Server(user).events()[1:] == [("server.removed", DOOR)]


def test_removing_an_approved_server_withdraws_it(user):
    user.admit(Upstream(user, tool("forecast")).command, "wx")
    nexus = Server(user)
    assert list(nexus.tools("wx")) == ["forecast"]
    user.succeeds("server", "remove", "wx")
    eventually(lambda: nexus.events()[-1] == ("server.removed", "local.nexus/wx"))
    assert nexus.invoke("wx", "forecast").status_code == 404
