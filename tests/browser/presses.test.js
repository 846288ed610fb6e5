// One intent is one action, however the person presses and however slow the network is.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { doubleClick, middleOf, openDelayed } from "./habits.js";
import { becomes, button, field, hasFocus, launchChromium, metric, newPage, shows, startSite } from "./support.js";

const browser = await launchChromium();
after(() => browser.close());

async function start(t, delayMs = 0, options = {}) {
  const [site, page] = await Promise.all([startSite(t, "panels/presses.nxml"), newPage(t, browser, options)]);
  await openDelayed(t, site, page, "presses", delayMs);
  /** The state once all that the page has queued is done, which a press of the counter behind it proves. */
  async function settled() {
    const count = Number(await metric(page, "Count").textContent());
    await button(page, "Count").dispatchEvent("click");
    await shows(metric(page, "Count"), String(count + 1));
    assert.deepEqual(await page.getByRole("alert").allTextContents(), []);
    return site.agent.state("presses");
  }
  return { site, page, settled, dialog: page.locator("dialog") };
}

const ids = ({ tasks }) => tasks.map(({ id }) => id);

for (const [delayMs, gapMs] of [
  [0, 150],
  [250, 150],
  [0, 0],
]) {
  const habit = `${gapMs} ms apart, with ${delayMs} ms of delay`;

  test(`a double click, ${habit}, deletes one row, pays once and saves once`, async (t) => {
    const { page, settled } = await start(t, delayMs);
    await doubleClick(page, button(page, "Delete").first(), gapMs);
    await doubleClick(page, button(page, "Paid"), gapMs);
    await field(page, "Draft").fill("tea");
    await doubleClick(page, button(page, "Save"), gapMs);
    const state = await settled();
    assert.deepEqual([ids(state), state.debts.length, state.log], [[2, 3, 4], 2, ["tea"]]);
  });

  test(`a double click, ${habit}, opens one dialog, submits once and answers one question`, async (t) => {
    const { site, page, dialog, settled } = await start(t, delayMs);
    await doubleClick(page, button(page, "Write"), gapMs);
    await field(dialog, "text").fill("jam");
    await doubleClick(page, button(dialog, "Submit"), gapMs);
    await dialog.waitFor({ state: "detached" });
    assert.deepEqual((await settled()).log, ["jam"]);

    await doubleClick(page, button(page, "Wipe"), gapMs);
    await doubleClick(page, button(dialog, "Submit"), gapMs);
    await button(dialog.filter({ hasText: "Wipe the disk?" }), "Decline").click();
    await becomes(async () => (await site.agent.state("presses")).log, ["jam", "accept", "decline"]);
    await settled();
    assert.equal(await dialog.count(), 0);
  });

  test(`each press of a counter counts, ${habit}, also in a row that it renames`, async (t) => {
    const { page } = await start(t, delayMs);
    for (const counter of [button(page, "Count"), button(page, "Vote").first()]) {
      await page.mouse.move(...(await middleOf(counter)));
      for (let clickCount = 1; clickCount <= 4; clickCount++) {
        await page.mouse.down({ clickCount });
        await page.mouse.up({ clickCount });
        await sleep(gapMs);
      }
    }
    await shows(metric(page, "Count"), "4");
    await shows(page.locator("[data-id=votes] .text"), ["Tea: 4", "Jam: 0"]);
  });
}

test("a double click on the inspector's Undo takes back one commit", async (t) => {
  const { site, page, settled } = await start(t);
  for (const id of [1, 2]) await site.agent.value("remove", { id });
  await site.agent.value("note", { text: "last" });
  await button(page, "Inspector").click();
  await page.getByRole("tab", { name: "History" }).click();
  await doubleClick(page, button(page, "Undo").first());
  const state = await settled();
  assert.deepEqual([ids(state), state.log], [[3, 4], []]);
});

test("a double tap deletes one row", async (t) => {
  const { page, settled } = await start(t, 0, {
    hasTouch: true,
    isMobile: true,
    viewport: { width: 390, height: 800 },
  });
  const [x, y] = await middleOf(button(page, "Delete").first());
  // The gap between two taps is in their times, since a busy machine cannot be trusted to keep it.
  const device = await page.context().newCDPSession(page);
  const begun = Date.now() / 1000;
  const tap = async (x, timestamp) => {
    await device.send("Input.dispatchTouchEvent", { type: "touchStart", touchPoints: [{ x, y }], timestamp });
    await device.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [], timestamp: timestamp + 0.03 });
  };
  await tap(x, begun);
  await shows(page.locator("[data-id=tasks] .text"), ["Task 2", "Task 3", "Task 4"]);
  await tap(x + 12, begun + 0.2);
  assert.deepEqual(ids(await settled()), [2, 3, 4]);
});

test("the focus goes on to the next row, and a held Enter neither deletes that nor answers questions", async (t) => {
  const { page, dialog, settled } = await start(t);
  const repeatEnter = async () => {
    for (let times = 0; times < 3; times++) await page.keyboard.down("Enter");
    await page.keyboard.up("Enter");
  };
  await button(page, "Delete").nth(1).focus();
  await page.keyboard.down("Enter");
  await shows(page.locator("[data-id=tasks] .text"), ["Task 1", "Task 3", "Task 4"]);
  assert.ok(await hasFocus(button(page, "Delete").nth(1)));
  await repeatEnter();
  assert.deepEqual(ids(await settled()), [1, 3, 4]);

  await page.keyboard.press("Tab");
  await button(page, "Wipe").focus();
  await page.keyboard.down("Enter");
  await button(dialog, "Submit").focus();
  await repeatEnter();
  await settled();
  await shows(dialog.locator(".dialog-text"), "Wipe the cache?");
});

test("a second Enter does not reach the row that the focus has gone on to", async (t) => {
  const { page, settled } = await start(t);
  const device = await page.context().newCDPSession(page);
  const pressEnter = async (timestamp) => {
    const key = { key: "Enter", windowsVirtualKeyCode: 13, timestamp };
    await device.send("Input.dispatchKeyEvent", { type: "keyDown", text: "\r", ...key });
    await device.send("Input.dispatchKeyEvent", { type: "keyUp", ...key });
  };
  await button(page, "Delete").first().focus();
  const begun = Date.now() / 1000;
  await pressEnter(begun);
  await shows(page.locator("[data-id=tasks] .text"), ["Task 2", "Task 3", "Task 4"]);
  await pressEnter(begun + 0.15);
  assert.deepEqual(ids(await settled()), [2, 3, 4]);
  await pressEnter(begun + 1);
  assert.deepEqual(ids(await settled()), [3, 4]);
});
