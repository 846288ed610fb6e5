// Draws each panel in panels/, for a person to look over: `tests/run browser screenshots.js FOLDER`, with a full path.
// The names of panels may follow it, to draw only those.
// docs/images has its tasks-light.png, as tasks.png, and its tally.png, which shows the README's panel.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { EXAMPLES, serveBusyDesk, serveExamples } from "./examples.js";
import { button, launchChromium, newPage, startSite, visit } from "./support.js";

const DESKTOP = { viewport: { width: 1100, height: 640 } };
const PHONE = { viewport: { width: 375, height: 700 }, hasTouch: true, isMobile: true };
const LOOKS = {
  light: { colorScheme: "light", ...DESKTOP },
  dark: { colorScheme: "dark", ...DESKTOP },
  phone: { colorScheme: "light", ...PHONE },
  "phone-dark": { colorScheme: "dark", ...PHONE },
};

const tab = (page, name) => page.getByRole("tab", { name }).click();
async function dialog(page, opener) {
  await button(page, opener).first().click();
  await page.getByRole("dialog").getByRole("textbox").first().waitFor();
}

/** What each panel shows after a click or two, in this order. */
const SCENES = {
  expenses: {
    shared: (page) => tab(page, "Shared"),
    import: (page) => tab(page, "Ledger").then(() => dialog(page, "Import")),
  },
  feeds: { subscriptions: (page) => tab(page, "Subscriptions") },
  flashcards: { cards: (page) => tab(page, "Cards") },
  notebook: { edit: (page) => dialog(page, "Edit") },
  tasks: { details: (page) => dialog(page, "Open") },
};

const [folder = assert.fail("name a folder for the pictures"), ...chosen] = process.argv.slice(2);
const panels = chosen.length ? chosen : EXAMPLES;
const cleanups = [];
const scope = { after: (cleanup) => cleanups.push(cleanup) };
const browser = await launchChromium();
try {
  const { site, fill } = await serveExamples(scope);
  for (const panel of panels) await fill(panel);
  const staff = panels.includes("desk") && (await serveBusyDesk(scope));
  for (const [look, options] of Object.entries(LOOKS)) {
    const page = await newPage(scope, browser, options);
    const draw = (name) =>
      page.screenshot({ path: join(folder, `${name}-${look}.png`), fullPage: !name.includes("-") });
    for (const panel of ["", ...panels]) {
      await visit(site, page, panel ? `/p/${panel}` : "/");
      if (panel === "monitor") await page.frameLocator("iframe").locator("canvas").waitFor();
      await draw(panel || "list");
      for (const [scene, reach] of Object.entries(SCENES[panel] ?? {})) {
        await reach(page);
        await draw(`${panel}-${scene}`);
      }
    }
    if (!staff) continue;
    await staff.enter(page);
    await draw("desk-staff");
    await page.getByText("#1 Charged twice").first().click();
    await button(page, "Reply").waitFor();
    await draw("desk-ticket");
  }
  const [, source] = readFileSync(new URL("../../README.md", import.meta.url), "utf8").split(/```(?:xml)?\n/);
  writeFileSync(join(folder, "tally.nxml"), source);
  const tally = await startSite(scope, join(folder, "tally.nxml"));
  for (let count = 0; count < 3; count++) await tally.agent.value("add");
  const small = await newPage(scope, browser, { viewport: { width: 420, height: 170 }, deviceScaleFactor: 2 });
  await (await visit(tally, small, "/p/tally")).screenshot({ path: join(folder, "tally.png") });
} finally {
  for (const cleanup of cleanups) await cleanup();
  await browser.close();
}
