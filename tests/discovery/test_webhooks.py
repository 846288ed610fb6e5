"""Deliveries, each verified by the standardwebhooks library."""

import pytest
from greeter import write_greeter
from harness.eventually import eventually
from harness.mock_server import Reply, in_turn
from harness.server import Server
from standardwebhooks import Webhook, WebhookVerificationError

HOOKS = "webhooks/orchestrators"


class Receiver:
    def __init__(self, nexus, site, name="planner", reply="", **filters):
        self.nexus, self.site, self.path = nexus, site, f"/{name}"
        site.routes[self.path] = reply
        wanted = {"orchestratorId": name, "webhookUrl": site.url + self.path, "filters": filters}
        response = nexus.request("POST", HOOKS, json=wanted)
        assert response.status_code == 201, response.text
        self.id, self.secret = response.json()["id"], response.json()["secret"]

    def requests(self):
        return [request for request in self.site.requests if request.path == self.path]

    def heard(self, count):
        eventually(lambda: len(self.requests()) >= count)
        events = [Webhook(self.secret).verify(own.body, dict(own.headers)) for own in self.requests()]
        assert all(set(event) == {"type", "timestamp", "data"} for event in events)
        return [(own["type"].removeprefix("server."), own["data"]["serverId"].split("/")[1]) for own in events]

    def status(self):
        return next(own["status"] for own in self.nexus.get(HOOKS)["webhooks"] if own["id"] == self.id)


@pytest.fixture
def nexus(user):
    return Server(user)


def test_each_change_is_delivered_signed_and_filtered(user, site, nexus):
    everything = Receiver(nexus, site, "all", serverIds=["*"], capabilities=["tools"])
    gates = Receiver(nexus, site, "gates", serverIds=["local.nexus/g*"])
    removals = Receiver(nexus, site, "removals", types=["server.removed"])
    prompts = Receiver(nexus, site, "prompts", capabilities=["prompts"])
    path = write_greeter(user, "door")
    everything.heard(1)
    write_greeter(user, "door", "Edited")
    everything.heard(2)
    path.unlink()
    everything.heard(3)
    write_greeter(user, "gate")
    assert everything.heard(4) == [("registered", "door"), ("updated", "door"), ("removed", "door"), *gates.heard(1)]
    assert (gates.heard(1), removals.heard(1)) == ([("registered", "gate")], [("removed", "door")])
    assert prompts.requests() == []
    with pytest.raises(WebhookVerificationError):
        Webhook(everything.secret).verify(gates.requests()[0].body, dict(gates.requests()[0].headers))


def test_a_failure_is_retried_under_its_id_and_a_redirect_is_a_failure(user, site, other_site, nexus):
    receiver = Receiver(nexus, site, reply=in_turn(Reply("", 307, {"location": other_site.url}), ""))
    write_greeter(user, "door")
    receiver.heard(1)
    write_greeter(user, "gate")
    assert receiver.heard(3) == [("registered", "door"), ("registered", "door"), ("registered", "gate")]
    first, retry, following = (request.headers["webhook-id"] for request in receiver.requests())
    assert first == retry != following
    assert other_site.requests == []


def test_what_is_pending_survives_a_kill_and_is_tried_at_once(user, site, nexus):
    receiver = Receiver(nexus, site, reply=in_turn(Reply("", 429, {"retry-after": 3600}), ""))
    write_greeter(user, "door")
    eventually(lambda: receiver.status() == "failing")
    nexus.kill()
    nexus.wait()
    Server(user)
    receiver.heard(2)
    write_greeter(user, "gate")
    assert receiver.heard(3) == [("registered", "door"), ("registered", "door"), ("registered", "gate")]


def test_a_receiver_that_is_gone_or_deleted_hears_no_more(user, site, nexus):
    gone, deleted = Receiver(nexus, site, "gone", Reply("", 410)), Receiver(nexus, site, "deleted")
    staying = Receiver(nexus, site)
    assert [nexus.request("DELETE", f"{HOOKS}/{deleted.id}").status_code for _ in range(2)] == [204, 404]
    write_greeter(user, "door")
    eventually(lambda: gone.status() == "disabled")
    write_greeter(user, "gate")
    staying.heard(2)
    assert (len(gone.requests()), deleted.requests()) == (1, [])


def test_webhooks_need_the_admin_token_and_their_secret_is_shown_once(site, nexus):
    receiver = Receiver(nexus, site)
    routes = [("GET", HOOKS), ("POST", HOOKS), ("DELETE", f"{HOOKS}/{receiver.id}")]
    assert [nexus.request(*route, headers={}).status_code for route in routes] == [401] * 3
    assert receiver.secret not in str(nexus.get(HOOKS))


def test_a_bad_subscription_is_refused(site, nexus):
    good = {"orchestratorId": "planner", "webhookUrl": site.url}
    for wrong in [{"webhookUrl": "no url"}, {"filters": {"types": ["server.made"]}}, {"filters": {"serverId": []}}]:
        assert nexus.request("POST", HOOKS, json=good | wrong).status_code == 400, wrong
    assert nexus.get(HOOKS) == {"webhooks": []}
