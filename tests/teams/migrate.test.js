// Moving a home to PostgreSQL, and databases that cannot be used.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import { Postgres, newNode } from "./support.js";

const postgres = await new Postgres().start();
after(() => postgres.remove());

test("state, history, retry keys and tokens move, and undo goes on", async (t) => {
  const [old, store] = [await newNode(t).up(), await postgres.database()];
  const token = await old.token("ann", "*");
  const before = await old.as(token);
  const keyed = { tool: "open__add", key: "once" };
  await before.value("nexus_call", keyed);
  for (const tool of ["open__add", "mine__add"]) await before.value(tool);
  await before.value("nexus_input", { panel: "mine", pointer: "/note", value: "nul \0 é 😀" });
  const uris = ["open/state", "open/history", "mine/state", "mine/history"].map((path) => `nexus://${path}`);
  const stored = await Promise.all(uris.map((uri) => before.read(uri)));
  await old.down("SIGTERM");
  await old.succeeds("migrate", "--store", store);

  const now = await (await newNode(t, { store }).up()).as(token);
  assert.deepEqual(await Promise.all(uris.map((uri) => now.read(uri))), stored);
  assert.equal(await now.value("nexus_call", keyed), 1);
  await now.value("nexus_undo", { panel: "open" });
  assert.equal(await now.value("open__get"), 1);

  await old.fails(["migrate", "--store", store], /in use already/);
  const count = async (...flags) => JSON.parse((await old.succeeds("read", "ws/open.nxml", "state", ...flags)).stdout).n;
  assert.deepEqual([await count(), await count("--store", store)], [2, 1]);
  old.write("project/other.nxml", old.read("project/ws/open.nxml").replace("Adds one", "Adds 1"));
  await old.fails(["read", "other.nxml", "state", "--store", store], /--adopt/);
});

test("it needs a database, and a home with a store", async (t) => {
  const node = newNode(t);
  await node.fails(["migrate"], /--store/);
  await node.fails(["migrate", "--store", postgres.url], /no store to copy/);
  await node.fails(["serve", "ws", "--memory", "--store", postgres.url], /one of them/);
});

test("a newer format is refused", async (t) => {
  const store = await postgres.database();
  const node = newNode(t, { store });
  await node.succeeds("call", "ws/open.nxml", "add");
  await postgres.query("UPDATE nexus.format SET number = 99", store);
  await node.fails(["call", "ws/open.nxml", "add"], /newer Nexus/);
});

test("a bad URL is explained, without its password", async (t) => {
  const { host, port } = new URL(postgres.url);
  const node = newNode(t);
  const notPostgres = new URL(await node.mockServer(() => {})).host;
  for (const [name, url, message] of [
    ["another scheme", `mysql://nexus:hunter2@${host}/postgres`, /postgres:\/\//],
    ["a bad port", "postgres://nexus:hunter2@127.0.0.1:port/postgres", /port/],
    ["an unknown option", `postgres://nexus:hunter2@${host}/postgres?colour=red`, /colour/],
    ["no such database", `postgres://nexus:hunter2@${host}/missing`, /"missing" does not exist/],
    ["no such user", `postgres://stranger:hunter2@${host}/postgres`, /stranger/],
    ["no TLS", `postgres://nexus:hunter2@${host}/postgres?sslmode=require`, /TLS/],
    ["another kind of server", `postgres://nexus:hunter2@${notPostgres}/postgres`, /cannot be reached/],
    // With `hostaddr`, no name is looked up.
    ["an @ in the password", `postgres://nexus:a@hunter2@127.0.0.1:${port}/missing?hostaddr=127.0.0.1&sslmode=disable`, /./],
  ]) {
    await t.test(name, async () => {
      for (const command of [["serve", "ws", "--http", "127.0.0.1:0"], ["token", "list"]]) {
        const { status, output } = await node.run(...command, "--store", url);
        assert.notEqual(status, 0);
        assert.match(output, message);
        assert.doesNotMatch(output, /hunter2/);
      }
    });
  }
  node.env.NEXUS_STORE = `postgres://nexus:hunter2@${host}/postgres`;
  assert.doesNotMatch((await node.succeeds("serve", "--help")).output, /hunter2/);
});
