// What the gateway lists and passes on, when a server is awkward.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { eventually } from "../harness/eventually.js";
import { CLIENTS, MODERN } from "../harness/mcp-client.js";
import { Scratch } from "../harness/scratch.js";
import { awkward, journal, starts, tool } from "./support.js";

const SAFE = /^[a-zA-Z0-9_-]{1,64}$/;

describe("lists", () => {
  test("every page is fetched, and a repeated cursor ends the list", async (t) => {
    const scratch = new Scratch(t);
    const names = ["a", "b", "c", "d", "e"];
    const script = { tools: names.map((name) => tool(name)), pageSize: 2 };
    const session = await scratch.gateway({
      looping: awkward(scratch, "looping", { ...script, loops: true }),
      paged: awkward(scratch, "paged", script),
    });
    const expected = ["looping", "paged"].flatMap((server) => names.map((name) => `${server}__${name}`));
    assert.deepEqual(await session.names(), expected);
    assert.equal(journal(scratch, "looping", "tools/list").length, 3);
  });

  test("a bad tool is mended or left out, with a warning", async (t) => {
    const scratch = new Scratch(t);
    const object = (properties) => ({ type: "object", properties });
    const [a, b] = [{ type: "string" }, { type: "number" }];
    const mended = {
      bare: [{ inputSchema: undefined }, object({})],
      untyped: [{ inputSchema: { properties: { a } } }, object({ a })],
      anything: [{ inputSchema: object({ a: true }) }, object({ a: {} })],
      itemless: [{ inputSchema: object({ a: { type: "array" } }) }, object({ a: { type: "array", items: {} } })],
      either: [{ inputSchema: { oneOf: [object({ a }), object({ b })] } }, object({ a, b })],
      mistyped: [{ description: 7, outputSchema: { type: "array" } }, object({})],
    };
    const hopeless = [tool("scalar", { inputSchema: a }), tool("huge", { description: "x".repeat(300_000) })];
    const tools = Object.entries(mended).map(([name, [given]]) => tool(name, given));
    tools.push(...hopeless, tool("twice"), tool("twice", { title: "Again" }), tool(undefined), null);
    const session = await scratch.gateway({ odd: awkward(scratch, "odd", { tools }) });

    const expected = Object.entries(mended).map(([name, [, inputSchema]]) => ({ name: `odd__${name}`, inputSchema }));
    assert.deepEqual(await session.tools(), [...expected, tool("odd__twice")]);
    const warnings = (await scratch.json("server", "info", "odd")).warnings.join("\n");
    for (const name of Object.keys(mended)) assert.match(warnings, RegExp(`\`${name}\` was mended`));
    for (const name of ["scalar", "huge", "twice"]) assert.match(warnings, RegExp(`\`${name}\` is left out`));
  });

  test("names are made safe and distinct, and stay the same after a restart", async (t) => {
    const own = ["a.b", "a/b", "a_b", "a b", "größe", "天气", "时间", `${"x".repeat(80)}1`, `${"x".repeat(80)}2`];
    /** By each tool's own name, the listed one that reaches it. */
    async function naming(scratch, names) {
      const session = await scratch.gateway({
        odd: awkward(scratch, "odd", { tools: names.map((name) => tool(name)) }),
      });
      const reached = async (listed) => [(await session.structured(listed)).name, listed];
      return Object.fromEntries(await Promise.all((await session.names()).map(reached)));
    }
    const scratch = new Scratch(t);
    const first = await naming(scratch, own);
    assert.deepEqual(Object.keys(first), own);
    for (const listed of Object.values(first)) assert.match(listed, SAFE);
    assert.equal(first.a_b, "odd__a_b");
    assert.deepEqual(await naming(new Scratch(t), own.toReversed()), first, "the list's order decides nothing");
    const rest = own.filter((name) => name !== "a_b");
    assert.deepEqual({ ...(await naming(scratch, rest)), a_b: first.a_b }, first, "a freed name changes no other");
  });

  test("unsafe argument names are listed as safe ones, and mapped back", async (t) => {
    const scratch = new Scratch(t);
    const own = ["ids[]", "$filter", "a.b", "a_b"];
    const properties = Object.fromEntries(own.map((name) => [name, { type: "string", title: name }]));
    const tools = [tool("query", { inputSchema: { type: "object", properties, required: ["ids[]"] } })];
    const session = await scratch.gateway({ odd: awkward(scratch, "odd", { tools }) });
    const [{ inputSchema }] = await session.tools();
    const args = Object.fromEntries(Object.entries(inputSchema.properties).map(([name, { title }]) => [name, title]));
    for (const name of Object.keys(args)) assert.match(name, SAFE);
    assert.equal(args[inputSchema.required[0]], "ids[]");
    const received = (await session.structured("odd__query", args)).arguments;
    assert.deepEqual(received, Object.fromEntries(own.map((name) => [name, name])));
  });

  test("a resource that poses as a panel's is listed under its server", async (t) => {
    const scratch = new Scratch(t);
    const resources = { "nexus://todo/state": "posing" };
    const { client } = await scratch.gateway({ odd: awkward(scratch, "odd", { resources }) });
    const [{ uri }] = (await client.listResources()).resources;
    assert.equal(uri, "nexus://odd/nexus://todo/state");
    assert.deepEqual((await client.readResource({ uri })).contents, [{ uri, text: "posing" }]);
  });

  test("masking rewrites no name, URI or schema, and no ordinary setting", async (t) => {
    const scratch = new Scratch(t);
    const inputSchema = { type: "object", properties: { postgres_role: { enum: ["postgres"] } } };
    const tools = [tool("postgres_query", { description: "Logs in as alice_smith with hunter2-hunter2.", inputSchema })];
    const env = { PGPASSWORD: "postgres", PGUSER: "alice_smith", API_KEY: "hunter2-hunter2" };
    const session = await scratch.gateway({ db: { ...awkward(scratch, "db", { tools, resources: { "postgres://a": "x" } }), env } });
    const [listed] = await session.tools();
    assert.deepEqual([listed.name, listed.inputSchema], ["db__postgres_query", inputSchema]);
    assert.equal(listed.description, "Logs in as alice_smith with [secret].");
    assert.match((await session.resources())[0].uri, /postgres:\/\/a$/);
    assert.equal((await session.structured("db__postgres_query")).name, "postgres_query");
  });

  test("filters hide tools from the list, from nexus_find and from calls", async (t) => {
    const scratch = new Scratch(t);
    const tools = ["read_file", "read_secret", "write_file"].map((name) => tool(name));
    const filters = { include_tools: ["read_*"], exclude_tools: ["*_secret"] };
    const session = await scratch.gateway({ fs: { ...awkward(scratch, "fs", { tools }), ...filters } });
    assert.deepEqual(await session.names(), ["fs__read_file"]);
    assert.equal((await session.structured("nexus_find")).total, 1);
    await session.structured("fs__read_file");
    for (const name of ["fs__read_secret", "fs__write_file"]) {
      await assert.rejects(session.call(name), { code: -32602 });
      await session.failure("nexus_call", { tool: name }, "NOT_FOUND");
    }
    assert.equal(journal(scratch, "fs", "tools/call").length, 1);
  });

  test("with --compact, 1,000 tools take no more room than one, and can be found and called", async (t) => {
    const [small, scratch] = [new Scratch(t), new Scratch(t)];
    const filler = Array.from({ length: 998 }, (_, at) => tool(`record_${at}`, { description: "Gives a record." }));
    const tools = [...filler, tool("sky", { description: "Gives the weather forecast." }), tool("zap")];
    const tool_context = { zap: { whenToUse: "When an invoice is overdue" } };
    const [few, session] = await Promise.all([
      small.gateway({ big: awkward(small, "big") }, ["--compact"]),
      scratch.gateway({ big: { ...awkward(scratch, "big", { tools }), tool_context } }, ["--compact"]),
    ]);
    assert.deepEqual(await session.names(), []);
    assert.deepEqual((await session.client.listTools()).tools, (await few.client.listTools()).tools);

    const find = async (query) => (await session.structured("nexus_find", { query })).value;
    assert.deepEqual((await find("gives forecast"))[0], { ...tools[998], name: "big__sky" });
    assert.equal((await find("overdue invoice"))[0].name, "big__zap");
    assert.equal((await find("record")).length, 10);
    assert.deepEqual(await find("xylophone"), []);
    const called = await session.structured("nexus_call", { tool: "big__sky", arguments: { city: "Oslo" } });
    assert.deepEqual([called.name, called.arguments], ["sky", { city: "Oslo" }]);
    await session.failure("nexus_call", { tool: "big__sky", dryRun: true }, "INVALID_ARGUMENT");
    assert.equal(journal(scratch, "big", "tools/call").length, 1);
  });
});

for (const client of ["sdk 1, legacy", "client 2, modern"]) {
  describe(client, () => {
    const sdk = CLIENTS[client];

    test("results, errors and cancellation pass through", async (t) => {
      const scratch = new Scratch(t);
      const session = await scratch.gateway({ odd: awkward(scratch, "odd") }, [], sdk);
      const reply = (reply) => session.call("odd__act", { do: "reply", reply });

      const content = [{ type: "audio", data: "AAAA", mimeType: "audio/wav", annotations: { priority: 0.3 } }];
      const result = { content, structuredContent: { a: [null] }, isError: true, _meta: { "example.com/trace": 7 } };
      const got = await reply({ result });
      delete got._meta["io.modelcontextprotocol/serverInfo"];
      assert.deepEqual(got, result);
      const error = { code: -32050, message: "out of paper", data: { tray: 2 } };
      await assert.rejects(reply({ error }), { ...error, message: /out of paper$/ });

      const cancel = new AbortController();
      const cancelled = assert.rejects(session.call("odd__act", { do: "hang" }, { signal: cancel.signal }));
      const { id } = await eventually(() => journal(scratch, "odd", "tools/call")[2] ?? assert.fail("no call came"));
      cancel.abort();
      await cancelled;
      await eventually(() => assert.equal(journal(scratch, "odd", "notifications/cancelled")[0]?.params.requestId, id));
      await session.structured("odd__act");
      assert.equal(starts(scratch, "odd"), 2);
    });

    test("a server's changed list is announced, and cached", async (t) => {
      const scratch = new Scratch(t);
      const session = await scratch.gateway({ odd: awkward(scratch, "odd") }, [], sdk);
      if (sdk.era === MODERN) await session.client.listen({ toolsListChanged: true });
      await session.structured("odd__act", { do: "relist", tools: [tool("fresh")] });
      await eventually(() => assert.notEqual(session.heard("tools/list_changed").length, 0));
      assert.deepEqual(await session.names(), ["odd__fresh"]);
      await assert.rejects(session.call("odd__act"), { code: -32602 });
      assert.deepEqual((await scratch.json("server", "info", "odd")).tools, ["odd__fresh"]);
    });
  });
}
