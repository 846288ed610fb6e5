// The sources that wait for a person, and what an agent's panel is granted.

import assert from "node:assert/strict";
import { readdirSync, rmSync } from "node:fs";
import { test } from "node:test";

import { Agent, countingSite, panel, tool } from "./support.js";

const fetching = (asked, other = asked) =>
  panel({
    logic: `<Extension name="nexus.http" hosts="${asked.host}" />
      ${tool("asked", `return (await $ext.http.get("${asked.url}")).status;`)}
      ${tool("other", `return (await $ext.http.get("${other.url}")).status;`)}`,
  });

test("an extension waits outside the workspace, and so does each edit", async (t) => {
  const agent = await Agent.start(t);
  const site = await countingSite(agent.scratch);
  const pending = await agent.put(fetching(site));
  assert.deepEqual([readdirSync(agent.scratch.path("project/ws")), await agent.session.names()], [[], []]);
  assert.ok((await agent.scratch.succeeds("approvals", "show", pending.approvalId)).stdout.includes(site.host));
  await agent.approve(pending);
  assert.equal(await agent.value("p__asked"), 200);

  const edit = await agent.edit('title="P"', 'title="Q"');
  assert.equal(edit.status, "pending");
  await agent.scratch.succeeds("approvals", "reject", edit.approvalId);
  assert.deepEqual([(await agent.source()).hash, await agent.value("p__asked")], [pending.hash, 200]);
});

test("every command gives it the approved hosts, and no others", async (t) => {
  const { scratch } = await Agent.start(t);
  const [asked, other] = [await countingSite(scratch), await countingSite(scratch)];
  const allow = ["--allow-net", other.host];
  const agent = await Agent.join(scratch, allow);
  await agent.approve(await agent.put(fetching(asked, other)));
  await agent.session.failure("p__other", {}, "PERMISSION_DENIED");
  scratch.configure({}, `[panels.p]\nallow_net = ["${other.host}"]\n`);
  scratch.write("project/copy.nxml", scratch.read("project/ws/p.nxml"));
  await scratch.succeeds("build", "ws/p.nxml", "-o", "built.wasm");
  for (const [file, ...flags] of [
    ["ws/p.nxml"],
    ["ws/p.nxml", ...allow],
    ["ws/p.nxml", "--adopt"],
    ["ws/p.nxml", "--memory", ...allow],
    ["copy.nxml", ...allow],
    ["built.wasm", ...allow],
  ]) {
    await t.test(["call", file, ...flags.filter((flag) => flag !== other.host)].join(" "), async () => {
      await scratch.succeeds("call", file, "asked", ...flags);
      await scratch.fails(["call", file, "other", ...flags], /PERMISSION_DENIED/);
    });
  }
  await (await scratch.serve(["ws/p.nxml", "--memory", ...allow])).failure("other", {}, "PERMISSION_DENIED");
  assert.equal(other.requests, 0);

  await t.test("also after nexus fmt", async () => {
    await scratch.succeeds("fmt", "ws");
    await scratch.fails(["call", "ws/p.nxml", "other", ...allow], /PERMISSION_DENIED/);
    await scratch.succeeds("call", "ws/p.nxml", "asked");
  });
});

test("replacing the operator's panel waits, and none of the code meets stored state", async (t) => {
  const agent = await Agent.start(t, { files: { "p.nxml": panel({ logic: tool("add", "return $state.n += 4217;") }) } });
  await agent.value("p__add");
  await agent.value("p__add");
  const data = '<State name="m" was="n" type="string" migrate="(() => { throw new Error(`saw ${$old}`); })()" />';
  for (const source of [panel({ data, logic: "" }), panel({ logic: tool("add", "return $state.n;") })]) {
    const preview = await agent.put({ source, dryRun: true });
    assert.deepEqual(preview.replay, { calls: 0, different: [] });
    assert.equal((await agent.put(source)).status, "pending");
  }
  assert.equal(await agent.value("p__add"), 3 * 4217);
  await agent.approve(await agent.put(panel()));
  assert.equal(await agent.value("p__add"), 3 * 4217 + 1);
});

test("a widget waits, even while its module is missing", async (t) => {
  const agent = await Agent.start(t);
  const { status, needsApproval } = await agent.put(panel({ rest: '<View><CustomComponent module="dial" /></View>' }));
  assert.deepEqual([status, /widget/.test(needsApproval)], ["pending", true]);
});

test("replacing another caller's panel waits", async (t) => {
  const ann = await Agent.start(t, { flags: ["--as", "ann"] });
  await ann.put(panel());
  const bo = await Agent.join(ann.scratch, ["--as", "bo"]);
  assert.equal((await bo.edit("+= 1", "+= 2")).status, "pending");
  assert.equal((await ann.edit("+= 1", "+= 3")).status, "live");
});

test("taking an id that has stored state or grants waits", async (t) => {
  const first = await Agent.start(t, { files: { "p.nxml": panel() } });
  await first.value("p__add");
  rmSync(first.scratch.path("project/ws/p.nxml"));
  first.scratch.configure({}, '[panels.q]\nallow_net = ["api.example.com"]\n');
  const agent = await Agent.join(first.scratch);
  for (const id of ["p", "q"]) assert.equal((await agent.put(panel({ id }))).status, "pending", id);
});

test("an approval does not overwrite what the operator wrote meanwhile", async (t) => {
  const agent = await Agent.start(t, { files: { "p.nxml": panel() } });
  const { approvalId } = await agent.edit("+= 1", "+= 2");
  const newer = panel({ root: 'description="Newer"' });
  agent.scratch.write("project/ws/p.nxml", newer);
  await agent.scratch.fails(["approvals", "approve", approvalId], /has changed/);
  assert.equal(agent.scratch.read("project/ws/p.nxml"), newer);
});

test("a source that cannot load is not approved, and the working file stays", async (t) => {
  const agent = await Agent.start(t, { files: { "p.nxml": panel() } });
  await agent.value("p__add");
  const { approvalId } = await agent.put(panel({ data: '<State name="n" type="list" />', logic: "" }));
  await agent.scratch.fails(["approvals", "approve", approvalId], /cannot be loaded.*`n`/);
  assert.deepEqual([agent.scratch.read("project/ws/p.nxml"), await agent.value("p__add")], [panel(), 2]);
  await agent.scratch.succeeds("approvals", "reject", approvalId);
});

test("a rejected source gives the agent the reason", async (t) => {
  const agent = await Agent.start(t, { files: { "p.nxml": panel() } });
  const source = panel({ logic: "" });
  await agent.scratch.succeeds("approvals", "reject", (await agent.put(source)).approvalId, "--reason", "we need add");
  assert.match((await agent.refused({ source }, "REJECTED")).error, /we need add/);
});

test("a replacement is logged, and shows its diff, who asked, and the grants that it gains and loses", async (t) => {
  const agent = await Agent.start(t);
  const [first, second] = [await countingSite(agent.scratch), await countingSite(agent.scratch)];
  await agent.approve(await agent.put(fetching(first)));
  const { approvalId } = await agent.put(fetching(second));
  await agent.session.logs(new RegExp(`waits for approval.*${approvalId}`));
  const shown = JSON.parse((await agent.scratch.succeeds("approvals", "show", approvalId, "--json")).stdout);
  assert.deepEqual([shown.requested_by, shown.is_requester_proven], ["agent:tester", false]);
  assert.deepEqual([shown.gains, shown.loses], [[`host ${second.host}`], [`host ${first.host}`]]);
  assert.match(shown.diff, new RegExp(`^-.*hosts="${first.host}"[^]*^\\+.*hosts="${second.host}"`, "m"));
});

test("an edit that hides data, or whose migrate will not run, says so", async (t) => {
  const agent = await Agent.start(t);
  await agent.put(panel());
  await agent.value("p__add");
  const hiding = panel({ data: '<State name="m" type="number" />', logic: "" });
  assert.match((await agent.put({ source: hiding, dryRun: true })).problems[0], /`n` is hidden/);
  assert.match((await agent.edit('name="n"', 'name="n" migrate="$old * 2"')).problems[0], /will not run/);
});
