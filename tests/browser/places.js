// Opens a panel in either place where a view runs, so that one test can cover both.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

import { build } from "esbuild";

import { CLIENTS, showingApps } from "../harness/mcp-client.js";
import { assertAccessible, visit } from "./support.js";

const entryPoints = [fileURLToPath(new URL("app-host.js", import.meta.url))];
const [hostScript] = (await build({ entryPoints, bundle: true, write: false })).outputFiles;
const AXE = readFileSync(fileURLToPath(import.meta.resolve("axe-core/axe.min.js")), "utf8");

/** Each gives the frame that has the `view`, and ways to `audit` it and to `setTheme`. */
export const PLACES = { "on a page": openPage, "in an App": openApp };

export async function openPage(site, page, panel) {
  await visit(site, page, `/p/${panel}`);
  const setTheme = (colorScheme) => page.emulateMedia({ colorScheme });
  return { view: page.mainFrame(), isApp: false, setTheme, audit: (what) => assertAccessible(page, what) };
}

/** Makes a page an MCP host that shows `app`, which is for `showApp` in app-host.js. Gives the App's frame. */
export async function hostApp(page, callTool, app) {
  await page.exposeFunction("callTool", ({ name, arguments: input }) => callTool({ name, arguments: input }));
  await page.addScriptTag({ content: hostScript.text });
  await page.evaluate((app) => window.showApp(app), app);
  return (await page.locator("iframe").elementHandle()).contentFrame();
}

/** After a restart of the site, `connect` gives the host a new client. */
export async function openApp(site, page, panel, host = {}) {
  let client;
  const connect = async () => ({ client } = await site.as(undefined, showingApps(CLIENTS["client 2, modern"]), "/mcp", "host"));
  await connect();
  const [{ text: html, _meta }] = (await client.readResource({ uri: `ui://${panel}/view` })).contents;
  const view = await hostApp(page, (request) => client.callTool(request), { html, input: {}, csp: _meta.ui.csp, ...host });
  await view.locator(".view > .column").waitFor();
  // The host gives the frame its height a moment later, and until then the mouse would miss most of the view.
  await view.waitForFunction(() => document.documentElement.scrollHeight <= innerHeight + 1);

  async function setTheme(theme) {
    await page.evaluate((theme) => window.bridge.sendHostContextChange({ theme }), theme);
    await view.locator(`html[data-theme=${theme}]`).waitFor();
  }
  async function audit(what) {
    await view.evaluate(AXE);
    for (const theme of ["dark", "light"]) {
      await setTheme(theme);
      const { violations } = await view.evaluate(() => window.axe.run({ preload: false, iframes: false }));
      const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
      const findings = serious.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${what}, ${theme}: ${id}: ${html}`));
      assert.deepEqual(findings, []);
    }
  }
  return { view, isApp: true, setTheme, audit, connect };
}

/** What the App has asked of its host: `messages`, `contexts` or `downloads`. */
export const asked = (page, kind) => page.evaluate((kind) => window.asked[kind], kind);
