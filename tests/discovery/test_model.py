"""The optional model, which suggests and ranks."""

import json

import pytest
from harness.formats import NOWHERE, completion, registry_page, registry_row
from harness.mock_server import Reply, in_turn
from harness.scratch import names

CHAT = "/v1/chat/completions"
SUGGESTIONS = {
    "suggestions": [
        {"name": "Sky", "description": "Forecasts", "docs_url": f"{NOWHERE}/docs"},
        {"name": "A command", "endpoint": "npx -y wx"},
        7,
    ]
}


@pytest.fixture
def configure(user, site):
    site.routes["/v0.1/servers"] = registry_page([registry_row(name) for name in ["a/weather", "b/rain", "c/tides"]])
    endpoints = {"mcp_registry": site.url, "llm_suggest": f"{site.url}/v1"}
    return lambda *stages, **options: user.configure(endpoints=endpoints, query_pipeline_order=stages, **options)


def test_suggestions_that_are_urls_become_candidates(user, site, configure):
    site.routes[CHAT] = completion(SUGGESTIONS)
    configure("llm_suggest", model={"name": "small", "api_key_env": "MODEL_KEY"})
    user.env["MODEL_KEY"] = "made-up"
    assert [(own["name"], own["source"], own["score"]) for own in user.discover()] == [("Sky", "llm_suggest", 0.7)]
    [request] = site.requests
    assert (request.headers["authorization"], request.json["model"]) == ("Bearer made-up", "small")
    assert "JSON" in request.json["messages"][0]["content"]
    assert not {"max_tokens", "temperature"} & set(request.json)


def test_a_server_without_a_json_mode_may_fence_its_answer(user, site, configure):
    fenced = completion(f"Here you are:\n```json\n{json.dumps(SUGGESTIONS)}\n```")
    site.routes[CHAT] = in_turn(Reply({"error": {"message": "unknown field"}}, 400), fenced)
    configure("llm_suggest")
    assert names(user.discover()) == ["Sky"]
    assert ["response_format" in request.json for request in site.requests] == [True, False]


def test_no_suggestions_is_no_failure(user, site, configure):
    site.routes[CHAT] = completion({"suggestions": []})
    configure("llm_suggest")
    assert (user.discover(), len(site.requests)) == ([], 1)


def test_the_models_scores_rank_and_the_threshold_applies(user, site, configure):
    def rank(request):
        scores = {"a/weather": 0.7, "b/rain": 9, "c/tides": 0.6}
        shown = json.loads(request.json["messages"][1]["content"])["candidates"]
        given = [{"index": own["index"], "score": scores[own["name"]]} for own in shown]
        return completion({"scores": [*given, {"index": 99, "score": 1}]})

    site.routes[CHAT] = rank
    configure("registry_search", "rank")
    assert [(own["name"], own["score"]) for own in user.discover()] == [("b/rain", 1), ("a/weather", 0.7)]


@pytest.mark.parametrize(
    "reply",
    [completion(None), completion('{"scores": [{"ind'), completion({}), "<html>", Reply({}, 429), Reply({}, 500)],
    ids=["null", "cut off", "empty", "a page", "rate-limited", "failing"],
)
def test_a_model_that_fails_leaves_the_order_by_words(user, site, configure, reply):
    site.routes[CHAT] = reply
    configure("registry_search", "llm_suggest", "rank", threshold=1.0)
    search = user.json("discover", "weather")
    assert names(search["candidates"]) == ["a/weather", "b/rain", "c/tides"]
    assert [warning.partition(":")[0] for warning in search["warnings"]] == ["llm_suggest", "rank"]


def test_a_key_that_is_not_set_is_named(user, site, configure):
    configure("llm_suggest", model={"api_key_env": "MODEL_KEY"})
    assert "MODEL_KEY" in user.json("discover", "weather")["warnings"][0]
    assert site.requests == []
