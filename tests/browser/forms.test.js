// A form sends what it shows.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import { doubleClick, openDelayed, typeSlowly } from "./habits.js";
import { assertAccessible, becomes, button, field, launchChromium, newPage, shows, startSite } from "./support.js";

const browser = await launchChromium();
after(() => browser.close());

async function start(t, options) {
  const [site, page] = await Promise.all([
    startSite(t, "panels/forms.nxml", { command: "dev" }),
    newPage(t, browser, options),
  ]);
  await openDelayed(t, site, page, "forms", 250);
  const got = (expected) => becomes(async () => (await site.agent.state("forms")).got, expected);
  return { site, page, got, dialog: page.getByRole("dialog") };
}

const fieldBox = (scope, label) => field(scope, label).locator("..");
const rule = (scope, label) => fieldBox(scope, label).locator(".failure");

async function inspectorForm(page, tool) {
  await button(page, "Inspector").click();
  await page.getByRole("tab", { name: "Tools" }).click();
  await page.locator("summary").getByText(tool, { exact: true }).click();
  return page.getByRole("form", { name: tool });
}

test("emptied fields, line breaks and brackets are sent as they are shown", async (t) => {
  const { page, dialog, got } = await start(t, { locale: "de-DE" });
  await button(page, "File").click();
  assert.equal(await field(dialog, "author").inputValue(), "Anonymous");
  await shows(field(dialog, "tone").locator("option"), ["kind", "firm"]);
  await assertAccessible(page, "a form", "dialog");
  await field(dialog, "author").clear();
  await field(dialog, "red").uncheck();
  await field(dialog, "body").focus();
  await page.keyboard.insertText("One\nTwo");
  await field(dialog, "lines").fill("[x] done\n[1]");
  await field(dialog, "amount").clear();
  await typeSlowly(field(dialog, "amount"), "2,05");
  await doubleClick(page, button(dialog, "Submit"));
  const lines = ["[x] done", "[1]"];
  await got({ title: "", body: "One\nTwo", author: "", amount: 2.05, tone: "kind", lines, tags: [] });

  await dialog.waitFor({ state: "detached" });
  await button(page, "File").click();
  await field(fieldBox(dialog, "comment"), "When blank").selectOption("Empty text");
  await field(dialog, "title").press("Enter");
  await got({ title: "", comment: "", author: "Anonymous", amount: 5, tone: "kind", tags: ["red"] });
});

test("a refusal marks its field and gives the rule, whether the page or the server finds it", async (t) => {
  const { page, dialog, got } = await start(t, { locale: "en-US" });
  await button(page, "File").click();
  for (const [text, message] of [
    ["", "This is required."],
    ["150", "Enter at most 100."],
    ["1,250", "This can be read in two ways. Enter 1250 or 1.250."],
  ]) {
    await field(dialog, "amount").fill(text);
    await button(dialog, "Submit").click();
    await shows(rule(dialog, "amount"), message);
  }
  await button(dialog, "Cancel").click();

  await button(page, "Pick").click();
  await field(dialog, "seat").fill("13");
  await button(dialog, "Submit").click();
  await shows(rule(dialog, "seat"), /not one of the values/);
  assert.equal(await field(dialog, "seat").getAttribute("aria-invalid"), "true");
  await field(dialog, "seat").fill("14");
  await button(dialog, "Submit").click();
  await got({ seat: 14 });
});

test("an open form gains an argument that an edit of the panel adds, and keeps what was typed", async (t) => {
  const { site, page, dialog, got } = await start(t);
  await button(page, "Pick").click();
  await field(dialog, "seat").fill("14");
  site.edit("project/ws/forms.nxml", '<Arg name="seat"', '<Arg name="coach" /><Arg name="seat"');
  await becomes(async () => JSON.stringify(await site.agent.client.listTools()), /coach/);
  await button(dialog, "Submit").click();
  await field(dialog, "coach").fill("B");
  await button(dialog, "Submit").click();
  await got({ coach: "B", seat: 14 });
});

test("a number that JSON would round is not sent rounded", async (t) => {
  const { site, page, dialog, got } = await start(t);
  site.edit("project/ws/forms.nxml", '<Arg name="seat"', '<Arg name="ticket" type="any" /><Arg name="seat"');
  await becomes(async () => JSON.stringify(await site.agent.client.listTools()), /ticket/);
  await button(page, "Pick").click();
  await field(dialog, "seat").fill("14");
  await field(dialog, "ticket").fill("9007199254740993");
  await button(dialog, "Submit").click();
  await got({ ticket: "9007199254740993", seat: 14 });
});

test("digits in a text that may be null stay text, and a blank is null", async (t) => {
  const { page, got } = await start(t);
  const form = await inspectorForm(page, "address");
  await field(form, "zip").fill("12345");
  await button(form, "Call").click();
  await got({ zip: "12345", floor: null });
});

test("a schema with only additionalProperties takes names and values", async (t) => {
  const { page, got } = await start(t);
  const form = await inspectorForm(page, "weigh");
  await button(form, "Add a field").click();
  for (const [index, value] of ["1,5", "2"].entries()) {
    await field(form, "Name").nth(index).fill("flour");
    await field(form, "Value").nth(index).fill(value);
  }
  await button(form, "Call").click();
  await form.getByText("This name is taken.").waitFor();
  await field(form, "Name").last().fill("sugar");
  await button(form, "Call").click();
  await got({ flour: 1.5, sugar: 2 });
});

test("a dialog fits a small phone, and all of it can be reached", async (t) => {
  const { site, page, dialog, got } = await start(t, { viewport: { width: 320, height: 480 } });
  site.edit("project/ws/forms.nxml", "Takes each kind of argument.", "Unbreakable".repeat(10));
  await becomes(async () => JSON.stringify(await site.agent.client.listTools()), /Unbreakable/);
  await button(page, "File").click();
  await dialog.getByText("Unbreakable").waitFor();
  const overflows = await dialog.evaluate((own) => {
    const { left, top, right, bottom } = own.getBoundingClientRect();
    return [left < 0, top < 0, right > innerWidth, bottom > innerHeight, own.scrollWidth > own.clientWidth];
  });
  assert.deepEqual(overflows, [false, false, false, false, false]);
  await button(dialog, "Submit").click();
  await got({ title: "", author: "Anonymous", amount: 5, tone: "kind", tags: ["red"] });
});
