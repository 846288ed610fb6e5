// `nexus test`.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Scratch } from "../harness/scratch.js";
import { countingSite, panel, tests, tool } from "./support.js";

function run(scratch, parts, ...flags) {
  scratch.write("project/p.nxml", panel(parts));
  return scratch.run("test", "p.nxml", ...flags);
}

async function passes(scratch, parts, ...flags) {
  const { status, output } = await run(scratch, parts, ...flags);
  assert.equal(status, 0, output);
}

test("a failure shows its line and a diff, and later tests still run", async (t) => {
  const failing = "\nawait $tools.add();\n$assert.equal({ a: 0, n: $state.n }, { a: 0, n: 2 });\n";
  const { status, stdout } = await run(new Scratch(t), { rest: tests(failing, "$assert.ok(true);") });
  assert.equal(status, 1);
  assert.match(stdout, /FAIL p.nxml: case 1\n +p.nxml:6:\d+: \$assert.equal/);
  assert.match(stdout, /- +"n": 2\n +\+ +"n": 1\n/);
  assert.match(stdout, /ok +p.nxml: case 2/);
});

test("a test sees the view with local keys set, and is shown the view when it was wrong about it", async (t) => {
  const data = '<State name="n" type="number" /><State name="open" type="boolean" local="true" />';
  const view = '<View><Dialog title="Details" bind="$state.open"><Text>Inside</Text></Dialog><Text>Outside</Text></View>';
  const outcome = (body) => run(new Scratch(t), { data, rest: view + tests(body) });
  assert.equal((await outcome('$assert.ok($view.text({ open: true }).includes("Inside"));')).status, 0);
  for (const [body, message] of [
    ['$assert.ok($view.text().includes("Inside"));', /the view was:\s+# P\s+Outside/],
    ["$view.text({ opne: true });", /no local key `opne`/],
    ['$view.text({ open: "yes" });', /boolean/],
    ["$state.open = true;", /a test sets it by/],
  ]) {
    assert.match((await outcome(body)).output, message);
  }
});

test("a test can be the admin, whom roles do not hold back", async (t) => {
  const logic = '<Tool name="audit" roles="staff"><Handler>return $caller.hasRole("staff");</Handler></Tool>';
  await passes(new Scratch(t), { logic, rest: tests('await $assert.rejects($tools.audit()); $fake.caller("admin"); $assert.ok(await $tools.audit());') });
});

test("assertions that do not hold fail", async (t) => {
  const scratch = new Scratch(t);
  for (const body of [
    '$assert.equal(1, "1");',
    "$assert.equal(NaN, null);",
    "$assert.equal(new Set([1]), new Set([2]));",
    "$assert.equal([undefined], [null]);",
    '$assert.equal(new Error("a"), {});',
    "$assert.ok(0);",
    "$assert.ok($tools.add());",
    "await $assert.rejects($tools.add());",
    "$assert.rejects($tools.add());",
    'await $assert.rejects($tools.add({ no: 1 }), "other words");',
  ]) {
    await t.test(body, async () => assert.match((await run(scratch, { rest: tests(body) })).stdout, /^FAIL.*AssertionError/s));
  }
});

test("each test has fresh state, and stored state is left alone", async (t) => {
  const scratch = new Scratch(t);
  const parts = { rest: tests(...Array(2).fill("$assert.equal(await $tools.add(), 1); $state.n = 40;")) };
  scratch.write("project/p.nxml", panel(parts));
  await scratch.succeeds("call", "p.nxml", "add");
  await passes(scratch, parts);
  assert.equal(JSON.parse((await scratch.succeeds("call", "p.nxml", "add")).stdout).value, 2);
});

test("it has the events, the view, the caller and answers", (t) =>
  passes(new Scratch(t), {
    logic: tool(
      "add",
      `const { content } = await $ask.elicit("by", { message: "By?", schema: { properties: { by: { type: "number" } } } });
      $state.n += content.by; $emit("added", $caller.name);`,
    ),
    rest: `<View><Text>Now {$state.n}</Text></View>${tests(`
      await $assert.rejects($tools.add(), "$fake.answer");
      $fake.caller("ann"); $fake.answer("by", { action: "accept", content: { by: 3 } }); await $tools.add();
      $assert.equal($events, [{ name: "added", payload: "ann" }]); $assert.ok($view.text().includes("Now 3"));`)}`,
  }));

test('with scope="caller", each faked caller has their own state', (t) =>
  passes(new Scratch(t), {
    root: 'scope="caller"',
    rest: tests('await $tools.add(); $fake.caller("bo"); $assert.equal(await $tools.add(), 1);'),
  }));

test("extensions are faked in order, and never reached", async (t) => {
  const scratch = new Scratch(t);
  const site = await countingSite(scratch);
  const logic = `<Extension name="nexus.http" />${tool("get", `return await $ext.http.get("${site.url}");`)}`;
  const faked = `$fake.fails("http.get", "down"); $fake.returns("http.get", 7);
    await $assert.rejects($tools.get(), "down"); $assert.equal([await $tools.get(), await $tools.get()], [7, 7]);
    $assert.equal($fake.calls("http.get"), Array(3).fill(["${site.url}"]));`;
  await passes(scratch, { logic, rest: tests(faked, 'await $assert.rejects($tools.get(), "$fake.returns");') });
  assert.equal(site.requests, 0);
});

test("the clock starts at 2026, and moves by sleeps and by $fake.advance", (t) =>
  passes(new Scratch(t), {
    logic: tool("nap", "await $time.sleep(60_000); return new Date().toISOString();"),
    rest: tests('$fake.advance(3_600_000); $assert.equal(await $tools.nap(), "2026-01-01T01:01:00.000Z");'),
  }));

test("randomness differs between calls, and not between runs", async (t) => {
  const scratch = new Scratch(t);
  const logic = tool("draw", "return Math.random() + crypto.randomUUID();");
  const parts = { logic, rest: tests("throw new Error(`drew ${await $tools.draw()} ${await $tools.draw()}`);") };
  const drawn = async () => (await run(scratch, parts)).stdout.match(/drew (0\S+) (0\S+)/).slice(1);
  const first = await drawn();
  assert.notEqual(first[0], first[1]);
  assert.deepEqual(await drawn(), first);
});

test("--filter picks tests, and running none is a failure", async (t) => {
  const scratch = new Scratch(t);
  const parts = { rest: tests("$assert.ok(false);", "$assert.ok(true);") };
  const { passed, tests: ran } = JSON.parse((await run(scratch, parts, "--filter", "2", "--json")).stdout);
  assert.deepEqual([passed, ran.map(({ name }) => name)], [true, ["case 2"]]);
  assert.equal((await run(scratch, {})).status, 1);
});
