// What ordinary people and networks do, and scripts do not: pause between keys, click twice, and take their time.

import { once } from "node:events";
import { connect, createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

import { shows } from "./support.js";

/** Longer than the pause after which a page sends what has been typed. */
const KEY_GAP_MS = 320;

export async function typeSlowly(locator, text) {
  await locator.focus();
  for (const character of text) {
    await locator.page().keyboard.type(character);
    await sleep(KEY_GAP_MS);
  }
}

/** The middle of an element, once it is in sight. */
export async function middleOf(locator) {
  await locator.scrollIntoViewIfNeeded();
  const { x, y, width, height } = await locator.boundingBox();
  return [x + width / 2, y + height / 2];
}

/** Two clicks at one point, whatever has come to be there by the second. */
export async function doubleClick(page, locator, gapMs = 150) {
  await page.mouse.move(...(await middleOf(locator)));
  for (const clickCount of [1, 2]) {
    await page.mouse.down({ clickCount });
    await page.mouse.up({ clickCount });
    if (clickCount === 1) await sleep(gapMs);
  }
}

/**
 * A way to the site on which each answer takes `ms` longer. It closes with the test. After `silence` it holds back all
 * that is sent either way, and closes nothing, until `restore`.
 */
export async function delayed(test, site, ms = 250) {
  const sockets = new Set();
  let gate = Promise.resolve();
  let openGate = () => {};

  function relay(from, to) {
    let line = Promise.resolve();
    const later = (step) =>
      (line = Promise.all([line, sleep(ms / 2)])
        .then(() => gate)
        .then(step));
    sockets.add(from.setNoDelay());
    from.on("data", (data) => later(() => to.write(data)));
    from.on("close", () => later(() => to.end()));
    // An error is followed by `close`.
    from.on("error", () => {});
  }

  const proxy = createServer((near) => {
    const far = connect(Number(new URL(site.origin).port), "127.0.0.1");
    relay(near, far);
    relay(far, near);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  test.after(() => {
    proxy.close();
    for (const socket of sockets) socket.destroy();
  });
  return {
    origin: `http://127.0.0.1:${proxy.address().port}`,
    silence: () => void (gate = new Promise((resolve) => (openGate = resolve))),
    restore: () => openGate(),
  };
}

/** Opens a panel's page, over a socket that is delayed if `ms` is not 0. */
export async function openDelayed(test, site, page, panel, ms) {
  const { origin } = ms ? await delayed(test, site, ms) : site;
  await page.goto(`${origin}/p/${panel}`);
  await shows(page.locator(".connection"), "Live");
}
