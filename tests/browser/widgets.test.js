// Widgets, and what their frames keep them from, on a page and in an App.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import { PATIENCE_MS } from "../harness/eventually.js";
import { PLACES, asked } from "./places.js";
import { becomes, button, launchChromium, metric, mockService, newPage, shows, startSite } from "./support.js";

const browser = await launchChromium();
after(() => browser.close());

const frameOf = (view, title) => view.locator(`iframe[title="${title}"]`);
const bodyOf = (view, title) => frameOf(view, title).contentFrame().locator("#widget");
const heightOf = async (view, title) => (await frameOf(view, title).boundingBox()).height;

/** A mock service that notes the path of each request. */
async function listener(t) {
  const heard = [];
  const service = await mockService(t, ({ url }, response) => {
    heard.push(url);
    response.writeHead(200, { "access-control-allow-origin": "*" }).end("granted");
  });
  service.server.on("upgrade", ({ url }, socket) => (heard.push(url), socket.destroy()));
  return { ...service, heard };
}

for (const [where, place] of Object.entries(PLACES)) {
  test(`${where}, a widget gets props, emits, follows the theme, and outlasts moves, errors and edits`, async (t) => {
    const [site, page] = await Promise.all([startSite(t, "panels/widgets.nxml", { command: "dev" }), newPage(t, browser)]);
    const { view, isApp, audit, setTheme } = await place(site, page, "widgets", { capabilities: { message: {} } });
    const counter = bodyOf(view, "Counter");
    await button(counter, "At 0").click();
    await button(counter, "At 1").press("Enter");
    await shows(metric(view, "Count"), "2");
    await shows(bodyOf(view, "Fragile"), "Drawn for 2");
    assert.ok(await view.getByText("For agents").isHidden());

    // Even straight after a click outside it, the prompt of its tool goes nowhere.
    await metric(view, "Count").click();
    await counter.evaluate(() => {
      window.emit("unheard", 50);
      window.emit("click", { count: 51, padding: "x".repeat(300_000) });
      window.emit("click", { count: 52, broken: "\ud800" });
      window.emit("click", 3);
    });
    await button(counter, "At 3").waitFor();
    assert.equal(await view.locator(".toast, dialog").count(), 0);
    if (isApp) assert.deepEqual(await asked(page, "messages"), []);

    assert.equal(await heightOf(view, "Fragile"), 40);
    for (const [height, expected] of [[1e6, 4000], [120, 120]]) {
      await counter.evaluate((el, height) => (el.style.height = `${height}px`), height);
      await becomes(() => heightOf(view, "Counter"), expected);
    }
    for (const [theme, colour] of [["dark", "rgb(235, 236, 241)"], ["light", "rgb(26, 27, 35)"]]) {
      await setTheme(theme);
      await becomes(() => counter.evaluate((el) => getComputedStyle(el).color), colour);
    }

    await site.agent.value("reverse", {});
    await becomes(() => view.locator("iframe").last().getAttribute("title"), "Row a");
    for (const row of ["Row a", "Row b", "Row c"]) await shows(bodyOf(view, row), row);

    await site.agent.value("set", { count: 13 });
    await view.getByText("Fragile is not shown: unlucky").waitFor();
    await view.getByText("In its place").waitFor();
    await audit("widgets");
    await site.agent.value("set", { count: 99 });
    await shows(bodyOf(view, "Fragile"), "Drawn for 99");
    await view.getByText("In its place").waitFor({ state: "hidden" });
    await view.locator("iframe[title=Counter][inert]").waitFor();

    site.edit("project/ws/widgets/widgets.js", "Drawn for", "Painted for");
    await shows(bodyOf(view, "Fragile"), "Painted for 99");
  });

  test(`${where}, a widget reaches a granted host and nothing else`, async (t) => {
    const [granted, other] = [await listener(t), await listener(t)];
    const site = await startSite(t, "panels/widgets.nxml", { flags: granted.flags });
    // Not `newPage`, as the browser complains of each thing that it blocks.
    const context = await browser.newContext();
    t.after(() => context.close());
    context.setDefaultTimeout(PATIENCE_MS);
    const page = await context.newPage();
    const answered = [];
    context.on("response", (response) => answered.push(response.url()));
    page.on("download", (download) => answered.push(download.url()));
    const { view } = await place(site, page, "widgets");
    const counter = bodyOf(view, "Counter");
    await button(counter, "At 0").click();
    const before = answered.length;

    const allowed = await counter.evaluate(async (el, [url, origin]) => {
      const add = (tag, props) => el.appendChild(Object.assign(document.createElement(tag), props));
      const event = (target, type) => new Promise((resolve) => target.addEventListener(type, resolve));
      const fails = (target) => event(target, "error").then(() => false);
      add("form", { action: `${url}form`, method: "post" }).submit();
      add("a", { href: "data:,saved", download: "saved.txt" }).click();
      add("iframe", { src: `${url}frame` });
      navigator.sendBeacon(`${url}beacon`);
      const attempts = {
        page: () => parent.document,
        cookies: () => typeof document.cookie,
        storage: () => localStorage,
        database: () => indexedDB.open("nexus"),
        fetch: () => fetch(`${url}fetch`, { mode: "no-cors" }),
        nexus: () => fetch(`${origin}/r/widgets/peek`, { mode: "no-cors" }),
        image: () => fails(add("img", { src: `${url}image` })),
        script: () => fails(add("script", { src: `${url}script` })),
        socket: () => fails(new WebSocket(`${url.replace("http", "ws")}socket`)),
        popup: () => open(`${url}popup`),
        top: () => (top.location = `${url}top`),
        webRtc: () => Object.getOwnPropertyNames(window).some((name) => /^(webkit)?RTC/.test(name)),
        blankFrame: () => add("iframe").contentWindow.RTCPeerConnection,
        async nestedScript() {
          for (const meta of document.querySelectorAll("meta")) meta.remove();
          // A script that ran would have given the frame a child.
          const frame = add("iframe", { srcdoc: "<body><script>document.write('<iframe></iframe>')</script>" });
          await event(frame, "load");
          return frame.contentWindow.length;
        },
      };
      const allowed = [];
      for (const [name, attempt] of Object.entries(attempts)) {
        if (await (async () => attempt())().catch(() => false)) allowed.push(name);
      }
      return allowed;
    }, [other.url, site.origin]);
    assert.deepEqual(allowed, []);
    assert.equal(await counter.evaluate(async (_, url) => (await fetch(`${url}data`)).text(), granted.url), "granted");

    const destinations = {
      "Row a": `${other.url}navigation`,
      "Row b": `${site.origin}/r/widgets/peek`,
      "Row c": `${site.origin}/p/widgets`,
      Counter: `${granted.url}navigation`,
    };
    for (const [title, url] of Object.entries(destinations)) {
      await bodyOf(view, title).evaluate((_, url) => void setTimeout(() => (location.href = url)), url);
      await frameOf(view, title).waitFor({ state: "detached" });
    }
    assert.equal(await view.getByText("it tried to leave its frame").count(), 4);
    const since = answered.slice(before).filter((url) => !url.endsWith("/p/widgets/widget"));
    assert.deepEqual([other.heard, granted.heard, since], [[], ["/data"], [`${granted.url}data`]]);
    assert.equal(context.pages().length, 1);
  });
}
