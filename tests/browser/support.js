// Starts the binary in a scratch home, and opens its pages in a browser.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

import { chromium, firefox } from "playwright-core";

import { CLIENTS, Session } from "../clients/support.js";

/** Only a failure takes this long, or the first call on a machine, which compiles the engine. */
const PATIENCE_MS = 60_000;
const SDK = CLIENTS["client 2, modern"];

export const ADMIN = "the-token-of-the-admin";

export function launchChromium() {
  return chromium.launch({
    executablePath: process.env.CHROMIUM ?? assert.fail("set CHROMIUM to the browser's path, or use tests/browser/run"),
    args: ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
}

/**
 * The stock Firefox, over WebDriver BiDi, as Playwright's own protocol needs a patched build. It cannot emulate media,
 * which `assertAccessible` needs, and which Playwright from 1.65 on asks of it for every context.
 */
export function launchFirefox() {
  return firefox.launch({
    channel: "moz-firefox",
    executablePath: process.env.FIREFOX ?? assert.fail("set FIREFOX to the browser's path, or use tests/browser/run"),
    // Firefox then aborts rather than connect to any address but this machine's.
    env: { ...process.env, MOZ_DISABLE_NONLOCAL_CONNECTIONS: "1" },
    firefoxUserPrefs: {
      "network.dns.disabled": true,
      "network.trr.mode": 5,
      "network.proxy.type": 0,
      "network.captive-portal-service.enabled": false,
      "services.settings.server": "data:,#remote-settings-dummy/v1",
      "dom.push.connection.enabled": false,
      "dom.ipc.processPrelaunch.enabled": false,
      "ui.prefersReducedMotion": 1,
      // It would report its own guess as a violation by the sign-in form, which loads nothing.
      "browser.chrome.guess_favicon": false,
    },
  });
}

export const BROWSERS = { chromium: launchChromium, firefox: launchFirefox };

/** A server of copies of some panels, with a home of its own and an agent connected. It ends with the test. */
export class Site {
  #folder = mkdtempSync(join(tmpdir(), "nexus-browser-"));
  #args;
  #sessions = [];
  #stop = async () => {};
  origin = "http://127.0.0.1:0";

  /** With several files it serves their folder, so tools are named PANEL__TOOL. */
  static async start(test, files, { command = "serve", flags = ["--memory"] } = {}) {
    const site = new Site();
    const copies = [files].flat().map((file) => site.add(file));
    site.#args = [command, copies.length > 1 ? site.#folder : copies[0], ...flags];
    test.after(async () => {
      await site.stop();
      rmSync(site.#folder, { recursive: true });
    });
    await site.resume();
    return site;
  }

  add(file) {
    const copy = this.path(basename(file));
    copyFileSync(new URL(file, import.meta.url), copy);
    return copy;
  }

  path(name) {
    return join(this.#folder, name);
  }

  edit(name, before, after) {
    const text = readFileSync(this.path(name), "utf8");
    assert.ok(text.includes(before), `${name} lacks ${before}`);
    writeFileSync(this.path(name), text.replace(before, after));
  }

  get env() {
    return { ...process.env, NEXUS_HOME: this.path(".home"), NEXUS_ADMIN_TOKEN: ADMIN };
  }

  /** Runs a command in the server's home, and gives what it prints. */
  async nexus(...args) {
    const env = { ...this.env, HOME: this.#folder };
    return (await promisify(execFile)(process.env.NEXUS, args, { env })).stdout.trim();
  }

  /** Another agent, for as long as the server runs. */
  async connect(token) {
    const session = new Session(SDK, "claude");
    const requestInit = { headers: token ? { authorization: `Bearer ${token}` } : {} };
    await session.connect(new SDK.Http(new URL("/mcp", this.origin), { requestInit }));
    this.#sessions.push(session);
    return session;
  }

  /** Starts the server, at the address that it had before. */
  async resume() {
    const args = [...this.#args, "--http", new URL(this.origin).host];
    const server = spawn(process.env.NEXUS, args, { env: this.env, stdio: ["ignore", "ignore", "pipe"] });
    const closed = once(server, "close");
    this.#stop = () => (server.kill(), closed);
    const url = await new Promise((resolve, reject) => {
      const lines = [];
      createInterface(server.stderr).on("line", (line) => {
        lines.push(line);
        const [, url] = line.match(/serving MCP at (\S+)/) ?? [];
        if (url) resolve(new URL(url));
      });
      closed.then(() => reject(new Error(`the server ended:\n${lines.join("\n")}`)), reject);
    });
    this.origin = url.origin;
    this.agent = await this.connect(args.includes("--auth") && ADMIN);
  }

  async stop() {
    for (const session of this.#sessions.splice(0)) await session.client.close();
    await this.#stop();
  }

  state(panel) {
    return this.agent.read(`nexus://${panel}/state`);
  }

  /** Opens a path, and waits until it is live. */
  async open(page, path) {
    await page.goto(this.origin + path);
    await shows(connection(page), "Live");
    return page;
  }
}

/** Chromium logs each request that fails. For these, failing is how a page learns that it is cut off or signed out. */
function isExpectedFailure(message) {
  if (/^WebSocket connection to|net::ERR_(CONNECTION_|EMPTY_RESPONSE)/.test(message.text())) return true;
  const asked = /^http:\/\/[^/]+\/(p\/[^/]+|sign-in|approvals|v0\.1\/approvals.*)?$/;
  return message.text().startsWith("Failed to load resource") && asked.test(message.location().url);
}

/**
 * A page of its own. An uncaught error, a CSP violation or any other complaint in its console, or in that of another
 * tab of its context, fails the test.
 */
export async function newPage(test, browser, options = {}) {
  const context = await browser.newContext({ reducedMotion: "reduce", ...options });
  context.setDefaultTimeout(PATIENCE_MS);
  const complaints = [];
  context.on("weberror", (error) => complaints.push(error.error().stack));
  context.on("console", (message) => {
    if (message.type() !== "error" || isExpectedFailure(message)) return;
    complaints.push(`${message.text()} (${message.location().url})`);
  });
  test.after(() => context.close());
  // A hook that throws keeps later ones from running, so this one puts itself last.
  test.after(() => test.after(() => assert.deepEqual(complaints, [])));
  return context.newPage();
}

/** Waits until `read` gives what is expected: a value, or a text that matches. */
export async function becomes(read, expected) {
  const check = expected instanceof RegExp ? assert.match : assert.deepEqual;
  for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(20)) {
    const actual = await read();
    try {
      return check(actual, expected);
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** Waits for an element's text, or, given a list, for those of all that match. */
export function shows(locator, expected) {
  return becomes(() => (Array.isArray(expected) ? locator.allTextContents() : locator.textContent()), expected);
}

export const button = (scope, name) => scope.getByRole("button", { name, exact: true });
export const field = (scope, label) => scope.getByLabel(label, { exact: true });
export const metric = (scope, label) => scope.locator(".metric", { hasText: label }).locator(".metric-value");
export const connection = (page) => page.locator(".connection");
export const hasFocus = (locator) => locator.evaluate((element) => element === document.activeElement);

export async function signIn(page, token, label = "Token") {
  await field(page, label).fill(token);
  await button(page, "Sign in").click();
}

/** A web service on this machine. It closes with the test. */
export async function mockService(test, listener) {
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  test.after(() => server.close().closeAllConnections());
  const host = `127.0.0.1:${server.address().port}`;
  return { server, url: `http://${host}/`, flags: ["--memory", "--allow-net", host] };
}

const AXE = readFileSync(fileURLToPath(import.meta.resolve("axe-core/axe.min.js")), "utf8");

/** Fails on any serious or critical finding of axe-core's, in either theme. */
export async function assertAccessible(page, what, scope = "html") {
  if (await page.evaluate(() => !window.axe)) await page.evaluate(AXE);
  // Only colours differ between the themes.
  for (const [colorScheme, runOnly] of [["dark", ["color-contrast", "link-in-text-block"]], ["light"]]) {
    await page.emulateMedia({ colorScheme });
    await page.locator(`html[data-theme=${colorScheme}]`).waitFor();
    const options = { preload: false, resultTypes: ["violations"], ...(runOnly && { runOnly }) };
    const audit = async ([scope, options]) => (await window.axe.run(scope, options)).violations;
    const violations = await page.evaluate(audit, [scope, options]);
    const findings = violations
      .filter(({ impact }) => impact === "serious" || impact === "critical")
      .flatMap(({ id, nodes }) => nodes.map(({ html }) => `${what}, ${colorScheme}: ${id}: ${html}`));
    assert.deepEqual(findings, []);
  }
}
