"""Where discovery's fetches may be led. Every address here is that of a server which the test started."""

import pytest
from harness.formats import operation, spec
from harness.mock_server import Reply

# A label of 64 letters fits in no DNS query. So this name counts as public, and only a proxy answers it.
PUBLIC = f"http://{'a' * 64}.invalid/api.json"


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "0x7f.1"])
def test_a_public_url_cannot_redirect_to_a_private_address(user, site, other_site, host):
    other_site.routes["/api.json"] = spec({"/now": {"get": operation("now")}})
    site.otherwise = Reply(status=302, headers={"location": f"http://{host}:{other_site.server_port}/api.json"})
    user.env["http_proxy"] = site.url
    assert "is a private address" in user.fails("introspect", PUBLIC, "--name", "far")
    assert ({request.target for request in site.requests}, other_site.requests) == ({PUBLIC}, [])

    # The same redirect is followed from a private URL that the person has named.
    user.succeeds("introspect", f"{site.url}/api.json", "--name", "near")
    assert [request.path for request in other_site.requests] == ["/api.json"]
