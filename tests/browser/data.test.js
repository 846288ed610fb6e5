// Tables, charts, heatmaps and sortable lists, on a page and in an App.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import { openApp, openPage } from "./places.js";
import { becomes, button, hasFocus, launchChromium, newPage, shows, startSite } from "./support.js";

const DESKTOP = { viewport: { width: 1100, height: 800 } };
const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true };

const browser = await launchChromium();
after(() => browser.close());

const HOSTS = { page: openPage, App: (...where) => openApp(...where, { width: 1000 }) };

async function openData(t, host, options = DESKTOP, prepare = () => {}) {
  const [site, page] = await Promise.all([startSite(t, "panels/data.nxml"), newPage(t, browser, options)]);
  await prepare(page);
  const { view, audit } = await HOSTS[host](site, page, "data");
  await view.locator(".heatmap-square").first().waitFor();
  const lane = (name) => view.getByRole("group", { name, exact: true });
  const titlesIn = (name) => lane(name).locator(".text").allTextContents();
  return {
    page,
    view,
    audit,
    lane,
    set: (keys) => site.agent.value("set", { keys }),
    stateBecomes: (key, expected) => becomes(async () => (await site.agent.state("data"))[key], expected),
    card: (title) => view.locator(".sortable > .sortable-row", { hasText: title }),
    boardBecomes: (...lanes) => becomes(() => Promise.all(["To do", "Doing", "Done"].map(titlesIn)), lanes),
    figure: (label) => view.locator("figure", { has: view.locator("figcaption").getByText(label, { exact: true }) }),
    async press(...keys) {
      for (const key of keys) await page.keyboard.press(key);
    },
  };
}

/** A point of an element, by its shares of the width and the height. */
async function pointOf(locator, across = 0.5, down = 0.5) {
  const { x, y, width, height } = await locator.boundingBox();
  return { x: x + width * across, y: y + height * down };
}

/** Leaves the mouse's button down. */
async function carry(page, row, { x, y }) {
  const start = await pointOf(row, 0.8, 0.15);
  // For a moment after a frame has changed its size, Chromium sends the mouse to the page around it.
  const hover = async () => (await page.mouse.move(start.x, start.y), row.evaluate((box) => box.matches(":hover")));
  await becomes(hover, true);
  await page.mouse.down();
  await page.mouse.move(x, y, { steps: 3 });
}

for (const host of Object.keys(HOSTS)) {
  test(`${host}: tables, charts and heatmaps answer the mouse and the keys`, async (t) => {
    const { page, view, audit, set, stateBecomes, figure, press } = await openData(t, host);

    const table = view.getByRole("table", { name: "Orders" });
    const [rows, names] = [table.locator("tbody tr"), table.locator("tbody td:first-child")];
    await shows(rows.first().locator("td"), ["Anvil", "€1,234.50", "12.5%", "1 Mar 2026", "28 Feb 2026, 18:30", "Pay"]);
    await shows(rows.last().locator("td"), ["Bellows", "€9.50", "100%", "2026-02-30", "soon", "Pay"]);
    await shows(view.getByRole("table", { name: "Odd" }).locator("td"), ["1,234.5"]);
    await shows(table.locator(".sort"), ["Name", "Price", "Due", "Seen"]);

    await button(rows.first(), "Pay").click();
    await rows.last().getByText("soon").click();
    await shows(table.locator("[data-chosen] [aria-current]"), "Bellows");
    await press("ArrowUp", "Enter");
    await stateBecomes("heard", ["pay Anvil", "open Bellows", "open Anvil"]);
    await shows(table.locator("[aria-current]"), "Anvil");
    assert.ok(await hasFocus(button(table, "Anvil")));

    await button(view, "Next page").click();
    await shows(rows.locator("td"), ["Chisel", "n/a", "0%", "24 Dec 2026", "1 Jul 2026, 09:15", "Pay"]);
    await shows(view.locator(".table-pager"), "3–3 of 3");
    await view.getByRole("searchbox").fill("bell");
    await shows(names, ["Bellows"]);
    await page.keyboard.type("x");
    await view.getByText("Nothing matches “bellx”").waitFor();
    await view.getByRole("searchbox").fill("");
    await shows(names, ["Anvil", "Bellows"]);

    await set({ heard: [] });
    const stacked = figure("Stacked");
    const bar = (series, index) => stacked.locator(".chart-series").nth(series).locator(".chart-mark").nth(index);
    await shows(stacked.locator(".chart-key > span"), ["Income", "Fees", "Spent"]);
    await shows(stacked.locator(".chart-tick"), ["-£4,000", "-£2,000", "£0", "£2,000", "£4,000", "£6,000"]);
    const [income, fees, spent] = await Promise.all([0, 1, 2].map((series) => bar(series, 0).boundingBox()));
    assert.ok(fees.y + fees.height <= income.y && income.y + income.height <= spent.y);
    await bar(2, 1).click();
    await stateBecomes("month", "Feb");
    await shows(
      stacked.locator(".tooltip"),
      "Feb (chosen) Income £2,800.00 Fees £650.00 Spent -£2,400.00 Total £1,050.00 ",
    );
    await press("ArrowUp", "Enter");
    await stateBecomes("heard", ["Feb Spent -2400", "Feb Fees 650"]);
    await becomes(() => view.locator("[data-dimmed]").count(), 0);
    await figure("Shares").locator(".chart-legend").getByText("Mar").click();
    await stateBecomes("month", "Mar");

    const path = await figure("Timed").locator(".chart-line").first().getAttribute("d");
    const [first, second, third] = path.slice(1).split("L").map(parseFloat);
    assert.equal(Math.round((third - second) / (second - first)), 3);
    await shows(figure("Timed").locator(".chart-name").first(), "5 Jan");
    await figure("Dots").locator(".chart-mark").first().hover();
    await shows(figure("Dots").locator(".tooltip"), "2,800 650 ");

    await figure("Commits").locator(".heatmap-square").nth(2).click();
    await shows(figure("Commits").locator(".tooltip"), /^Sat,? 3 Jan 2026 4 $/);
    await press("ArrowRight", "ArrowDown");
    await shows(figure("Commits").locator(".tooltip"), /^Sun,? 11 Jan 2026 1 $/);
    await press("Tab", "End", "ArrowDown");
    await shows(figure("Load").locator(".tooltip"), "Tue, 12 4 ");
    await shows(figure("Load").locator(".heatmap-legend > :not(.swatch)"), ["-3", "6"]);
    assert.match(await figure("Commits").locator("[role=img]").getAttribute("aria-label"), /365 values.*Highest/);
    await audit("data");

    await set({ orders: [], months: [] });
    await view.getByText("No orders").waitFor();
    await shows(stacked.locator(".chart-canvas"), "No data yet");
  });

  test(`${host}: rows are dragged by the mouse and by the keys`, async (t) => {
    const { page, view, audit, lane, card, set, stateBecomes, boardBecomes, press } = await openData(t, host);
    await carry(page, card("Ship"), await pointOf(card("Plan"), 0.5, 0.2));
    await shows(view.locator("[data-drop=above]"), "Plan");
    await page.mouse.up();
    await boardBecomes(["Ship", "Plan", "Build"], ["Sketch"], []);
    await carry(page, card("Plan"), await pointOf(lane("Done")));
    await view.locator("[data-drop=inside]").waitFor();
    await page.mouse.up();
    await view.getByText("Dropped Plan, position 1 of 1 in Done.").waitFor();
    await boardBecomes(["Ship", "Build"], ["Sketch"], ["Plan"]);
    await carry(page, card("Ship"), await pointOf(lane("Done")));
    await press("Escape");
    await page.mouse.up();
    await view.getByText("Ship was not moved.").waitFor();

    await button(view, "Move Build").focus();
    await press("Space", "ArrowRight", "ArrowUp");
    await view.getByText("Build, position 1 of 2 in Doing.").waitFor();
    await audit("data");
    await press("Space");
    await view.getByText("Dropped Build, position 1 of 2 in Doing.").waitFor();
    await boardBecomes(["Ship"], ["Build", "Sketch"], ["Plan"]);
    assert.ok(await hasFocus(button(view, "Move Build")));

    await set({ isLocked: true });
    await carry(page, card("Ship"), await pointOf(lane("Done")));
    await page.mouse.up();
    await shows(view.locator(".toast"), /locked/);
    await boardBecomes(["Ship"], ["Build", "Sketch"], ["Plan"]);

    await view.getByPlaceholder("Title").click();
    await press("End", "s", "Enter");
    await card("Sketchs").waitFor();
    await card("Ship").click();
    await stateBecomes("heard", ["open Ship"]);
  });
}

test("a drag outlasts patches, and a drop shows before its answer", async (t) => {
  let release;
  const holdMoves = (page) =>
    page.routeWebSocket(/./, (socket) => {
      const server = socket.connectToServer();
      socket.onMessage((message) =>
        message.includes('"move"') ? (release = () => server.send(message)) : server.send(message),
      );
    });
  const { page, view, card, set, boardBecomes } = await openData(t, "page", DESKTOP, holdMoves);
  const cardsOf = (todo, doing) =>
    [
      ["To do", todo],
      ["Doing", doing],
    ].flatMap(([lane, titles]) => titles.map((title) => ({ id: title, title, lane })));
  await set({ cards: cardsOf(["One", "Two"], ["Three", "Four"]) });
  await carry(page, card("One"), await pointOf(card("Three"), 0.5, 0.2));
  await set({ cards: cardsOf(["Two", "One"], ["Four"]) });
  await shows(view.locator("[data-drop=above]"), "Four");
  await page.mouse.up();
  await boardBecomes(["Two"], ["One", "Four"], []);
  await set({ cards: cardsOf(["Two", "One", "Five"], ["Six", "Four"]) });
  await boardBecomes(["Two", "Five"], ["Six", "One", "Four"], []);
  release();
  await view.getByText("Dropped One, position 2 of 3 in Doing.").waitFor();

  await carry(page, card("Two"), await pointOf(card("Six")));
  await set({
    cards: cardsOf(
      Array.from({ length: 40 }, (_, index) => `Task ${index}.`),
      [],
    ),
  });
  await view.locator(".sortable-ghost").waitFor({ state: "detached" });
  await page.mouse.up();

  await carry(page, card("Task 0."), { x: 200, y: DESKTOP.viewport.height - 5 });
  await becomes(async () => (await card("Task 20.").boundingBox()).y < DESKTOP.viewport.height, true);
});

test("on a phone a finger scrolls, drags by the handle or after a rest, and reads values", async (t) => {
  const { page, view, lane, card, figure, boardBecomes } = await openData(t, "page", PHONE);
  const session = await page.context().newCDPSession(page);
  const touch = (type, point) => session.send("Input.dispatchTouchEvent", { type, touchPoints: point ? [point] : [] });
  async function slide(from, to) {
    for (const share of [0.3, 0.6, 1]) {
      await touch("touchMove", { x: from.x + (to.x - from.x) * share, y: from.y + (to.y - from.y) * share });
    }
    await touch("touchEnd");
  }
  assert.ok(await view.locator(".view").evaluate((box) => box.scrollWidth <= box.clientWidth));

  const handle = await pointOf(button(view, "Move Plan"));
  await touch("touchStart", handle);
  await slide(handle, await pointOf(card("Ship"), 0.5, 0.9));
  await view.getByText("Dropped Plan, position 3 of 3 in To do.").waitFor();

  const middle = await pointOf(card("Build"));
  await touch("touchStart", middle);
  await view.locator(".sortable-ghost").waitFor();
  await slide(middle, await pointOf(lane("Doing"), 0.5, 0.1));
  await boardBecomes(["Ship", "Plan"], ["Build", "Sketch"], []);

  await figure("Grouped").locator(".chart-mark").first().tap();
  await shows(figure("Grouped").locator(".tooltip"), /^Jan Income 3,200/);
  await figure("Load").locator(".heatmap-square").last().tap();
  await shows(figure("Load").locator(".tooltip"), "Wed, 12 6 ");

  await page.evaluate(() => scrollTo(0, 0));
  const start = await pointOf(card("Plan"));
  // Sent together, so that a slow machine cannot turn the swipe into a rest.
  await Promise.all([touch("touchStart", start), touch("touchMove", { x: start.x, y: start.y - 40 })]);
  await slide({ x: start.x, y: start.y - 40 }, { x: start.x, y: start.y - 120 });
  await becomes(async () => (await pointOf(card("Plan"))).y < start.y, true);
  await boardBecomes(["Ship", "Plan"], ["Build", "Sketch"], []);
});
