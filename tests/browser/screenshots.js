// Draws each panel in panels/, for a person to look over: `tests/browser/run screenshots.js FOLDER`, with a full path.
// docs/images/tasks.png is its tasks-light.png.

import assert from "node:assert/strict";
import { join } from "node:path";

import { EXAMPLES, serveExamples } from "./examples.js";
import { launchChromium, newPage } from "./support.js";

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
      await site.open(page, panel ? `/p/${panel}` : "/");
      await page.screenshot({ path: join(folder, `${panel || "list"}-${look}.png`), fullPage: true });
    }
  }
} finally {
  for (const cleanup of cleanups) await cleanup();
  await browser.close();
}
