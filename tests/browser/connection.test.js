// A page tells a quiet server from a lost one.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import { delayed, typeSlowly } from "./habits.js";
import { becomes, connection, field, launchChromium, newPage, shows, startSite, visit } from "./support.js";

const browser = await launchChromium();
after(() => browser.close());

test("a silent server is not live, a quiet one is, and what was typed into the silence is saved", async (t) => {
  const site = await startSite(t, "panels/shop.nxml");
  const line = await delayed(t, site);
  const quiet = await newPage(t, browser);
  let sockets = 0;
  quiet.on("websocket", () => sockets++);
  await visit(site, quiet, "/p/shop");
  const [list, page] = [await newPage(t, browser), await newPage(t, browser)];
  await Promise.all([list.goto(line.origin), page.goto(`${line.origin}/p/shop`)]);
  for (const each of [list, page]) await shows(connection(each), "Live");

  line.silence();
  await typeSlowly(field(page, "Note"), "Hello");
  for (const each of [list, page]) await shows(connection(each), "Reconnecting…");
  line.restore();
  for (const each of [list, page]) await shows(connection(each), "Live");
  await becomes(async () => (await site.agent.state("shop")).note, "Hello");
  await becomes(() => field(quiet, "Note").inputValue(), "Hello");
  assert.equal(sockets, 1);
});
