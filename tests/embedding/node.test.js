// The Node package, on the real binary.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

import { Denied, Host, NexusError, extensionContext } from "../../host/node/src/index.js";
import { inRepository } from "../harness/paths.js";
import { Scratch } from "../harness/scratch.js";

const SHOP = new URL("shop.nxml", import.meta.url);

async function open(t, methods = {}, options = {}) {
  const host = await Host.open({ extensions: { "app.crm": { wait() {}, ...methods } }, ...options });
  t.after(() => host.close());
  return { host, shop: await host.loadFile(SHOP) };
}

const valueOf = async (call) => (await call).value;

test("state lasts, and can be read", async (t) => {
  const sqlite = new Scratch(t).path("data");
  for (const expected of [2, 4]) {
    const { host, shop } = await open(t, {}, { sqlite });
    const { value, changed, events, logs } = await shop.call("add", { by: 2 });
    assert.deepEqual([value, changed, events, logs], [expected, ["count"], [{ name: "added", payload: 2 }], []]);
    assert.deepEqual([(await shop.state()).count, await shop.read("computed")], [expected, { double: 2 * expected }]);
    await host.close();
    await assert.rejects(shop.state(), { code: "CLOSED", message: "the host is closed" });
  }
});

test("a failure is an exception with its code", async (t) => {
  const { host, shop } = await open(t);
  const error = await shop.call("refuse").catch((thrown) => thrown);
  assert.ok(error instanceof NexusError && error.stack.includes("node.test.js"));
  assert.deepEqual([error.code, error.details.logs[0].message, (await shop.state()).count], ["REJECTED", "about to refuse", 0]);
  await assert.rejects(host.load("<NexusPanel><Dta/></NexusPanel>"), { code: "INVALID_PANEL" });
  await assert.rejects(shop.call("add", {}, { dryrun: true }), { code: "INVALID_ARGUMENT", message: /dryRun/ });
  await assert.rejects(Host.open({ allownet: [] }), { code: "INVALID_ARGUMENT", message: /allowNet/ });
  await host.unload(shop);
  await assert.rejects(shop.changes().next(), { code: "NOT_FOUND" });
});

test("values arrive as they are, or are refused", async (t) => {
  const { shop } = await open(t);
  for (const value of ["é🍑\r\n\u2028\u2029", 0.1, [null, { a: [] }], "x".repeat(300_000)]) {
    assert.deepEqual(await valueOf(shop.call("note", { value })), value);
  }
  for (const value of [NaN, new Map([[1, 2]]), Buffer.from("a"), 1n, Promise.resolve(1), new Date(NaN), () => 1]) await assert.rejects(shop.call("note", { value }), TypeError);
  await assert.rejects(shop.collection("orders").find({ where: { buyer: undefined } }), /`buyer` in `where`/);
  assert.throws(() => shop.instance(undefined), TypeError);
});

test("calls keep their order, and take their options", async (t) => {
  const { shop } = await open(t);
  const numbers = [...Array(200).keys()];
  await Promise.all(numbers.map((value) => shop.call("note", { value })));
  assert.deepEqual((await shop.state()).log, numbers);
  for (const options of [{ dryRun: true }, { key: "once" }, { key: "once" }]) assert.equal(await valueOf(shop.call("add", {}, options)), 1);
  await assert.rejects(shop.call("add", {}, { ifVersion: 0 }), { code: "CONFLICT" });
});

test("callers, instances, collections and files", async (t) => {
  const { shop } = await open(t);
  const [ann, bob] = ["ann", "bob"].map((name) => shop.withCaller(name).collection("orders"));
  const { id } = await ann.insert({ item: "tea", price: 2 });
  await bob.put({ id: "b", item: "cake", price: 3 });
  assert.deepEqual([await bob.get(id), await ann.count(), (await ann.update(id, { price: 4 })).price], [null, 1, 4]);
  const all = shop.withCaller("sam", ["staff"]).collection("orders");
  assert.deepEqual(await all.aggregate({ sum: "price" }), [{ count: 2, sum: { price: 7 } }]);
  assert.deepEqual([(await all.search("CAKE"))[0].id, await all.delete("b"), (await all.find()).length], ["b", true, 1]);
  assert.deepEqual([await valueOf(shop.instance("acme").call("add")), (await shop.state()).count], [1, 0]);

  const bytes = Buffer.alloc(1 << 20, 0xfe);
  const file = await shop.upload("receipt.png", bytes);
  assert.deepEqual([file.type, await valueOf(shop.call("keep", { file }))], ["image/png", bytes.length]);
  assert.ok(bytes.equals(await shop.readFile(file.uri)));
});

test("extensions are plain functions", async (t) => {
  const { shop } = await open(t, {
    echo: (...given) => given,
    who: async () => (await null, extensionContext().caller),
    again: () => valueOf(shop.call("add")),
    fail: () => Promise.reject(new Error("no such customer")),
    deny: () => Promise.reject(new Denied("only sales may")),
  });
  const call = (method, ...args) => valueOf(shop.withCaller("ann").call("crm", { method, args }));
  assert.deepEqual([await call("echo", [1, 2]), await call("echo", 1, 2)], [[[1, 2]], [1, 2]]);
  assert.deepEqual([await call("who"), await call("again"), await call("wait")], ["ann", 1, null]);
  assert.match(await call("fail"), /^caught: .*no such customer/);
  await assert.rejects(call("deny"), { code: "PERMISSION_DENIED" });
});

test("a call that is given up rolls back, and its extension is told", async (t) => {
  const giveUp = new AbortController();
  let abandoned;
  const { shop } = await open(t, { wait: () => ((abandoned = once(extensionContext().signal, "abort")), giveUp.abort(), abandoned) });
  await assert.rejects(shop.call("addAfterCrm", {}, { signal: giveUp.signal }), { name: "AbortError" });
  await abandoned;
  assert.equal(await valueOf(shop.call("add")), 1);
});

test("following hears jobs and reloads, and closing ends it after the calls under way", async (t) => {
  const { host, shop } = await open(t, { wait: () => new Promise((resolve) => setTimeout(resolve, 200)) });
  const changes = shop.changes();
  await shop.call("addLater");
  for await (const { events } of changes) if (events.length) break;
  assert.deepEqual([(await shop.state()).count, (await changes.next()).done], [7, true]);

  const later = shop.changes();
  await shop.reload(readFileSync(SHOP, "utf8").replace("+= 100", "+= 200"));
  assert.equal((await later.next()).value.isReload, true);
  const [next, call] = [later.next(), shop.call("addAfterCrm")];
  await host.close();
  assert.deepEqual([(await next).done, await valueOf(call)], [true, 207]);
});

test("an MCP client gets the panel in one line", async (t) => {
  const { url, headers } = await (await open(t)).shop.withCaller("ann").mcpServer();
  const client = new Client({ name: "agent", version: "1" });
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }));
  assert.equal((await client.callTool({ name: "who" })).structuredContent.value, "ann");
  await client.close();
});

test("a script that forgets to close its host ends, and one without a binary is told", async (t) => {
  const scratch = new Scratch(t);
  const script = `import { Host } from ${JSON.stringify(inRepository("host/node/src/index.js"))};
    const panel = await (await Host.open()).loadFile(${JSON.stringify(inRepository("panels/counter.nxml"))});
    process.exitCode = 40 + (await panel.call("increment")).value;`;
  const run = (binary) => scratch.start({ command: process.execPath, args: [scratch.write("app.mjs", script)], env: { NEXUS_BINARY: binary } });
  assert.deepEqual(await once(run(process.env.NEXUS_BINARY), "close"), [41, null]);
  const failed = run(scratch.path("missing"));
  assert.deepEqual(await once(failed, "close"), [1, null]);
  assert.match(failed.log, /Nexus cannot be started/);
});
