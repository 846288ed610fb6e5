// Servers that others wrote, or that are built on the official SDKs.

import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";

import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";

import { eventually } from "../harness/eventually.js";
import { CLIENTS, MODERN } from "../harness/mcp-client.js";
import { inRepository } from "../harness/paths.js";
import { Scratch } from "../harness/scratch.js";
import { upstream } from "./support.js";

const EVERYTHING = inRepository("tests/node_modules/@modelcontextprotocol/server-everything/dist/index.js");
const OLD = CLIENTS["sdk 1, legacy"];

for (const [mode, path] of [["stdio"], ["streamableHttp", "/mcp"], ["sse", "/sse"]]) {
  describe(`server-everything over ${mode}`, () => {
    const scratch = new Scratch();
    let direct, relayed;
    after(() => scratch.remove());
    before(async () => {
      const args = ["--import", new URL("upstreams/loopback.js", import.meta.url).href, EVERYTHING, mode];
      const started = { command: process.execPath, args };
      const settings = path ? { url: (await scratch.listening(started)) + path } : started;
      [direct, relayed] = await Promise.all([
        scratch.connect(settings, mode === "sse" ? { ...OLD, Http: SSEClientTransport } : OLD),
        scratch.gateway({ all: settings }),
      ]);
    });

    /** `ask` takes a session, and the prefix that names have in it. */
    async function same(ask) {
      const expected = await ask(direct, "");
      assert.deepEqual(await ask(relayed, "all__"), expected);
      return expected;
    }

    const prefixed = (item) => ({ ...item, name: `all__${item.name}` });

    test("lists the same tools, except that tasks are not offered and no old dialect is declared", async () => {
      const tools = (await direct.tools()).filter(({ execution }) => execution?.taskSupport !== "required").map(prefixed);
      for (const tool of tools) {
        delete tool.execution;
        delete tool.inputSchema.$schema;
        delete tool.outputSchema?.$schema;
      }
      assert.ok(tools.length > 10);
      // The server keeps these for clients that can be asked, as the gateway can.
      const asking = /get-roots-list|trigger-(elicitation|sampling)-request|trigger-url-elicitation/;
      const listed = await relayed.tools();
      assert.deepEqual(listed.filter(({ name }) => !asking.test(name)), tools);
      assert.equal(listed.length, tools.length + 4);
    });

    test("gives the same results and errors", async () => {
      const calls = [
        ["echo", { message: 'grüß "dich"\n😀' }],
        ["get-sum", { a: 0.1, b: 2 }],
        ["get-sum", { a: "one" }],
        ["get-tiny-image", {}],
        ["get-annotated-message", { messageType: "error", includeImage: true }],
        ["get-resource-links", { count: 2 }],
        ["get-structured-content", { location: "Chicago" }],
      ];
      for (const [name, args] of calls) await same((session, prefix) => session.call(prefix + name, args));
    });

    test("has the same resources and templates", async () => {
      const resources = await same((session) => session.resources());
      await same(({ client }) => client.readResource({ uri: resources[0].uri }));
      await same(({ client }) => client.listResourceTemplates());
      const { contents } = await relayed.client.readResource({ uri: "demo://resource/dynamic/text/7" });
      assert.match(contents[0].text, /^Resource 7:/);
    });

    test("has the same prompts and completions", async () => {
      const { prompts } = await direct.client.listPrompts();
      assert.deepEqual((await relayed.client.listPrompts()).prompts, prompts.map(prefixed));
      await same(({ client }, prefix) =>
        client.getPrompt({ name: `${prefix}args-prompt`, arguments: { city: "Oslo" } }),
      );
      const ofPrompt = await same(({ client }, prefix) => {
        const ref = { type: "ref/prompt", name: `${prefix}completable-prompt` };
        return client.complete({ ref, argument: { name: "department", value: "E" } });
      });
      const ofTemplate = await same(({ client }) => {
        const ref = { type: "ref/resource", uri: "demo://resource/dynamic/text/{resourceId}" };
        return client.complete({ ref, argument: { name: "resourceId", value: "3" } });
      });
      assert.deepEqual([ofPrompt.completion.values, ofTemplate.completion.values], [["Engineering"], ["3"]]);
    });

    test("reports the same progress", async () => {
      const steps = await same(async (session, prefix) => {
        // The SDK's own handler drops a notice that arrives together with the result.
        session.client.removeNotificationHandler("notifications/progress");
        const [name, _meta] = [`${prefix}trigger-long-running-operation`, { progressToken: "mine" }];
        await session.client.callTool({ name, arguments: { duration: 0.03, steps: 3 }, _meta });
        return session.heard("progress");
      });
      assert.equal(steps.length, 3);
    });

    test("tells a subscriber of updates", async () => {
      const [{ uri }] = await direct.resources();
      const update = await same(async (session, prefix) => {
        await session.client.subscribeResource({ uri });
        // Turning updates on sends one at once.
        return eventually(async () => {
          await session.call(`${prefix}toggle-subscriber-updates`);
          await session.call(`${prefix}toggle-subscriber-updates`);
          return session.heard("resources/updated")[0] ?? assert.fail("no update came");
        });
      });
      assert.deepEqual(update, { uri });
    });
  });
}

describe("servers on the official SDKs", () => {
  const scratch = new Scratch();
  const servers = {
    ts: upstream("calculator.js", "stdio"),
    "ts-modern": upstream("calculator.js", "stdio", "modern-only"),
    py: upstream("calculator.py", "stdio"),
  };
  const sites = {
    "ts-http": upstream("calculator.js", "http"),
    "ts-modern-http": upstream("calculator.js", "http", "modern-only"),
    "py-http": upstream("calculator.py", "http"),
  };
  const names = Object.keys({ ...servers, ...sites }).sort();
  const sessions = {};
  after(() => scratch.remove());
  before(async () => {
    const listen = async ([name, site]) => (servers[name] = { url: await scratch.listening(site) });
    await Promise.all(Object.entries(sites).map(listen));
    scratch.configure(servers);
    scratch.env.NEXUS_ADMIN_TOKEN = "the-token-of-this-test";
    const gateway = { url: await scratch.serveHttp(), headers: { authorization: "Bearer the-token-of-this-test" } };
    for (const [client, sdk] of Object.entries(CLIENTS)) sessions[client] = await scratch.connect(gateway, sdk);
    await Object.values(sessions)[0].lists(names.flatMap((name) => [`${name}__add`, `${name}__refuse`]));
  });

  for (const [client, sdk] of Object.entries(CLIENTS)) {
    for (const name of names) {
      test(`${client} uses ${name}`, async () => {
        const session = sessions[client];
        if (sdk.era === MODERN) assert.equal(session.client.getNegotiatedProtocolVersion(), MODERN);
        const add = (await session.tools()).find((tool) => tool.name === `${name}__add`);
        assert.deepEqual([add.inputSchema.required, add.outputSchema.required], [["a", "b"], ["result"]]);
        assert.deepEqual(await session.structured(add.name, { a: 2, b: 3 }), { result: 5 });
        const { isError, content } = await session.call(`${name}__refuse`);
        assert.ok(isError);
        assert.match(content[0].text, /not today/);
        const { messages } = await session.client.getPrompt({ name: `${name}__explain`, arguments: { topic: "pi" } });
        assert.equal(messages[0].content.text, "Explain pi.");
      });
    }

    test(`${client} reads each server's resource, though all have one URI`, async () => {
      const resources = await sessions[client].resources();
      assert.equal(new Set(resources.map(({ uri }) => uri)).size, names.length);
      for (const { uri } of resources) {
        const [content] = (await sessions[client].client.readResource({ uri })).contents;
        assert.deepEqual([content.uri, content.text], [uri, "3.14"]);
      }
    });
  }

  test("a modern client on stdio uses a legacy connection and a modern one", async () => {
    const session = await scratch.serve([], CLIENTS["client 2, modern"]);
    assert.equal(session.client.getNegotiatedProtocolVersion(), MODERN);
    for (const name of ["ts", "ts-modern-http"]) {
      assert.deepEqual(await session.structured(`${name}__add`, { a: 1, b: 1 }), { result: 2 });
    }
  });
});
