// The gateway relays questions between a client and a server of either era.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { LEGACY, MODERN } from "../harness/mcp-client.js";
import { NEXUS } from "../harness/paths.js";
import { Scratch } from "../harness/scratch.js";
import { ERAS, FIXTURES, accept, asked } from "./support.js";

/** The gateway greets a program with `initialize`, and a URL with `server/discover`. */
const TRANSPORT = { [LEGACY]: "stdio", [MODERN]: "http" };
/** A legacy server's questions have no keys, so the gateway makes one up. */
const KEYS = { [LEGACY]: ["question"], [MODERN]: ["user_name"] };

async function gateway(t, serverEra, more) {
  const [scratch, far] = [new Scratch(t), new Scratch(t)];
  const settings = await far.servePanel(FIXTURES, TRANSPORT[serverEra]);
  const { NEXUS_HOME, XDG_CACHE_HOME } = far.env;
  await far.succeeds("call", FIXTURES, "test_simple_text");
  scratch.configure({ far: { ...settings, ...(settings.command && { env: { NEXUS_HOME, XDG_CACHE_HOME } }), ...more } });
  await scratch.succeeds("server", "check");
  return (era, answers) => scratch.connect({ command: NEXUS, args: ["serve"] }, asked(era, answers));
}

for (const serverEra of ERAS) {
  for (const era of ERAS) {
    test(`a client of ${era} and a server of ${serverEra}`, async (t) => {
      const connect = await gateway(t, serverEra);
      const session = await connect(era);
      const named = (name) => `far__test_input_required_result_${name}`;

      await t.test("each kind, several at once, and several rounds", async () => {
        assert.equal(await session.value(named("elicitation")), "Hello, Ida!");
        assert.deepEqual(await session.value(named("multiple_inputs")), ["Ida", "re: Generate a greeting", 1]);
        assert.equal(await session.value(named("multi_round")), "Ida likes green");
      });

      await t.test("a prompt's question", async () => {
        const { messages } = await session.client.getPrompt({ name: named("prompt") });
        assert.equal(messages[0].content.text, "Context: rain");
      });

      if (era === MODERN) {
        await t.test("the server is spoken to in that era", async () => {
          const { inputRequests } = await session.call(named("elicitation"), {}, { allowInputRequired: true });
          assert.deepEqual(Object.keys(inputRequests), KEYS[serverEra]);
        });
      }

      await t.test("a refusal", async () => {
        const unwilling = await connect(era, { elicitation: () => ({ action: "decline" }) });
        assert.equal(await unwilling.value(named("elicitation")), "Hello, stranger!");
      });

      await t.test("a client that cannot be asked gets a failure, not a wait", async () => {
        const mute = await connect(era, {});
        const call = mute.call(named("elicitation"));
        if (serverEra === MODERN) await assert.rejects(call, { code: -32021 });
        else assert.match((await call).structuredContent.error, /no client can be asked/);
      });
    });
  }
}

test("a person's time does not count against a legacy server's timeout", async (t) => {
  const connect = await gateway(t, LEGACY, { timeout_ms: 3000 });
  const session = await connect(MODERN, { elicitation: () => sleep(4000, accept({ name: "Ida" })) });
  assert.equal(await session.value("far__test_input_required_result_elicitation"), "Hello, Ida!");
});
