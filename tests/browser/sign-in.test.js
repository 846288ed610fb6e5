// Who is at the pages of `serve --auth`.

import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";

import { ADMIN } from "../harness/server.js";
import { delayed, doubleClick, typeSlowly } from "./habits.js";
import {
  BROWSERS,
  assertAccessible,
  becomes,
  button,
  connectAgent,
  connection,
  field,
  metric,
  newPage,
  resume,
  shows,
  signIn,
  startSite,
  visit,
} from "./support.js";

const serve = (t) => startSite(t, ["panels/diary.nxml", "panels/shop.nxml"], { flags: ["--auth"] });
const viewer = (page) => page.locator(".viewer-name");
const days = (page) => page.locator(".list-item");
const entryOf = async (site, token) => (await (await connectAgent(site, token)).read("nexus://diary/state")).entry;

/** Through the server's own form. */
async function enter(page, url, token) {
  assert.equal((await page.goto(url)).status(), 401);
  await signIn(page, token);
  await shows(connection(page), "Live");
  return page;
}

async function openTab(beside, path) {
  const page = await beside.context().newPage();
  await page.goto(new URL(path, beside.url()).href);
  await shows(connection(page), "Live");
  return page;
}

/** What was on the page must have left it, and not only be out of sight. */
async function asksForToken(page, label = "Token") {
  await field(page, label).waitFor();
  await shows(connection(page), "Signed out");
  assert.equal(await page.locator(".view, .inspector, .panel-card, .approvals, dialog").count(), 0);
  await shows(viewer(page), "");
}

for (const [name, launch] of Object.entries(BROWSERS)) {
  describe(name, () => {
    let browser;
    before(async () => (browser = await launch()));
    after(() => browser.close());
    const audit = name === "chromium" ? assertAccessible : async () => {};

    test("a token opens the page that was asked for, as its caller", async (t) => {
      const [site, page] = [await serve(t), await newPage(t, browser)];
      const token = await site.token("ann", "diary__*");
      assert.equal((await page.goto(`${site.origin}/p/diary`)).status(), 401);
      await signIn(page, "wrong");
      await shows(page.getByRole("alert"), /unknown/);
      await signIn(page, token);
      await shows(viewer(page), "ann");
      await button(page, "Add").click();
      await shows(metric(page, "Count"), "1");
      assert.equal((await (await connectAgent(site, token)).read("nexus://diary/history"))[0].caller, "ann");
      assert.equal(await page.evaluate(() => document.cookie), "");
      assert.ok(await page.getByText("Read-only").isHidden());

      await visit(site, page, "/");
      await shows(page.locator(".panel-card h2"), ["Diary"]);
      await shows(viewer(page), "ann");
    });

    test("signing out in one tab empties all, and signing in again brings back what was typed", async (t) => {
      const [site, page] = [await serve(t), await newPage(t, browser)];
      const line = await delayed(t, site);
      await enter(page, `${line.origin}/p/diary`, ADMIN);
      const [list, approvals] = [await openTab(page, "/"), await openTab(page, "/approvals")];
      await page.bringToFront();
      await button(page, "Inspector").click();
      await typeSlowly(field(page, "Search"), "Tu");
      await shows(days(page), ["Tuesday"]);
      await button(page, "Find").click();
      await field(page.getByRole("dialog"), "text").fill("Half writ");

      await list.bringToFront();
      await doubleClick(list, button(list, "Sign out"));
      await asksForToken(page);
      await asksForToken(list);
      await asksForToken(approvals, "Admin token");
      await audit(list, "signed out");

      await signIn(list, "wrong");
      await shows(list.getByRole("alert"), /unknown/);
      await signIn(list, ADMIN);
      for (const tab of [list, approvals, page]) await shows(connection(tab), "Live");
      await shows(days(page), ["Tuesday"]);
      assert.equal(await field(page.getByRole("dialog"), "text").inputValue(), "Half writ");
    });

    test("what waits for the server is saved for the one who typed it, and for nobody else", async (t) => {
      const [site, page] = [await serve(t), await newPage(t, browser)];
      const [ann, bob] = [await site.token("ann", "*"), await site.token("bob", "*")];
      const line = await delayed(t, site);
      await enter(page, `${line.origin}/p/diary`, ann);
      await button(page, "Inspector").click();
      await page.getByRole("tab", { name: "Tools" }).click();
      await page.locator("summary", { hasText: "Finds days" }).click();
      await field(page, "text").fill("ann's question");
      await field(page, "Search").fill("Tu");
      await shows(days(page), ["Tuesday"]);
      const other = await page.context().newPage();

      /** Like a tab that sleeps, it does not reconnect until the sign-in that follows the restart is over. */
      async function typeWhileDown(text, token) {
        await page.bringToFront();
        await site.stop();
        await shows(connection(page), "Reconnecting…");
        await page.route(page.url(), (route) => route.abort());
        await typeSlowly(field(page, "Entry"), text);
        await resume(site);
        await other.bringToFront();
        await other.goto(`${line.origin}/sign-in`);
        await signIn(other, token);
        await shows(connection(other), "Live");
        await page.bringToFront();
        await page.unrouteAll();
        await shows(connection(page), "Live");
      }

      await typeWhileDown("my", ann);
      await becomes(() => entryOf(site, ann), "my");
      await shows(days(page), ["Tuesday"]);

      await typeWhileDown("PIN", bob);
      await shows(viewer(page), "bob");
      await shows(days(page), ["Monday", "Tuesday"]);
      const values = await page.locator("input, textarea").evaluateAll((all) => all.map(({ value }) => value));
      assert.equal(values.join(""), "");
      // Whatever had been queued would come before this.
      await button(page, "Add").click();
      await shows(metric(page, "Count"), "1");
      assert.deepEqual([await entryOf(site, ann), await entryOf(site, bob)], ["my", ""]);
    });

    test("a read-only token searches and calls what only reads, until it is revoked", async (t) => {
      const [site, page] = [await serve(t), await newPage(t, browser)];
      const line = await delayed(t, site);
      await enter(page, `${line.origin}/p/diary`, await site.token("cy", "*", "--read-only"));
      await page.getByText("Read-only", { exact: true }).waitFor();
      assert.ok(await button(page, "Add").isDisabled());
      assert.ok(!(await field(page, "Entry").isEditable()));
      assert.ok(await button(page, "Find").isEnabled());
      await typeSlowly(field(page, "Search"), "Mo");
      await shows(days(page), ["Monday"]);

      await button(page, "Inspector").click();
      await page.getByRole("tab", { name: "Tools" }).click();
      const tool = (description) => page.locator("details", { hasText: description });
      await tool("Adds one").locator("summary").click();
      await shows(tool("Adds one"), /read-only token cannot call/);
      assert.ok(await button(tool("Adds one"), "Call").isDisabled());
      await tool("Finds days").locator("summary").click();
      await field(page, "text").fill("Tue");
      await button(tool("Finds days"), "Call").click();
      await shows(tool("Finds days").getByRole("status"), /Succeeded.*Tuesday/s);
      await audit(page, "read-only");

      await site.succeeds("token", "revoke", "cy");
      await asksForToken(page);
      assert.equal((await page.reload()).status(), 401);
    });

    test("a token that was revoked while the server was down gets the form too", async (t) => {
      const [site, page] = [await serve(t), await newPage(t, browser)];
      await enter(page, site.origin, await site.token("ann", "*"));
      await site.stop();
      await shows(connection(page), "Reconnecting…");
      await button(page, "Sign out").click();
      await shows(page.getByRole("alert"), /may still be signed in/);
      await site.succeeds("token", "revoke", "ann");
      await resume(site);
      await asksForToken(page);
    });

    test("a token that is not for a page is told so, and can be changed there", async (t) => {
      const [site, page] = [await serve(t), await newPage(t, browser)];
      const narrow = await site.token("bot", "diary__add");
      await enter(page, `${site.origin}/p/diary`, ADMIN);
      const approvals = await openTab(page, "/approvals");
      await button(approvals, "Sign out").click();
      await signIn(approvals, narrow, "Admin token");
      await shows(approvals.getByRole("alert"), /not this server's admin token/);
      await page.bringToFront();
      await shows(connection(page), "No access");
      await shows(page.getByRole("alert"), /not for this page/);

      assert.equal((await page.goto(`${site.origin}/p/diary`)).status(), 403);
      await shows(page.getByRole("alert"), /token/);
      await signIn(page, ADMIN);
      await shows(viewer(page), "admin");
    });

    test("two servers on one host keep separate sessions", async (t) => {
      const [sites, page] = [[await serve(t), await serve(t)], await newPage(t, browser)];
      await enter(page, sites[0].origin, await sites[0].token("ann", "*"));
      const other = await enter(await page.context().newPage(), sites[1].origin, await sites[1].token("bob", "*"));
      await shows(viewer(other), "bob");
      await button(other, "Sign out").click();
      await asksForToken(other);
      assert.equal((await page.goto(`${sites[0].origin}/p/diary`)).status(), 200);
      await shows(viewer(page), "ann");
    });
  });
}

test("no page can be framed, or run a script that is not the server's", async (t) => {
  const site = await serve(t);
  for (const path of ["/", "/p/missing", "/approvals", "/sign-in"]) {
    const { headers } = await fetch(site.origin + path, { headers: { authorization: `Bearer ${ADMIN}` } });
    assert.equal(headers.get("x-frame-options"), "DENY");
    assert.match(headers.get("content-security-policy"), /^default-src 'none'; (script-src 'self'; )?(img-src data:; )?style-src .*frame-ancestors 'none'/);
  }
});
