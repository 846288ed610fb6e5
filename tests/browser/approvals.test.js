// The approvals page, over requests that the command line makes.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

import { CLIENTS, Session } from "../clients/support.js";
import { Site, assertAccessible, becomes, button, field, hasFocus, launchChromium, newPage, shows } from "./support.js";

const browser = await launchChromium();
after(() => browser.close());

const TOKEN = "the-admin-token";
process.env.NEXUS_ADMIN_TOKEN = TOKEN;
const TASKS = fileURLToPath(new URL("../../panels/tasks.nxml", import.meta.url));
const SOURCES = ["mcp_registry", "npm", "github", "apis_guru", "web_search", "llm_suggest", "mdns"];

/** A server, and its approvals page, still locked. Nothing here searches, and no source could be reached. */
async function start(t, options) {
  const site = await Site.start(t, "../../panels/counter.nxml", { flags: [] });
  const switches = SOURCES.map((source) => `${source} = false\n`).join("");
  writeFileSync(site.path(".home/config.toml"), `[server_discovery_pipeline.sources]\n${switches}`);

  const page = await newPage(t, browser, options);
  // Chromium logs each refusal, and the page itself comes with one.
  const [complain] = page.listeners("console");
  const isRefusal = (message) => message.text().startsWith("Failed to load resource");
  page.off("console", complain).on("console", (message) => isRefusal(message) || complain(message));
  assert.equal((await page.goto(`${site.origin}/approvals`)).status(), 401);
  return { site, page };
}

async function unlock(page, token = TOKEN) {
  await field(page, "Admin token").fill(token);
  await button(page, "Unlock").click();
}

async function nexus(site, ...args) {
  const env = { ...process.env, HOME: site.path("."), NEXUS_HOME: site.path(".home") };
  return JSON.parse((await promisify(execFile)(process.env.NEXUS, [...args, "--json"], { env })).stdout);
}

/** Queues an API of one operation, which is never called. */
function introspectApi(site, name, { description = "Today's forecast", flags = [] } = {}) {
  const parameters = [{ name: "city", in: "query", schema: { type: "string" } }];
  const spec = {
    openapi: "3.0.3",
    info: { title: name, version: "1" },
    servers: [{ url: site.origin }],
    security: flags.length ? [{ key: [] }] : [],
    components: { securitySchemes: { key: { type: "http", scheme: "bearer" } } },
    paths: { "/forecast": { get: { operationId: "forecast", description, parameters, responses: {} } } },
  };
  writeFileSync(site.path(`${name}.json`), JSON.stringify(spec));
  return nexus(site, "introspect", site.path(`${name}.json`), ...flags);
}

const card = (page, name) => page.getByRole("article", { name, exact: true });
const fact = (scope, name) => scope.locator(`dt:text-is("${name}") + dd`);
const pendingTitles = (page) => page.locator("#pending h3");

test("it asks for the admin token, and keeps it for the tab until it is locked", async (t) => {
  const { page } = await start(t);
  await becomes(() => hasFocus(field(page, "Admin token")), true);
  await unlock(page, "another");
  await shows(page.locator("#problem"), /not this server's admin token/);
  await unlock(page, "t\u2026ken");
  await shows(page.locator("#problem"), /only ASCII/);
  await assertAccessible(page, "locked");

  await unlock(page, ` ${TOKEN} `);
  await page.getByText("No request is pending").waitFor();
  await page.reload();
  await page.getByText("No request is pending").waitFor();
  assert.equal(await page.evaluate(() => localStorage.length), 0);

  await button(page, "Lock").click();
  await page.reload();
  await field(page, "Admin token").waitFor();
  assert.equal(await page.evaluate(() => sessionStorage.length), 0);
});

test("requests appear by themselves, and are approved or rejected with a reason", async (t) => {
  const { site, page } = await start(t);
  await unlock(page);
  const staged = await introspectApi(site, "weather", { flags: ["--auth-env", "WEATHER_KEY"] });
  await shows(pendingTitles(page), ["Add the server weather", "Give a secret to weather"]);
  const [server, secret] = [card(page, "Add the server weather"), card(page, "Give a secret to weather")];
  await shows(server.locator(".badge"), "medium risk");
  await shows(fact(server, "Reasons"), /on this machine/);
  await shows(fact(server, "Hosts"), new URL(site.origin).host);
  await shows(fact(secret, "Secrets"), "WEATHER_KEY");
  await server.locator("summary", { hasText: "forecast" }).click();
  await shows(server.locator(".tool pre"), /"inputSchema".*"city"/s);
  await assertAccessible(page, "pending");

  // A refresh takes neither the focus nor what was typed.
  await field(secret, "Reason for rejecting").fill("Not my key");
  await introspectApi(site, "tides");
  await card(page, "Add the server tides").waitFor();
  await page.keyboard.press("Enter");
  await shows(page.locator("#outcome"), "Give a secret to weather: rejected.");

  await shows(pendingTitles(page), ["Add the server weather", "Add the server tides"]);
  await button(server, "Approve").click();
  await shows(pendingTitles(page), ["Add the server tides"]);
  assert.ok(await hasFocus(page.getByRole("heading", { name: "Pending" })));
  assert.equal((await nexus(site, "approvals", "show", staged.approval_id)).status, "approved");

  const closed = page.locator("#closed summary");
  await shows(closed, ["Add the server weather approved", "Give a secret to weather rejected"]);
  await closed.last().click();
  await shows(fact(page, "Because"), "Not my key");
  await assertAccessible(page, "decided");
});

test("strangers' text stays text, and what is invisible in it is shown", async (t) => {
  const { site, page } = await start(t, { viewport: { width: 360, height: 700 } });
  const description = `<img src=x> a\u202Eb\u200Bc\u{E0041} ${"long".repeat(100)}`;
  await introspectApi(site, "odd", { description });
  await nexus(site, "introspect", TASKS);
  await unlock(page);

  const odd = card(page, "Add the server odd");
  await shows(odd.locator(".badge"), "critical risk");
  await shows(odd.locator(".tool > p"), /<img src=x> aU\+202EbU\+200BcU\+E0041 long/);
  await shows(odd.locator(".tool pre mark"), ["U+202E", "U+200B", "U+E0041"]);
  assert.equal(await page.locator("main img").count(), 0);
  const source = readFileSync(TASKS, "utf8");
  await shows(fact(card(page, "Add the panel tasks"), "Source"), source);
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  await assertAccessible(page, "odd text");
});

test("an agent's command is shown exactly, and failures are shown where they belong", async (t) => {
  const { site, page } = await start(t);
  await unlock(page);
  // Only a workspace has the agents' tools.
  const SDK = CLIENTS["client 2, modern"];
  const env = { ...process.env, HOME: site.path("."), NEXUS_HOME: site.path(".home") };
  const agent = new Session(SDK, "claude");
  await agent.connect(new SDK.Stdio({ command: process.env.NEXUS, args: ["serve"], env, stderr: "ignore" }));
  const target = `${site.path("missing")} "two words"`;
  await agent.value("nexus_request", { target, name: "missing" }).finally(() => agent.client.close());

  const request = card(page, "Look at missing");
  await shows(fact(request, "Command"), target);
  await shows(fact(request, "Asked by"), /^agent:claude/);
  await button(request, "Approve").click();
  await shows(request.getByRole("alert"), /cannot be introspected/);

  await site.stop();
  await shows(page.locator(".connection"), "Reconnecting…");
  await shows(page.locator("#problem"), /does not answer/);
  await site.resume();
  await shows(page.locator("#problem"), "");
  await button(request, "Reject").click();
  await shows(pendingTitles(page), []);
});
