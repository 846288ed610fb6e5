// `nexus fmt`.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";

import { Scratch } from "../harness/scratch.js";
import { panel, tool } from "./support.js";

const UNTIDY = `<!-- é, before --><NexusPanel   id="p" title='P'><Data>\n\n\n<!-- above -->\n<State name="n"></State> <!-- beside -->\n</Data></NexusPanel>`;
const TIDY = `<!-- é, before -->
<NexusPanel id="p" title='P'>
  <Data>
    <!-- above -->
    <State name="n" /> <!-- beside -->
  </Data>
</NexusPanel>
`;

for (const [name, encode] of Object.entries({
  "UTF-8": (text) => Buffer.from(text),
  "a byte order mark": (text) => Buffer.from(`\uFEFF${text}`),
  CRLF: (text) => Buffer.from(text.replaceAll("\n", "\r\n")),
  "UTF-16LE": (text) => Buffer.from(`\uFEFF${text}`, "utf16le"),
  "UTF-16BE": (text) => Buffer.from(`\uFEFF${text}`, "utf16le").swap16(),
  "Latin-1": (text) => Buffer.from(`<?xml version="1.0" encoding="ISO-8859-1"?>\n${text}`, "latin1"),
})) {
  test(`it keeps comments and ${name}, and --check changes nothing`, async (t) => {
    const scratch = new Scratch(t);
    const file = scratch.path("project/p.nxml");
    writeFileSync(file, encode(UNTIDY));
    await scratch.fails(["fmt", "--check"], /p.nxml is not formatted/);
    assert.deepEqual(readFileSync(file), encode(UNTIDY));
    await scratch.succeeds("fmt");
    assert.deepEqual(readFileSync(file), encode(TIDY));
    await scratch.succeeds("fmt", "--check");
  });
}

test("code moves, and its literals and the view's text stay the same", async (t) => {
  const scratch = new Scratch(t);
  const code = "\n// note\nreturn [`a  \n b${`\n\tc`}\n\n`, 'd\\\n  e'];\n";
  const view = "<View><Markdown>- a\n  - b\n\n      code</Markdown><Text>a  b\n c</Text></View>";
  scratch.write("project/p.nxml", panel({ logic: tool("text", code), rest: view }));
  const meaning = async () => [
    JSON.parse((await scratch.succeeds("call", "p.nxml", "text", "--memory")).stdout).value,
    (await scratch.succeeds("read", "p.nxml", "view", "--memory")).stdout,
  ];
  const before = await meaning();
  await scratch.succeeds("fmt");
  assert.match(scratch.read("project/p.nxml"), /\n {8}\/\/ note\n {8}return/);
  assert.deepEqual(await meaning(), before);
  await scratch.succeeds("fmt", "--check");
});

test("a file that does not parse is left alone, and the others are formatted", async (t) => {
  const scratch = new Scratch(t);
  scratch.write("project/a.nxml", "<NexusPanel><Data></NexusPanel>");
  scratch.write("project/b.nxml", UNTIDY);
  await scratch.fails(["fmt"], /a.nxml:1:\d+/);
  assert.deepEqual(["a", "b"].map((name) => scratch.read(`project/${name}.nxml`)), ["<NexusPanel><Data></NexusPanel>", TIDY]);
});
