// `nexus lsp`, as an editor meets it.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Editor } from "./editor.js";
import { COUNT, panel, tests, tool } from "./support.js";

const ADD = tool("add", "return $state.n += 1;");
const handling = (code, attributes = "") =>
  panel({
    data: `${COUNT}<Computed name="twice" value="$state.total * 2" /><State name="total" type="number" />`,
    logic: `<Script>function helper() {}</Script>${ADD}
      <Tool name="set" description="Sets."><Arg name="to" /><Handler${attributes}>${code}</Handler></Tool>`,
  });
const viewing = (view) => panel({ rest: `<View>${view}</View>` });

test("diagnostics come and go with the text", async (t) => {
  const editor = await Editor.start(t);
  assert.deepEqual(await editor.type(handling("return $state.total;")), []);
  const [{ code, severity, message }] = await editor.type(handling("return $state.totl;"));
  assert.deepEqual([code, severity], ["UNDEFINED_STATE_REFERENCE", 2]);
  assert.match(message, /did you mean `total`/);
  assert.equal((await editor.type(handling("return (;")))[0].severity, 1);
  assert.deepEqual(await editor.notify("didClose"), []);
});

test("every stage of typing a panel is answered", async (t) => {
  const editor = await Editor.start(t);
  const letters = [...panel({ rest: `<View><Text label="é😀">{$state.n}…</Text></View>${tests("$tools.add();")}` })];
  for (let length = 0; length < letters.length; length++) {
    const method = ["completion", "codeAction", "formatting"][length % 3];
    const text = `${letters.slice(0, length).join("")}‸`;
    assert.ok(Array.isArray(await editor.ask(method, text)), text);
  }
  assert.deepEqual(await editor.type(letters.join("")), []);
});

test("completion", async (t) => {
  const editor = await Editor.start(t);
  for (const [kind, text, offered, withheld] of [
    ["the root", "<‸", ["NexusPanel"], "State"],
    ["elements", panel({ data: "<‸" }), ["State", "Computed"], "Tool"],
    ["components", viewing("<Row><Bu‸</Row>"), ["Button"], "State"],
    ["attributes", panel({ data: '<State name="n" ‸/>' }), ["type", "default"], "name"],
    ["props", viewing("<Metric ‸/>"), ["label", "unit"], "default"],
    ["props of a table's column", viewing("<Table><Column ‸/></Table>"), ["format", "currency"], "gap"],
    ["values", panel({ data: '<State name="n" type="‸" />' }), ["list", "number"], "n"],
    ["state keys", handling("return $state.‸"), ["n", "twice"], "to"],
    ["state keys in a binding", viewing("<Text>{$state.‸}</Text>"), ["n"], "add"],
    ["arguments", handling("return $args.‸"), ["to"], "n"],
    ["tools in code", handling("await $tools.‸"), ["add"], "n"],
    ["tools in a trigger", viewing('<Button trigger="‸" />'), ["add"], "n"],
    ["tokens", handling("", ' capabilities="state:read:n, state:‸"'), ["state:write:n"], "state:write:twice"],
    ["a handler's names", handling("$‸"), ["$fail", "$emit"], "$assert"],
    ["a test's names", panel({ rest: tests("$assert.‸") }), ["equal", "rejects"], "n"],
  ]) {
    await t.test(kind, async () => {
      const labels = (await editor.ask("completion", text)).map(({ label }) => label);
      assert.deepEqual([...offered, withheld].filter((label) => labels.includes(label)), offered, String(labels));
    });
  }
});

test("hover explains elements, components and their attributes", async (t) => {
  const editor = await Editor.start(t);
  const said = async (text) => (await editor.ask("hover", text)).contents.value;
  assert.match(await said(panel({ data: '<State name="n" pri‸vate="true" />' })), /left out of the state resource/);
  assert.match(await said(viewing("<Met‸ric />")), /One figure/);
  assert.match(await said(viewing('<Grid col‸umns="2" />')), /number of columns/);
  assert.match(await said(viewing('<Table><Col‸umn key="a" /></Table>')), /column of a table/);
  assert.match(await said(handling("", ' capa‸bilities="state:read:n"')), /may do.*declared/s);
});

test("hover gives a handler's tokens, and a key's declaration", async (t) => {
  const editor = await Editor.start(t);
  const said = async (text) => (await editor.ask("hover", text)).contents.value;
  assert.match(await said(handling("$state.total = 1;", "‸")), /inferred.*state:write:total/);
  assert.match(await said(handling("ret‸urn 1;", ' capabilities="state:read:n"')), /declared.*state:read:n/);
  assert.match(await said(viewing('<Button trigger="a‸dd" />')), /state:write:n/);
  assert.match(await said(handling("return $state.tw‸ice;")), /<Computed name="twice"/);
});

test("definition leads to a key, an argument, a tool and a shared function", async (t) => {
  const editor = await Editor.start(t);
  for (const [text, before] of [
    [handling("$state.tot‸al;"), '<State name="'],
    [handling("$args.t‸o;"), '<Arg name="'],
    [handling("$tools.a‸dd();"), '<Tool name="'],
    [viewing('<Button trigger="a‸dd" />'), '<Tool name="'],
    [handling("hel‸per();"), "function "],
  ]) {
    const { uri, range } = await editor.ask("definition", text);
    assert.deepEqual([uri, editor.document.getText(range)], [editor.uri, text.match(/\w+‸\w+/)[0].replace("‸", "")]);
    assert.ok(editor.document.getText().slice(0, editor.document.offsetAt(range.start)).endsWith(before), text);
  }
  assert.equal(await editor.ask("definition", handling("Ma‸th.PI;")), null);
});

test("a quick fix leaves nothing to report", async (t) => {
  const editor = await Editor.start(t);
  for (const [text, title, result] of [
    [handling("return $state.to‸tl;"), /^Change/, "$state.total;"],
    [viewing('<Button label="A" trigger="a‸d" />'), /^Change/, 'trigger="add"'],
    [viewing('<Metric lab‸le="A" value="1" />'), /^Change/, '<Metric label="A"'],
    [viewing("<Colu‸mm><Text>A</Text></Columm>"), /^Change/, "</Column>"],
    [handling("$state.total = 1;", '‸ capabilities="state:read:n"'), /^Add/, '"state:read:n, state:write:total"'],
    [handling("return‸ $state.total;"), /^Declare/, '<Handler capabilities="state:read:total">'],
  ]) {
    await t.test(result, async () => {
      const action = (await editor.ask("codeAction", text)).find((own) => title.test(own.title));
      const fixed = editor.edited(action.edit.changes[editor.uri]);
      assert.ok(fixed.includes(result), fixed);
      assert.deepEqual(await editor.type(fixed), []);
    });
  }
});

for (const [name, end, mark] of [["LF", "\n", ""], ["CRLF", "\r\n", ""], ["CRLF and a byte order mark", "\r\n", "\uFEFF"]]) {
  test(`positions are right after non-ASCII text, with ${name}`, async (t) => {
    const editor = await Editor.start(t);
    const written = (code) => mark + handling(`// żółć\n"é😀日本"; ${code}`).replaceAll("\n", end);
    const [{ range }] = await editor.type(written("$state.totl;"));
    assert.equal(editor.document.getText(range), "totl");
    const item = (await editor.ask("completion", written("$state.tw‸;"))).find(({ label }) => label === "twice");
    assert.equal(editor.edited([item.textEdit]), written("$state.twice;"));
    const hover = await editor.ask("hover", written("$state.tw‸ice;"));
    assert.equal(editor.document.getText(hover.range), "twice");

    const formatted = editor.edited(await editor.ask("formatting", written("return 1;")));
    assert.ok(formatted.startsWith(`${mark}<NexusPanel id="p" title="P">${end}  <Data>${end}`), JSON.stringify(formatted));
    assert.ok(formatted.endsWith(`  </Logic>${end}</NexusPanel>${end}`));
    assert.deepEqual(await editor.ask("formatting", formatted), []);
  });
}

test("--strict reports a handler without capabilities", async (t) => {
  const [{ message }] = await (await Editor.start(t, "--strict")).type(panel());
  assert.match(message, /capabilities/);
});

test("it refuses an unknown request, and ends when it is told to", async (t) => {
  const { connection, closed } = await Editor.start(t);
  await assert.rejects(connection.sendRequest("textDocument/rename", {}), { code: -32601 });
  await connection.sendRequest("shutdown");
  await connection.sendNotification("exit");
  assert.deepEqual(await closed, [0, null]);
});
