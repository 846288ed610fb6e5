// Measures what the gateway adds to a call, how fast it lists from its cache, what confinement costs, and what a script saves.
// docs/performance.md has the method.

import assert from "node:assert/strict";
import { createInterface } from "node:readline";

import { encode } from "gpt-tokenizer";

import { LEGACY } from "../harness/mcp-client.js";
import { NEXUS, inRepository } from "../harness/paths.js";
import { Scratch } from "../harness/scratch.js";
import { awkward, panel, starts, tool, upstream } from "./support.js";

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

async function confinement(scratch) {
  const calculator = upstream("calculator.js", "stdio");
  const session = await scratch.gateway({ free: calculator, confined: { ...calculator, sandbox: true, allow_net: ["example.com"] } });
  const figures = { free: { calls: [], starts: [] }, confined: { calls: [], starts: [] } };
  for (let done = 0; done < WARM_UP + 5 * CALLS; done += BATCH) {
    for (const [name, { calls }] of Object.entries(figures)) {
      calls.push(...(await timed(BATCH, () => session.structured(`${name}__add`, { a: 2, b: 3 }))));
    }
  }
  for (let done = 0; done < 2 * STARTS - 1; done++) {
    for (const [name, { starts }] of Object.entries(figures)) {
      const { request, close } = await plainClient(scratch);
      starts.push(...(await timed(1, async () => assert.ok(!(await request("tools/call", { name: `${name}__add`, arguments: { a: 2, b: 3 } })).isError))));
      await close();
    }
  }
  const [free, confined] = Object.values(figures).map(({ calls, starts }) => ({ call: median(calls.slice(WARM_UP)), start: median(starts) }));
  report("Added by confinement to a start", `${(confined.start - free.start).toFixed(1)} ms, to ${free.start.toFixed(0)} ms`);
  report("Added by confinement to a call", `${((confined.call / free.call - 1) * 100).toFixed(1)}%`);
}

const JOIN = `const [customers, orders] = await Promise.all([tools.shop__customers(), tools.shop__orders()]);
const country = new Map(customers.map((row) => [row.id, row.country]));
const totals = {};
for (const { customer, total } of orders) totals[country.get(customer)] = (totals[country.get(customer)] ?? 0) + total;
return totals;`;

async function scripts(scratch) {
  const rows = (row) => `return Array.from({ length: 500 }, (_, n) => (${row}))`;
  const customers = rows("{ id: n, name: `Customer ${n}`, email: `c${n}@example.com`, country: ['NO', 'PE', 'JP', 'KE', 'DE'][n % 5] }");
  const orders = rows("{ id: 10000 + n, customer: (n * 7) % 500, total: 5 + ((n * 37) % 200), placed: `2026-03-${10 + (n % 19)}` }");
  scratch.write("nexus/panels/shop.nxml", panel("shop", { customers, orders }));
  const reference = (name, ...args) => ({ command: "node", args: [inRepository(`tests/node_modules/@modelcontextprotocol/server-${name}/dist/index.js`), ...args] });
  const session = await scratch.gateway({ files: reference("filesystem", scratch.folder), memory: reference("memory") });
  async function tokens(name, args) {
    const { content, isError } = await session.call(name, args);
    assert.ok(!isError, content[0].text);
    return encode(JSON.stringify({ name, arguments: args }) + content[0].text).length;
  }
  report("Tokens to join two results of 500 rows, with two calls", (await tokens("shop__customers", {})) + (await tokens("shop__orders", {})));
  report("The same with `nexus_run`", await tokens("nexus_run", { code: JOIN }));
  for (const typescript of [false, true]) {
    report(`Tokens to find 25 tools, as ${typescript ? "TypeScript" : "JSON Schema"}`, await tokens("nexus_find", { limit: 25, typescript }));
  }
}

for (const measure of [calls, lists, confinement, scripts]) {
  const scratch = new Scratch();
  await measure(scratch).finally(() => scratch.remove());
}
