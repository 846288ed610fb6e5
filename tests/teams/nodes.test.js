// Nodes with different homes and one PostgreSQL.

import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { eventually } from "../harness/eventually.js";
import { ADMIN } from "../harness/server.js";
import { ERAS, Postgres, counter, modern, newNode, openPage, signIn } from "./support.js";

const postgres = await new Postgres().start();
after(() => postgres.remove());

const STATE = "nexus://open/state";

/** They start together, on an empty database. */
async function cluster(t, { flags = ["--auth"], ...options } = {}) {
  const store = await postgres.database();
  return Promise.all([0, 1].map(() => newNode(t, { ...options, store }).up(flags)));
}

test("tokens, state, notices and retry keys are shared", async (t) => {
  const [a, b] = await cluster(t);
  const token = await a.token("ann", "*");
  const writer = await a.as(token);
  for (const sdk of Object.values(ERAS)) {
    for (const id of ["open", "mine"]) {
      const [reader, uri] = [await b.as(token, sdk), `nexus://${id}/state`];
      await reader.subscribe(uri);
      const n = await writer.value(`${id}__add`);
      assert.equal((await reader.read(uri)).n, n);
      await eventually(() => assert.ok(reader.updates().includes(uri)));
    }
  }
  const both = [writer, await b.as(token)];
  const keyed = await Promise.all(both.map((session) => session.value("nexus_call", { tool: "open__add", key: "once" })));
  assert.deepEqual(keyed, [3, 3]);
  const counts = await Promise.all(Array.from({ length: 40 }, (_, index) => both[index % 2].value("open__add")));
  assert.deepEqual([new Set(counts).size, Math.max(...counts)], [40, 43]);
  assert.ok(!a.has("nexus/state.db"));

  const page = await openPage(b, "/p/open/socket", token);
  await a.succeeds("token", "revoke", "ann");
  assert.equal(await b.status("/metrics", token), 401);
  await page.closed;
});

test("a writer waits its turn, and a dead node's lease ends", async (t) => {
  const [a, b] = await cluster(t, { config: "[limits]\nlease_ms = 1000\n" });
  const [holder, other] = [await a.as(ADMIN), await b.as(ADMIN)];
  holder.call("open__slow", { ms: 25_000 }).catch(() => {});
  await eventually(async () => assert.match(await holder.value("nexus_show", { panel: "open" }), /Waiting/));
  assert.match(await other.failure("open__add", {}, "BUSY"), /slow/);
  await a.down();
  assert.equal(await other.value("open__add"), 1);
});

test("a frozen node loses its leases, and does not write over what came since", async (t) => {
  const [a, b] = await cluster(t, { config: "[limits]\nlease_ms = 4000\n" });
  const [holder, other] = [await a.as(ADMIN), await b.as(ADMIN)];
  const held = holder.call("open__slow", { ms: 2000 });
  await eventually(async () => assert.match(await holder.value("nexus_show", { panel: "open" }), /Waiting/));
  a.process.kill("SIGSTOP");
  try {
    assert.equal(await eventually(() => other.value("open__add")), 1);
  } finally {
    a.process.kill("SIGCONT");
  }
  assert.equal((await held).isError, true);
  assert.equal(await holder.value("open__add"), 2);
});

test("a session is known to every node, and any can end it", async (t) => {
  const [a, b] = await cluster(t, { flags: ["--auth", "--public-url", "https://tools.test"] });
  const headers = await signIn(a, await a.token("ann", "*"));
  const page = await openPage(b, "/p/open/socket", undefined, headers);
  await signIn(a, undefined, headers);
  assert.equal((await page.closed)[0].code, 4401);
});

test("erasing leaves the values in none of the tables' files", async (t) => {
  const store = await postgres.database();
  const node = await newNode(t, { store }).up();
  await (await node.as(ADMIN)).value("nexus_input", { panel: "open", pointer: "/note", value: "hunter2" });
  const files = "FROM pg_class WHERE relnamespace = 'nexus'::regnamespace AND relkind IN ('r', 'i')";
  const holding = async () => {
    await postgres.query("CHECKPOINT");
    return postgres.query(`SELECT bool_or(position('hunter2' IN pg_read_binary_file(pg_relation_filepath(oid))) > 0) ${files}`, store);
  };
  assert.equal(await holding(), "t");
  await node.succeeds("reset", "ws/open.nxml", "--yes", "--erase");
  assert.equal(await holding(), "f");
});

test("a timer fires on one node, and on another when that dies", async (t) => {
  const nodes = await cluster(t, { files: { "open.nxml": counter("open", { logic: '<Every interval="100ms" trigger="add" />' }) } });
  const beats = async (node) => Number((await node.ask("/metrics", { token: ADMIN })).text.match(/tool="add",outcome="success"\} (\d+)/)?.[1] ?? 0);
  const counts = await eventually(async () => {
    const counts = await Promise.all(nodes.map(beats));
    return Math.max(...counts) >= 8 ? counts : assert.fail();
  });
  assert.equal(Math.min(...counts), 0);
  const idle = nodes[counts.indexOf(0)];
  await nodes.find((node) => node !== idle).down();
  await eventually(async () => assert.ok((await beats(idle)) > 1));
});

test("a task that one node started is answered by another, even once the first is gone", async (t) => {
  const logic = `<Tool name="confirm" task="true" description="Adds one, if it may.">
    <Handler>if ((await $ask.elicit("sure", "Add one?")).action === "accept") return $state.n += 1;</Handler>
  </Tool>`;
  const [a, b] = await cluster(t, { files: { "open.nxml": counter("open", { logic }) } });
  const [ann, bob] = [await a.token("ann", "*"), await a.token("bob", "*")];
  const capabilities = { elicitation: {}, extensions: { "io.modelcontextprotocol/tasks": {} } };
  const send = async (node, method, params, token = ann) =>
    JSON.parse((await node.ask("/mcp", { token, ...modern(method, params, capabilities) })).text);

  const { taskId } = (await send(a, "tools/call", { name: "open__confirm" })).result;
  const get = async () => (await send(b, "tasks/get", { taskId })).result;
  const reaches = (status) => eventually((task) => (assert.equal(task.status, status), task), get);
  const [key] = Object.keys((await reaches("input_required")).inputRequests);
  assert.equal((await send(b, "tasks/get", { taskId }, bob)).error.code, -32602);
  await a.down();
  await send(b, "tasks/update", { taskId, inputResponses: { [key]: { action: "accept", content: {} } } });
  assert.equal((await reaches("completed")).result.structuredContent.value, 1);
});

test("a webhook hears each event once, whichever node is left", async (t) => {
  const [a, b] = await cluster(t, { files: {}, flags: ["--auth", "--author"] });
  const heard = [];
  const webhookUrl = await b.mockServer(({ headers }, response) => (heard.push(headers["webhook-id"]), response.end()));
  const hooks = "/v0.1/webhooks/orchestrators";
  assert.equal((await a.ask(hooks, { token: ADMIN, body: { orchestratorId: "planner", webhookUrl } })).status, 201);
  const delivered = () =>
    eventually(async () => {
      const { nextAfter } = JSON.parse((await b.ask("/v0.1/events", { token: ADMIN })).text);
      assert.equal(JSON.parse((await b.ask(hooks, { token: ADMIN })).text).webhooks[0].deliveredUpTo, nextAfter);
    });
  const [first, second] = [await a.as(ADMIN), await b.as(ADMIN)];
  await first.value("nexus_put", { source: counter("one") });
  await eventually(() => second.value("one__add"));
  await eventually(() => assert.ok(heard.length));
  await delivered();
  await a.down();
  await second.value("nexus_put", { source: counter("two") });
  await eventually(() => assert.ok(heard.length > 1));
  await delivered();
  assert.deepEqual([heard.length, new Set(heard).size], [2, 2]);
});

test("an agent's panel, its approval and its removal reach every node", async (t) => {
  const [a, b] = await cluster(t, { files: {}, flags: ["--auth", "--author"] });
  const token = await a.token("ann", "*");
  const [first, second] = [await a.as(token), await b.as(token)];
  const url = await a.mockServer((_, response) => response.end());
  const logic = `<Extension name="nexus.http" hosts="${new URL(url).host}" />
    <Tool name="fetch" description="Fetches."><Handler>return (await $ext.http.get("${url}")).status;</Handler></Tool>`;
  await first.value("nexus_put", { source: counter("new") });
  await eventually(() => second.value("new__get"));
  const { status, approvalId } = await first.value("nexus_put", { source: counter("new", { logic }) });
  assert.equal(status, "pending");
  const approval = await b.ask(`/v0.1/approvals/${approvalId}/approve`, { token: ADMIN, method: "POST" });
  assert.equal(approval.status, 200, approval.text);
  const late = await newNode(t, { files: {}, store: a.env.NEXUS_STORE }).up();
  const sessions = [first, second, await late.as(token)];
  for (const session of sessions) assert.equal(await eventually(() => session.value("new__fetch")), 200);
  rmSync(b.path("project/ws/new.nxml"));
  for (const session of sessions) await session.lists([]);
});

test("an edit of a file that is not named after its id outlasts a restart", async (t) => {
  const [a, b] = await cluster(t, { files: { "team/board.nxml": counter("open") }, flags: ["--auth", "--author"] });
  const { approvalId } = await (await a.as(ADMIN)).value("nexus_put", { panel: "open", edits: [{ old: 'title="open"', new: 'title="Edited"' }] });
  await a.succeeds("approvals", "approve", approvalId);
  for (const node of [a, b]) await eventually(() => assert.match(node.read("project/ws/team/board.nxml"), /Edited/));
  await b.down("SIGTERM");
  await b.up();
  await sleep(1000);
  for (const node of [a, b]) assert.deepEqual([node.has("project/ws/team/board.nxml"), node.has("project/ws/open.nxml")], [true, false]);
});

test("an id that another node serves is not an agent's to take", async (t) => {
  const store = await postgres.database();
  const [a, b] = [await newNode(t, { store }).up(), await newNode(t, { store, files: {} }).up(["--auth", "--author"])];
  await (await a.as(await a.token("ann", "*"))).value("mine__add");
  const source = counter("mine", { root: 'scope="caller" description="Another"' });
  assert.equal((await (await b.as(await b.token("bo", "*"))).value("nexus_put", { source })).status, "pending");
});

test("of two callers who write one id on two nodes at once, one gets it", async (t) => {
  const nodes = await cluster(t, { files: {}, flags: ["--auth", "--author"] });
  const sessions = await Promise.all(nodes.map(async (node, index) => node.as(await node.token(`author${index}`, "*"))));
  const puts = sessions.map((session, index) => session.call("nexus_put", { source: counter("new", { root: `description="${index}"` }) }));
  assert.equal((await Promise.all(puts)).filter(({ structuredContent }) => structuredContent.value?.status === "live").length, 1);
});

test("a server that one node approves is relayed by the others", async (t) => {
  const [a, b] = await cluster(t, { files: {} });
  const far = await newNode(t).up([], "ws/open.nxml");
  const { approval_id } = await a.json("introspect", `${far.origin}/mcp`, "--name", "far");
  await b.succeeds("approvals", "approve", approval_id);
  for (const session of [await a.as(ADMIN), await b.as(ADMIN)]) await eventually(() => session.value("far__add"));
});

test("the database crashes under load, and no call is lost or applied twice", async (t) => {
  const nodes = await cluster(t);
  const token = await nodes[0].token("ann", "*");
  const sessions = await Promise.all([...nodes, ...nodes, ...nodes].map((node) => node.as(token)));
  const follower = await nodes[1].as(token, ERAS.legacy);
  await follower.subscribe(STATE);
  const counts = [];
  let isOver = false;
  t.after(() => (isOver = true));
  const load = sessions.map(async (session, index) => {
    for (let turn = 0; !isOver; turn++) {
      counts.push(await eventually(() => session.value("nexus_call", { tool: "open__add", key: `${index} ${turn}` })));
    }
  });
  const more = (from = counts.length) => eventually(() => assert.ok(counts.length > from + 30));
  await more();
  await postgres.crash();
  await postgres.start();
  await more();
  isOver = true;
  await Promise.all(load);
  assert.deepEqual(counts.sort((one, other) => one - other), counts.map((_, index) => index + 1));
  assert.equal((await follower.read(STATE)).n, counts.length);
  await sleep(200);
  const notices = follower.updates().length;
  await sessions[0].value("open__add");
  await eventually(() => assert.ok(follower.updates().length > notices));
});
