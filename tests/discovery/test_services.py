"""What is particular to each source on the web: its request, its paging and its entries."""

import json
import time

import pytest
from harness.formats import (
    NOWHERE,
    guru_api,
    npm_object,
    npm_package,
    package,
    registry_page,
    registry_row,
    repository,
    web_result,
)
from harness.mock_server import Reply, in_turn
from harness.scratch import names


@pytest.fixture
def registry(user, site):
    def answer(reply):
        site.routes["/v0.1/servers"] = reply

    user.configure(endpoints={"mcp_registry": site.url})
    return answer


def test_the_registry_is_paged_by_cursor_and_deleted_entries_are_dropped(user, site, registry):
    pages = {
        None: registry_page([registry_row("a/weather"), registry_row("spam/weather", "deleted")], "a/weather:1 &"),
        "a/weather:1 &": registry_page([registry_row("b/weather", "deprecated")], ""),
    }
    registry(lambda request: pages[request.query.get("cursor")])
    assert names(user.discover()) == ["a/weather", "b/weather"]
    assert [request.query["version"] for request in site.requests] == ["latest"] * 2


def test_the_registry_gets_single_words(user, site, registry):
    registry(registry_page([]))
    user.discover("I need a weather radar API")
    assert sorted(request.query["search"] for request in site.requests) == ["radar", "weather"]


def test_a_cursor_that_repeats_ends_the_list(user, site, registry):
    registry(registry_page([registry_row("a/weather")], "again"))
    assert names(user.discover()) == ["a/weather"]
    assert len(site.requests) == 2


def test_a_later_page_that_fails_leaves_the_earlier(user, registry):
    registry(in_turn(registry_page([registry_row("a/weather")], "next"), Reply("", 502)))
    search = user.json("discover", "weather")
    assert names(search["candidates"]) == ["a/weather"]
    assert "502" in search["warnings"][0]


def test_each_kind_of_package_gets_its_own_runner_and_an_exact_version(user, registry):
    units = [{"type": "named", "name": "--units", "value": "si"}]
    wanted = {
        "npx -y @acme/wx@1.2.0 --units si": package(packageArguments=units, runtimeHint="bash"),
        "uvx wx==1.2.0": package("pypi", "wx"),
        "docker run -i --rm acme/wx:1.2.0": package("oci", "acme/wx"),
        "docker run -i --rm acme/wx:3": package("oci", "acme/wx:3"),
        "dnx wx@1.2.0 --yes --": package("nuget", "wx"),
    }
    registry(registry_page([registry_row(f"a/weather{n}", packages=[own]) for n, own in enumerate(wanted.values())]))
    assert {found["endpoint"] for found in user.discover()} == set(wanted)


@pytest.mark.parametrize("version", ["latest", "^1.2.0", "1.x"])
def test_a_package_without_an_exact_version_cannot_be_introspected(user, registry, version):
    registry(registry_page([registry_row("a/weather", packages=[package(version=version)])]))
    user.discover()
    assert "exact version" in user.fails("introspect", "a/weather")


def test_searching_never_contacts_a_candidate(user, other_site, registry):
    remote = {
        "type": "streamable-http",
        "url": other_site.url + "/{zone}/mcp",
        "variables": {"zone": {"default": "eu"}},
    }
    registry(registry_page([registry_row("a/weather", remotes=[remote])]))
    found = user.discover("weather", "--url-hint", f"{other_site.url}/docs")
    assert [own["endpoint"] for own in found] == [f"{other_site.url}/docs", f"{other_site.url}/eu/mcp"]
    assert other_site.requests == []


def test_npm_is_paged_by_offset_and_libraries_are_left_out(user, site):
    objects = [npm_object("weather-a"), npm_object("weather-library", keywords=[]), npm_object("weather-b")]
    site.routes["/-/v1/search"] = lambda request: {"objects": objects[int(request.query["from"]) :][:2], "total": 3}
    user.configure(endpoints={"npm": site.url})
    found = user.discover("weather " + "meteorological" * 8)
    assert [own["endpoint"] for own in found] == ["npx -y weather-a@1.2.0", "npx -y weather-b@1.2.0"]
    assert [(own.query["from"], len(own.query["text"]) <= 64) for own in site.requests] == [("0", True), ("2", True)]


def test_without_a_base_the_users_npm_is_asked(user):
    printed = json.dumps([npm_package("weather-a"), {"name": None}])
    user.program("npm", f"import sys; open('npm.arguments', 'w').write(repr(sys.argv[1:])); print({printed!r})")
    user.configure(on=["npm"])
    assert [own["endpoint"] for own in user.discover()] == ["npx -y weather-a@1.2.0"]
    assert (user.folder / "npm.arguments").read_text() == repr(["search", "mcp weather", "--json"])


@pytest.mark.parametrize(
    ("program", "warning"),
    [
        (None, "cannot be started"),
        ("print('npm notice')", "no list"),
        ("""print('{"error": {"code": "E429"}}'); raise SystemExit(1)""", "E429"),
    ],
    ids=["missing", "malformed", "rate-limited"],
)
def test_an_npm_that_fails_is_a_warning_until_it_is_mended(user, program, warning):
    if program:
        user.program("npm", program)
    user.configure(on=["npm"])
    [given] = user.json("discover", "weather")["warnings"]
    assert given.startswith("npm: ") and warning in given
    user.program("npm", "print([])")
    assert user.discover() == []


def test_github_is_paged_by_number_and_gets_the_headers_that_it_wants(user, site):
    pages = {"1": [repository("a/weather"), repository("old/weather", archived=True)], "2": [repository("b/weather")]}
    site.routes["/search/repositories"] = lambda request: {"total_count": 3, "items": pages[request.query["page"]]}
    user.configure(endpoints={"github": site.url})
    user.env["GITHUB_TOKEN"] = "made-up"
    assert names(user.discover()) == ["a/weather", "b/weather"]
    first, _ = site.requests
    assert first.query["q"] == "weather topic:mcp-server"
    assert first.headers["user-agent"]
    assert (first.headers["accept"], first.headers["authorization"]) == (
        "application/vnd.github+json",
        "Bearer made-up",
    )


def test_githubs_403_with_a_reset_time_is_a_rate_limit(user, site):
    headers = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + 600}
    site.routes["/search/repositories"] = Reply({"message": "API rate limit exceeded"}, 403, headers)
    user.configure(endpoints={"github": site.url})
    assert "rate limit" in user.json("discover", "weather")["warnings"][0]
    assert len(site.requests) == 1


def test_githubs_token_does_not_follow_a_redirect_to_another_site(user, site, other_site):
    site.routes["/search/repositories"] = Reply("", 302, {"location": other_site.url})
    user.configure(endpoints={"github": site.url})
    user.env["GITHUB_TOKEN"] = "made-up"
    assert "302" in user.json("discover", "weather")["warnings"][0]
    assert other_site.requests == []


def test_apis_guru_is_fetched_once_and_gives_the_preferred_spec(user, site):
    site.routes["/v2/list.json"] = {"wx.example:radar": guru_api("wx"), "bank.example": guru_api("bank", "Payments")}
    user.configure(endpoints={"apis_guru": site.url})
    [found] = user.discover()
    assert (found["endpoint"], found["category"]) == (f"{NOWHERE}/wx/v1.json", "openapi")
    assert names(user.discover("payments")) == ["bank.example"]
    assert len(site.requests) == 1


def test_searxng_is_paged_until_nothing_is_new_and_gives_only_urls(user, site):
    pages = {"1": [web_result("a"), {**web_result("command"), "url": "npx wx"}], "2": [web_result("b")]}
    site.routes["/search"] = lambda request: {"results": pages.get(request.query["pageno"], pages["2"])}
    user.configure(endpoints={"web_search": site.url})
    assert [(own["name"], own["category"]) for own in user.discover()] == [("a", "web_doc"), ("b", "web_doc")]
    assert [request.query["format"] for request in site.requests] == ["json"] * 3


@pytest.mark.parametrize(
    ("reply", "warning"),
    [
        (Reply("Forbidden", 403), "json format"),
        ({"results": [], "unresponsive_engines": [["a", "timeout"]]}, "engines"),
    ],
    ids=["no json", "no engine"],
)
def test_searxngs_own_failures_are_explained_and_not_remembered(user, site, reply, warning):
    site.routes["/search"] = in_turn(reply, {"results": [web_result("a")]})
    user.configure(endpoints={"web_search": site.url})
    assert warning in user.json("discover", "weather")["warnings"][0]
    assert names(user.discover()) == ["a"]
