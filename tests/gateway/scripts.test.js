// `nexus_run`, and the signatures that `nexus_find` gives for it.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after, before, test } from "node:test";

import { inRepository } from "../harness/paths.js";
import { Scratch } from "../harness/scratch.js";
import { awkward, literal, panel } from "./support.js";
import { resulting } from "./upstreams/literal.js";

const TALLY = panel(
  "tally",
  { add: "return ++$state.count", peek: "return $state.count", who: "return $caller.name", refuse: "$fail('no')" },
  "",
).replace("<Logic>", '<Data><State name="count" type="number" default="0" /></Data><Logic>');

const LONG = panel("long", { picture: "$reply.image('AA==', 'image/png'); return 1" }, "").replace(
  "<Logic>",
  `<Data><State name="items" type="list" default="[${Array(150).fill(1)}]" /><Computed name="text" value="'a'.repeat(40000)" /></Data><Logic>`,
);

const scratch = new Scratch();
let session;
after(() => scratch.remove());
before(async () => {
  scratch.write("nexus/panels/tally.nxml", TALLY);
  scratch.write("nexus/panels/long.nxml", LONG);
  const all = { command: "node", args: [inRepository("tests/node_modules/@modelcontextprotocol/server-everything/dist/index.js")] };
  scratch.configure({ all, odd: awkward(scratch, "odd"), raw: literal(scratch, "raw") }, "[limits]\nscript_calls = 20\ncall_ms = 1000\n");
  await scratch.succeeds("server", "check");
  session = await scratch.serve(["--allow-net", "127.0.0.1", "--allow-read", scratch.path("project")]);
});

const run = (code) => session.result("nexus_run", { code });
const relayed = (result) => `tools.raw__say(${JSON.stringify(resulting(result))})`;

test("a script gets a panel's value, and a server's structured content or text", async () => {
  const { value, ...rest } = await run(`
    const who: string = await tools.tally__who();
    const sum = await tools["all__get-sum"]({ a: 1, b: 2 });
    const { id } = await ${relayed('{"content":[],"structuredContent":{"id":12345678901234567890}}')};
    const [{ type }] = await ${relayed({ content: [{ type: "image", data: "AA==", mimeType: "image/png" }] })};
    const { count } = await tools.nexus_read({ uri: "nexus://tally/state" });
    return [who, sum, id, type, typeof count, "]]> </Handler> &amp;", \`a\n  b\`];`);
  assert.deepEqual(value, ["tester", "The sum of 1 and 2 is 3.", "12345678901234567890", "image", "number", "]]> </Handler> &amp;", "a\n  b"]);
  assert.deepEqual(rest, { success: true });
});

test("a failed tool throws, and a failed script lists its calls, which stay made", async () => {
  assert.deepEqual((await run("return tools.tally__refuse().catch(({ code, message }) => [code, message])")).value, ["REJECTED", "tally__refuse: no"]);
  const count = await session.value("tally__peek");
  const failed = await run(`await tools.tally__add();\nawait Promise.all([tools.odd__act({ do: "hang" }), tools.tally__ad()]);`);
  assert.match(failed.error, /tally__ad.*did you mean `tally__add`/);
  assert.deepEqual(failed.calls.map(({ tool, success }) => [tool, success]), [["tally__add", true], ["odd__act", null], ["tally__ad", false]]);
  assert.equal(await session.value("tally__peek"), count + 1);
});

test("a script cannot be tried out, so dryRun is refused", async () => {
  const count = await session.value("tally__peek");
  await session.failure("nexus_run", { code: "await tools.tally__add()", dryRun: true }, "INVALID_ARGUMENT");
  assert.equal(await session.value("tally__peek"), count);
});

test("a script never takes a part of a result for the whole", async () => {
  const read = async (args) => (await run(`return tools.nexus_read(${JSON.stringify(args)}).then(({ length }) => length, ({ code }) => code)`)).value;
  const items = { uri: "nexus://long/state", pointer: "/items" };
  assert.equal(await read(items), "RESOURCE_LIMIT");
  assert.equal(await read({ ...items, limit: 120 }), 120);
  assert.equal(await read({ ...items, offset: 100 }), 50);
  assert.equal(await read({ uri: "nexus://long/computed" }), "RESOURCE_LIMIT");
  assert.match((await run("return tools.long__picture()")).warnings.join(), /long__picture also gave .*images/);
});

test("a mistake is placed in the script's own lines", async () => {
  for (const [code, expected] of [["\nconst = 1", "INVALID_ARGUMENT"], ["\nnull.x", "EXECUTION_ERROR"]]) {
    const failed = await run(code);
    assert.deepEqual([failed.code, failed.location.line], [expected, 2], failed.error);
  }
  assert.match((await run("async () => 1")).warnings.join(), /the body of a function/);
  assert.match((await run("await tools.tally__peek()")).warnings.join(), /1 calls and returned nothing/);
  const content = [{ type: "text", text: "Done" }, { type: "resource_link", name: "a", uri: "file:///a" }];
  assert.match((await run(`return ${relayed({ content })}`)).warnings.join(), /raw__say also gave .*links/);
});

test("it stays within its limits, and has no other way out", async () => {
  let requests = 0;
  const origin = await scratch.mockServer((_, response) => response.end(String(++requests)));
  const repeated = await run("for (;;) await tools.tally__peek().catch(() => {})");
  assert.deepEqual([repeated.code, repeated.calls.length], ["RESOURCE_LIMIT", 20]);
  assert.equal((await run("for (let i = 0; i < 20; i++) await tools.tally__peek(); return 1")).value, 1);
  assert.equal((await run("for (;;);")).code, "TIMEOUT");
  for (const code of [
    `await fetch("${origin}")`,
    `await $ext.http.get("${origin}")`,
    `await $ext.fs.readDir(${JSON.stringify(scratch.path("project"))})`,
    `await import("fs")`,
    `await tools.nexus_run({ code: "" })`,
    `await tools.nexus_call({ tool: "nexus_run", arguments: { code: "" } })`,
  ]) {
    assert.equal((await run(code)).success, false, code);
  }
  assert.equal(requests, 0);
});

test("it can call only what its caller's token allows", async () => {
  const { stdout: token } = await scratch.succeeds("token", "create", "ida", "--allow", "tally__*", "--read-only");
  const ida = await scratch.connect({ url: await scratch.serveHttp(), headers: { authorization: `Bearer ${token.trim()}` } });
  const code = "return Promise.all(['tally__who', 'tally__add', 'odd__act'].map((name) => tools[name]().catch(({ code }) => code)))";
  assert.deepEqual(await ida.value("nexus_run", { code }), ["ida", "NOT_FOUND", "NOT_FOUND"]);
});

test("the signatures are TypeScript that checks a script, and are shorter than the schemas", async () => {
  const [signatures, schemas] = await Promise.all([true, false].map((typescript) => session.value("nexus_find", { limit: 100, typescript })));
  assert.ok(signatures.length < JSON.stringify(schemas).length);
  const file = scratch.write(
    "project/script.ts",
    `declare const tools: {${signatures}};
    export const degrees: number = (await tools["all__get-structured-content"]({ location: "Chicago" })).temperature;
    // @ts-expect-error
    tools["all__get-sum"]({ a: "1", b: 2 });`,
  );
  const tsc = inRepository("tests/node_modules/.bin/tsc");
  assert.equal(execFileSync(tsc, ["--strict", "--noEmit", "--target", "esnext", file], { cwd: scratch.path("project"), encoding: "utf8" }), "");
});
