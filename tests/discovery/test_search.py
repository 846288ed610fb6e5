"""The stages of a search, their configuration, and the cache."""

import os

import pytest
from harness.formats import npm_object, package, registry_page, registry_row
from harness.mock_server import Reply
from harness.scratch import names


@pytest.fixture
def configure(user, site):
    rows = [registry_row("c/tides"), registry_row("b/weather", "deprecated"), registry_row("a/weather")]
    site.routes["/v0.1/servers"] = registry_page(rows)
    return lambda **options: user.configure(endpoints={"mcp_registry": site.url}, **options)


def test_without_a_model_words_and_standing_rank_and_the_threshold_does_not_apply(user, configure):
    configure(threshold=1.0)
    assert names(user.discover()) == ["a/weather", "b/weather", "c/tides"]


@pytest.mark.parametrize("key", ["max_ranked", "max_candidates"])
def test_a_limit_keeps_the_best(user, configure, key):
    configure(**{key: 1})
    assert names(user.discover()) == ["a/weather"]


def test_only_the_stages_in_the_order_run(user, configure):
    configure(max_ranked=1, query_pipeline_order=["registry_search", "rank"])
    assert len(user.discover()) == 3


def test_what_two_sources_find_is_listed_once(user, site):
    site.routes["/v0.1/servers"] = registry_page([registry_row("a/weather", packages=[package(identifier="weather")])])
    site.routes["/-/v1/search"] = {"objects": [npm_object("weather")], "total": 1}
    user.configure(endpoints={"mcp_registry": site.url, "npm": site.url})
    assert [own["endpoint"] for own in user.discover()] == ["npx -y weather@1.2.0"]


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"enabled": False}, "enabled"),
        ({"query_pipeline_order": ["rnak"]}, "rnak"),
        ({"introspection_order": ["soap"]}, "soap"),
        ({"max_rankd": 3}, "max_rankd"),
        ({"mode": "auto_approve"}, "auto_approve"),
        ({"threshold": 2.0}, "threshold"),
        ({"staging": {"pending_subdir": "../outside"}}, "pending_subdir"),
    ],
    ids=str,
)
def test_a_config_that_forbids_a_search_is_named(user, site, configure, options, named):
    configure(**options)
    assert named in user.fails("discover", "weather")
    assert site.requests == []


def test_a_sources_own_switch_beats_missing_capabilities(user, site):
    site.routes["/search"] = {"results": []}
    user.configure(endpoints={"web_search": site.url}, tables={"missing_capabilities": {"web_search": False}})
    assert (user.discover(), len(site.requests)) == ([], 1)


def test_the_cache_answers_the_same_query_only(user, site, configure):
    configure()
    assert user.discover() == user.discover()
    user.discover("tides")
    assert [request.query["search"] for request in site.requests] == ["weather", "tides"]


def test_the_cache_can_be_turned_off(user, site, configure):
    configure(cache_minutes=0)
    assert user.discover() == user.discover()
    assert len(site.requests) == 2


def test_a_damaged_cache_is_fetched_again(user, site, configure):
    configure()
    found = user.discover()
    [cached] = (user.home / "discovery/cache").iterdir()
    cached.write_text("{")
    assert (user.discover(), len(site.requests)) == (found, 2)


def test_an_old_answer_stands_in_only_while_the_source_fails(user, site, configure):
    configure()
    found = user.discover()
    [cached] = (user.home / "discovery/cache").iterdir()
    os.utime(cached, (0, 0))
    site.routes["/v0.1/servers"] = Reply("", 500)
    search = user.json("discover", "weather")
    assert search["candidates"] == found
    assert "older answer" in search["warnings"][0]
    site.routes["/v0.1/servers"] = registry_page([])
    assert user.discover() == []
