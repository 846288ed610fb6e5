// A handler's questions, as forms.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import { typeSlowly } from "./habits.js";
import {
  assertAccessible,
  becomes,
  button,
  field,
  launchChromium,
  newPage,
  resume,
  shows,
  startSite,
  visit,
} from "./support.js";

const browser = await launchChromium();
after(() => browser.close());

async function start(t, options) {
  const site = await startSite(t, "panels/questions.nxml", options);
  const page = await visit(site, await newPage(t, browser), "/p/questions");
  const dialog = page.getByRole("dialog", { name: "Question" });
  const outcome = async () => (await site.agent.state("questions")).outcome;
  const answer = (message, verb) => button(dialog.filter({ hasText: message }), verb).click();
  return { site, page, dialog, outcome, answer };
}

test("each kind of field is shown with its title and its default, and gives a value of its type", async (t) => {
  const { page, dialog, outcome } = await start(t);
  await button(page, "Order").click();
  await shows(dialog.locator(".dialog-text"), "What will it be?");
  await assertAccessible(page, "a question", "dialog");
  assert.equal(await field(dialog, "note").inputValue(), "No hurry");
  assert.equal(await field(dialog, "size").inputValue(), "Large");
  await field(dialog, "Your name").fill("Ida");
  await field(dialog, "gift").selectOption("true");
  await field(dialog, "box").selectOption("Wood");
  await field(dialog, "Ribbon").check();
  await field(dialog, "tue").check();
  assert.equal(await outcome(), null);
  await button(dialog, "Submit").click();
  const chosen = { name: "Ida", gift: true, box: "w", extras: ["card", "ribbon"], days: ["tue"] };
  await becomes(outcome, { action: "accept", content: { ...chosen, note: "No hurry", count: 2, size: "large" } });
});

test("an answer that does not fit is marked with its rule, and cleared defaults stay cleared", async (t) => {
  const { page, dialog, outcome } = await start(t);
  await button(page, "Order").click();
  await button(dialog, "Submit").click();
  await dialog.getByText("This is required.").waitFor();
  await field(dialog, "Your name").fill("I");
  await field(dialog, "note").clear();
  await field(dialog, "Card").uncheck();
  await button(dialog, "Submit").click();
  await dialog.getByText("Enter at least 2 characters.").waitFor();
  assert.equal(await field(dialog, "Your name").inputValue(), "I");
  await field(dialog, "Your name").fill("Ida");
  await page.keyboard.press("Enter");
  const content = { name: "Ida", note: "", count: 2, gift: false, size: "large", extras: [] };
  await becomes(outcome, { action: "accept", content });
});

test("the handler hears of Decline and of Escape, and asks no more after a cancel", async (t) => {
  const { page, dialog, outcome, answer } = await start(t);
  await button(page, "Order").click();
  await answer("What will it be?", "Decline");
  await becomes(outcome, { action: "decline" });
  await button(page, "Order").click();
  await dialog.press("Escape");
  await becomes(outcome, { action: "cancel" });
  await button(page, "Buy tea").click();
  await answer("Pay 3 for tea?", "Cancel");
  await page.getByText("Cancelled, so nothing was done.").waitFor();
  assert.equal(await dialog.count(), 0);
  assert.deepEqual(await outcome(), { action: "cancel" });
});

test("an agent works while the person thinks, and a question that has changed is put again", async (t) => {
  const { site, page, dialog, outcome, answer } = await start(t);
  await button(page, "Buy tea").click();
  await dialog.waitFor();
  await site.agent.value("raise");
  await answer("Pay 3 for tea?", "Submit");
  await answer("Pay 4 for tea?", "Submit");
  await answer("Wrap it?", "Decline");
  await becomes(outcome, ["tea", 4, "accept", "decline"]);
});

test("a half-written answer outlasts Escape, a disconnection and a change of the question", async (t) => {
  const { site, page, dialog, outcome, answer } = await start(t, { flags: [] });
  await button(page, "Tip").click();
  await typeSlowly(field(dialog, "thanks"), "Ta");
  await page.keyboard.press("Escape");
  await becomes(outcome, { action: "cancel" });
  await button(page, "Tip").click();
  await dialog.waitFor();

  await site.stop();
  await shows(page.locator(".connection"), "Reconnecting…");
  await answer("Tip 3?", "Submit");
  await shows(dialog.getByRole("alert"), /Not connected/);
  await resume(site);
  await shows(page.locator(".connection"), "Live");
  await site.agent.value("raise");
  await answer("Tip 3?", "Submit");
  await shows(dialog.getByRole("alert"), /The question has changed/);
  await answer("Tip 4?", "Submit");
  await becomes(outcome, { action: "accept", content: { thanks: "Ta", amount: 4, address: "1 Road\r\nTown" } });
});

test("questions follow the form for missing arguments", async (t) => {
  const { page, outcome, answer } = await start(t);
  await button(page, "Buy").click();
  await field(page, "item").fill("jam");
  await button(page, "Submit").click();
  await answer("Pay 3 for jam?", "Submit");
  await answer("Wrap it?", "Submit");
  await becomes(outcome, ["jam", 3, "accept", "accept"]);
  await becomes(() => page.locator("dialog").count(), 0);
});

test("the inspector's calls ask too", async (t) => {
  const { page, outcome, answer } = await start(t);
  await button(page, "Inspector").click();
  await page.getByRole("tab", { name: "Tools" }).click();
  const entry = page.locator("details", { hasText: "Asks with each kind" });
  await entry.locator("summary").click();
  await button(entry, "Call").click();
  await answer("What will it be?", "Decline");
  await shows(entry.locator(".badge"), "Succeeded");
  assert.deepEqual(await outcome(), { action: "decline" });
});

test("a question for a model is an error", async (t) => {
  const { page, dialog, outcome } = await start(t);
  await button(page, "Muse").click();
  await page.getByText("needs an answer to its question `idea`").waitFor();
  assert.deepEqual([await dialog.count(), await outcome()], [0, null]);
});
