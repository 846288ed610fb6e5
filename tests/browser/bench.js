// Measures long views. Run `tests/run bench browser`; docs/performance.md has the method.

import { launchChromium, newPage, startSite } from "./support.js";

const WARM_UPS = 5;
const cleanups = [];
const scope = { after: (cleanup) => cleanups.push(cleanup) };

/** Runs in the page. `painted` gives the time, since 1970, at which a frame that passes the test has been drawn. */
function watchPaints() {
  window.painted = (test) =>
    new Promise((resolve) => {
      const observer = new MutationObserver(() => {
        if (!test()) return;
        observer.disconnect();
        // A task queued in an animation callback runs once that frame's layout and paint are done.
        const channel = new MessageChannel();
        channel.port1.onmessage = () => resolve(Date.now());
        requestAnimationFrame(() => channel.port2.postMessage(null));
      });
      observer.observe(document, { subtree: true, childList: true, characterData: true });
    });
  window.firstPaint = window.painted(() => document.querySelector(".list-item"));
}

async function openList(browser, count) {
  const site = await startSite(scope, "panels/rows.nxml", { flags: [] });
  await site.agent.value("fill", { count });
  const page = await newPage(scope, browser);
  const list = { site, page, bytes: 0, changes: 0 };
  page.on("websocket", (socket) =>
    socket.on("framereceived", ({ payload }) => (list.bytes += Buffer.byteLength(payload))),
  );
  await page.addInitScript(watchPaints);
  return list;
}

async function load({ site, page }) {
  const start = Date.now();
  await page.goto(`${site.origin}/p/rows`);
  return (await page.evaluate(() => window.firstPaint)) - start;
}

async function showMore({ page }) {
  const start = await page.evaluate(() => {
    const list = document.querySelector(".list");
    const count = list.querySelectorAll(".list-item").length;
    window.next = window.painted(() => list.querySelectorAll(".list-item").length > count);
    list.querySelector(".more > button").click();
    return Date.now();
  });
  return (await page.evaluate(() => window.next)) - start;
}

/** Renames the row in the middle of those shown, which is scrolled into sight. */
async function changeRow(list) {
  const title = `Changed ${++list.changes}`;
  const index = await list.page.evaluate((title) => {
    const rows = document.querySelectorAll(".list-item");
    const index = rows.length >> 1;
    rows[index].scrollIntoView({ block: "center" });
    window.next = window.painted(() => rows[index].textContent.includes(title));
    return index;
  }, title);
  // The server spends at most half its time rendering, so a change on the heels of another would wait its turn.
  await list.page.waitForTimeout(Math.max(50, list.lastTime ?? 0));
  const start = Date.now();
  await list.site.agent.value("rename", { index, title });
  return (list.lastTime = (await list.page.evaluate(() => window.next)) - start);
}

/** Prints a row of the table. */
async function measure(name, list, step, runs, warmUps = WARM_UPS) {
  for (let run = 0; run < warmUps; run++) await step(list);
  const times = [];
  list.bytes = 0;
  for (let run = 0; run < runs; run++) times.push(await step(list));
  times.sort((a, b) => a - b);
  const at = (share) => `${times[Math.ceil(share * runs) - 1]} ms`;
  console.log(
    `| ${name} | ${runs} | ${Math.round(list.bytes / runs).toLocaleString("en")} | ${at(0.5)} | ${at(0.95)} |`,
  );
}

const browser = await launchChromium();
try {
  console.log("| | Runs | Bytes | Median | p95 |\n|---|---|---|---|---|");
  const short = await openList(browser, 1000);
  await load(short);
  await measure("1,000 rows: change one", short, changeRow, 100);
  await short.page.close();

  const long = await openList(browser, 10_000);
  await measure("10,000 rows: first paint", long, load, 20, 1);
  await measure("10,000 rows, 1,000 shown: change one", long, changeRow, 40);
  await measure("10,000 rows: show 1,000 more", long, showMore, 9, 0);
  await measure("10,000 rows, all shown: change one", long, changeRow, 40);
} finally {
  for (const cleanup of cleanups) await cleanup();
  await browser.close();
}
