// Numbers in metrics, tables, charts and progress bars.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import { assertAccessible, becomes, button, launchChromium, newPage, shows, startSite, visit } from "./support.js";

const PHONE = { viewport: { width: 320, height: 700 }, hasTouch: true, isMobile: true };

const browser = await launchChromium();
after(() => browser.close());

async function openFigures(t, options) {
  const [site, page] = await Promise.all([
    startSite(t, "panels/figures.nxml"),
    newPage(t, browser, { locale: "en-US", ...options }),
  ]);
  await visit(site, page, "/p/figures");
  const set = (keys) => site.agent.value("set", keys);
  return {
    page,
    set,
    plot: (values) => set({ rows: Object.entries(values).map(([x, y]) => ({ x, y })) }),
    chart: (label) => page.locator(".chart", { has: page.locator("figcaption").getByText(label, { exact: true }) }),
  };
}

/** The texts of those elements that take more than a line, or reach out of the box around them. */
function brokenTexts(locator, box) {
  return locator.evaluateAll((elements, box) => {
    const isBroken = (element) => {
      const range = document.createRange();
      range.selectNodeContents(element);
      const [line, ...more] = range.getClientRects();
      return more.length > 0 || line.right > element.closest(box).getBoundingClientRect().right;
    };
    return elements.filter(isBroken).map((element) => element.textContent);
  }, box);
}

test("a metric drops noise and nothing else, and keeps a number on one line", async (t) => {
  const { page, set } = await openFigures(t, PHONE);
  const cases = [
    [1000.01 - 1000, "0.01"],
    [1_000_000_000.01 - 1_000_000_000, "0.01"],
    [0.1 + 0.2, "0.3"],
    [0.3 - 0.1 - 0.2, "0"],
    [1 / 3, "0.333333"],
    [52.5200066, "52.5200066"],
    [0.00000012, "0.00000012"],
    [1.602e-19, "1.602E-19"],
    [1e-12 / 3, "3.333E-13"],
    [2026, "2,026"],
    [-1234567.89, "-1,234,567.89"],
    [1234567890123.45, "1,234,567,890,123.45"],
    [Number.MAX_SAFE_INTEGER, "9,007,199,254,740,991"],
    [6.022e23, "6.022E23"],
    ["$12,345,678.90", "$12,345,678.90"],
    [null, "–"],
  ];
  await set({ numbers: cases.map(([number]) => number) });
  const [values, texts] = [page.locator(".metric-value"), cases.map(([, text]) => text)];
  // Without a unit, it may be a year.
  await shows(values, [...texts, ...texts.map((text) => (text === "2,026" ? "2026" : text))]);
  for (const width of [320, 700, 1200]) {
    await page.setViewportSize({ width, height: 700 });
    assert.deepEqual(await brokenTexts(values, ".metric"), [], `${width} pixels wide`);
  }
});

test("a page has one set of separators, and groups no year or id", async (t) => {
  const { page, set, chart } = await openFigures(t, { locale: "de-DE" });
  await set({ numbers: [25000.5], rows: [{ x: 2026, y: 25000.5, orderId: 100234, paid: 100234 }] });
  await shows(page.locator(".metric-value").first(), "25.000,5");
  await shows(page.locator("td"), ["2026", "25.000,5", "100234", "100.234"]);
  await shows(chart("bar").locator("text"), ["0", "10.000", "20.000", "30.000", "2026", "25.000,5"]);
  await shows(page.locator(".chart-legend > .number"), ["25.000,5 · 100\u00a0%"]);
  await set({ rows: [{ paid: 2000 }, { paid: 2026 }] });
  await shows(page.locator("td"), ["2000", "2026"]);
  await set({ rows: [{ paid: 2000 }, { paid: 4500 }] });
  await shows(page.locator("td"), ["2.000", "4.500"]);
  await set({ rows: [{ x: 0.1 + 0.2, y: 0.00003 }] });
  await shows(chart("bar").locator("text"), ["0", "0,00001", "0,00002", "0,00003", "0,3", "0,00003"]);
});

test("progress is 0% or 100% only if it is, and unknown without a value", async (t) => {
  const { page, plot } = await openFigures(t);
  await plot({ a: 0, b: 1, c: 999, d: 1000, e: 1500, f: null });
  await shows(page.locator(".progress-caption > :last-child"), ["0%", "<1%", ">99%", "100%", "150%", "–"]);
});

test("a missing value is a gap, and a numeric text is a value", async (t) => {
  const { page, plot, chart } = await openFigures(t);
  await plot({ a: 4, b: "6.50", c: null, d: 0, e: undefined, f: "n/a", g: 2 });
  for (const type of ["line", "bar", "area"]) {
    await shows(chart(type).locator(".chart-value"), ["4", "6.5", "0", "2"]);
    assert.equal(await chart(type).locator(".chart-mark").count(), 4);
  }
  assert.equal((await chart("line").locator(".chart-line").getAttribute("d")).match(/M/g).length, 3);
  assert.equal((await chart("area").locator(".chart-area").getAttribute("d")).match(/Z/g).length, 3);
  assert.match(await chart("line").locator("[role=img]").getAttribute("aria-label"), /c: no value; d: 0;/);
  const legend = ["4 · 32%", "6.5 · 52%", "no value", "0 · 0%", "no value", "no value", "2 · 16%"];
  await shows(page.locator(".chart-legend > .number"), legend);
  await assertAccessible(page, "charts with gaps");
});

test("a yKey that names nothing draws nothing, and is a problem", async (t) => {
  const { page, set } = await openFigures(t);
  await set({ rows: [{ x: "a", y: 1 }], yKey: "amuont" });
  await shows(page.locator(".chart-canvas"), Array(4).fill("No values"));
  await shows(page.locator(".problems"), /amuont/);
});

test("a pie never shows a part as the whole", async (t) => {
  const { page, set, plot, chart } = await openFigures(t);
  await plot({ Sales: 100, Refunds: -40 });
  await shows(chart("pie").locator(".chart-value"), ["100", "-40"]);
  await shows(chart("pie").locator(".hint"), /cannot show negative values/);
  assert.equal(await page.locator(".chart-slice").count(), 0);

  await set({ rows: Array.from({ length: 2500 }, (_, index) => ({ x: `Row ${index}`, y: index ? 1 : 2499 })) });
  await shows(page.locator(".chart-legend > .number").first(), "2,499 · 50%");
  await shows(chart("pie").locator(".hint"), "");
});

test("on a phone a legend is whole, and every value can be read without a hover", async (t) => {
  const { page, set, plot, chart } = await openFigures(t, PHONE);
  const names = ["Rent and service charges for the flat", "Groceries", "Travel", "Insurance", "Gifts", "Books", "Tea"];
  await plot(Object.fromEntries(names.map((name, index) => [name, 1234567.5 - index])));
  await shows(page.locator(".chart-legend > :nth-child(3n + 2)"), names);
  assert.deepEqual(await brokenTexts(page.locator(".chart-legend > .number"), ".chart"), []);
  const isCut = (box) => box.scrollWidth > box.clientWidth || box.scrollHeight > box.clientHeight + 1;
  for (const box of await chart("pie").locator(".chart-canvas, .chart-legend > span").all()) {
    assert.equal(await box.evaluate(isCut), false, await box.textContent());
  }

  const [readout, bars] = [chart("bar").locator(".chart-readout"), chart("bar").locator(".chart-mark")];
  await shows(readout, "Tea: 1,234,561.5");
  await bars.first().tap();
  const tooltip = chart("bar").locator(".tooltip");
  await shows(tooltip, `${names[0]} 1,234,567.5 `);
  assert.deepEqual(await brokenTexts(tooltip.locator(".number"), ".chart"), []);
  await page.keyboard.press("ArrowRight");
  await shows(tooltip, "Groceries 1,234,566.5 ");
  await set({ rows: [{ x: "Only", y: 3 }] });
  await becomes(() => bars.count(), 1);
  await shows(tooltip, "Only 3 ");
});

test("a table sorts numeric texts by value, and words as a dictionary does", async (t) => {
  const { page, plot } = await openFigures(t);
  await plot({ Zucker: "100.00", Äpfel: "9.05", birnen: "20.00", Ananas: "-3.50", Apfelsaft: "-12.00" });
  await button(page, "y").click();
  await shows(page.locator("td:nth-child(2)"), ["-12.00", "-3.50", "9.05", "20.00", "100.00"]);
  await button(page, "x").click();
  await shows(page.locator("td:first-child"), ["Ananas", "Äpfel", "Apfelsaft", "birnen", "Zucker"]);
});

test("a panel's locale and time zone count for more than the browser's", async (t) => {
  const [site, page] = await Promise.all([
    startSite(t, "panels/region.nxml"),
    newPage(t, browser, { locale: "en-US", timezoneId: "America/New_York" }),
  ]);
  await visit(site, page, "/p/region");
  await page.getByText("1.234,5", { exact: true }).waitFor();
  await page.getByText("5. März, 5:30").waitFor();
  assert.equal(await page.getByLabel("New amount").inputValue(), "1234,5");
  await page.getByLabel("New amount").fill("2,250");
  await page.keyboard.press("Tab");
  await page.getByText("2,25", { exact: true }).waitFor();
});
