"""The sources on this machine, and mDNS on its loopback interface."""

import secrets

from greeter import write_greeter
from harness.formats import NOWHERE, server_json
from harness.scratch import names
from harness.upstream import Upstream
from zeroconf import ServiceInfo, Zeroconf


def test_known_apis_are_found_by_category(user):
    user.configure(on=["known_apis"])
    assert "Open-Meteo" in names(user.discover("climate"))
    assert user.discover("xylophone") == []


def test_an_override_comes_first_and_a_bad_one_fails_alone(user):
    entries = [{"matches": ["weath*"], "server": server_json("ours/sky")}, {"server": 7}]
    user.write("nexus/overrides.json", {"entries": entries})
    user.configure(on=["overrides", "known_apis"])
    search = user.json("discover", "weather")
    assert names(search["candidates"])[0] == "ours/sky"
    assert [("overrides" in warning, "entry 2" in warning) for warning in search["warnings"]] == [(True, True)]


def test_a_kits_servers_are_found_and_a_broken_kit_fails_alone(user):
    user.write("nexus/kit.d/sky.json", {"description": "Weather", "servers": {"radar": {"uri": f"{NOWHERE}/mcp"}}})
    user.write("nexus/kit.d/broken.json", "{")
    user.configure(on=["kits"])
    search = user.json("discover", "weather")
    assert names(search["candidates"]) == ["sky/radar"]
    assert ["broken" in warning for warning in search["warnings"]] == [True]


def test_folders_give_listings_packages_and_panels(user):
    user.write(".mcp/servers/listed/server.json", server_json("a/listed"))
    user.write("mcp-servers/installed/package.json", {"name": "installed", "description": "Weather", "bin": "cli.js"})
    write_greeter(user, "drawn", "Weather", folder="more")
    write_greeter(user, "unrelated", folder="more")
    user.configure(on=["filesystem"], folders=[str(user.folder / "more")])
    found = {own["name"]: own["category"] for own in user.discover()}
    assert found == {"a/listed": "mcp", "installed": "mcp", "drawn": "panel"}


def test_another_clients_server_is_found_and_not_started(user):
    upstream = Upstream(user)
    command, *arguments = upstream.words
    user.write(".cursor/mcp.json", {"mcpServers": {"weather": {"command": command, "args": arguments}}})
    user.configure(on=["clients"])
    assert [(own["name"], own["source"]) for own in user.discover()] == [("weather", "clients")]
    assert upstream.seen("start") == []


def test_mdns_finds_what_is_announced_on_loopback(user, site):
    # Another run of these tests may be announcing too.
    word = "wx" + secrets.token_hex(4)
    user.configure(endpoints={"mdns": "127.0.0.1"})
    with Zeroconf(interfaces=["127.0.0.1"]) as announcer:
        for name, text in [(f"{word} plain", {}), (f"{word} pathed", {"path": "/rpc"}), ("printer", {})]:
            where = {"port": site.server_port, "parsed_addresses": ["127.0.0.1"], "server": f"{word}.local."}
            service = ServiceInfo("_mcp._tcp.local.", f"{name}._mcp._tcp.local.", properties=text, **where)
            announcer.register_service(service, cooperating_responders=True)
        found = {own["name"]: own["endpoint"] for own in user.discover(word)}
    assert found == {f"{word} plain": f"{site.url}/mcp", f"{word} pathed": f"{site.url}/rpc"}
    assert site.requests == []
