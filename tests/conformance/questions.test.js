// What is promised about a call that asks.

import assert from "node:assert/strict";
import { test } from "node:test";

import { MODERN } from "../harness/mcp-client.js";
import { Scratch } from "../harness/scratch.js";
import { FEATURES, FIXTURES, OBLIGING, WAYS, accept, asked, open } from "./support.js";

const stateOf = (session) => session.value("nexus_read", { uri: "nexus://features/state" });

for (const way of WAYS) {
  const label = `${way.era} over ${way.over}`;

  test(`${label}: while a person thinks, nothing is written and no lock is held`, async (t) => {
    const [scratch, meanwhile] = [new Scratch(t), []];
    const elicitation = async () => {
      meanwhile.push((await stateOf(session)).attempts, await session.value("attempt"));
      meanwhile.push(JSON.parse((await scratch.succeeds("call", FEATURES, "attempt")).stdout).value);
      return accept();
    };
    const session = await scratch.connect(await scratch.servePanel(FEATURES, way.over), asked(way.era, { elicitation }));
    assert.equal(await session.value("buy"), "accept");
    assert.deepEqual(meanwhile, [0, 1, 2]);
    assert.deepEqual(await stateOf(session), { price: 3, spent: 3, attempts: 3 });
  });

  test(`${label}: an answer does not apply once the question has changed`, async (t) => {
    const messages = [];
    const elicitation = async ({ message }) => {
      if (messages.push(message) > 1) return { action: "decline" };
      await session.structured("raise");
      return accept();
    };
    const session = await open(t, FEATURES, way, { elicitation });
    assert.equal(await session.value("buy"), "decline");
    assert.deepEqual(messages, ["Pay 3 for tea?", "Pay 4 for tea?"]);
    assert.equal((await stateOf(session)).spent, 0);
  });

  test(`${label}: an answer that does not fit is asked for again`, async (t) => {
    const contents = [{}, { name: "Ida", stray: 1 }];
    const session = await open(t, FIXTURES, way, { elicitation: () => accept(contents.shift()) });
    assert.equal(await session.value("test_input_required_result_elicitation"), "Hello, Ida!");
    assert.deepEqual(contents, []);
  });

  test(`${label}: asking needs its token, and must come before any extension call`, async (t) => {
    let requests = 0;
    const url = await new Scratch(t).mockServer((_, response) => response.end(String(++requests)));
    const session = await open(t, FEATURES, way, OBLIGING, ["--allow-net", new URL(url).host]);
    assert.match(await session.failure("askWithoutToken", {}, "PERMISSION_DENIED"), /ask:elicit/);
    assert.match(await session.failure("fetchAndAsk", { url, asksFirst: false }, "EXECUTION_ERROR"), /ask first/);
    assert.equal(requests, 1);
    assert.equal(await session.value("fetchAndAsk", { url, asksFirst: true }), 200);
    assert.equal(requests, 2);
  });

  test(`${label}: a client is asked only what it has declared`, async (t) => {
    const session = await open(t, FIXTURES, way, { sampling: OBLIGING.sampling });
    assert.deepEqual(await session.value("test_input_required_result_capabilities"), [false, true]);
    const name = "test_streaming_elicitation";
    if (way.era === MODERN) await assert.rejects(session.call(name), { code: -32021 });
    else assert.match(await session.failure(name, {}, "REJECTED"), /elicitation/);
  });
}

test("the command line names a question, and takes its answer", async (t) => {
  const scratch = new Scratch(t);
  await scratch.fails(["call", FEATURES, "buy"], /Pay 3 for tea\?/);
  const { stdout } = await scratch.succeeds("call", FEATURES, "buy", "--answer", 'pay={"action":"accept"}');
  const { value, version } = JSON.parse(stdout);
  assert.deepEqual([value, version], ["accept", 1]);
});
