// <NexusPanel scope="caller">.

import assert from "node:assert/strict";
import { test } from "node:test";

import { eventually } from "../harness/eventually.js";
import { ADMIN } from "../harness/server.js";
import { ERAS, counter, newNode, openPage } from "./support.js";

const STATE = "nexus://mine/state";

for (const [era, sdk] of Object.entries(ERAS)) {
  test(`${era}: state, history, undo, retry keys and notices are each caller's own`, async (t) => {
    const node = await newNode(t).up();
    const [ann, bo] = [await node.as(await node.token("ann", "*"), sdk), await node.as(await node.token("bo", "*"), sdk)];
    await Promise.all([ann.subscribe(STATE), bo.subscribe(STATE)]);
    const keyed = { tool: "mine__add", key: "k" };
    assert.deepEqual([await ann.value("nexus_call", keyed), await ann.value("mine__add")], [1, 2]);
    await ann.value("nexus_input", { panel: "mine", pointer: "/note", value: "ann's own" });
    await eventually(() => assert.ok(ann.updates().length));
    assert.deepEqual([await bo.read(STATE), await bo.read("nexus://mine/history")], [{ n: 0, note: "" }, []]);
    assert.equal((await bo.client.readResource({ uri: "count://mine" })).contents[0].text, "0");
    assert.doesNotMatch(JSON.stringify([await bo.value("nexus_show", { panel: "mine" }), await bo.value("nexus_view", { panel: "mine" })]), /ann's/);
    assert.match(JSON.stringify(await ann.value("nexus_view", { panel: "mine" })), /ann's/);
    assert.match(JSON.stringify(await ann.client.getPrompt({ name: "mine__ask" })), /Count to 2/);
    await bo.failure("nexus_undo", { panel: "mine" }, "NOT_FOUND");
    assert.deepEqual(bo.updates(), []);
    assert.equal((await bo.structured("nexus_call", keyed)).version, 1);
    assert.match((await node.ask("/metrics", { token: ADMIN })).text, /^nexus_instances\{panel="mine"\} [23]$/m);
    await node.down();
    assert.equal(JSON.parse((await node.succeeds("read", "ws/mine.nxml", "state", "--as", "ann")).stdout).n, 2);
  });
}

test("a page and its inspector show nothing of another caller", async (t) => {
  const node = await newNode(t).up();
  const [ann, bo] = [await node.token("annika", "*"), await node.token("bo", "*")];
  const page = await openPage(node, "/p/mine/socket", bo);
  page.send({ type: "inspect", open: true });
  const agent = await node.as(ann);
  for (const tool of ["mine__who", "mine__add"]) await agent.value(tool);
  page.send({ type: "call", id: 1, tool: "who", arguments: {} });
  await page.gets(({ logs }) => logs?.some(({ message }) => message === "I am bo"));
  assert.doesNotMatch(JSON.stringify(page.messages), /annika/);
});

test("each state is mounted and migrated when its caller comes, and outlasts the token", async (t) => {
  const source = counter("mine", { root: 'scope="caller"', logic: '<Lifecycle on="mount"><Handler>$state.n = 10;</Handler></Lifecycle>' });
  const node = await newNode(t, { files: { "mine.nxml": source } }).up();
  assert.equal(await (await node.as(await node.token("ann", "*"))).value("mine__add"), 11);
  const bo = await node.as(await node.token("bo", "*"));
  node.write("project/ws/mine.nxml", source.replace('name="n"', 'name="total" was="n"').replaceAll(/state\.n\b/g, "state.total"));
  await eventually(async () => assert.equal((await bo.read(STATE)).total, 10));
  await node.succeeds("token", "revoke", "ann");
  assert.equal(await (await node.as(await node.token("ann", "mine__add"))).value("mine__add"), 12);
});

test("a value that an edit does not fit holds up only its caller", async (t) => {
  const node = await newNode(t).up();
  const [ann, bo] = [await node.as(await node.token("ann", "*")), await node.as(await node.token("bo", "*"))];
  await ann.value("mine__add");
  node.write("project/ws/mine.nxml", counter("mine", { root: 'scope="caller"' }).replace('type="number"', 'type="string"'));
  await eventually(async () => assert.equal(await bo.value("mine__get"), ""));
  assert.match(await ann.failure("mine__get", {}, "STATE_ERROR"), /`n`/);
});

test("a timer is refused", async (t) => {
  const files = { "mine.nxml": counter("mine", { root: 'scope="caller"', logic: '<Every interval="1s" trigger="add" />' }) };
  await newNode(t, { files }).fails(["check", "ws"], /a timer has no caller/);
});

test("one caller's Apps do not push out another's", async (t) => {
  const node = await newNode(t).up();
  const [ann, bo] = [await node.as(await node.token("ann", "*"), ERAS.modern), await node.as(await node.token("bo", "*"), ERAS.modern)];
  const { session } = await ann.value("nexus_view", { panel: "open" });
  for (let opened = 0; opened < 70; opened++) await bo.value("nexus_view", { panel: "open" });
  assert.equal((await ann.value("nexus_view", { panel: "open", session })).session, session);
});
