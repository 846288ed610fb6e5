// What a person types is never lost or changed.

import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";

import { delayed, openDelayed, typeSlowly } from "./habits.js";
import { BROWSERS, becomes, button, field, hasFocus, newPage, resume, shows, startSite } from "./support.js";

const refusal = (page) => page.locator(".refusal").getByRole("alert");

for (const [name, launch] of Object.entries(BROWSERS)) {
  describe(name, () => {
    let browser;
    before(async () => (browser = await launch()));
    after(() => browser.close());

    async function start(t, { delayMs = 0, flags, locale = "en-US" } = {}) {
      const [site, page] = await Promise.all([
        startSite(t, "panels/typing.nxml", { flags }),
        newPage(t, browser, { locale }),
      ]);
      await openDelayed(t, site, page, "typing", delayMs);
      const holds = (key, expected) => becomes(async () => (await site.agent.state("typing"))[key], expected);
      return { site, page, holds };
    }

    test("a number that is typed slowly is stored as it is written", async (t) => {
      const { page, holds } = await start(t, { delayMs: 250 });
      const price = field(page, "Price");
      await price.clear();
      await typeSlowly(price, "2.");
      await holds("price", 2);
      await typeSlowly(price, "05");
      await holds("price", 2.05);
      assert.equal(await price.inputValue(), "2.05");
    });

    for (const [locale, read, refused] of [
      [
        "en-US",
        { "12,50": 12.5, "1,234.56": 1234.56, 1.234: 1.234, "-1 234 567": -1234567 },
        ["1,234", "1,23,4", "2 kg"],
      ],
      ["de-DE", { "1.234,56": 1234.56, 2.05: 2.05, "1,234": 1.234 }, ["1.234", "12345678901234567891", "1e999"]],
    ]) {
      test(`${locale}: a number is read as it was meant, or refused at its field`, async (t) => {
        const { page, holds } = await start(t, { locale });
        const price = field(page, "Price");
        for (const [text, number] of [...Object.entries(read), ["0,5", 0.5]]) {
          await price.fill(text);
          await price.blur();
          await holds("price", number);
        }
        for (const text of refused) {
          await price.fill(text);
          await price.blur();
          await shows(refusal(page), /two ways|Enter a number|too many digits/);
          assert.equal(await price.inputValue(), text);
          await button(page, "Restore").click();
          assert.equal(await price.inputValue(), (0.5).toLocaleString(locale));
        }
        await holds("price", 0.5);
      });
    }

    test("a refused number leaves no part of itself stored, and nothing acts on the old one meanwhile", async (t) => {
      const { page, holds } = await start(t, { delayMs: 250 });
      const percent = field(page, "Percent");
      await percent.selectText();
      await typeSlowly(percent, "15");
      await holds("percent", 15);
      await typeSlowly(percent, "0");
      await shows(refusal(page), /at most 100/);
      await holds("percent", 40);
      await button(page, "Apply").click();
      await page.getByText("Nothing was done.").waitFor();
      assert.deepEqual([await percent.inputValue(), await percent.getAttribute("aria-invalid")], ["150", "true"]);

      await percent.fill("50");
      await button(page, "Apply").click();
      await holds("items", ["50%"]);
    });

    test("one run of typing is one step of undo", async (t) => {
      const { page, holds } = await start(t);
      for (const [text, whole] of [
        ["tea", "tea"],
        ["pot", "teapot"],
      ]) {
        await field(page, "Note").press("End");
        await typeSlowly(field(page, "Note"), text);
        await field(page, "Note").blur();
        await holds("note", whole);
      }
      await button(page, "Inspector").click();
      await page.getByRole("tab", { name: "History" }).click();
      await button(page, "Undo").first().click();
      await holds("note", "tea");
    });

    test("entries that are typed ahead of the answers stay apart", async (t) => {
      const { page, holds } = await start(t, { delayMs: 250 });
      const items = [];
      for (const label of ["Own", "Shared", "Unbound"]) {
        await field(page, label).focus();
        await page.keyboard.type("tea\njam\njam\n", { delay: 30 });
        items.push("tea", "jam", "jam");
        await holds("items", items);
        await becomes(() => field(page, label).inputValue(), "");
      }
    });

    test("what is typed behind an entry that fails is kept, and not entered with it", async (t) => {
      const [site, page] = await Promise.all([startSite(t, "panels/typing.nxml"), newPage(t, browser)]);
      const network = await delayed(t, site, 0);
      await page.goto(`${network.origin}/p/typing`);
      await field(page, "Own").focus();
      network.silence();
      await page.keyboard.type("mud\njam\n");
      network.restore();
      await page.getByText("Nobody wants mud.").waitFor();
      await button(page, "Apply").click();
      await becomes(async () => (await site.agent.state("typing")).items, ["40%"]);
      assert.equal(await field(page, "Own").inputValue(), "mudjam");
    });

    test("typing, its cursor and an open form outlast edits of the panel", async (t) => {
      const [site, page] = await Promise.all([
        startSite(t, "panels/typing.nxml", { command: "dev" }),
        newPage(t, browser),
      ]);
      const network = await delayed(t, site);
      await page.goto(`${network.origin}/p/typing`);
      const edit = async (before, after, sign) => {
        site.edit("project/ws/typing.nxml", before, after);
        await becomes(
          async () => (await site.agent.client.readResource({ uri: "nexus://typing/view" })).contents[0].text,
          sign,
        );
      };
      const note = field(page, "Note");
      await field(page, "Own").fill("Kept");
      await note.focus();
      // What is typed now reaches the server only after the edit, with the address that it had before.
      network.silence();
      await typeSlowly(note, "Hlo");
      for (const key of ["ArrowLeft", "ArrowLeft"]) await note.press(key);
      const input = '<Input label="Note" bind="$state.note" />';
      await edit(input, `<Text>Second edition</Text><Card>${input}</Card>`, /Second/);
      network.restore();
      await page.getByText("Second edition").waitFor();
      assert.ok(await hasFocus(note));
      await page.keyboard.type("el");
      await becomes(async () => (await site.agent.state("typing")).note, "Hello");
      assert.equal(await field(page, "Own").inputValue(), "Kept");

      await button(page, "Add another").click();
      await field(page, "name").fill("figs");
      await edit("First edition</Text>", "Third edition</Text><Text>More</Text>", /Third/);
      await button(page, "Submit").click();
      await becomes(async () => (await site.agent.state("typing")).items, ["figs"]);
      assert.deepEqual(await page.locator(".toast").allTextContents(), []);
    });

    test("a half-written form outlasts Escape and a disconnection, but not Cancel", async (t) => {
      const { site, page, holds } = await start(t, { flags: [] });
      const [open, text] = [button(page, "Add another"), field(page, "name")];
      await open.click();
      await text.fill("mistake");
      await button(page, "Cancel").click();
      await open.click();
      await typeSlowly(text, "fig");
      await page.keyboard.press("Escape");
      await text.waitFor({ state: "detached" });
      await open.click();
      assert.equal(await text.inputValue(), "fig");

      await site.stop();
      await shows(page.locator(".connection"), "Reconnecting…");
      await button(page, "Submit").click();
      await page.getByText("Not connected").waitFor();
      await resume(site);
      await shows(page.locator(".connection"), "Live");
      await button(page, "Submit").click();
      await holds("items", ["fig"]);
    });
  });
}
