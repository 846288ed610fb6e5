// What an edit would do: `nexus_put` with `dryRun`, and `nexus check --replay`.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Scratch } from "../harness/scratch.js";
import { Agent, COUNT, countingSite, panel, tool } from "./support.js";

const PREVIEW = { dryRun: true };
const versions = ({ different }) => different.map(({ version }) => version);

test("a preview gives the changes to tokens and keys, and saves nothing", async (t) => {
  const agent = await Agent.start(t);
  const { hash } = await agent.put(panel({ data: `${COUNT}<State name="old" />` }));
  await agent.value("p__add");
  const data = '<State name="m" was="n" type="number" /><State name="fresh" />';
  const { status, capabilities, state } = await agent.put({ source: panel({ data, logic: tool("add", "return $state.m;") }), ...PREVIEW });
  assert.equal(status, "preview");
  assert.deepEqual(capabilities, { added: { add: ["state:read:m"] }, removed: { add: ["state:read:n", "state:write:n"] } });
  assert.deepEqual(state, { added: ["fresh"], hidden: ["old"], renamed: { n: "m" }, migrated: [] });
  assert.deepEqual([(await agent.source()).hash, await agent.value("p__add")], [hash, 2]);
});

test("each of the last 100 calls starts from the state that it had", async (t) => {
  const agent = await Agent.start(t);
  await agent.put(panel());
  await Promise.all(Array.from({ length: 103 }, () => agent.value("p__add")));
  const { replay } = await agent.edit("+= 1", "+= [1, 50].includes($state.n) ? 5 : 1", PREVIEW);
  assert.deepEqual([replay.calls, versions(replay)], [100, [51]]);
  assert.deepEqual(replay.different[0].value, { was: 51, now: 55 });
});

test("a replay has the clock, seed and extension results of then", async (t) => {
  const agent = await Agent.start(t);
  const site = await countingSite(agent.scratch);
  const code = `const start = Date.now(); await $time.sleep(5); const { data } = await $ext.http.get("${site.url}");
    return $state.last = [start, Date.now(), Math.random(), crypto.randomUUID(), data];`;
  const logic = `<Extension name="nexus.http" hosts="${site.host}" />${tool("note", code)}`;
  await agent.approve(await agent.put(panel({ data: '<State name="last" type="list" />', logic })));
  await agent.value("p__note");
  await agent.value("p__note");
  assert.deepEqual((await agent.edit("const start", "/* same */ const start", PREVIEW)).replay, { calls: 2, different: [] });
  assert.deepEqual(versions((await agent.edit("data];", "data, 0];", PREVIEW)).replay), [1, 2]);
  assert.equal(site.requests, 2);
});

test("a replay shows no private value", async (t) => {
  const agent = await Agent.start(t);
  await agent.put(panel({ data: '<State name="key" private="true" />', logic: tool("set", '$state.key = "hunter" + 2;') }));
  await agent.value("p__set");
  const { replay } = await agent.edit("+ 2", "+ 3", PREVIEW);
  assert.deepEqual(versions(replay), [1]);
  assert.doesNotMatch(JSON.stringify(replay), /hunter/);
});

test("check --replay lists the calls that differ or now fail, and commits nothing", async (t) => {
  const scratch = new Scratch(t);
  scratch.write("project/p.nxml", panel());
  for (let call = 0; call < 3; call++) await scratch.succeeds("call", "p.nxml", "add");
  assert.deepEqual((await scratch.json("check", "p.nxml", "--replay")).replay, { calls: 3, different: [] });
  scratch.write("project/p.nxml", panel({ logic: tool("add", 'return $state.n += [1, 7][$state.n] ?? $fail("full");') }));
  assert.deepEqual(versions((await scratch.json("check", "p.nxml", "--replay")).replay), [2, 3]);
  const { stdout } = await scratch.succeeds("check", "p.nxml", "--replay");
  assert.match(stdout, /version 2: add.*value was 2, and is now 8.*version 3: add.*now fails.*full/s);
  assert.match((await scratch.succeeds("read", "p.nxml", "state")).stdout, /"n":3/);
});
