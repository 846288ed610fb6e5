// The panels in panels/, as a person meets them.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import { EXAMPLES, serveExamples } from "./examples.js";
import { Site, assertAccessible, becomes, button, field, launchChromium, newPage, shows } from "./support.js";

const browser = await launchChromium();
after(() => browser.close());

test("every page is accessible in both themes, and fits a phone", async (t) => {
  const { site, fill } = await serveExamples(t);
  const page = await site.open(await newPage(t, browser), "/");
  await becomes(() => page.locator(".panel-card").count(), EXAMPLES.length);
  await assertAccessible(page, "the list");

  for (const panel of EXAMPLES) {
    await t.test(panel, async () => {
      await fill(panel);
      await page.setViewportSize({ width: 360, height: 740 });
      await site.open(page, `/p/${panel}`);
      const overflows = (all) => all.map((box) => box.scrollWidth - box.clientWidth);
      await becomes(() => page.locator("html, .view").evaluateAll(overflows), [0, 0]);
      await shows(page.locator(".problems"), "");

      await page.setViewportSize({ width: 1400, height: 900 });
      await button(page, "Inspector").click();
      await page.getByText(/^Version \d/).waitFor();
      await assertAccessible(page, panel);
      for (const name of ["Tools", "History"]) {
        await page.getByRole("tab", { name }).click();
        await page.getByRole("tabpanel").locator("summary").first().click();
        await assertAccessible(page, `${panel}, ${name}`, ".inspector");
      }
    });
  }
});

test("tasks: a person adds a task, an agent takes it, and the person finishes it", async (t) => {
  const site = await Site.start(t, "../../panels/tasks.nxml");
  const page = await site.open(await newPage(t, browser), "/p/tasks");
  await field(page, "New task").fill("Water the plants");
  await page.keyboard.press("Enter");
  await button(page, "Start").waitFor();
  await becomes(() => field(page, "New task").inputValue(), "");
  assert.equal((await site.agent.value("claim_next")).title, "Water the plants");
  await button(page, "Finish").click();
  await button(page, "Reopen").waitFor();
  assert.equal((await site.agent.read("nexus://tasks/computed")).counts.done, 1);
});

test("notebook: a person writes a note in the form, and an agent finds it", async (t) => {
  const site = await Site.start(t, "../../panels/notebook.nxml");
  const page = await site.open(await newPage(t, browser), "/p/notebook");
  await button(page, "New note").click();
  const answers = { title: "Ports", text: "Use **8080**", tags: "net\nops" };
  for (const [name, text] of Object.entries(answers)) await field(page.getByRole("dialog"), name).fill(text);
  await assertAccessible(page, "the form");
  await button(page, "Submit").click();
  await shows(page.locator(".markdown strong"), "8080");
  assert.deepEqual((await site.agent.value("search_notes", { query: "ports" })).notes[0].tags, ["net", "ops"]);
});
