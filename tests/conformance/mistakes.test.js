// An author's mistake fails the call where it is made, before a client or a person is troubled with it.

import assert from "node:assert/strict";
import { test } from "node:test";

import { ERAS, OBLIGING, accept, here, open } from "./support.js";

for (const era of ERAS) {
  test(era, async (t) => {
    const messages = [];
    const elicitation = ({ message }) => (messages.push(message), accept());
    const session = await open(t, here("mistakes.nxml"), { era, over: "stdio" }, { ...OBLIGING, elicitation });

    await t.test("a block with a bad optional member commits nothing", async () => {
      for (const member of [{ size: "big" }, { annotations: 1 }, { icons: "none" }, { _meta: [] }]) {
        const { isError } = await session.call("link", { link: { uri: "a://b", name: "b", ...member } });
        const count = await session.value("nexus_read", { uri: "nexus://mistakes/state", pointer: "/count" });
        assert.deepEqual({ isError, count }, { isError: true, count: 0 }, JSON.stringify(member));
      }
    });

    await t.test("a question that MCP cannot carry is the handler's error", async () => {
      const rows = { type: "array", items: { type: "object" } };
      for (const [kind, request] of [
        ["sample", { messages: ["Hello"], maxTokens: 5 }],
        ["elicit", { message: "Which?", schema: { properties: { rows } } }],
      ]) {
        assert.match(await session.failure("ask", { kind, request }, "EXECUTION_ERROR"), /\$ask\./);
      }
    });

    await t.test("two questions under one key fail the call, and are not asked for ever", async () => {
      assert.match(await session.failure("oneKey", {}, "EXECUTION_ERROR"), /sure/);
      assert.deepEqual(messages, ["Delete a?"]);
    });

    await t.test("references in an output schema keep their meaning in the listed one", async () => {
      await session.tools();
      assert.deepEqual(await session.value("tree"), { name: "a", kids: [{ name: "b" }] });
      assert.deepEqual(await session.value("pair"), { from: "a", to: "b" });
    });
  });
}
