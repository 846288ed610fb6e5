// The components that only show.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import { assertAccessible, becomes, button, launchChromium, newPage, shows, startSite, visit } from "./support.js";

const browser = await launchChromium();
after(() => browser.close());

async function openGallery(t) {
  const [site, page] = await Promise.all([startSite(t, "panels/gallery.nxml"), newPage(t, browser)]);
  return { page: await visit(site, page, "/p/gallery"), set: (keys) => site.agent.value("set", keys) };
}

test("every kind is drawn, styled under the CSP, and accessible", async (t) => {
  const { page } = await openGallery(t);
  await becomes(() => page.locator(".chart svg").count(), 4);
  await shows(page.locator(".custom-notice"), "Map is not shown: its module is missing, or has errors.");
  await page.getByText("Inside the map").waitFor();
  assert.equal(await page.getByRole("progressbar").getAttribute("aria-valuenow"), "40");
  const style = await page
    .locator(".text")
    .first()
    .evaluate((text) => {
      const { letterSpacing, fontSize } = getComputedStyle(text);
      return [letterSpacing, fontSize];
    });
  assert.deepEqual(style, ["2px", "24px"]);
  await assertAccessible(page, "gallery");
});

test("a table sorts up, down and back, and stays sorted as its data changes", async (t) => {
  const { page, set } = await openGallery(t);
  const table = page.getByRole("table", { name: "Prices" });
  const [names, sorted] = [table.locator("td:first-child"), table.locator("[aria-sort]")];
  for (const [order, ...expected] of [
    ["ascending", "Apple", "Pear", "Quince"],
    ["descending", "Quince", "Pear", "Apple"],
  ]) {
    await button(table, "Price").click();
    await shows(names, expected);
    assert.equal(await sorted.getAttribute("aria-sort"), order);
  }
  await set({
    rows: [
      { name: "Fig", price: 2 },
      { name: "Date", price: 30 },
    ],
  });
  await shows(names, ["Date", "Fig"]);
  await page.keyboard.press("Enter");
  await shows(names, ["Fig", "Date"]);
  await shows(sorted, []);
});

test("a long table is cut, sorts as a whole, and shows more on request", async (t) => {
  const { page, set } = await openGallery(t);
  await set({ rows: Array.from({ length: 1001 }, (_, price) => ({ name: `Row ${price}`, price })) });
  const rows = page.locator(".table tbody tr");
  await shows(page.locator(".more"), /1,000 of 1,001/);
  for (const order of ["ascending", "descending"]) {
    await page.locator(".sort", { hasText: "Price" }).click();
    await page.locator(`[aria-sort=${order}]`).waitFor();
  }
  await shows(rows.first().locator("td"), ["Row 1000", "1,000"]);
  await page.locator(".more > button").click();
  await becomes(() => rows.count(), 1001);
  await shows(page.locator(".more"), []);
});

test("Markdown keeps plain lines apart", async (t) => {
  const { page, set } = await openGallery(t);
  await set({ markdown: "Milk\nEggs\n\n- Tea,\n  green" });
  await becomes(() => page.locator(".markdown :is(p, li)").allInnerTexts(), ["Milk\nEggs", "Tea,\ngreen"]);
});

test("Markdown is formatted, without its HTML, its images or links that run code", async (t) => {
  const { page, set } = await openGallery(t);
  const markdown = page.locator(".markdown");
  await set({
    markdown: [
      "# Title",
      "- **bold** and `<code>`\n- [x] done",
      "<script>window.ran = true</script>",
      '<img src="/missing" onerror="window.ran = true"> ![picture](/missing)',
      "[bad](javascript:window.ran=true) [data](data:text/html,x) [good](https://docs.example/)",
    ].join("\n\n"),
  });
  await shows(markdown.locator("h1, strong, li code"), ["Title", "bold", "<code>"]);
  assert.ok(await markdown.getByRole("checkbox").isChecked());
  assert.equal(await markdown.locator("script, img, [onerror]").count(), 0);
  const links = await markdown.locator("[href]").evaluateAll((all) => all.map(({ href, rel }) => [href, rel]));
  assert.deepEqual(links, [["https://docs.example/", "noopener noreferrer"]]);
  assert.equal(await page.evaluate(() => window.ran), undefined);
});

test("text from the panel and from its state stays text", async (t) => {
  const { page, set } = await openGallery(t);
  const text = '<img src="/missing" onerror="window.ran = true">&amp;';
  await set({ text, rows: [{ name: text, price: 1 }] });
  await shows(page.locator(".toast p").first(), text);
  for (const place of [".text", ".metric-label", ".badge", ".table td", ".log-line > :last-child"]) {
    await shows(page.locator(".view").locator(place).first(), text);
  }
  assert.deepEqual([await page.title(), await page.locator("h1").textContent()], ["Gallery <b>", "Gallery <b>"]);
  assert.equal(await page.locator("b, [onerror]").count(), 0);
});
