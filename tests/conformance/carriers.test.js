// The `requestState` that a modern client carries between rounds. Official clients hide it, so these requests are raw.

import assert from "node:assert/strict";
import { test } from "node:test";

import { MODERN } from "../harness/mcp-client.js";
import { Scratch } from "../harness/scratch.js";
import { FEATURES, accept } from "./support.js";

async function call(url, params, caller = "ida") {
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": MODERN,
    "io.modelcontextprotocol/clientInfo": { name: caller, version: "1" },
    "io.modelcontextprotocol/clientCapabilities": { elicitation: {} },
  };
  const response = await fetch(url, {
    method: "POST",
    headers: {
      "content-type": "application/json",
      accept: "application/json, text/event-stream",
      "mcp-protocol-version": MODERN,
      "mcp-method": "tools/call",
      "mcp-name": params.name,
    },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { ...params, _meta } }),
  });
  return JSON.parse((await response.text()).match(/\{.*\}/)[0]);
}

test("a carrier is good for its own request, caller and home, and for nothing else", async (t) => {
  const [home, otherHome] = [new Scratch(t), new Scratch(t)];
  const start = async (scratch) => (await scratch.servePanel(FEATURES, "http")).url;
  const [url, sibling, stranger] = [await start(home), await start(home), await start(otherHome)];
  const first = { name: "buy", arguments: { item: "tea" } };
  const { requestState, inputRequests } = (await call(url, first)).result;
  assert.equal(inputRequests.pay.params.message, "Pay 3 for tea?");
  const second = { ...first, requestState, inputResponses: { pay: accept() } };

  const middle = requestState.length >> 1;
  const changed = [...requestState].with(middle, requestState[middle] === "A" ? "B" : "A").join("");
  for (const [what, ...request] of [
    ["changed", url, { ...second, requestState: changed }],
    ["cut", url, { ...second, requestState: requestState.slice(0, middle) }],
    ["other arguments", url, { ...second, arguments: { item: "jam" } }],
    ["another tool", url, { ...second, name: "raise" }],
    ["another caller", url, second, "bob"],
    ["another home", stranger, second],
  ]) {
    const { error } = await call(...request);
    assert.equal(error?.code, -32602, what);
    assert.match(error.message, /requestState/, what);
  }

  const { value, version } = (await call(sibling, second)).result.structuredContent;
  assert.deepEqual([value, version], ["accept", 1]);
});
