// A person and an agent at one panel.

import assert from "node:assert/strict";
import { once } from "node:events";
import { after, test } from "node:test";

import {
  becomes,
  button,
  field,
  hasFocus,
  launchChromium,
  metric,
  mockService,
  newPage,
  resume,
  shows,
  startSite,
  visit,
} from "./support.js";

const browser = await launchChromium();
after(() => browser.close());

const [APPLES, BREAD, CHEESE] = ["Apples", "Bread", "Cheese"].map((name, index) => ({ id: index + 1, name }));

async function openShop(t, { prepare, ...options } = {}) {
  const [site, page] = await Promise.all([startSite(t, "panels/shop.nxml", options), newPage(t, browser)]);
  const prepared = await prepare?.(page);
  await visit(site, page, "/p/shop");
  const holds = (key, expected) => becomes(async () => (await site.agent.state("shop"))[key], expected);
  return { site, page, agent: site.agent, holds, ...prepared };
}

/** Stops the page's timers, so that the pause after typing ends only when the test says so. */
async function stopClock(page) {
  await page.clock.install({ time: 0 });
  await page.clock.pauseAt(3_600_000);
}

/** Lets a test keep the server's messages from the page, as a slow network would. */
async function slowNetwork(page) {
  let held = null;
  await page.routeWebSocket(/socket$/, (socket) => {
    socket
      .connectToServer()
      .onMessage((message) => (held ? held.push(() => socket.send(message)) : socket.send(message)));
  });
  const release = () => {
    for (const deliver of held) deliver();
    held = null;
  };
  return { hold: () => (held = []), release };
}

const names = (page) => page.locator(".list-item > .text");
const buyButton = (page, name) => button(page.getByRole("listitem").filter({ hasText: name }), "Buy");
const caret = (input) => input.evaluate((own) => [own === document.activeElement, own.value, own.selectionStart]);

test("an agent's calls change the open page", async (t) => {
  const { page, agent } = await openShop(t);
  await agent.value("add", { by: 5 });
  await shows(metric(page, "Count"), "5");
  await agent.value("stock", { items: [CHEESE, { id: 4, name: "Dates" }, APPLES] });
  await shows(names(page), ["Cheese", "Dates", "Apples"]);
  await agent.value("nexus_input", { panel: "shop", pointer: "/note", value: "From the agent" });
  await becomes(() => field(page, "Note").inputValue(), "From the agent");
});

test("a person's clicks, choices and typing change what an agent reads", async (t) => {
  const { page, agent, holds } = await openShop(t);
  await button(page, "Add").click();
  await holds("count", 1);
  const [commit] = await agent.read("nexus://shop/history");
  assert.deepEqual([commit.tool, commit.caller], ["add", "browser"]);

  await field(page, "Open").click();
  await holds("isOpen", true);
  await shows(field(page, "Size").locator("option:checked"), "Medium");
  await field(page, "Size").selectOption({ label: "Large" });
  await holds("size", 3);
  await field(page, "Remark on Bread").fill("Sliced");
  await holds("items", [APPLES, { ...BREAD, remark: "Sliced" }, CHEESE]);
  assert.match((await agent.client.readResource({ uri: "nexus://shop/view" })).contents[0].text, /Sliced/);

  await agent.value("nexus_input", { panel: "shop", pointer: "/size", value: "1" });
  await shows(field(page, "Size").locator("option:checked"), "Small");
});

test("what was just typed goes before the click that uses it", async (t) => {
  const { page, holds } = await openShop(t, { prepare: stopClock });
  await field(page, "Wish").pressSequentially("Figs");
  await page.keyboard.press("Enter");
  await holds("bought", ["Figs"]);
  await becomes(() => caret(field(page, "Wish")), [true, "", 0]);
});

test("half-typed text, its cursor and the focus survive an agent's write to the same key", async (t) => {
  const { page, agent, holds } = await openShop(t, { prepare: stopClock });
  const note = field(page, "Note");
  await note.pressSequentially("Helo");
  await note.press("ArrowLeft");
  await agent.value("nexus_input", { panel: "shop", pointer: "/note", value: "From the agent" });
  await agent.value("add");
  await shows(metric(page, "Count"), "1");
  assert.deepEqual(await caret(note), [true, "Helo", 3]);

  await page.keyboard.type("l");
  await page.clock.runFor(1000);
  await holds("note", "Hello");
  assert.deepEqual(await caret(note), [true, "Hello", 4]);
});

for (const [kind, shape] of Object.entries({ "with ids": (item) => item, "without ids": ({ name }) => ({ name }) })) {
  const stock = async ({ page, agent }, ...items) => {
    await agent.value("stock", { items: items.map(shape) });
    await shows(
      names(page),
      items.map(({ name }) => name),
    );
  };

  test(`rows ${kind}: typing follows its row when an agent moves it`, async (t) => {
    const shop = await openShop(t, { prepare: stopClock });
    const { page, holds } = shop;
    await stock(shop, BREAD, APPLES, CHEESE);
    const remark = field(page, "Remark on Bread");
    await remark.pressSequentially("Slied");
    for (const key of ["ArrowLeft", "ArrowLeft"]) await remark.press(key);
    await stock(shop, CHEESE, APPLES, BREAD);
    assert.deepEqual(await caret(remark), [true, "Slied", 3]);

    for (const [key, text] of [
      ["c", "Sliced"],
      ["k", "Slicked"],
    ]) {
      await page.keyboard.type(key);
      await page.clock.runFor(1000);
      await holds("items", [shape(CHEESE), shape(APPLES), { ...shape(BREAD), remark: text }]);
    }
    assert.deepEqual(await caret(remark), [true, "Slicked", 5]);
  });

  test(`rows ${kind}: a click on a row that has moved or gone never hits another`, async (t) => {
    const shop = await openShop(t, { prepare: slowNetwork });
    const { site, page, agent, holds, hold, release } = shop;
    await stock(shop, BREAD, APPLES, CHEESE);

    hold();
    await agent.value("stock", { items: [CHEESE, BREAD, APPLES].map(shape) });
    await buyButton(page, "Bread").click();
    await holds("bought", ["Bread"]);
    release();
    await shows(names(page), ["Cheese", "Bread", "Apples"]);

    hold();
    await agent.value("stock", { items: [BREAD, APPLES].map(shape) });
    await buyButton(page, "Cheese").click();
    release();
    await shows(page.getByRole("alert"), /changed or gone/);
    await shows(names(page), ["Bread", "Apples"]);

    // Another row takes its place between the press and the release.
    await buyButton(page, "Bread").hover();
    await page.mouse.down();
    await stock(shop, CHEESE, APPLES);
    await page.mouse.up();
    await button(page, "Add").click();
    await holds("count", 1);
    assert.deepEqual((await site.agent.state("shop")).bought, ["Bread"]);
  });
}

test("when a row goes, its text field's focus stays in the list, and no other row gets the typing", async (t) => {
  const { page, agent, holds } = await openShop(t, { prepare: stopClock });
  await field(page, "Remark on Bread").pressSequentially("Sli");
  await agent.value("stock", { items: [APPLES, CHEESE] });
  await shows(names(page), ["Apples", "Cheese"]);
  assert.ok(await hasFocus(page.getByRole("list")));
  await page.keyboard.type("ced");
  await page.clock.runFor(1000);
  await shows(page.getByRole("alert"), /“Sli” was not saved/);
  await holds("items", [APPLES, CHEESE]);
});

test("local keys belong to one page, and are not stored", async (t) => {
  const { site, page, agent } = await openShop(t);
  const other = await visit(site, await newPage(t, browser), "/p/shop");
  await field(page, "Search").fill("Bre");
  await shows(names(page), ["Bread"]);
  assert.equal((await agent.result("add")).version, 1);
  await shows(metric(other, "Count"), "1");
  await shows(names(other), ["Apples", "Bread", "Cheese"]);
  assert.equal(await field(other, "Search").inputValue(), "");
  assert.ok(!("search" in (await site.agent.state("shop"))));
});

test("a page says that the server is away, and catches up with its local keys and its typing", async (t) => {
  const { site, page, holds } = await openShop(t, { flags: [] });
  await site.agent.value("add");
  await field(page, "Search").fill("Bre");
  await shows(names(page), ["Bread"]);

  await site.stop();
  await shows(page.locator(".connection"), "Reconnecting…");
  await button(page, "Add").click();
  await shows(page.getByRole("alert"), /Not connected/);
  await field(page, "Note").fill("Typed offline");

  await resume(site);
  await site.agent.value("add", { by: 10 });
  await shows(page.locator(".connection"), "Live");
  await shows(metric(page, "Count"), "11");
  await holds("note", "Typed offline");
  assert.deepEqual([await names(page).allTextContents(), await field(page, "Search").inputValue()], [["Bread"], "Bre"]);
  assert.ok(await hasFocus(field(page, "Note")));
});

test("a button whose tool lacks arguments asks for them, until the call succeeds", async (t) => {
  const { page, holds } = await openShop(t);
  await button(page, "Buy something").click();
  const dialog = page.getByRole("dialog", { name: "Buy" });
  await button(dialog, "Submit").click();
  await dialog.getByText("This is required.").waitFor();
  await field(dialog, "name").fill("Moon");
  await page.keyboard.press("Enter");
  await shows(dialog.getByRole("alert"), /not for sale/);

  await field(dialog, "name").fill("Milk");
  await field(dialog, "amount").fill("2");
  await button(dialog, "Submit").click();
  await dialog.waitFor({ state: "detached" });
  await holds("bought", ["Milk", "Milk"]);
  assert.ok(await hasFocus(button(page, "Buy something")));
});

test("toasts and $view commands reach the page", async (t) => {
  const { page, agent } = await openShop(t, { prepare: stopClock });
  await agent.value("announce", { message: "Fresh bread" });
  await shows(page.locator(".toast[data-level=success]"), ["Fresh bread"]);
  // Past the toast's time, and short of the silence after which the page reconnects.
  await page.clock.runFor(6000);
  await shows(page.locator(".toast"), []);

  await agent.value("direct");
  await page.getByRole("heading", { name: "Sale" }).waitFor();
  await shows(names(page), ["Bread"]);
  await becomes(() => hasFocus(page.getByPlaceholder("Try cheese")), true);
  await becomes(
    () => page.getByRole("log").evaluate((log) => log.scrollHeight - log.clientHeight - log.scrollTop < 1),
    true,
  );
});

test("a wait for an extension shows as busy, with the writes so far, which a failure takes back", async (t) => {
  const supplier = await mockService(t);
  const { site, page, agent } = await openShop(t, { flags: supplier.flags });
  await agent.value("nexus_input", { panel: "shop", pointer: "/note", value: supplier.url });
  for (const [status, count] of [
    [500, 0],
    [200, 10],
  ]) {
    const [[, response]] = await Promise.all([once(supplier.server, "request"), button(page, "Order").click()]);
    await shows(page.locator(".busy"), "Waiting for order…");
    await shows(metric(page, "Count"), "10");
    assert.equal((await site.agent.state("shop")).count, 0);

    response.writeHead(status).end();
    await shows(page.locator(".busy"), "");
    await shows(metric(page, "Count"), String(count));
    if (status === 500) await shows(page.getByRole("alert"), /The supplier said no/);
    assert.equal((await site.agent.state("shop")).count, count);
  }
});

test("the inspector calls tools, shows logs and history, and undoes", async (t) => {
  const frames = [];
  const prepare = (page) =>
    void page.on("websocket", (socket) => socket.on("framereceived", ({ payload }) => frames.push(payload)));
  const { page, agent, holds } = await openShop(t, { prepare });
  const [tab, pane] = [(name) => page.getByRole("tab", { name }), page.getByRole("tabpanel")];
  const entry = (name) => pane.locator(".entry").filter({ has: page.getByText(name, { exact: true }) });
  await button(page, "Inspector").click();
  await shows(entry("pin"), /private/);
  await agent.value("rotate");

  await tab("Tools").click();
  await entry("add").locator("summary").click();
  await shows(entry("add").locator(".tokens"), /state:write:count/);
  await field(entry("add"), "by").fill("4");
  await button(entry("add"), "Call").click();
  await shows(entry("add").getByRole("status"), /Succeeded.*"value": 4/s);
  await shows(metric(page, "Count"), "4");
  await tab("State").click();
  await shows(entry("double").locator("pre"), "8");
  await tab("Logs").click();
  await shows(pane, /add: adding 4/);

  await tab("History").click();
  await shows(pane.locator(".entry-name"), ["add", "rotate"]);
  await button(entry("add"), "Undo").click();
  await shows(entry("add"), /Undone/);
  await shows(metric(page, "Count"), "0");
  await holds("count", 0);

  assert.match(frames.join(), /"inspection"/);
  assert.doesNotMatch(frames.join(), /pin-4711|pin-815/);
});
