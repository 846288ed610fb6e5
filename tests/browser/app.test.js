// The MCP App, in a host made of the official bridge and a real client.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import { CLIENTS, showingApps } from "../harness/mcp-client.js";
import { doubleClick, typeSlowly } from "./habits.js";
import { hostApp } from "./places.js";
import { becomes, button, field, launchChromium, metric, newPage, resume, shows, startSite } from "./support.js";

const APP_TYPE = "text/html;profile=mcp-app";

const browser = await launchChromium();
after(() => browser.close());

/** Does what a host does when a model calls `nexus_show`. */
async function showApp(t, site, panel, uri) {
  const { client } = await site.as(undefined, showingApps(CLIENTS["client 2, modern"]), "/mcp", "host");
  const tools = Object.fromEntries((await client.listTools()).tools.map((tool) => [tool.name, tool._meta?.ui]));
  assert.equal(tools.nexus_show.resourceUri, uri);
  assert.deepEqual(tools.nexus_view.visibility, ["app"]);
  const [{ mimeType, text: html }] = (await client.readResource({ uri })).contents;
  assert.equal(mimeType, APP_TYPE);
  const result = await client.callTool({ name: "nexus_show", arguments: { panel } });
  assert.ok(!result.isError);

  const page = await newPage(t, browser);
  await hostApp(page, (request) => client.callTool(request), { html, input: { panel }, result });
  return { page, app: page.frameLocator("iframe") };
}

test("one file: the App follows an agent, acts for the person, and outlasts a restart", async (t) => {
  const site = await startSite(t, "panels/shop.nxml", { flags: [] });
  const { page, app } = await showApp(t, site, "shop", "ui://shop/view");
  await button(app, "Add").click();
  await shows(metric(app, "Count"), "1");
  assert.equal(await site.agent.value("add", { by: 4 }), 5);
  await site.agent.value("announce", { message: "Fresh bread" });
  await shows(metric(app, "Count"), "5");
  await shows(app.locator(".toast"), "Fresh bread");

  await button(app, "Buy something").click();
  await field(app.getByRole("dialog"), "name").fill("Milk");
  await page.keyboard.press("Enter");
  await app.getByRole("dialog").waitFor({ state: "detached" });
  assert.deepEqual((await site.agent.state("shop")).bought, ["Milk"]);

  await field(app, "Search").fill("Bre");
  await shows(app.locator(".list-item > .text"), ["Bread"]);
  // The host's client stays open, as it would in a real host.
  await site.down("SIGTERM");
  await resume(site);
  await site.agent.value("add");
  await shows(metric(app, "Count"), "6");
  await shows(app.locator(".list-item > .text"), ["Bread"]);

  await field(app, "Note").fill("Last words");
  await page.evaluate(() => window.bridge.teardownResource({}));
  await becomes(async () => (await site.agent.state("shop")).note, "Last words");
});

test("a workspace: the App shows the panel that was named, in the host's theme, size and links", async (t) => {
  const site = await startSite(t, ["panels/shop.nxml", "panels/gallery.nxml"]);
  const { page, app } = await showApp(t, site, "gallery", "ui://nexus/view");
  await button(app, "Name").click();
  await shows(app.locator(".table td:first-child"), ["Apple", "Pear", "Quince"]);
  await site.agent.value("gallery__set", { rows: [{ name: "Fig", price: 2 }] });
  await shows(app.locator(".table td"), ["Fig", "2"]);

  await app.locator("html[data-theme=dark]").waitFor();
  await page.evaluate(() => window.bridge.setHostContext({ theme: "light" }));
  await app.locator("html[data-theme=light]").waitFor();
  await becomes(() => app.locator("body").evaluate((body) => Math.abs(body.offsetHeight - innerHeight) <= 1), true);
  await app.getByRole("link", { name: "a link" }).click();
  await becomes(() => page.evaluate(() => window.openedLinks), ["https://docs.example/"]);
});

test("in the App too, a double click acts once, and entries and numbers arrive as they were typed", async (t) => {
  const site = await startSite(t, ["panels/presses.nxml", "panels/typing.nxml"]);
  const presses = await showApp(t, site, "presses", "ui://nexus/view");
  await doubleClick(presses.page, button(presses.app, "Delete").first());
  await doubleClick(presses.page, button(presses.app, "Count"));
  await shows(metric(presses.app, "Count"), "2");
  assert.equal((await site.agent.state("presses")).tasks.length, 3);

  const { page, app } = await showApp(t, site, "typing", "ui://nexus/view");
  await field(app, "Price").clear();
  await typeSlowly(field(app, "Price"), "2.05");
  await field(app, "Own").focus();
  await page.keyboard.type("tea\njam\n");
  await becomes(async () => (await site.agent.state("typing")).items, ["tea", "jam"]);
  assert.equal((await site.agent.state("typing")).price, 2.05);
});
