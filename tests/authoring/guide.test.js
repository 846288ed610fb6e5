// `nexus_guide` and `nexus_check`.

import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { test } from "node:test";

import { encode as cl100k } from "gpt-tokenizer/encoding/cl100k_base";
import { encode as o200k } from "gpt-tokenizer/encoding/o200k_base";

import { Agent, panel, tool } from "./support.js";

test("the guide is under 2,500 tokens, and opens with an example that goes live", async (t) => {
  const agent = await Agent.start(t);
  const guide = await agent.value("nexus_guide");
  const [{ text: sent }] = (await agent.session.call("nexus_guide")).content;
  for (const { length } of [cl100k(sent), o200k(sent)]) assert.ok(length < 2500, `${length} tokens`);
  const [, source] = guide.match(/^.{0,200}```xml\n(.*?<Tests>.*?)```/s);
  assert.deepEqual(await agent.value("nexus_check", { source }), { valid: true, diagnostics: [] });
  const { status, tools } = await agent.put(source);
  assert.deepEqual([status, tools], ["live", ["todo__add", "todo__finish"]]);
});

test("the front page names the topic javascript, whose example passes its test and waits for approval", async (t) => {
  const agent = await Agent.start(t);
  assert.match(await agent.value("nexus_guide"), /topic: "javascript"/);
  const [, source] = (await agent.value("nexus_guide", { topic: "javascript" })).match(/```xml\n(.*?<Tests>.*?)```/s);
  const zod = new URL("../node_modules/zod", import.meta.url);
  cpSync(zod, agent.scratch.path("project/ws/node_modules/zod"), { recursive: true });
  assert.deepEqual(await agent.value("nexus_check", { source }), { valid: true, diagnostics: [] });
  assert.equal((await agent.put(source)).status, "pending");
});

test("the front page names the topic collections, whose example goes live and keeps rows", async (t) => {
  const agent = await Agent.start(t);
  assert.match(await agent.value("nexus_guide"), /topic: "collections"/);
  const [, source] = (await agent.value("nexus_guide", { topic: "collections" })).match(/```xml\n(.*?<Tests>.*?)```/s);
  assert.deepEqual(await agent.value("nexus_check", { source }), { valid: true, diagnostics: [] });
  assert.equal((await agent.put(source)).status, "live");
  for (const text of ["first", "second"]) await agent.value("notes__write", { text });
  const [newest, oldest] = await agent.value("notes__recent");
  assert.deepEqual([newest.text, oldest.text], ["second", "first"]);
  assert.deepEqual(await agent.value("notes__recent", { after: newest }), [oldest]);
});

test("the front page names the topic background, whose example passes its test and waits for approval", async (t) => {
  const agent = await Agent.start(t);
  assert.match(await agent.value("nexus_guide"), /topic: "background"/);
  const page = await agent.value("nexus_guide", { topic: "background" });
  assert.match(page, /sends and then writes should be two jobs/);
  const [, source] = page.match(/```xml\n(.*?<Tests>.*?)```/s);
  assert.deepEqual(await agent.value("nexus_check", { source }), { valid: true, diagnostics: [] });
  assert.equal((await agent.put(source)).status, "pending");
});

for (const [topic, status, warnings] of [["views", "live", 0], ["files", "live", 0], ["widgets", "pending", 1]]) {
  test(`the front page names the topic ${topic}, whose example passes its test and is ${status}`, async (t) => {
    const agent = await Agent.start(t);
    assert.ok((await agent.value("nexus_guide")).includes(`"${topic}"`));
    const [, source] = (await agent.value("nexus_guide", { topic })).match(/```xml\n(.*?<Tests>.*?)```/s);
    // The widget's package is not installed.
    assert.equal((await agent.value("nexus_check", { source })).diagnostics.length, warnings);
    assert.equal((await agent.put(source)).status, status);
  });
}

test("an unknown topic is refused with the list", async (t) => {
  const agent = await Agent.start(t);
  const { isError, structuredContent } = await agent.session.call("nexus_guide", { topic: "cooking" });
  assert.deepEqual([isError, structuredContent.code], [true, "INVALID_ARGUMENT"]);
  assert.match(structuredContent.error, /no topic `cooking`.*one of: javascript, collections, background/);
});

test("nexus_check places an error, and saves nothing", async (t) => {
  const agent = await Agent.start(t);
  const { valid, diagnostics } = await agent.value("nexus_check", { source: panel({ logic: tool("a", "return (;") }) });
  const { code, line } = diagnostics.find(({ severity }) => severity === "error");
  assert.deepEqual([valid, code, line], [false, "COMPILATION_ERROR", 3]);
  assert.equal((await agent.value("nexus_check", { source: panel() })).valid, true);
  assert.equal(agent.scratch.has("project/ws/p.nxml"), false);
});

test("without --author there are no such tools", async (t) => {
  const { scratch } = await Agent.start(t, { files: { "p.nxml": panel() } });
  const { tools } = await (await scratch.serve(["ws"])).client.listTools();
  assert.deepEqual(tools.filter(({ name }) => /^nexus_(guide|check|source|put)$/.test(name)), []);
});
