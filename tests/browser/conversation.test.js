// What passes between a view and the conversation around it.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import { asked, openApp, openPage } from "./places.js";
import { becomes, button, field, launchChromium, metric, newPage, resume, shows, startSite } from "./support.js";

const browser = await launchChromium();
after(() => browser.close());

async function open(t, place, host, options) {
  const [site, page] = await Promise.all([startSite(t, "panels/conversation.nxml"), newPage(t, browser, options)]);
  return { site, page, ...(await place(site, page, "conversation", host)) };
}

const message = (...texts) => ({ role: "user", content: texts.map((text) => ({ type: "text", text })) });
const found = (what) => ({ content: [], structuredContent: { success: true, tool: "find", value: { found: what } } });

test("a click or an Enter sends one message, and nothing else sends any", async (t) => {
  const { page, view } = await open(t, openApp, { capabilities: { message: {} } });
  await button(view, "Ask").evaluate((button) => button.click());
  await shows(metric(view, "Count"), "1");
  await field(view, "Note").click();
  await field(view, "Note").blur();
  await shows(metric(view, "Count"), "2");
  await button(view, "Explain").dblclick();
  await button(view, "Both").click();
  await shows(metric(view, "Count"), "3");
  await button(view, "Ask").press("Enter");
  await becomes(() => asked(page, "messages"), [message("Explain 2"), message("Only this"), message("First", "Second")]);
});

test("a page copies a prompt", async (t) => {
  const { page, audit } = await open(t, openPage, {}, { permissions: ["clipboard-read", "clipboard-write"] });
  await button(page, "Ask").click();
  await shows(page.locator(".toast"), /Prompt copied/);
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), "First\n\nSecond");
  await audit("a copied prompt");
});

test("an App asks nothing of a host that does not offer it", async (t) => {
  const { page, view } = await open(t, openApp);
  await button(view, "Explain").click();
  await shows(view.locator(".toast"), /takes no messages/);
  assert.ok(await button(view, "Full screen").isHidden());
  assert.deepEqual([await asked(page, "messages"), await asked(page, "contexts")], [[], []]);
});

test("the model is told what the person sees", async (t) => {
  const { site, page, view } = await open(t, openApp, { capabilities: { updateModelContext: {} } });
  const latest = async () => (await asked(page, "contexts")).at(-1) ?? "";
  await becomes(latest, /Count.*0.*Open tab: "One"$/s);
  await site.agent.value("ask", {});
  await view.getByRole("tab", { name: "Two" }).click();
  await button(view, "More").click();
  await becomes(latest, /Count\W*1.*Open tab: "Two"\nOpen dialog: "Details"$/s);
  const all = await asked(page, "contexts");
  assert.equal(new Set(all).size, all.length);
});

test("the full-screen button follows the host", async (t) => {
  const { page, view, audit } = await open(t, openApp, { context: { availableDisplayModes: ["inline", "fullscreen"] } });
  const change = (context) => page.evaluate((context) => window.bridge.sendHostContextChange(context), context);
  await button(view, "Full screen").click();
  await button(view, "Leave full screen").waitFor();
  await audit("full screen");
  await change({ displayMode: "inline" });
  await button(view, "Full screen").waitFor();
  await change({ availableDisplayModes: ["inline"] });
  await button(view, "Full screen").waitFor({ state: "hidden" });
});

test("a tool's result is shown whenever it comes, and outlasts the session", async (t) => {
  const { site, page, view, connect } = await open(t, openApp, { result: found("early") });
  const send = (result) => page.evaluate((result) => window.bridge.sendToolResult(result), result);
  await shows(metric(view, "Found"), "early");
  await send({ content: [{ type: "text", text: JSON.stringify(found("as text").structuredContent) }] });
  await shows(metric(view, "Found"), "as text");

  for (const meanwhile of [null, found("while away")]) {
    await site.stop();
    await view.getByText("Reconnecting…").waitFor();
    if (meanwhile) await send(meanwhile);
    await resume(site);
    await connect();
    await view.getByText("Reconnecting…").waitFor({ state: "hidden" });
    await shows(metric(view, "Found"), meanwhile ? "while away" : "as text");
  }
});
