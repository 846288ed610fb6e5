// Uploads, downloads and images, on a page and in an App.

import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { readFileSync, truncateSync } from "node:fs";
import { after, test } from "node:test";

import { PLACES, asked, openApp, openPage } from "./places.js";
import { becomes, button, hasFocus, launchChromium, newPage, shows, startSite } from "./support.js";

const browser = await launchChromium();
after(() => browser.close());

const SCRIPT = "<script>localStorage.ran = 'yes'</script>";
const SVG = `<svg xmlns="http://www.w3.org/2000/svg" width="30" height="20">${SCRIPT}<rect width="30" height="20"/></svg>`;

const file = (name, content, mimeType = "text/plain") => ({ name, mimeType, buffer: Buffer.from(content) });
const picker = (scope, name) => scope.getByRole("group", { name, exact: true });
const choose = (group, files) => group.locator("input").setInputFiles(files);
const names = (group) => group.locator(".file-name");
const taken = (view) => view.locator("[data-id=taken]");

async function open(t, place, host = { capabilities: { downloadFile: {} } }) {
  const [site, page] = await Promise.all([startSite(t, "panels/files.nxml"), newPage(t, browser)]);
  return { site, page, ...(await place(site, page, "files", host)) };
}

/** Presses a button, and gives the name and the bytes of what it saves. */
async function saved({ page, view, isApp }, label) {
  if (!isApp) {
    const [download] = await Promise.all([page.waitForEvent("download"), button(view, label).click()]);
    return [download.suggestedFilename(), readFileSync(await download.path())];
  }
  await button(view, label).click();
  await page.waitForFunction(() => window.asked.downloads.length);
  const { uri, blob, text } = await page.evaluate(() => window.asked.downloads.pop().resource);
  return [uri.replace("file:///", ""), blob === undefined ? Buffer.from(text) : Buffer.from(blob, "base64")];
}

async function drop(group, name) {
  await group.locator(".drop-zone").evaluate((zone, name) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File(["dropped"], name));
    zone.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
  }, name);
}

for (const [where, place] of Object.entries(PLACES)) {
  test(`${where}, a file goes up in pieces and comes back the same`, async (t) => {
    const opened = await open(t, place);
    const { site, page, view } = opened;
    const [anything, large] = [picker(view, "Anything"), file("large.bin", randomBytes(1_200_000), "image/png")];
    assert.ok(await button(view, "Save").isDisabled());
    const [chooser] = await Promise.all([page.waitForEvent("filechooser"), anything.getByRole("button").press("Enter")]);
    await chooser.setFiles(large);
    await shows(taken(view), "Taken: large.bin");
    await view.getByRole("img", { name: "The kept file (not available)" }).waitFor();
    const [name, bytes] = await saved(opened, "Save");
    assert.ok(name === "large.bin" && bytes.equals(large.buffer));
    assert.deepEqual(await saved(opened, "Report"), ["march.csv", Buffer.from("a;ü")]);

    for (const expected of [/bin, empty$/, /empty, empty$/]) {
      await choose(anything, file("empty", ""));
      await shows(taken(view), expected);
    }
    const huge = site.write("huge.bin", "");
    truncateSync(huge, 101 * 1024 ** 2);
    await choose(anything, huge);
    await shows(anything.getByRole("alert"), /^huge\.bin: .*file_bytes/s);
    await shows(names(anything), []);

    await choose(anything, file("drawing.svg", SVG, "image/svg+xml"));
    await view.locator(".image img").scrollIntoViewIfNeeded();
    await becomes(() => view.locator(".image img").evaluate((image) => image.naturalWidth), 30);
    await site.agent.value("forge", {});
    await view.locator(".image-fallback").waitFor();
    assert.ok(await button(view, "Save").isDisabled());
  });

  test(`${where}, files are bound, dropped, removed and sent with forms`, async (t) => {
    const { view, audit } = await open(t, place);
    const papers = picker(view, "Papers");
    await choose(papers, [file("a.txt", "a"), file("b.txt", "b")]);
    await shows(view.locator("[data-id=papers]"), "Papers: 2");
    await drop(picker(view, "Locked"), "locked.txt");
    await drop(papers, "c.txt");
    await shows(view.locator("[data-id=papers]"), "Papers: 3");
    await button(papers, "Remove a.txt").press("Enter");
    await shows(view.locator("[data-id=papers]"), "Papers: 2");
    await shows(names(papers), ["b.txt", "c.txt"]);
    assert.ok(await hasFocus(button(papers, "Choose files")));
    await drop(papers, "d.exe");
    await shows(papers.getByRole("alert"), "d.exe: choose a file of the type .txt.");

    await button(view, "Send").click();
    await view.getByText("This is required.").waitFor();
    await audit("files");
    await choose(picker(view, "Attachment"), file("letter.txt", "Dear"));
    await button(view, "Send").click();
    await shows(taken(view), "Taken: letter.txt");
    await shows(names(picker(view, "Attachment")), []);

    await button(view, "Ask").click();
    const dialog = view.getByRole("dialog");
    await choose(picker(dialog, "files"), [file("1.txt", "one"), file("2.txt", "two")]);
    await dialog.locator(".file-picker:not([aria-busy]) li").first().waitFor();
    await audit("a generated form");
    assert.doesNotMatch(await dialog.innerText(), /base64/);
    await button(dialog, "Submit").click();
    await shows(taken(view), "Taken: letter.txt, one, two");
  });
}

test("an App says so if its host cannot save files", async (t) => {
  const { page, view } = await open(t, openApp, {});
  await button(view, "Report").click();
  await shows(view.locator(".toast"), /cannot save files/);
  assert.deepEqual(await asked(page, "downloads"), []);
});

test("an uploaded page or SVG never runs in Nexus's origin", async (t) => {
  const opened = await open(t, openPage);
  const { site, page, view } = opened;
  for (const upload of [file("page.html", SCRIPT, "text/html"), file("drawing.svg", SVG, "image/svg+xml")]) {
    const shown = page.waitForResponse(/\/files\/[\da-f]{32}$/);
    await choose(picker(view, "Anything"), upload);
    const response = await shown;
    assert.match(response.headers()["content-security-policy"], /default-src 'none'.*sandbox$/);
    assert.deepEqual(await saved(opened, "Save"), [upload.name, upload.buffer]);
    // Opening its address saves it, and the page stays.
    await Promise.all([page.waitForEvent("download"), page.evaluate((url) => void (location.href = url), response.url())]);
    await openPage(site, page, "files");
  }
  assert.equal(await page.evaluate(() => localStorage.ran), undefined);
});
