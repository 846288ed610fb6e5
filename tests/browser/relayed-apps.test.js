// An App of the official examples, behind the gateway.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import { CLIENTS, showingApps } from "../harness/mcp-client.js";
import { inRepository } from "../harness/paths.js";
import { Scratch } from "../harness/scratch.js";
import { hostApp } from "./places.js";
import { becomes, launchChromium, newPage, shows } from "./support.js";

const CLOCK = { command: "node", args: [inRepository("tests/node_modules/@modelcontextprotocol/server-basic-vanillajs/dist/index.js"), "--stdio"] };

const browser = await launchChromium();
after(() => browser.close());

for (const [what, servers, called] of [
  ["by itself", { clock: { ...CLOCK, sandbox: true } }, "get-time"],
  ["beside a server with the same tools and URIs", { another: CLOCK, clock: CLOCK }, "clock__get-time"],
]) {
  test(`the App of a server calls its own tool, ${what}`, async (t) => {
    const { client } = await new Scratch(t).gateway(servers, [], showingApps(CLIENTS["client 2, modern"]));
    const { tools } = await client.listTools();
    const uri = tools.find(({ name }) => name === "clock__get-time")._meta.ui.resourceUri;
    assert.match(uri, /^ui:\/\//);
    const [{ text: html }] = (await client.readResource({ uri })).contents;
    const result = await client.callTool({ name: "clock__get-time", arguments: {} });

    const times = [];
    // As some hosts do, this one refuses a name that is not listed.
    async function callTool(request) {
      assert.ok(request.name === called && tools.some(({ name }) => name === called), request.name);
      const answer = await client.callTool(request);
      times.push(answer.structuredContent.time);
      return answer;
    }
    const view = await hostApp(await newPage(t, browser), callTool, { html, input: {}, result });
    await shows(view.locator("#server-time"), result.structuredContent.time);
    await view.getByRole("button", { name: "Get Server Time" }).press("Enter");
    await becomes(() => times.length, 1);
    await shows(view.locator("#server-time"), times[0]);
  });
}
