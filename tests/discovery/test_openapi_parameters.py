"""A parameter is written as its description says, and so is `Accept`."""

import pytest
from harness.formats import operation, parameter
from served_api import posts, served

VALUES = ["blue", ["blue", "black"], {"R": 100, "G": 200}]
# The "Style Examples" of OpenAPI 3.2, for each of those values.
STYLES = {
    ("path", "matrix", False): [";c=blue", ";c=blue,black", ";c=R,100,G,200"],
    ("path", "matrix", True): [";c=blue", ";c=blue;c=black", ";R=100;G=200"],
    ("path", "label", False): [".blue", ".blue,black", ".R,100,G,200"],
    ("path", "label", True): [".blue", ".blue.black", ".R=100.G=200"],
    ("path", "simple", False): ["blue", "blue,black", "R,100,G,200"],
    ("path", "simple", True): ["blue", "blue,black", "R=100,G=200"],
    ("header", "simple", False): ["blue", "blue,black", "R,100,G,200"],
    ("header", "simple", True): ["blue", "blue,black", "R=100,G=200"],
    ("query", "form", False): ["c=blue", "c=blue,black", "c=R,100,G,200"],
    ("query", "form", True): ["c=blue", "c=blue&c=black", "R=100&G=200"],
    ("query", "spaceDelimited", False): ["c=blue", "c=blue%20black", "c=R%20100%20G%20200"],
    ("query", "pipeDelimited", False): ["c=blue", "c=blue%7Cblack", "c=R%7C100%7CG%7C200"],
    ("query", "deepObject", True): ["c=blue", "c%5B%5D=blue&c%5B%5D=black", "c%5BR%5D=100&c%5BG%5D=200"],
    ("cookie", "cookie", False): ["c=blue", "c=blue,black", "c=R,100,G,200"],
    ("cookie", "cookie", True): ["c=blue", "c=blue; c=black", "R=100; G=200"],
}
ACCEPTS = {
    "application/json, */*;q=0.8": {"204": []},
    "text/csv": {"200": ["text/csv"], "400": ["application/problem+json"]},
    "application/vnd.wx+json, image/png;q=0.9": {"200": ["image/png"], "2XX": ["application/vnd.wx+json"]},
    "application/xml": {"default": ["application/xml"]},
}


def tool_of(style):
    return "_".join(map(str, style))


def anything(name, place="query", **more):
    return {**parameter(name, place, **more), "schema": {}}


def defaulted(name, place, default, **more):
    return {**parameter(name, place, **more), "schema": {"type": "string", "default": default}}


def document():
    accepting = [
        operation(
            f"accept{n}", responses={code: {"content": {own: {} for own in types}} for code, types in by_status.items()}
        )
        for n, by_status in enumerate(ACCEPTS.values())
    ]
    defaults = operation(
        "defaults",
        defaulted("Wx-Version", "header", "2024-01"),
        defaulted("units", "query", "si", required=True),
        defaulted("page", "query", "1"),
        {"name": "Wx-Beta", "in": "header", "required": True, "schema": {"enum": ["radar"]}},
    )
    whole = posts(
        [
            *accepting,
            defaults,
            operation("unquoted", defaulted("Wx-Version", "header", 2.0)),
            operation("versioned", defaulted("Accept", "header", "application/vnd.wx.v2")),
            operation("reserved", anything("kept", allowReserved=True), anything("plain")),
            operation("as_json", {"name": "c", "in": "query", "content": {"application/json": {"schema": {}}}}),
        ]
    )
    for place, style, explode in STYLES:
        name = tool_of((place, style, explode))
        own = operation(name, anything("c", place, style=style, explode=explode))
        whole["paths"][f"/{name}" + ("/{c}" if place == "path" else "")] = {"get": own}
    whole["paths"] |= {
        "/search?q={q}&v=1": {"get": operation("templated", anything("q"))},
        "/twice/{id}/{id}.json": {"get": operation("twice")},
        "/many/{ids}": {"get": operation("many", {"name": "ids", "in": "path", "schema": {"type": "array"}})},
    }
    return whole


@pytest.fixture(scope="module")
def api(shared_user):
    with served(shared_user, document()) as own:
        yield own


def written(api, style, value):
    request = api.sent(tool_of(style), {"c": value})
    return {
        "path": request.path.rpartition("/")[2],
        "query": request.target.partition("?")[2] or None,
        "header": request.headers["c"],
        "cookie": request.headers["cookie"],
    }[style[0]]


@pytest.mark.parametrize("style", STYLES, ids=tool_of)
def test_the_style_table(api, style):
    assert [written(api, style, value) for value in VALUES] == STYLES[style]


@pytest.mark.parametrize("value", [[], {}, [None]], ids=str)
def test_an_empty_value_is_not_sent_and_cannot_shorten_a_path(api, value):
    for style in [("query", "form", False), ("header", "simple", False), ("cookie", "cookie", True)]:
        assert written(api, style, value) is None
    assert "cannot be empty" in api.refusal("path_simple_False", {"c": value})


def test_an_empty_text_is_sent_and_a_null_item_is_not(api):
    assert written(api, ("query", "form", True), ["", None, 0]) == "c=&c=0"


def test_deep_objects_nest_and_index_their_lists_of_objects(api):
    request = api.sent("query_deepObject_True", {"c": {"a": {"b": 1}, "rows": [{"x": 2}, {"x": 3}]}})
    assert request.query == {"c[a][b]": "1", "c[rows][0][x]": "2", "c[rows][1][x]": "3"}


def test_allow_reserved_keeps_all_that_cannot_end_the_value(api):
    request = api.sent("reserved", {"kept": "a/b:c,%2F%&d=#+", "plain": "a/b:%2F"})
    assert request.target == "/reserved?kept=a/b:c,%2F%25%26d%3D%23%2B&plain=a%2Fb%3A%252F"


def test_a_value_cannot_add_a_cookie(api):
    assert written(api, ("cookie", "cookie", True), "a/+=;admin=1") == "c=a/+=%3Badmin=1"


def test_a_parameter_with_content_is_json(api):
    assert api.sent("as_json", {"c": {"a": [1, None]}}).query == {"c": '{"a":[1,null]}'}


def test_defaults_are_sent_for_headers_and_for_what_is_required(api):
    request = api.sent("defaults")
    assert (request.query, request.headers["wx-version"], request.headers["wx-beta"]) == (
        {"units": "si"},
        "2024-01",
        "radar",
    )
    assert "required" not in api.tools["defaults"]["inputSchema"]
    assert api.sent("defaults", {"Wx-Version": "next"}).headers.get_all("wx-version") == ["next"]


def test_a_default_of_a_text_keeps_its_fraction(api):
    assert api.sent("unquoted").headers["wx-version"] == "2.0"


def test_a_variable_that_a_path_repeats_or_has_in_its_query_is_one_argument(api):
    assert api.sent("twice", {"id": "7"}).target == "/twice/7/7.json"
    assert api.sent("templated", {"q": "a"}).target == "/search?v=1&q=a"
    assert api.sent("templated").target == "/search?v=1"


def test_null_as_text_does_not_stand_for_a_required_argument(api):
    assert "`ids` is required" in api.refusal("many", {"ids": "null"})


def test_accept_names_the_types_of_success(api):
    assert [api.sent(f"accept{n}").headers["accept"] for n in range(len(ACCEPTS))] == list(ACCEPTS)
    assert api.sent("versioned").headers["accept"] == "application/vnd.wx.v2"


def test_numbers_keep_their_digits_and_whole_ones_are_integers(api):
    request = api.sent("query_form_False", {"c": [2**70 + 1, 2.0, 1e21, 0.1]}, over_mcp=True)
    assert request.query == {"c": f"{2**70 + 1},2,{10**21},0.1"}
