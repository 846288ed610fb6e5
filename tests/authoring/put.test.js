// `nexus_put` and `nexus_source`, on an agent's own panel that touches only itself.

import assert from "node:assert/strict";
import { mkdirSync, renameSync, symlinkSync, unlinkSync } from "node:fs";
import { test } from "node:test";

import { eventually } from "../harness/eventually.js";
import { Scratch } from "../harness/scratch.js";
import { Agent, COUNT, panel, tests, tool } from "./support.js";

test("it is live at once, saved with its capabilities pinned", async (t) => {
  const agent = await Agent.start(t);
  const { status, tools, hash } = await agent.put(panel());
  assert.deepEqual([status, tools, await agent.value("p__add")], ["live", ["p__add"], 1]);
  assert.deepEqual(await agent.source(), { source: agent.scratch.read("project/ws/p.nxml"), hash, earlier: [] });
  await agent.scratch.succeeds("check", "--strict", "ws");
});

test("over HTTP it has a page, and the registry, the audit log and webhooks hear of it", async (t) => {
  const scratch = new Scratch(t);
  mkdirSync(scratch.path("project/ws"));
  const url = await scratch.serveHttp(["ws", "--author"]);
  const headers = { authorization: `Bearer ${scratch.read("nexus/admin-token").trim()}`, "content-type": "application/json" };
  const api = (path, more) => fetch(new URL(`/v0.1/${path}`, url), { headers, ...more });
  let delivered = "";
  const webhookUrl = await scratch.mockServer((request, response) =>
    request.on("data", (chunk) => (delivered += chunk)).on("end", () => response.end()),
  );
  const hook = await api("webhooks/orchestrators", { method: "POST", body: JSON.stringify({ orchestratorId: "o", webhookUrl }) });
  assert.ok(hook.ok, await hook.text());

  const value = await (await scratch.connect({ url, headers })).value("nexus_put", { source: panel({ id: "tally" }) });
  assert.equal((await fetch(value.url)).status, 200);
  assert.match(await (await api("servers")).text(), /local.nexus\/tally/);
  assert.match((await scratch.succeeds("approvals", "log")).stdout, /written.*tally/);
  await eventually(() => assert.match(delivered, /tally/));
  const visitor = await scratch.connect({ url });
  assert.deepEqual((await visitor.client.listTools()).tools.filter(({ name }) => name === "nexus_put"), []);
});

test("an error, a failing test or unfit state leaves the old panel running", async (t) => {
  const agent = await Agent.start(t);
  const { hash } = await agent.put(panel());
  await agent.value("p__add");
  const broken = await agent.refused({ source: panel({ logic: tool("add", "return (;") }) }, "INVALID_ARGUMENT");
  assert.equal(broken.diagnostics[0].code, "COMPILATION_ERROR");
  const failing = await agent.refused({ source: panel({ rest: tests("$assert.ok(0);") }) }, "REJECTED");
  assert.deepEqual(failing.diagnostics.map(({ code, line }) => [code, line]), [["TEST_FAILED", 4]]);
  const unfit = await agent.session.call("nexus_put", { source: panel({ data: '<State name="n" type="list" />' }) });
  assert.equal(unfit.isError, true);
  assert.deepEqual([(await agent.source()).hash, await agent.value("p__add")], [hash, 2]);
});

test("an edit whose matches overlap is refused", async (t) => {
  const agent = await Agent.start(t);
  await agent.put(panel({ logic: tool("add", "return 'ababa'") }));
  await agent.refused({ panel: "p", edits: [{ old: "aba", new: "x" }] }, "INVALID_ARGUMENT");
});

test("an edit must match once, keep the id, and have the current hash", async (t) => {
  const agent = await Agent.start(t);
  const { hash } = await agent.put(panel());
  for (const edit of [{ old: "absent", new: "" }, { old: "Data", new: "" }, { old: 'id="p"', new: 'id="q"' }]) {
    await agent.refused({ panel: "p", edits: [edit] }, "INVALID_ARGUMENT");
  }
  await agent.edit("+= 1", "+= 10", { ifHash: hash });
  await agent.refused({ source: panel(), ifHash: hash }, "CONFLICT");
  assert.equal(await agent.value("p__add"), 10);
});

test("an earlier source can be read and restored, and state stays", async (t) => {
  const agent = await Agent.start(t);
  const { hash } = await agent.put(panel());
  await agent.edit("+= 1", "+= 10");
  await agent.value("p__add");
  assert.deepEqual((await agent.source()).earlier.map((own) => own.hash), [hash]);
  assert.match((await agent.source(hash)).source, /\+= 1;/);
  assert.equal((await agent.put({ panel: "p", restore: hash })).hash, hash);
  assert.equal(await agent.value("p__add"), 11);
  const other = await agent.put(panel({ id: "q" }));
  await agent.refused({ panel: "p", restore: other.hash }, "NOT_FOUND");
});

test("a private default is never shown, and outlasts an edit", async (t) => {
  const data = `${COUNT}<State name="key" private="true" default="hunter2" />`;
  const agent = await Agent.start(t, { files: { "p.nxml": panel({ data }) } });
  const first = await agent.source();
  await agent.refused({ panel: "p", edits: [{ old: "hunter", new: "" }] }, "INVALID_ARGUMENT");
  const telling = first.source.replace("</Logic>", `</Logic>${tests("throw new Error(`is ${$state.key}.`);")}`);
  const shown = [first, await agent.refused({ source: telling }, "REJECTED")];
  shown.push(await agent.edit("+= 1", "+= 2", { dryRun: true }), await agent.edit("+= 1", "+= 2"));
  await agent.approve(shown.at(-1));
  shown.push(await agent.source(), await agent.source(first.hash));
  assert.doesNotMatch(JSON.stringify(shown), /hunter2/);
  assert.match(agent.scratch.read("project/ws/p.nxml"), /hunter2/);

  await t.test("not even to the author of an approved edit", async () => {
    const later = await agent.session.call("nexus_put", { source: telling });
    assert.doesNotMatch(JSON.stringify(later), /hunter2/);
  });
});

test("an edit gets the tokens that its code needs, and a failed mount is told", async (t) => {
  const agent = await Agent.start(t);
  const mount = '<Lifecycle on="mount"><Handler>throw new Error("no seed")</Handler></Lifecycle>';
  const { problems } = await agent.put(panel({ logic: tool("add", "return 'none'") + mount }));
  assert.match(problems[0], /no seed/);
  await agent.session.call("nexus_put", { panel: "p", edits: [{ old: "'none'", new: "++$state.n" }] });
  assert.equal(await agent.value("p__add"), 1);
});

test("a source whose file cannot be written is not kept among the panel's sources", async (t) => {
  const agent = await Agent.start(t);
  const [folder, aside, nowhere] = ["ws", "aside", "nowhere"].map((name) => agent.scratch.path(`project/${name}`));
  // Unlike a folder's permissions, a link that leads nowhere stops root too.
  renameSync(folder, aside);
  symlinkSync(nowhere, folder);
  const failed = await agent.session.call("nexus_put", { source: panel({ logic: tool("add", "return 0;") }) });
  assert.match(failed.structuredContent.error, /p\.nxml/);
  unlinkSync(folder);
  renameSync(aside, folder);
  await agent.put(panel());
  assert.deepEqual((await agent.source()).earlier, []);
});
