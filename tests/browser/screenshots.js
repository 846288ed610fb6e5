// Draws each panel in panels/, for a person to look over: `tests/run browser screenshots.js FOLDER`, with a full path.
// docs/images has its tasks-light.png, as tasks.png, and its tally.png, which shows the README's panel.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { EXAMPLES, serveExamples } from "./examples.js";
import { launchChromium, newPage, startSite, visit } from "./support.js";

const LOOKS = {
  light: { colorScheme: "light", viewport: { width: 1100, height: 640 } },
  dark: { colorScheme: "dark", viewport: { width: 1100, height: 640 } },
  phone: { colorScheme: "light", viewport: { width: 375, height: 700 }, hasTouch: true, isMobile: true },
};

const folder = process.argv[2] ?? assert.fail("name a folder for the pictures");
const cleanups = [];
const scope = { after: (cleanup) => cleanups.push(cleanup) };
const browser = await launchChromium();
try {
  const { site, fill } = await serveExamples(scope);
  for (const panel of EXAMPLES) await fill(panel);
  for (const [look, options] of Object.entries(LOOKS)) {
    const page = await newPage(scope, browser, options);
    for (const panel of ["", ...EXAMPLES]) {
      await visit(site, page, panel ? `/p/${panel}` : "/");
      await page.screenshot({ path: join(folder, `${panel || "list"}-${look}.png`), fullPage: true });
    }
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
