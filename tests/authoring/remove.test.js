// An agent removes what it wrote, and nothing else.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Agent, panel } from "./support.js";

test("a removed panel is gone at once, and its data is kept", async (t) => {
  const agent = await Agent.start(t);
  await agent.put(panel());
  await agent.value("p__add");
  assert.equal((await agent.value("nexus_remove", { panel: "p" })).status, "removed");
  assert.deepEqual([await agent.session.names(), agent.scratch.has("project/ws/p.nxml")], [[], false]);
  await agent.session.failure("nexus_remove", { panel: "p" }, "NOT_FOUND");

  await agent.approve(await agent.put(panel()));
  assert.equal(await agent.value("p__add"), 2);
});

test("a panel that anyone else has had a hand in stays", async (t) => {
  const agent = await Agent.start(t, { files: { "p.nxml": panel(), "q.nxml": panel({ id: "q" }) } });
  await agent.approve(await agent.edit('title="P"', 'title="Mine"'));
  // Only the last 20 sources are kept.
  for (let count = 0; count < 20; count++) await agent.edit('title="Mine', 'title="Mine!');
  await (await Agent.join(agent.scratch, ["--as", "another"])).put(panel({ id: "theirs" }));
  await agent.put(panel({ id: "edited" }));
  agent.scratch.edit("project/ws/edited.nxml", 'title="P"', 'title="Ours"');
  for (const id of ["p", "q", "theirs", "edited"]) {
    assert.match(await agent.session.failure("nexus_remove", { panel: id }, "PERMISSION_DENIED"), /only the operator/);
    assert.ok(agent.scratch.has(`project/ws/${id}.nxml`));
  }
});
