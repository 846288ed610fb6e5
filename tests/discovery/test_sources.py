"""What every source on the web must cope with."""

import threading
import time

import pytest
from harness.eventually import PATIENCE
from harness.formats import SERVICES
from harness.mock_server import Reply, in_turn
from harness.scratch import names


@pytest.fixture(params=SERVICES, ids=lambda service: service.source)
def service(request, user, site):
    user.configure(endpoints={request.param.source: site.url})
    return request.param


def warning_of(user, service):
    search = user.json("discover", "weather")
    [warning] = search["warnings"]
    assert search["candidates"] == []
    assert warning.startswith(f"{service.source}: ")
    return warning


def test_a_hit_is_a_candidate_and_a_bad_entry_fails_alone(user, site, service):
    site.routes[service.path] = service.page([None, 7, {"name": 5}, service.entry("weather-one")])
    [found] = user.discover()
    assert set(found) == {"name", "description", "endpoint", "source", "category", "score"}
    assert (found["name"], found["source"]) == ("weather-one", service.source)
    assert 0 <= found["score"] <= 1


def test_an_empty_reply_is_no_failure(user, site, service):
    site.routes[service.path] = service.listing()
    assert user.discover() == []
    assert len(site.requests) == 1


@pytest.mark.parametrize("reply", ["<html>Sign in", '{"servers": [', [], Reply("", 500)], ids=str)
def test_a_malformed_reply_is_a_warning_and_is_not_cached(user, site, service, reply):
    site.routes[service.path] = in_turn(reply, service.listing("weather-one"))
    warning_of(user, service)
    assert names(user.discover()) == ["weather-one"]


def test_a_short_rate_limit_is_waited_out(user, site, service):
    site.routes[service.path] = in_turn(Reply({}, 429, {"retry-after": 0}), service.listing("weather-one"))
    assert names(user.discover()) == ["weather-one"]


def test_a_long_rate_limit_is_a_warning_and_is_respected(user, site, service):
    site.routes[service.path] = Reply({}, 429, {"retry-after": 3600})
    assert "rate limit" in warning_of(user, service)
    assert len(site.requests) == 1


def test_the_pause_that_is_asked_for_is_kept(user, site):
    service, times = SERVICES[0], []
    answer = in_turn(Reply({}, 429, {"retry-after": 1}), service.listing("weather-one"))
    site.routes[service.path] = lambda _: times.append(time.monotonic()) or answer
    user.configure(endpoints={service.source: site.url})
    assert names(user.discover()) == ["weather-one"]
    assert times[1] - times[0] >= 1


def test_sources_run_side_by_side(user, site):
    together = threading.Barrier(len(SERVICES), timeout=PATIENCE / 2)
    for service in SERVICES:
        listing = service.listing(f"weather-{service.source}")
        site.routes[service.path] = in_turn(lambda _, own=listing: (together.wait(), own)[1], listing)
    user.configure(endpoints={service.source: site.url for service in SERVICES})
    assert {found["source"] for found in user.discover()} == {service.source for service in SERVICES}


def test_a_source_that_hangs_costs_only_its_own_hits(user, site):
    (hanging, working, *_), over = SERVICES, threading.Event()
    site.routes = {hanging.path: lambda _: over.wait(PATIENCE), working.path: working.listing("weather-one")}
    user.configure(endpoints={hanging.source: site.url, working.source: site.url}, timeout_ms=1500)
    search = user.json("discover", "weather")
    over.set()
    assert names(search["candidates"]) == ["weather-one"]
    assert search["warnings"] == ["mcp_registry: it gave no answer within 1500 ms"]
