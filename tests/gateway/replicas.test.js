// Calls that are shared among replicas, and results that are used again.

import assert from "node:assert/strict";
import { test } from "node:test";

import { eventually } from "../harness/eventually.js";
import { CLIENTS } from "../harness/mcp-client.js";
import { Scratch } from "../harness/scratch.js";
import { awkward, journal, literalHttp, tool } from "./support.js";
import { AwkwardSite } from "./upstreams/awkward.js";

test("a call goes to the process that is least busy, and one that ends comes back", async (t) => {
  const scratch = new Scratch(t);
  const session = await scratch.gateway({ pool: { ...awkward(scratch, "pool"), replicas: 2 } });
  const pid = async () => (await session.structured("pool__act")).pid;
  const hang = (count) => {
    session.call("pool__act", { do: "hang" }).catch(() => {});
    return eventually(() => assert.equal(journal(scratch, "pool", "tools/call").filter(({ params }) => params.arguments.do === "hang").length, count));
  };
  const first = await pid();
  await hang(1);
  const second = await pid();
  assert.deepEqual([second === first, await pid(), await pid()], [false, second, second]);

  await session.failure("pool__act", { do: "die" });
  await eventually(async () => assert.ok(![first, second].includes(await pid())));
});

test("a URL that is down is passed over, and gets calls again once it is back", async (t) => {
  const scratch = new Scratch(t);
  const sites = [new AwkwardSite(), new AwkwardSite()];
  const urls = await Promise.all(sites.map((site) => scratch.mockServer(site.handle)));
  sites[0].isDown = true;
  await scratch.succeeds("server", "add", "far", ...urls.flatMap((url) => ["--url", url]));
  assert.equal((await scratch.json("server", "check"))[0].health, "degraded");
  const session = await scratch.serve();
  await Promise.all([1, 2, 3].map(() => session.structured("far__act")));
  assert.deepEqual(sites.map(({ calls }) => calls.length), [0, 3]);

  sites[0].isDown = false;
  await eventually(async () => (await session.structured("far__act"), assert.equal(sites[0].calls.length, 1)));
  await session.failure("far__act", { do: "drop" });
  assert.equal(sites.flatMap(({ calls }) => calls).filter((call) => call.arguments?.do === "drop").length, 1, "it may have run");
});

test("a URL that fails its calls is passed over, and one that asks to slow down loses none", async (t) => {
  for (const [status, failures] of [[429, 0], [503, 1]]) {
    const scratch = new Scratch(t);
    const replica = (isFailing) =>
      literalHttp(scratch, { isModern: true }, ({ response, message: { id, method } }) => {
        if (method !== "tools/call") return false;
        return response.writeHead(isFailing ? status : 200, { "content-type": "application/json" }).end(isFailing ? "" : JSON.stringify({ jsonrpc: "2.0", id, result: { content: [] } }));
      });
    const session = await scratch.gateway({ far: { urls: (await Promise.all([true, false].map(replica))).map(({ url }) => url) } });
    let failed = 0;
    for (let call = 0; call < 5; call++) failed += (await session.call("far__say")).isError ? 1 : 0;
    assert.ok(failed <= failures, `${failed} failed with ${status}`);
  }
});

test("a task and a round of questions stay with the URL that began them", async (t) => {
  const scratch = new Scratch(t);
  let release;
  const replica = (name) =>
    literalHttp(scratch, { isModern: true }, ({ response, message: { id, method, params } }) => {
      const reply = (result) => response.setHeader("content-type", "application/json").end(JSON.stringify({ jsonrpc: "2.0", id, result }));
      const task = { taskId: "7", status: "working", statusMessage: name, createdAt: "2026-01-01T00:00:00Z", lastUpdatedAt: "2026-01-01T00:00:00Z", ttlMs: null };
      if (method === "tasks/get") return reply({ ...task, statusMessage: `${params.taskId} at ${name}` });
      if (method !== "tools/call") return false;
      if (params.arguments.hold) return (release = () => reply({ content: [] }));
      if (params.requestState) return reply({ ...task, resultType: "task" });
      release();
      return reply({ resultType: "input_required", requestState: name });
    });
  const urls = (await Promise.all(["first", "second"].map(replica))).map(({ url }) => url);
  scratch.configure({ far: { urls } });
  scratch.env.NEXUS_ADMIN_TOKEN = "the-token-of-this-test";
  const url = await scratch.serveHttp();
  const meta = { protocolVersion: "2026-07-28", clientCapabilities: { extensions: { "io.modelcontextprotocol/tasks": {} } } };
  const _meta = Object.fromEntries(Object.entries(meta).map(([key, value]) => [`io.modelcontextprotocol/${key}`, value]));
  async function request(method, params) {
    const headers = {
      authorization: `Bearer ${scratch.env.NEXUS_ADMIN_TOKEN}`,
      accept: "application/json, text/event-stream",
      "content-type": "application/json",
      "mcp-protocol-version": "2026-07-28",
      "mcp-method": method,
      "mcp-name": params.name ?? params.taskId,
    };
    const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method, params: { ...params, _meta } });
    return JSON.parse((await (await fetch(url, { method: "POST", headers, body })).text()).match(/\{.*\}/)[0]).result;
  }
  await scratch.succeeds("server", "check");
  const held = request("tools/call", { name: "far__say", arguments: { hold: true } });
  await eventually(() => assert.ok(release));
  const { requestState } = await request("tools/call", { name: "far__say", arguments: {} });
  await held;
  const { taskId, statusMessage } = await request("tools/call", { name: "far__say", arguments: {}, requestState });
  assert.equal((await request("tasks/get", { taskId })).statusMessage, `7 at ${statusMessage}`);
  assert.equal(statusMessage, "second");
});

test("a result is used again only for its tool, arguments and caller, and only if it succeeded", async (t) => {
  const scratch = new Scratch(t);
  const [site, cache_ms] = [awkward(scratch, "slow", { tools: ["get_a", "get_live", "get_brief", "put"].map((name) => tool(name)) }), { "get_*": 60_000, get_live: 0, get_brief: 1 }];
  scratch.configure({ slow: { ...site, cache_ms } });
  const [url, tokens] = [await scratch.serveHttp(), []];
  for (const name of ["ida", "max"]) tokens.push((await scratch.succeeds("token", "create", name, "--allow", "*")).stdout.trim());
  const [ida, max] = await Promise.all(tokens.map((token) => scratch.connect({ url, headers: { authorization: `Bearer ${token}` } })));
  await eventually(async () => assert.ok((await ida.names()).length));
  async function isSent(session, name, args) {
    const before = journal(scratch, "slow", "tools/call").length;
    await session.call(`slow__${name}`, args);
    return journal(scratch, "slow", "tools/call").length > before;
  }
  const failure = { do: "reply", reply: { result: { content: [], isError: true } } };
  for (const [expected, ...call] of [
    [true, ida, "get_a", { x: 1, y: 2 }],
    [false, ida, "get_a", { y: 2, x: 1 }],
    [true, ida, "get_a", { x: 1 }],
    [true, max, "get_a", { x: 1 }],
    ...["get_live", "get_live", "put", "put", "get_brief"].map((name) => [true, ida, name, {}]),
    [true, ida, "get_a", failure],
    [true, ida, "get_a", failure],
    [true, ida, "get_brief", {}],
  ]) {
    assert.equal(await isSent(...call), expected, JSON.stringify(call.slice(1)));
  }
});

test("a read is used again if its server says so, until a tool is called", async (t) => {
  const scratch = new Scratch(t);
  let reads = 0;
  const far = await literalHttp(scratch, { isModern: true, resources: ["x://fresh", "x://live"] }, ({ response, message: { id, method, params } }) => {
    if (method !== "resources/read") return false;
    const result = { contents: [{ uri: params.uri, text: String(++reads) }], ttlMs: params.uri === "x://fresh" ? 60_000 : 0 };
    return response.setHeader("content-type", "application/json").end(JSON.stringify({ jsonrpc: "2.0", id, result }));
  });
  const session = await scratch.gateway({ far }, [], CLIENTS["sdk 1, legacy"]);
  const read = async (name) => (await session.client.readResource({ uri: `x://${name}` })).contents[0].text;
  assert.deepEqual([await read("live"), await read("live"), await read("fresh"), await read("fresh")], ["1", "2", "3", "3"]);
  await session.call("far__say");
  assert.equal(await read("fresh"), "4");
});
