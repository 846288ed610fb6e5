// The TextMate grammar, in VS Code's tokenizer and with VS Code's grammar for JavaScript.

import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { test } from "node:test";

import oniguruma from "vscode-oniguruma";
import textmate from "vscode-textmate";

import { inRepository } from "../harness/paths.js";

const read = (path, encoding = "utf8") => readFileSync(inRepository(path), encoding);
const [{ scopeName, path }] = JSON.parse(read("host/authoring/editors/package.json")).contributes.grammars;
const FILES = {
  [scopeName]: `host/authoring/editors/${path}`,
  "source.js": "tests/node_modules/tm-grammars/grammars/javascript.json",
};

await oniguruma.loadWASM(read("tests/node_modules/vscode-oniguruma/release/onig.wasm", null));
const grammar = await new textmate.Registry({
  onigLib: Promise.resolve(oniguruma),
  loadGrammar: async (scope) => (FILES[scope] ? JSON.parse(read(FILES[scope])) : null),
}).loadGrammar(scopeName);

function tokenize(text) {
  let stack = textmate.INITIAL;
  return text.split("\n").flatMap((line) => {
    const { tokens, ruleStack } = grammar.tokenizeLine(line, stack);
    stack = ruleStack;
    return tokens.map(({ startIndex, endIndex, scopes }) => ({ text: line.slice(startIndex, endIndex), scopes }));
  });
}

const TAG = "entity.name.tag.nxml";

for (const [text, word, scope] of [
  ['<State name="n" />', "State", TAG],
  ['<State name="n" />', "name", "entity.other.attribute-name.nxml"],
  ["<!-- <State> -->", " <State> ", "comment.block.nxml"],
  ["<Text>a &amp; b</Text>", "&amp;", "constant.character.entity.nxml"],
  ["<Handler>return a <b && c;</Handler>", "&&", "keyword.operator.logical.js"],
  ['<Handler\n  capabilities="a > b"\n>\n  return 1;\n</Handler>', "return", "keyword.control.flow.js"],
  ["<Script>\n  const a = `\n<Row>\n`;\n</Script>", "<Row>", "string.template.js"],
  ['<Tests><Test name="a">await b;</Test></Tests>', "await", "keyword.control.flow.js"],
  ["<Text>It's {a ?? 1}</Text>", "??", "keyword.operator.logical.js"],
  ['<Metric value="{a.b * 2} kg" />', "*", "keyword.operator.arithmetic.js"],
  ["<Metric value={{ a: 1 }.a * 2} />", "*", "keyword.operator.arithmetic.js"],
  ['<Computed name="c" value="a * 2" />', "*", "keyword.operator.arithmetic.js"],
  ['<If condition="a > 1"><Row /></If>', ">", "keyword.operator.relational.js"],
  ['<Arg pattern="a{4}" />', "a{4}", "string.quoted.nxml"],
]) {
  test(`${JSON.stringify(word)} is ${scope} in ${JSON.stringify(text)}`, () => {
    assert.equal(tokenize(text).find((token) => token.text === word)?.scopes.at(-1), scope);
  });
}

test("code ends at its end tag, however unfinished it is", () => {
  const codes = ["a // note", "if (a) {", "\n  f(`\n", "\n  /* open\n  b;", ""];
  for (const text of [...codes.map((code) => `<Handler>${code}</Handler>`), '<Handler wasm="a.wasm" />']) {
    const row = tokenize(`${text}\n<Row />`).find((token) => token.text === "Row");
    assert.deepEqual(row?.scopes, [scopeName, "meta.tag.nxml", TAG], text);
  }
});

test("every start tag of the shipped panels is found", () => {
  for (const file of readdirSync(inRepository("panels")).filter((name) => name.endsWith(".nxml"))) {
    const text = read(`panels/${file}`);
    const found = tokenize(text).filter(({ scopes }, at, all) => scopes.at(-1) === TAG && all[at - 1].text === "<");
    assert.deepEqual(found.map((token) => token.text), text.match(/(?<=<)[A-Z]\w+/g), file);
  }
});
