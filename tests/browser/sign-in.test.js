// Signing in to the pages of `serve --auth`.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import { ADMIN, Node } from "../teams/support.js";
import { assertAccessible, becomes, button, field, launchChromium, metric, newPage, shows } from "./support.js";

const browser = await launchChromium();
after(() => browser.close());

async function start(t, path) {
  const [node, page] = [await new Node(t).up(), await newPage(t, browser)];
  // Chromium logs each refusal, and the form itself comes with one.
  const [complain] = page.listeners("console");
  page.off("console", complain).on("console", (message) => message.text().startsWith("Failed to load resource") || complain(message));
  assert.equal((await page.goto(node.origin + path)).status(), 401);
  return { node, page };
}

async function signIn(page, token) {
  await field(page, "Token").fill(token);
  await button(page, "Sign in").click();
}

test("a token opens the page that was asked for, as its caller, until one signs out", async (t) => {
  const { node, page } = await start(t, "/p/mine");
  const token = await node.token("ann", "mine__*");
  await signIn(page, "wrong");
  await shows(page.getByRole("alert"), /unknown/);
  await signIn(page, token);
  await shows(page.locator(".connection"), "Live");
  await button(page, "Add").click();
  await shows(metric(page, "Count"), "1");
  assert.equal((await (await node.as(token)).read("nexus://mine/history"))[0].caller, "ann");
  assert.equal(await page.evaluate(() => document.cookie), "");

  await page.goto(node.origin);
  await becomes(() => page.locator("body").innerText(), /mine/);
  assert.doesNotMatch(await page.locator("body").innerText(), /vault/);
  await page.goto(`${node.origin}/sign-in`);
  await Promise.all([page.waitForURL(`${node.origin}/`), button(page, "Sign out").click()]);
  assert.equal((await page.goto(`${node.origin}/p/mine`)).status(), 401);
});

test("a read-only page follows and refuses, and stops at a revocation", async (t) => {
  const { node, page } = await start(t, "/p/open");
  await signIn(page, await node.token("cy", "*", "--read-only"));
  await shows(page.locator(".connection"), "Live");
  await button(page, "Add").click();
  await becomes(() => page.locator("body").innerText(), /read-only|only read/i);
  await (await node.as(ADMIN)).gives("open__add");
  await shows(metric(page, "Count"), "1");
  await node.succeeds("token", "revoke", "cy");
  await becomes(() => page.locator(".connection", { hasText: "Live" }).count(), 0);
  assert.equal((await page.reload()).status(), 401);
});

test("the approvals page can be reached with the admin token", async (t) => {
  const { page } = await start(t, "/approvals");
  await signIn(page, ADMIN);
  await field(page, "Admin token").fill(ADMIN);
  await button(page, "Unlock").click();
  await field(page, "Admin token").waitFor({ state: "hidden" });
  await assertAccessible(page, "approvals");
});

test("no page can be framed, or run a script that is not the server's", async (t) => {
  const node = await new Node(t).up();
  for (const path of ["/", "/p/missing", "/approvals", "/sign-in"]) {
    const { headers } = await fetch(node.origin + path, { headers: { authorization: `Bearer ${ADMIN}` } });
    assert.equal(headers.get("x-frame-options"), "DENY");
    assert.match(headers.get("content-security-policy"), /^default-src 'none'; (script-src 'self'; )?style-src .*frame-ancestors 'none'/);
  }
});
