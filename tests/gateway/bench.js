// Measures what the gateway adds to a call, and how fast it lists from its cache. docs/performance.md has the method.

import assert from "node:assert/strict";
import { createInterface } from "node:readline";

import { LEGACY } from "../harness/mcp-client.js";
import { NEXUS } from "../harness/paths.js";
import { Scratch } from "../harness/scratch.js";
import { awkward, starts, tool, upstream } from "./support.js";

const [WARM_UP, CALLS, BATCH] = [2000, 2000, 100];
const [SERVERS, TOOLS_EACH, STARTS, LISTS] = [50, 20, 21, 5];

const median = (times) => times.toSorted((a, b) => a - b)[times.length >> 1];
const report = (what, figure) => console.log(`| ${what} | ${figure} |`);

/** The times of `count` runs, one after the other, in milliseconds. */
async function timed(count, work) {
  const times = [];
  while (times.length < count) {
    const start = performance.now();
    await work();
    times.push(performance.now() - start);
  }
  return times;
}

async function calls(scratch) {
  const calculator = upstream("calculator.js", "stdio");
  const piped = { command: "sh", args: ["-c", 'cat | "$@" | cat', "sh", calculator.command, ...calculator.args] };
  const ways = [
    { session: await scratch.connect(calculator), name: "add", times: [] },
    { session: await scratch.gateway({ calculator }), name: "calculator__add", times: [] },
    { session: await scratch.connect(piped), name: "add", times: [] },
  ];
  // They take turns, so that a change in the machine's load falls on both.
  for (let done = 0; done < WARM_UP + CALLS; done += BATCH) {
    for (const { session, name, times } of ways) {
      times.push(
        ...(await timed(BATCH, async () => assert.equal((await session.structured(name, { a: 2, b: 3 })).result, 5))),
      );
    }
  }
  const [direct, relayed, copied] = ways.map(({ times }) => median(times.slice(WARM_UP)));
  report("A direct call", `${direct.toFixed(3)} ms`);
  report("A relayed call", `${relayed.toFixed(3)} ms`);
  report("Added, as a share of the direct call", `${Math.round((relayed / direct - 1) * 100)}%`);
  report("Added by `cat` on each side, which only copies", `${Math.round((copied / direct - 1) * 100)}%`);
}

/** A client that only parses, as an SDK's checks of 1,000 schemas would take longer than the gateway does. */
async function plainClient(scratch) {
  const child = scratch.start({ command: NEXUS, args: ["serve"], stdin: "pipe" });
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const send = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  let id = 0;
  async function request(method, params) {
    send({ id: ++id, method, params });
    for (;;) {
      const message = JSON.parse((await lines.next()).value);
      if (message.id === id) return message.result;
    }
  }
  await request("initialize", {
    protocolVersion: LEGACY,
    capabilities: {},
    clientInfo: { name: "bench", version: "1" },
  });
  send({ method: "notifications/initialized" });
  return { request, close: () => (child.stdin.end(), child.closed) };
}

async function lists(scratch) {
  const field = (type) => ({ type, description: "What this argument is for, in a few words" });
  const definition = {
    description: "Looks up the records that match a query, and gives the newest first, with their fields.",
    inputSchema: {
      type: "object",
      properties: { query: field("string"), limit: field("integer"), all: field("boolean") },
    },
  };
  const server = awkward(scratch, "any", {
    tools: Array.from({ length: TOOLS_EACH }, (_, at) => tool(`t${at}`, definition)),
  });
  scratch.configure(Object.fromEntries(Array.from({ length: SERVERS }, (_, at) => [`s${at}`, server])));
  await scratch.succeeds("server", "check");

  const [fromStart, alone] = [[], []];
  while (fromStart.length < STARTS) {
    const start = performance.now();
    const { request, close } = await plainClient(scratch);
    const { tools } = await request("tools/list");
    fromStart.push(performance.now() - start);
    alone.push(...(await timed(LISTS, () => request("tools/list"))));
    await close();
    assert.equal(tools.filter(({ name }) => !name.startsWith("nexus_")).length, SERVERS * TOOLS_EACH);
  }
  assert.equal(starts(scratch, "any"), SERVERS, "listing must start no server");
  report("`tools/list`, 50 servers and 1,000 tools: the request alone", `${median(alone).toFixed(1)} ms`);
  report("The same, from starting the process", `${median(fromStart).toFixed(1)} ms`);
}

for (const measure of [calls, lists]) {
  const scratch = new Scratch();
  await measure(scratch).finally(() => scratch.remove());
}
