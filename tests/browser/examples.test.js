// The panels in panels/, as a person meets them.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";

import { EXAMPLES, serveBusyDesk, serveDesk, serveExamples, statement } from "./examples.js";
import { delayed, doubleClick, typeSlowly } from "./habits.js";
import { asked, openApp } from "./places.js";
import {
  assertAccessible,
  becomes,
  button,
  field,
  launchChromium,
  metric,
  newPage,
  shows,
  startSite,
  visit,
} from "./support.js";

const browser = await launchChromium();
after(() => browser.close());

/** Serves one example, and opens it over a slow connection. */
async function openSlowly(t, panel) {
  const site = await startSite(t, `../../panels/${panel}.nxml`);
  const [{ origin }, page] = await Promise.all([delayed(t, site), newPage(t, browser)]);
  await page.goto(`${origin}/p/${panel}`);
  await shows(page.locator(".connection"), "Live");
  return { site, page, dialog: page.getByRole("dialog") };
}

const tab = (page, name) => page.getByRole("tab", { name }).click();

async function submit(dialog, answers, label = "Save") {
  for (const [name, text] of Object.entries(answers)) await field(dialog, name).fill(text);
  await button(dialog, label).click();
}

function fitsItsWidth(page) {
  const overflows = (all) => all.map((box) => box.scrollWidth - box.clientWidth);
  return becomes(() => page.locator("html, .view").evaluateAll(overflows), [0, 0]);
}

test("every page is accessible in both themes, and fits a phone", async (t) => {
  const { site, fill } = await serveExamples(t);
  const page = await visit(site, await newPage(t, browser), "/");
  await becomes(() => page.locator(".panel-card").count(), EXAMPLES.length);
  await assertAccessible(page, "the list");

  for (const panel of EXAMPLES) {
    await t.test(panel, async () => {
      await fill(panel);
      await page.setViewportSize({ width: 360, height: 740 });
      await visit(site, page, `/p/${panel}`);
      await fitsItsWidth(page);
      await shows(page.locator(".problems"), "");

      await page.setViewportSize({ width: 1400, height: 900 });
      await button(page, "Inspector").click();
      await page.getByText(/^Version \d/).waitFor();
      await assertAccessible(page, panel);
      for (const name of ["Tools", "History"]) {
        await page.getByRole("tab", { name }).click();
        await page.locator(".inspector").getByRole("tabpanel").locator("summary").first().click();
        await assertAccessible(page, `${panel}, ${name}`, ".inspector");
      }
    });
  }
});

test("tasks: a person adds a task, an agent takes it, and the person drags it on", async (t) => {
  const site = await startSite(t, "../../panels/tasks.nxml");
  const page = await visit(site, await newPage(t, browser), "/p/tasks");
  const board = async () => (await site.agent.state("tasks")).tasks.map(({ id, status }) => `${id} ${status}`);
  await field(page, "New task").fill("Water the plants");
  await page.keyboard.press("Enter");
  await field(page, "Title of #1").waitFor();
  await becomes(() => field(page, "New task").inputValue(), "");
  assert.equal((await site.agent.value("claim_next")).title, "Water the plants");
  await site.agent.value("move_task", { id: (await site.agent.value("add_task", { title: "Dig" })).id, status: "done" });

  const [doing, done] = [1, 2].map((at) => page.locator(".sortable").nth(at));
  await field(done, "Title of #2").waitFor();
  await doing.getByText("#1 · claude").hover();
  await page.mouse.down();
  const { x, y } = await done.boundingBox();
  await page.mouse.move(x + 60, y + 8, { steps: 8 });
  await page.mouse.up();
  await becomes(board, ["1 done", "2 done"]);
  await page.getByText("2 of 2 done").waitFor();
});

test("tasks: two people each keep their own draft", async (t) => {
  const { site, page: ann } = await openSlowly(t, "tasks");
  const bo = await visit(site, await newPage(t, browser), "/p/tasks");
  await Promise.all([typeSlowly(field(ann, "New task"), "Dig"), typeSlowly(field(bo, "New task"), "Sow")]);
  await doubleClick(ann, button(ann, "Add"));
  await field(bo, "Title of #1").waitFor();
  assert.equal(await field(bo, "New task").inputValue(), "Sow");
  await bo.keyboard.press("Enter");
  await becomes(() => ann.getByLabel(/^Title of/).evaluateAll((all) => all.map(({ value }) => value)), ["Dig", "Sow"]);
});

test("tasks: a person edits a task in place and in its form, loses nothing by a mistake, and deletes it", async (t) => {
  const { site, page, dialog } = await openSlowly(t, "tasks");
  const tasks = async () => (await site.agent.state("tasks")).tasks;
  const task = await site.agent.value("add_task", { title: "Dig", details: "By the wall\nDeep", due: "2030-01-02" });
  await field(page, "Title of #1").fill("Dig a bed");
  await page.keyboard.press("Enter");
  await becomes(tasks, [{ ...task, title: "Dig a bed" }]);

  await button(page, "Open").click();
  await submit(dialog, { Due: "", "Comes after": "9" });
  await dialog.getByText("There is no task 9").waitFor();
  await submit(dialog, { "Comes after": "" });
  await becomes(tasks, [{ ...task, title: "Dig a bed", due: null }]);
  await dialog.waitFor({ state: "hidden" });
  await button(page, "Open").click();
  await button(dialog, "Delete").click();
  await becomes(tasks, []);
  await dialog.waitFor({ state: "hidden" });
});

test("tasks: an edit is not lost when an agent claims the task meanwhile", async (t) => {
  const { site, page, dialog } = await openSlowly(t, "tasks");
  const task = await site.agent.value("add_task", { title: "Dig" });
  await button(page, "Open").click();
  await field(dialog, "Details").fill("By the wall");
  await site.agent.value("claim_next");
  await page.getByText("#1 · claude").waitFor();
  await button(dialog, "Save").click();
  await dialog.waitFor({ state: "hidden" });
  const { tasks } = await site.agent.state("tasks");
  assert.deepEqual(tasks, [{ ...task, details: "By the wall", status: "doing", owner: "claude" }]);
});

test("notebook: a person writes a note in the form, and an agent finds it", async (t) => {
  const { site, page, dialog } = await openSlowly(t, "notebook");
  await button(page, "New note").click();
  await assertAccessible(page, "the form");
  await submit(dialog, { Title: "Ports", Text: "Use **8080**", Tags: "net, ops" });
  await shows(page.locator(".markdown strong"), "8080");
  assert.deepEqual((await site.agent.value("search_notes", { query: "ports" })).notes[0].tags, ["net", "ops"]);
});

test("notebook: the filter takes words in any order, and an edit keeps what an agent changed meanwhile", async (t) => {
  const { site, page, dialog } = await openSlowly(t, "notebook");
  await site.agent.value("add_note", { title: "Staging database", text: "Reset on Monday", tags: ["ops"] });
  await site.agent.value("add_note", { title: "Staging site", text: "Behind the VPN", tags: ["ops"] });
  await shows(page.locator(".box-title"), ["Staging site", "Staging database"]);
  await field(page, "Filter").fill("monday #OPS staging ");
  await shows(page.locator(".box-title"), ["Staging database"]);

  await button(page, "Edit").click();
  await field(dialog, "Text").fill("Reset on Monday\nAsk Bo first");
  await site.agent.value("edit_note", { id: 1, tags: ["ops", "data"] });
  await becomes(() => field(dialog, "Tags").inputValue(), "ops, data");
  await button(dialog, "Save").click();
  await becomes(() => page.locator(".markdown").innerText(), "Reset on Monday\nAsk Bo first");
  await shows(page.locator(".view .badge"), ["ops", "data"]);
});

test("expenses: a person imports statements, picks a month, searches it and exports it", async (t) => {
  const site = await startSite(t, "../../panels/expenses.nxml");
  const page = await visit(site, await newPage(t, browser), "/p/expenses");
  const [dialog, texts] = [page.getByRole("dialog"), page.getByRole("tabpanel").locator("tbody td:nth-child(2)")];
  async function upload(buffer) {
    await button(page, "Import").press("Space");
    await dialog.locator("input[type=file]").setInputFiles({ name: "bank.csv", mimeType: "text/csv", buffer });
    await button(dialog, "Import").click();
  }
  await upload(statement());
  await shows(metric(page, "Income"), "€15,550.00");
  await dialog.waitFor({ state: "hidden" });
  await upload(Buffer.from("Date,Payee,Amount\n07/03/2025,=Tea,-2.50"));
  await dialog.getByText(/Line 2: .* could have the day or the month first/).waitFor();
  await field(dialog, "Dates").selectOption("day first");
  await button(dialog, "Import").click();
  await dialog.waitFor({ state: "hidden" });

  await page.getByRole("button", { name: /^Next/ }).click();
  await page.getByText("11–20").waitFor();
  const march = page.locator("svg").getByText("Mar 2025");
  await march.scrollIntoViewIfNeeded();
  const { x, y } = await march.boundingBox();
  await page.mouse.click(x + 10, y - 30);
  await shows(metric(page, "Income"), "€2,480.00");
  await becomes(() => texts.count(), 8);
  await page.getByRole("searchbox").fill("cafe");
  await shows(texts, ["Café am Hafen · Lunch"]);
  const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Export").click()]);
  assert.equal(download.suggestedFilename(), "ledger-2025-03.csv");
  assert.match(readFileSync(await download.path(), "utf8"), /^\ufeffDate,.*2025-03-07,"'=Tea",-2.50,EUR/s);
  await button(page, "Show all").click();
  await becomes(() => texts.count(), 6);
});

test("in a conversation, a tool opens its month or its article", async (t) => {
  const { site, fill } = await serveExamples(t);
  async function show(panel, tool, input) {
    await fill(panel);
    const [page, result] = [await newPage(t, browser), await site.agent.client.callTool({ name: tool, arguments: input })];
    return { page, ...(await openApp(site, page, panel, { input, result, capabilities: { message: { text: {} } } })) };
  }
  const ledger = await show("expenses", "expenses__review_month", { month: "2025-05" });
  await shows(metric(ledger.view, "Income"), "€3,150.00");
  await button(ledger.view, "Explain").click();
  await becomes(async () => JSON.stringify(await asked(ledger.page, "messages")), /money go in May 2025/);

  const reader = await show("feeds", "feeds__get_article", { id: 2 });
  await reader.view.getByRole("dialog").getByText("Bicycles go free.").waitFor();
  await button(reader.view, "Close").click();
  await reader.view.getByRole("dialog").waitFor({ state: "hidden" });
});

test("expenses: names on one line are several people, and a double click records one payment", async (t) => {
  const { site, page, dialog } = await openSlowly(t, "expenses");
  await tab(page, "Shared");
  await button(page, "Add an expense").click();
  await submit(dialog, { What: "Cabin", Amount: "90", Payer: "Ann ", Among: "ann, Bo, Cy" }, "Add");
  const payments = page.getByText(/^\w+ pays \w+ €[\d.]+$/);
  await shows(payments, ["Bo pays Ann €30.00", "Cy pays Ann €30.00"]);
  await dialog.waitFor({ state: "hidden" });
  await doubleClick(page, button(page, "Paid").first(), 300);
  await shows(payments, ["Cy pays Ann €30.00"]);
  assert.equal((await site.agent.state("expenses")).expenses.length, 2);
});

test("flashcards: a round ends, and a card can be edited", async (t) => {
  const { site, page, dialog } = await openSlowly(t, "flashcards");
  const cat = await site.agent.value("add", { front: "chat", back: "cat" });
  await site.agent.value("add", { front: "chien", back: "dog\nhound" });
  const card = page.locator(".view .box > .text").first();
  await field(page, "Show the answer").click();
  await page.getByRole("heading", { name: "cat", exact: true }).waitFor();
  await site.agent.value("grade", { id: cat, known: false });
  await shows(card, "chien");
  assert.equal(await page.getByText("hound").count(), 0);

  for (const next of ["chat", "The round is over"]) {
    await button(page, "Knew it").click();
    await shows(card, next);
  }
  await tab(page, "Cards");
  await page.getByText("chien").click();
  await submit(dialog, { Question: "le chien" });
  const cards = async () => (await site.agent.state("flashcards")).cards.map(({ front, back, box }) => [front, back, box]);
  await becomes(cards, [
    ["chat", "cat", 1],
    ["le chien", "dog\nhound", 1],
  ]);
});

test("flashcards: a card comes back on an open page when it is due", async (t) => {
  const site = await startSite(t, "../../panels/flashcards.nxml");
  const page = await visit(site, await newPage(t, browser), "/p/flashcards");
  site.edit("project/ws/flashcards.nxml", "const DAY = 86_400_000;", "const DAY = 2_000;");
  site.edit("project/ws/flashcards.nxml", "No cards yet.", "The days are short.");
  await page.getByText("The days are short.").waitFor();
  await site.agent.value("grade", { id: await site.agent.value("add", { front: "chat", back: "cat" }), known: true });
  await page.locator("td", { hasText: "1 day" }).waitFor({ state: "attached" });
  await button(page, "Knew it").waitFor();
});

test("feeds: a person reads, stars and finds an article, whose title stays text", async (t) => {
  const { site, fill } = await serveExamples(t);
  await fill("feeds");
  const page = await visit(site, await newPage(t, browser), "/p/feeds");
  const [headlines, ferry] = [page.locator(".markdown"), "The [new](https://elsewhere.example/) *ferry* <img src=x>"];
  await shows(headlines, [ferry, "Tide tables"]);
  assert.equal(await headlines.locator("a").getAttribute("href"), "https://harbour.example/ferry");
  await field(page, "More").click();
  await page.getByText("Bicycles go free.").waitFor();
  await button(page, "☆ Star").first().click();
  await button(page, "★ Unstar").waitFor();
  await button(page, "Mark these read").click();
  await page.getByText("You are all caught up.").waitFor();
  await field(page, "Show").selectOption("Starred");
  await shows(headlines, [ferry]);
  await field(page, "Show").selectOption("All");
  await field(page, "Search").fill("SPRING");
  await shows(headlines, ["Tide tables"]);
});

test("similar shows its duplicates, and the monitor's widget its samples", async (t) => {
  const { site, fill } = await serveExamples(t);
  await Promise.all(["similar", "monitor"].map(fill));
  const page = await visit(site, await newPage(t, browser), "/p/similar");
  const found = page.locator(".box", { hasText: "Near duplicates" });
  await button(found, "Find duplicates").click();
  await shows(found.locator(".row > .text"), ["Ada Lovelace", "Ada Lovelase", "Grace Hopper", "Grace Hoper"]);
  await button(found, "Remove").nth(1).click();
  await shows(found.locator(".row > .text"), ["Grace Hopper", "Grace Hoper"]);

  await visit(site, page, "/p/monitor");
  const plot = page.frameLocator("iframe");
  await plot.locator(".u-over").hover({ position: { x: 1, y: 50 } });
  await shows(plot.locator(".u-value").last(), "12");
  await field(page, "Note").first().fill("Release");
  await page.keyboard.press("Enter");
  await becomes(async () => (await site.agent.state("monitor")).samples.at(-1).note, "Release");
});

test("memory: a person searches, narrows to a tag, revises and forgets what an agent remembered", async (t) => {
  const { site, page, dialog } = await openSlowly(t, "memory");
  const [cafe, reset, meeting] = ["The café is by the staging room.", "Staging is reset on Mondays.", "会議は東京で行う。"];
  await site.agent.value("remember", { text: cafe, tags: ["office"] });
  await site.agent.value("remember", { text: reset, tags: ["ops"] });
  await button(page, "New memory").click();
  await submit(dialog, { Text: meeting, Tags: "Office, meetings" });
  const texts = page.locator(".view .box > .text");
  await shows(texts, [meeting, reset, cafe]);
  await shows(field(page, "Tag").locator("option:enabled"), ["All tags", "office (2)", "meetings (1)", "ops (1)"]);

  for (const [query, found] of [["CAFE", [cafe]], ["東京", [meeting]], ["staging", [reset, cafe]]]) {
    await field(page, "Search").fill(query);
    await shows(texts, found);
  }
  await field(page, "Tag").selectOption({ label: "ops (1)" });
  await shows(texts, [reset]);
  await button(page, "Revise").click();
  await submit(dialog, { Text: "Staging is reset on Fridays." });
  await shows(texts, ["Staging is reset on Fridays."]);
  assert.deepEqual((await site.agent.value("recall", { query: "fridays" })).memories[0].tags, ["ops"]);

  await button(page, "Forget").click();
  await page.getByText("No memory matches.").waitFor();
  await field(page, "Tag").selectOption({ label: "All tags" });
  await shows(texts, [cafe]);
});

test("memory: a long list shows more on request, and a form can take all tags away", async (t) => {
  const site = await startSite(t, "../../panels/memory.nxml");
  for (let number = 1; number <= 21; number++) await site.agent.value("remember", { text: `Fact ${number}` });
  await site.agent.value("revise", { id: 21, tags: ["last"] });
  const page = await visit(site, await newPage(t, browser), "/p/memory");
  await becomes(() => button(page, "Forget").count(), 20);
  await field(page, "Show up to").selectOption("100");
  await becomes(() => button(page, "Forget").count(), 21);
  await button(page, "Revise").first().click();
  await submit(page.getByRole("dialog"), { Tags: "" });
  await shows(field(page, "Tag").locator("option:enabled"), ["All tags"]);
});

const ticketsOn = (page) => page.locator(".view tbody:visible").getByText(/^#\d/);

test("desk: staff follow a ticket live, its customer gets no note, and another customer nothing", async (t) => {
  const { join } = await serveDesk(t);
  async function arrive(name, ...roles) {
    const [{ agent, enter }, page, frames] = [await join(name, ...roles), await newPage(t, browser), []];
    page.on("websocket", (socket) => socket.on("framereceived", ({ payload }) => frames.push(String(payload))));
    await enter(page);
    return { agent, page, titles: ticketsOn(page), dialog: page.getByRole("dialog"), received: () => frames.join("\n") };
  }
  async function write({ dialog }, text, label) {
    await field(dialog, "Message").fill(text);
    await button(dialog, label).click();
    await becomes(() => field(dialog, "Message").inputValue(), "");
  }
  const [first, second] = [await arrive("customer-1"), await arrive("customer-2")];
  const staff = await arrive("staff-1", "staff");
  for (const { page } of [first, second]) {
    await button(page, "Inspector").click();
    await tab(page, "History");
  }

  await submit(first.page, { Subject: "Charged twice", "What happened?": "Two payments in March" }, "Open a ticket");
  for (const { titles } of [first, staff]) {
    await shows(titles, ["#1 Charged twice"]);
    await titles.click();
  }
  await shows(metric(staff.page, "Unassigned"), "1");
  assert.equal(await field(first.page, "Subject").inputValue(), "");

  await write(staff, "Possibly a chargeback", "Add as a note");
  await staff.dialog.getByText("Internal note · staff-1").waitFor();
  await write(staff, "One is refunded", "Reply");
  await first.dialog.getByText("One is refunded").waitFor();
  await shows(first.page.locator(".view .badge"), ["Waiting for you"]);
  await shows(first.dialog.locator(".row > button"), ["Close ticket", "Reply"]);

  await write(first, "It has arrived", "Reply");
  await staff.dialog.getByText("It has arrived").waitFor();
  await shows(metric(staff.page, "Open"), "1");
  await button(first.dialog, "Close ticket").click();
  await shows(staff.titles, []);

  // Once its own ticket has come, a page has had all that came before.
  await second.agent.value("open_ticket", { subject: "Dark mode", body: "Is there one?" });
  await shows(second.titles, ["#2 Dark mode"]);
  await shows(staff.titles, ["#2 Dark mode"]);
  await shows(first.titles, ["#1 Charged twice"]);
  assert.match(second.received(), /Dark mode/);
  assert.doesNotMatch(second.received(), /Charged twice|Two payments|chargeback|refunded|has arrived|customer-1/);
  assert.doesNotMatch(first.received(), /chargeback|add_note|Dark mode|customer-2/);
});

test("desk: staff sort out the queue and search it, also on a phone", async (t) => {
  const { agent, enter } = await serveBusyDesk(t);
  const page = await enter(await newPage(t, browser, { viewport: { width: 360, height: 740 } }));
  const [titles, dialog] = [ticketsOn(page), page.getByRole("dialog")];
  const [charged, login] = ["#1 Charged twice in March", "#2 ログインできません"];
  await shows(titles, [charged, login]);
  await titles.first().click();
  await dialog.getByText("Both on 3 March.").waitFor();
  await fitsItsWidth(page);
  await assertAccessible(page, "a conversation");

  await field(dialog, "Priority").selectOption("low");
  await shows(titles, [login, charged]);
  await typeSlowly(field(dialog, "Assignee"), "0");
  assert.equal((await agent.value("read_ticket", { id: 1 })).assignee, "staff-1");
  await field(dialog, "Assignee").fill("staff-2");
  await page.keyboard.press("Enter");
  await dialog.getByText("With staff-2").waitFor();
  await button(dialog, "Take").click();
  await becomes(() => field(dialog, "Assignee").inputValue(), "staff-1");
  await field(dialog, "Status").selectOption("waiting");
  await shows(metric(page, "Waiting"), "1");
  await page.keyboard.press("Escape");

  for (const [list, found] of [["Mine", [charged]], ["Unassigned", [login]]]) {
    await page.getByRole("radio", { name: list }).click();
    await shows(titles, found);
  }
  const subjects = page.getByRole("tabpanel").locator("tbody td:nth-child(2)");
  await tab(page, "Closed");
  await shows(subjects, ["Export to CSV"]);
  await tab(page, "Search");
  for (const [query, found] of [["パスワード", login], ["provider", charged]]) {
    await page.getByRole("searchbox").fill(query);
    await shows(subjects, [found.slice(3)]);
  }
});
