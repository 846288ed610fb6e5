// What callers learn of each other's calls on a shared panel.

import assert from "node:assert/strict";
import { test } from "node:test";

import { ADMIN } from "../harness/server.js";
import { ERAS, counter, newNode, openPage } from "./support.js";

const LOGIC = `
  <Tool name="login" description="Counts."><Arg name="password" />
    <Handler>console.log("got " + password); $state.n++; $emit.toast("welcome"); $view.focus("note");</Handler>
  </Tool>
  <Tool name="hide" description="Sets a private key."><Handler>$state.pin = "1234";</Handler></Tool>
  <Tool name="announce" description="Tells all."><Handler audience="all">$emit.toast("lunch");</Handler></Tool>`;
const SOURCE = counter("open", { logic: LOGIC })
  .replace("</Data>", '<State name="pin" private="true" /></Data>')
  .replace("</View>", '<Text>For {$caller.name}</Text></View>');

/** Ann has logged in, set the private key and announced lunch. Gives what a token then sees. */
async function afterAnn(t, flags) {
  const node = await newNode(t, { files: { "open.nxml": SOURCE } }).up(flags);
  const tokens = { ann: await node.token("ann", "*"), bo: await node.token("bo", "*"), admin: ADMIN };
  const pages = {};
  for (const [name, token] of Object.entries(tokens)) pages[name] = await openPage(node, "/p/open/socket", token);
  const ann = await node.as(tokens.ann);
  await ann.value("open__login", { password: "hunter2" });
  await ann.value("open__hide");
  await ann.value("open__announce");
  return async (name) => {
    const page = pages[name];
    await page.gets(({ payload }) => JSON.stringify(payload)?.includes("lunch"));
    page.send({ type: "inspect", open: true });
    const inspection = await page.gets(({ type }) => type === "inspection");
    const [hide, login] = await (await node.as(tokens[name])).read("nexus://open/history");
    const signals = JSON.stringify(page.messages.filter(({ type }) => type === "event" || type === "command"));
    assert.match(JSON.stringify(page.messages.find(({ type }) => type === "view")), new RegExp(`For ${name}`));
    const knows = {
      arguments: "arguments" in login,
      privateCaller: "caller" in hide,
      logs: JSON.stringify(inspection.logs).includes("hunter2"),
      inspectedArguments: JSON.stringify(inspection.history).includes("hunter2"),
      undo: "action" in inspection.history[1],
    };
    return { page, knows: new Set(Object.values(knows)), hears: [signals.includes("welcome"), signals.includes("focus")] };
  };
}

test("under --auth, a call's arguments, logs and undo are its caller's and the admin's, and its toasts its caller's", async (t) => {
  const seenBy = await afterAnn(t, ["--auth"]);
  const [ann, bo, admin] = [await seenBy("ann"), await seenBy("bo"), await seenBy("admin")];
  assert.deepEqual([ann.knows, bo.knows, admin.knows], [new Set([true]), new Set([false]), new Set([true])]);
  assert.deepEqual([ann.hears, bo.hears, admin.hears], [[true, true], [false, false], [false, false]]);
  for (const [{ page }, code] of [[bo, "PERMISSION_DENIED"], [admin, undefined]]) {
    page.send({ type: "undo", id: 1, version: 1 });
    assert.equal((await page.gets(({ type }) => type === "done")).result.code, code);
  }
});

test("without --auth, one person and their agents share all of these", async (t) => {
  const { knows, hears } = await (await afterAnn(t, []))("bo");
  assert.deepEqual([knows, hears], [new Set([true]), [true, true]]);
});

test("a timer's toast is for everyone", async (t) => {
  const logic = '<Tool name="ring" visibility="internal"><Handler>$emit.toast("ring");</Handler></Tool><Every interval="50ms" trigger="ring" />';
  const node = await newNode(t, { files: { "open.nxml": counter("open", { logic }) } }).up();
  const page = await openPage(node, "/p/open/socket", await node.token("bo", "*"));
  assert.match(JSON.stringify(await page.gets(({ type }) => type === "event")), /ring/);
});

for (const [era, sdk] of Object.entries(ERAS)) {
  test(`${era}: nexus_view is only for a client that shows Apps`, async (t) => {
    const node = await newNode(t).up();
    const plain = { ...sdk, capabilities: {} };
    const lists = async ({ client }) => (await client.listTools()).tools.some(({ name }) => name === "nexus_view");
    for (const session of [await node.as(ADMIN, sdk), await node.serve(["ws/open.nxml"], sdk)]) {
      assert.deepEqual([await lists(session), (await session.structured("nexus_view", { panel: "open" })).success], [true, true]);
    }
    for (const session of [await node.as(ADMIN, plain), await node.serve(["ws/open.nxml"], plain)]) {
      assert.equal(await lists(session), false);
      await assert.rejects(session.call("nexus_view", { panel: "open" }), { code: -32602 });
      await session.failure("nexus_call", { tool: "nexus_view", arguments: { panel: "open" } }, "NOT_FOUND");
    }
  });
}
