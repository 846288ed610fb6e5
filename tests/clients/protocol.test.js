// Each TypeScript client over each transport. test_protocol.py asks the same of the Python client.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { describe, test } from "node:test";

import { CLIENTS, MODERN } from "../harness/mcp-client.js";
import { Scratch } from "../harness/scratch.js";

const STATE = "nexus://probe/state";
const FILE = "project/probe.nxml";

const connect = async (scratch, sdk, over) => scratch.connect(await scratch.servePanel(scratch.path(FILE), over), sdk);

const CASES = {
  async "negotiates its era, and lists tools"(session, sdk) {
    assert.equal(session.version, sdk.era);
    assert.equal(session.client.getServerVersion().name, "nexus");
    const { tools } = await session.client.listTools();
    const named = Object.fromEntries(tools.map((tool) => [tool.name, tool]));
    const hints = (name) => [named[name].annotations.readOnlyHint, named[name].annotations.openWorldHint];
    const own = Object.keys(named).filter((name) => !name.startsWith("nexus_"));
    assert.deepEqual(own, ["add", "whoami", "refuse", "stall", "outside"]);
    assert.deepEqual(hints("add"), [false, false]);
    assert.deepEqual(hints("whoami"), [true, false]);
    assert.deepEqual(hints("outside"), [false, true]);
    assert.deepEqual(hints("nexus_read"), [true, false]);
    assert.equal(named.add.description, "Adds to the count.");
    assert.deepEqual(named.add.inputSchema, {
      type: "object",
      properties: { by: { type: "integer", default: 1, minimum: 0 } },
    });
  },

  async "calls succeed, or fail and change nothing"(session) {
    const patch = [{ op: "replace", path: "/count", value: 2 }];
    const result = await session.result("add", { by: 2 });
    assert.deepEqual(result, { success: true, value: 2, version: 1, changed: ["count"], patch });
    assert.equal(await session.value("whoami"), "tester");
    await session.fails("refuse", {}, "REJECTED", /not today/);
    await session.fails("add", { by: -1 }, "INVALID_ARGUMENT", /`by`/);
    await assert.rejects(session.result("absent"), { code: -32602 });
    assert.deepEqual(await session.read(STATE), { count: 2 });
  },

  async "the fixed tools read, call and undo"(session) {
    const add = (options) => session.value("nexus_call", { tool: "add", arguments: { by: 5 }, ...options });
    const count = () => session.value("nexus_read", { uri: STATE, pointer: "/count" });
    assert.deepEqual([await add({ dryRun: true }), await count()], [5, 0]);
    assert.deepEqual([await add({ key: "once" }), await add({ key: "once" }), await count()], [5, 5, 5]);
    await session.fails("nexus_call", { tool: "add", ifVersion: 0 }, "CONFLICT", /count/);
    await session.value("nexus_undo", { panel: "probe" });
    assert.equal(await count(), 0);
    await session.fails("nexus_undo", { panel: "probe" }, "NOT_FOUND", /undo/);
  },

  async "lists and reads resources"(session) {
    await session.value("add", { by: 3 });
    const { resources } = await session.client.listResources();
    const uris = resources.map((resource) => resource.uri);
    for (const end of ["state", "computed", "meta", "history"]) assert.ok(uris.includes(`nexus://probe/${end}`), end);
    assert.deepEqual(await session.read("nexus://probe/computed"), { double: 6 });
    assert.equal((await session.read("nexus://probe/meta")).title, "Probe");
    const [commit] = await session.read("nexus://probe/history");
    assert.deepEqual([commit.version, commit.tool, commit.arguments, commit.caller], [1, "add", { by: 3 }, "tester"]);
    await assert.rejects(session.read("nexus://absent/state"), /absent/);
  },

  async "a subscriber hears of changes, by any process"(session, sdk, scratch) {
    await session.subscribe(STATE);
    for (const writer of [session, await connect(scratch, sdk, "stdio")]) {
      const [notice, count] = await Promise.all([session.next("resources/updated"), writer.value("add")]);
      assert.equal(notice.uri, STATE);
      assert.deepEqual(await session.read(STATE), { count });
    }
  },

  async "an edit of the file changes the list, and keeps the state"(session, sdk, scratch) {
    if (sdk.era === MODERN) await session.client.listen({ toolsListChanged: true });
    await session.value("add");
    const changed = session.next("tools/list_changed");
    scratch.edit(FILE, 'name="add"', 'name="plus"');
    await changed;
    const names = (await session.client.listTools()).tools.map((tool) => tool.name);
    assert.deepEqual([names.includes("add"), names.includes("plus")], [false, true]);
    assert.equal(await session.value("plus"), 2);
  },

  async "a cancelled call rolls back"(session) {
    await session.value("add");
    const cancel = new AbortController();
    const stalled = assert.rejects(session.result("stall", {}, { signal: cancel.signal }), /enough/);
    // Nothing shows that the call has begun, except that it holds up other writers.
    await assert.rejects(async () => {
      for (;;) await session.result("add", { by: 0 }, { timeout: 200 });
    }, /timed out/i);
    cancel.abort("enough");
    await stalled;
    const { value, version } = await session.result("add");
    assert.deepEqual([value, version], [2, 2]);
  },

  async "state survives a restart"(session, sdk, scratch, over) {
    await session.value("add", { by: 7 });
    await scratch.stop();
    const { value, version } = await (await connect(scratch, sdk, over)).result("add");
    assert.deepEqual([value, version], [8, 2]);
  },
};

for (const [client, sdk] of Object.entries(CLIENTS)) {
  for (const over of ["stdio", "http"]) {
    describe(`${client}, over ${over}`, () => {
      for (const [name, run] of Object.entries(CASES)) {
        test(name, { timeout: 25_000 }, async (t) => {
          const scratch = new Scratch(t);
          scratch.write(FILE, readFileSync(new URL("probe.nxml", import.meta.url)));
          await run(await connect(scratch, sdk, over), sdk, scratch, over);
        });
      }
    });
  }
}
