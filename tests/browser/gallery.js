// Draws the pictures of docs/reference/generated/components.md, one for each part of docs/gallery.nxml:
// `tests/run browser gallery.js`.

import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

import { button, launchChromium, newPage, startSite, visit } from "./support.js";

const GALLERY = "../../docs/gallery.nxml";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const cleanups = [];
const scope = { after: (cleanup) => cleanups.push(cleanup) };
const browser = await launchChromium();
try {
  const site = await startSite(scope, GALLERY);
  const page = await newPage(scope, browser, { colorScheme: "light", viewport: { width: 760, height: 900 } });
  await visit(site, page, "/p/gallery");
  await page.frameLocator("iframe").getByText("☆").waitFor();
  for (const [, id] of readFileSync(here(GALLERY), "utf8").matchAll(/<(?:Card|Container) id="(\w+)"/g)) {
    if (id === "dialog") await button(page, "New order").click();
    const part = id === "dialog" ? page.getByRole("dialog") : page.locator(`[data-id="${id}"]`);
    await page.mouse.move(0, 0);
    await part.screenshot({ path: here(`../../docs/images/gallery-${id}.png`) });
    await page.keyboard.press("Escape");
  }
} finally {
  for (const cleanup of cleanups) await cleanup();
  await browser.close();
}
