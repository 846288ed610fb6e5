// The approvals page, over requests that the command line makes.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";

import { CLIENTS } from "../harness/mcp-client.js";
import { ADMIN } from "../harness/server.js";
import { delayed, doubleClick, typeSlowly } from "./habits.js";
import {
  assertAccessible,
  becomes,
  button,
  connectAgent,
  connection,
  field,
  hasFocus,
  launchChromium,
  newPage,
  resume,
  shows,
  signIn,
  startSite,
  visit,
} from "./support.js";

const browser = await launchChromium();
after(() => browser.close());

const TASKS = fileURLToPath(new URL("../../panels/tasks.nxml", import.meta.url));

/** A server, and its approvals page, which asks for a token. */
async function start(t, { flags = [], ...options } = {}) {
  const site = await startSite(t, ["panels/diary.nxml", "panels/shop.nxml"], { flags });
  const page = await newPage(t, browser, options);
  assert.equal((await page.goto(`${site.origin}/approvals`)).status(), 401);
  return { site, page };
}

const unlock = (page, token = ADMIN) => signIn(page, token, "Admin token");

/** Queues an API of one operation, which is never called. */
function introspectApi(site, name, { operationId = "forecast", description = "Today's forecast", flags = [] } = {}) {
  const parameters = [{ name: "city", in: "query", schema: { type: "string" } }];
  const spec = {
    openapi: "3.0.3",
    info: { title: name, version: "1" },
    servers: [{ url: site.origin }],
    security: flags.length ? [{ key: [] }] : [],
    components: { securitySchemes: { key: { type: "http", scheme: "bearer" } } },
    paths: { "/forecast": { get: { operationId, description, parameters, responses: {} } } },
  };
  return site.json("introspect", site.write(`${name}.json`, spec), ...flags);
}

const card = (page, name) => page.getByRole("article", { name, exact: true });
const fact = (scope, name) => scope.locator(`dt:text-is("${name}") + dd`);
const pendingTitles = (page) => page.locator("#pending h3");

test("it asks for the admin token once for all tabs, and its script keeps none", async (t) => {
  const { site, page } = await start(t);
  await becomes(() => hasFocus(field(page, "Admin token")), true);
  for (const wrong of ["another", "t\u2026ken"]) {
    await unlock(page, wrong);
    await shows(page.getByRole("alert"), /unknown/);
  }
  await assertAccessible(page, "signed out");

  await unlock(page, ` ${ADMIN} `);
  await page.getByText("No request is pending").waitFor();
  await shows(page.locator(".viewer-name"), "admin");
  assert.deepEqual(await page.evaluate(() => [localStorage.length, sessionStorage.length, document.cookie]), [0, 0, ""]);

  // Without --auth, the other pages are nobody's.
  const other = await visit(site, await page.context().newPage(), "/");
  await shows(other.locator(".viewer-name"), "browser");
  assert.equal(await button(other, "Sign out").count(), 0);
  await visit(site, other, "/approvals");
  await button(other, "Sign out").click();
  await field(page, "Admin token").waitFor();
  assert.equal((await page.reload()).status(), 401);
});

test("the list of panels links to pending requests, and a double click decides only one", async (t) => {
  const { site, page } = await start(t);
  const { origin } = await delayed(t, site);
  await page.goto(origin);
  await introspectApi(site, "weather");
  await page.getByRole("link", { name: "1 request waits for approval" }).waitFor();
  await introspectApi(site, "tides");
  await page.getByRole("link", { name: "2 requests wait for approval" }).click();
  await unlock(page);

  const approve = button(card(page, "Add the server weather"), "Approve");
  await approve.click({ trial: true });
  await doubleClick(page, approve, 400);
  await shows(pendingTitles(page), ["Add the server tides"]);
  await typeSlowly(field(page, "Reason for rejecting"), "No");
  await doubleClick(page, button(page, "Reject"));
  await shows(page.locator("#closed summary"), ["Add the server tides rejected", "Add the server weather approved"]);
  await shows(page.locator("#outcome"), "Add the server tides: rejected.");
});

const forecast = (host, title = "Forecast") => `<NexusPanel id="forecast" title="${title}">
  <Logic>
    <Extension name="nexus.http" hosts="${host}" />
    <Tool name="today" description="Is never called.">
      <Handler capabilities="ext:http">return $ext.http.get("https://${host}/");</Handler>
    </Tool>
  </Logic>
</NexusPanel>
`;

test("a replacement shows what changes against what runs now, the grants, and who asked", async (t) => {
  const { site, page } = await start(t, { flags: ["--auth", "--author"], viewport: { width: 360, height: 700 } });
  const ann = await connectAgent(site, await site.token("ann", "*"));
  await signIn(page, ADMIN);
  await ann.value("nexus_put", { source: forecast("old.example.com") });
  const first = card(page, "Add the panel forecast");
  await shows(fact(first, "Asked by"), /ann, [^N]*$/);
  assert.equal(await fact(first, "Changes").count(), 0);
  await button(first, "Approve").click();
  await shows(pendingTitles(page), []);

  const source = forecast("new.example.com", "Fore\u200Bcast");
  await ann.value("nexus_put", { source });
  const second = card(page, "Replace the panel forecast");
  await shows(fact(second, "Gains").locator("li"), ["host new.example.com"]);
  await shows(fact(second, "Loses").locator("li"), ["host old.example.com"]);
  await shows(second.locator(".diff del").first(), '-<NexusPanel id="forecast" title="Forecast">\n');
  await shows(second.locator(".diff ins").first(), '+<NexusPanel id="forecast" title="ForeU+200Bcast">\n');
  await shows(fact(second, "Source").locator("pre"), source.replace("\u200B", "U+200B"));
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  await assertAccessible(page, "replacement");

  await field(second, "Reason for rejecting").fill("Too late");
  site.edit("project/ws/forecast.nxml", 'title="Forecast"', 'title="Outlook"');
  await shows(second.locator(".diff del").first(), /Outlook/);
  assert.equal(await field(second, "Reason for rejecting").inputValue(), "Too late");
});

test("a server that replaces another shows the grants that it gains", async (t) => {
  const { site, page } = await start(t);
  await site.succeeds("approvals", "approve", (await introspectApi(site, "weather")).approval_id);
  await introspectApi(site, "weather", { operationId: "warnings" });
  await unlock(page);
  const request = card(page, "Replace the server weather");
  await shows(fact(request, "Gains"), "tool warnings");
  await shows(fact(request, "Loses"), "tool forecast");
  await shows(fact(request, "Changes"), "The target is the same as now.");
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
  assert.equal((await site.json("approvals", "show", staged.approval_id)).status, "approved");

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
  await site.json("introspect", TASKS);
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
  const agent = await site.serve([], CLIENTS["client 2, modern"], "claude");
  const target = `${site.path("missing")} "two words"`;
  await agent.value("nexus_request", { target, name: "missing" }).finally(() => agent.client.close());

  const request = card(page, "Look at missing");
  await shows(fact(request, "Command"), target);
  await shows(fact(request, "Asked by"), /^agent:claude.*Not verified/);
  await button(request, "Approve").click();
  await shows(request.getByRole("alert"), /cannot be introspected/);

  await site.stop();
  await shows(connection(page), "Reconnecting…");
  await shows(page.locator("#problem"), /does not answer/);
  await resume(site);
  await shows(page.locator("#problem"), "");
  await button(request, "Reject").click();
  await shows(pendingTitles(page), []);
});
