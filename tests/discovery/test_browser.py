"""The stage `browser`, in real Chromium and on plain HTML."""

import json
import os
import shutil

import pytest
from harness.formats import completion, operation, spec
from harness.server import Server, text

# Neither the endpoints nor the link can be read from these without running them.
SCRIPTED = """<title>Sky</title><main></main><script>
fetch("/routes").then((reply) => reply.json()).then((routes) => {
  for (const route of routes) document.querySelector("main").appendChild(document.createElement("p")).append(route);
});
</script>"""
SCRIPTED_LINK = """<body><script>
document.body.appendChild(document.createElement("a")).href = atob("L3NwZWMueWFtbA==");
</script>"""
PLAIN = """<title>Sky</title><h2>GET /cities/:id?units=si</h2><p>One city.</p>
<table><tr><td>POST</td><td><code>/reports</code></td><td>Files a report.</td></tr></table>"""


@pytest.fixture
def chromium(user):
    """The real one on the scratch user's PATH, where it can resolve no name."""
    real, rules = shutil.which(os.environ["CHROMIUM"]), "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    launch = (
        f"os.execve({real!r}, [{real!r}, *sys.argv[1:], {rules!r}], os.environ | {{'PATH': {os.environ['PATH']!r}}})"
    )
    user.program("chromium", f"import os, sys; {launch}")
    # Containers, where tests often run, give it no sandbox.
    user.configure(introspection={"chromium_no_sandbox": True})


def introspect(user, site, page):
    site.routes["/docs"] = page
    staged = user.json("introspect", f"{site.url}/docs")
    assert staged["source"] == "browser"
    return staged, user.show(staged["approval_id"])["tools"]


def test_chromium_shows_the_endpoints_that_a_script_builds(user, site, chromium):
    site.routes["/routes"] = ["GET /cities/{id} One city", "DELETE /alerts/{id} Ends an alert"]
    staged, tools = introspect(user, site, SCRIPTED)
    assert tools == ["get_cities_id", "delete_alerts_id"]
    assert "plain HTML" not in str(staged["warnings"])


def test_chromium_shows_the_link_that_a_script_builds(user, site, chromium):
    site.routes["/spec.yaml"] = spec({"/now": {"get": operation("now")}})
    assert introspect(user, site, SCRIPTED_LINK)[1] == ["now"]


def test_without_chromium_a_scripted_page_fails_and_says_why(user, site):
    site.routes["/docs"] = SCRIPTED
    assert "Chromium is not installed" in user.fails("introspect", f"{site.url}/docs")


def test_endpoints_in_plain_html_become_callable(user, site):
    staged, tools = introspect(user, site, PLAIN)
    assert tools == ["get_cities_id", "post_reports"]
    assert "plain HTML" in str(staged["warnings"])
    user.approve(staged["approval_id"])
    site.routes["/cities/7"] = lambda request: request.query
    assert json.loads(text(Server(user).call("sky__get_cities_id", {"id": "7", "units": "si"}))) == {"units": "si"}


def test_a_chromium_that_fails_leaves_plain_html(user, site):
    user.program("chromium", "raise SystemExit(1)")
    staged, tools = introspect(user, site, PLAIN)
    assert len(tools) == 2
    assert "Chromium failed" in str(staged["warnings"])


@pytest.mark.parametrize(
    "link", ['<a href="api.json">', '<redoc spec-url="/api.json">', "<script>ui({url: '/api.json'})</script>"]
)
def test_a_linked_spec_beats_the_text_and_a_dead_link_is_passed_over(user, site, link):
    site.routes["/api.json"] = spec({"/now": {"get": operation("now")}})
    assert introspect(user, site, f'{PLAIN}<a href="/openapi.json">old</a>{link}')[1] == ["now"]


def test_the_model_reads_a_page_of_prose(user, site):
    site.routes["/v1/chat/completions"] = completion({"endpoints": [{"method": "GET", "url": "/tides"}, {"url": 1}]})
    user.configure(endpoints={"llm_suggest": f"{site.url}/v1"})
    assert introspect(user, site, "<p>Ask for the tides.")[1] == ["get_tides"]


def test_the_stage_can_be_turned_off(user, site):
    site.routes["/docs"] = PLAIN
    user.configure(introspection={"browser": False})
    assert "cannot be introspected" in user.fails("introspect", f"{site.url}/docs")


def test_chromium_keeps_its_sandbox_unless_the_operator_says_so(user, site):
    arguments = user.folder / "arguments"
    user.program("chromium", f"import sys; open({str(arguments)!r}, 'w').write(' '.join(sys.argv))")
    staged, _ = introspect(user, site, PLAIN)
    assert "--headless" in arguments.read_text() and "--no-sandbox" not in arguments.read_text()
    assert "chromium_no_sandbox" in str(staged["warnings"])
