// `nexus dev`, while its files are edited.

import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { after, test } from "node:test";

import {
  addPanel,
  assertAccessible,
  button,
  field,
  hasFocus,
  launchChromium,
  metric,
  newPage,
  shows,
  startSite,
  visit,
} from "./support.js";

const browser = await launchChromium();
after(() => browser.close());

const DEV = { command: "dev", flags: ["--no-open", "--memory"] };

test("a save reloads the view, and errors lie over it until they are put right", async (t) => {
  const site = await startSite(t, "panels/shop.nxml", DEV);
  const page = await visit(site, await newPage(t, browser), "/p/shop");
  await site.agent.value("add");
  await field(page, "Search").fill("Bre");
  await shows(page.locator(".list-item > .text"), ["Bread"]);

  site.edit("project/ws/shop.nxml", "Welcome", "Hello");
  await page.getByRole("heading", { name: "Hello" }).waitFor();
  await shows(page.locator(".list-item > .text"), ["Bread"]);
  assert.ok(await hasFocus(field(page, "Search")));

  const errors = page.locator(".diagnostics.has-errors");
  site.edit("project/ws/shop.nxml", 'trigger="add"', 'trigger="ad"');
  await shows(errors, /1 error.*shop\.nxml:\d+:\d+.*trigger="ad"/s);
  await assertAccessible(page, "diagnostics");
  await page.reload();
  await errors.waitFor();

  site.edit("project/ws/shop.nxml", 'trigger="ad"', 'trigger="add"');
  await errors.waitFor({ state: "hidden" });
  await button(page, "Add").click();
  await shows(metric(page, "Count"), "2");
});

test("the list and the pages follow panels that go and come", async (t) => {
  const site = await startSite(t, ["../../panels/counter.nxml", "../../panels/tasks.nxml"], DEV);
  const [list, page] = [
    await visit(site, await newPage(t, browser), "/"),
    await visit(site, await newPage(t, browser), "/"),
  ];
  await page.getByRole("link", { name: "Counter" }).click();
  await shows(metric(page, "Count"), "0");

  rmSync(site.path("project/ws/counter.nxml"));
  await shows(list.locator(".panel-card h2"), ["Task board"]);
  await page.getByText("This panel is not being served").waitFor();

  addPanel(site, "../../panels/counter.nxml");
  await shows(list.locator(".panel-card h2"), ["Counter", "Task board"]);
  await button(page, "Add one").click();
  await shows(metric(page, "Count"), "1");
});
