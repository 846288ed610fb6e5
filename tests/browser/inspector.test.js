// What the inspector says of history, of jobs, and of values that it cannot show.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import { delayed, doubleClick, typeSlowly } from "./habits.js";
import {
  assertAccessible,
  becomes,
  button,
  field,
  launchChromium,
  metric,
  newPage,
  shows,
  signIn,
  startSite,
} from "./support.js";

const browser = await launchChromium();
after(() => browser.close());

async function inspect(t, { panel, tab, ms }) {
  const site = await startSite(t, `panels/${panel}.nxml`);
  const [page, line] = [await newPage(t, browser), await delayed(t, site, ms)];
  await page.goto(`${line.origin}/p/${panel}`);
  await button(page, "Inspector").click();
  await page.getByRole("tab", { name: tab }).click();
  return { site, page, entries: page.getByRole("tabpanel").locator(".entry") };
}

for (const ms of [0, 250]) {
  test(`a double click undoes one commit, and redoes one, with ${ms} ms of delay`, async (t) => {
    const { site, page, entries } = await inspect(t, { panel: "shop", tab: "History", ms });
    await site.agent.value("rotate");
    await site.agent.value("add", { by: 4 });
    const names = entries.locator(".entry-name");
    await shows(names, ["add", "rotate"]);

    await doubleClick(page, button(entries.first(), "Undo"));
    await shows(metric(page, "Count"), "0");
    await shows(entries.nth(1), /add.*Undone/s);
    // A moment's thought, as a third click on the spot would be part of the first two.
    await page.waitForTimeout(800);
    await shows(names, ["undo of 2", "add", "rotate"]);
    await doubleClick(page, button(entries.first(), "Redo"));
    await shows(metric(page, "Count"), "4");
    await site.agent.value("add");
    await shows(names, ["add", "undo of 3", "undo of 2", "add", "rotate"]);
    await shows(metric(page, "Count"), "5");
  });
}

test("a run of typing is one entry, and one step of undo", async (t) => {
  const { page, entries } = await inspect(t, { panel: "shop", tab: "History" });
  await typeSlowly(field(page, "Note"), "tea");
  await shows(entries.first(), /"tea"/);
  assert.equal(await entries.count(), 1);
  await button(entries, "Undo").click();
  await becomes(() => field(page, "Note").inputValue(), "");
});

test("it says when a computed value has failed, and when a patch is cut", async (t) => {
  const { page, entries } = await inspect(t, { panel: "diary", tab: "Tools" });
  const share = entries.filter({ hasText: "share" });
  for (const count of ["1", "2"]) {
    await button(page, "Add").click();
    await shows(metric(page, "Count"), count);
  }
  await page.locator("summary", { hasText: "long entry" }).click();
  await button(page, "Call").click();

  await page.getByRole("tab", { name: "State" }).click();
  await shows(share, /failed.*length/s);
  assert.equal(await share.locator("pre").count(), 0);
  await assertAccessible(page, "failed value");

  await page.getByRole("tab", { name: "History" }).click();
  await shows(entries.locator(".entry-name"), ["fill", "add", "add"]);
  await entries.first().locator("summary").click();
  await entries.first().getByText("The patch is cut").waitFor();
  assert.doesNotMatch(await entries.last().textContent(), /cut/);
});

test("jobs are listed as they come and go, and can be retried and cancelled", async (t) => {
  const { site, page, entries } = await inspect(t, { panel: "errands", tab: "Jobs" });
  const statuses = entries.locator(".badge");
  const job = (id) => entries.filter({ hasText: id });
  const queue = async (tool, after) => job(await site.agent.value("queue", { tool, after }));
  await shows(statuses, ["schedule"]);
  await shows(entries, /^tidy.*0 0 29 2 \*/s);

  const [failed, running] = [await queue("shop"), await queue("linger")];
  const [sooner, later] = [await queue("tidy", 3_600_000), await queue("tidy", 7_200_000)];
  await shows(statuses, ["schedule", "running", "failed", "waiting", "waiting"]);
  await shows(failed, /^shop.*attempt 1.*The shop is shut/s);
  await shows(entries.getByRole("button"), ["Cancel", "Retry", "Cancel", "Run now", "Cancel", "Run now", "Cancel"]);
  await assertAccessible(page, "jobs");

  await button(later, "Cancel").click();
  await shows(later, []);
  await button(running, "Cancel").click();
  await shows(statuses, ["schedule", "failed", "waiting"]);
  await button(failed, "Retry").click();
  await shows(metric(page, "Done"), "1");
  await button(sooner, "Run now").click();
  await shows(metric(page, "Done"), "2");
  await shows(statuses, ["schedule"]);
});

test("another's commit has no caller, and cannot be undone", async (t) => {
  const site = await startSite(t, "panels/shop.nxml", { flags: ["--auth"] });
  const page = await newPage(t, browser);
  await site.agent.value("rotate");
  await page.goto(`${site.origin}/p/shop`);
  await signIn(page, await site.token("ann", "*"));
  await button(page, "Add").click();
  await button(page, "Inspector").click();
  await page.getByRole("tab", { name: "History" }).click();
  const commits = page.locator(".commit");
  await shows(commits.first(), /^add2 · ann · .*Undo$/s);
  await shows(commits.last().locator("summary"), /^rotate1 · [^·]+$/);
  assert.equal(await button(commits.last(), "Undo").count(), 0);
});
