// Tabs, dialogs, forms and the smaller controls, each on a page and in an App.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import { PLACES } from "./places.js";
import { becomes, button, field, hasFocus, launchChromium, newPage, shows, startSite } from "./support.js";

const browser = await launchChromium();
after(() => browser.close());

for (const [place, show] of Object.entries(PLACES)) {
  async function open(t, tab) {
    const [site, page] = [await startSite(t, "panels/controls.nxml"), await newPage(t, browser)];
    const set = (values) => site.agent.value("set", { values });
    if (tab) await set({ tab });
    const { view, audit } = await show(site, page, "controls");
    await view.getByRole("tablist", { name: "Sections" }).waitFor();
    return {
      view,
      set,
      keyboard: page.keyboard,
      mouse: page.mouse,
      role: (role, name) => view.getByRole(role, { name, exact: true }),
      stores: (key, expected) => becomes(() => site.agent.value("read", { key }), expected),
      audit,
    };
  }

  test(`${place}: choices, a slider, tabs, code and links`, async (t) => {
    const { view, set, keyboard, mouse, role, stores, audit } = await open(t);
    const slider = role("slider", "Volume");
    await slider.press("ArrowRight");
    await stores("volume", 45);
    const { x, y, width, height } = await slider.boundingBox();
    await mouse.move(x + width / 2, y + height / 2);
    await mouse.down();
    await mouse.move(x + width + 20, y);
    await set({ volume: 10 });
    await mouse.up();
    await stores("volume", 100);
    await shows(view.locator(".slider-value").first(), "100%");

    await role("radio", "L").click();
    await stores("size", "L");
    await keyboard.press("ArrowLeft");
    await stores("size", "M");
    await role("checkbox", "Docs").click();
    await role("checkbox", "Bug").press("Space");
    await stores("tags", ["Docs"]);
    await role("checkbox", "I agree").click();
    await stores("isAgreed", true);

    await slider.focus();
    await set({ isLocked: true });
    await becomes(() => slider.getAttribute("aria-disabled"), "true");
    await keyboard.press("Home");
    assert.deepEqual([await hasFocus(slider), await slider.inputValue()], [true, "100"]);
    await role("radio", "S").click({ force: true });
    assert.ok(await role("radio", "M").isChecked());
    await set({ isLocked: false });

    const [script, command] = await view.locator(".code").all();
    await shows(script.locator("code span span"), ["// Says hello", "const", '"Hello, "', "2"]);
    await shows(command.locator("code"), "nexus serve panels --port 8080");
    await button(command, "Copy").click();
    await shows(command.getByRole("status"), "Copied");
    await shows(view.locator(".view").getByRole("link"), ["Read the guide"]);
    if (place === "App") {
      await role("link", "Read the guide").press("Enter");
      await becomes(() => view.page().evaluate(() => window.openedLinks), ["https://example.com/guide"]);
    }
    const cardTops = () => view.locator(".tiles > *").evaluateAll((all) => new Set(all.map((one) => one.offsetTop)).size);
    assert.equal(await cardTops(), 1);
    await audit("choices");

    await role("tab", "Choices").press("End");
    await stores("tab", "Extra");
    await role("tab", "Two").click();
    await shows(role("tabpanel", "Two"), "Second");
    await role("tab", "Extra").press("ArrowLeft");
    await stores("tab", "tasks");
    await set({ tab: "Order" });
    await role("textbox", "Note").press("ControlOrMeta+v");
    assert.equal(await role("textbox", "Note").inputValue(), "nexus serve panels --port 8080");
  });

  test(`${place}: a form types its arguments, shows what is wrong, and is sent once`, async (t) => {
    const { view, set, keyboard, role, stores, audit } = await open(t, "Order");
    const form = role("form", "New order");
    const [item, amount, submit] = [field(form, "Item"), field(form, "Amount"), button(form, "Place order")];
    await amount.fill("a few");
    await submit.click();
    await shows(form.locator(".failure:visible"), ["This is required.", "Enter a number, such as 1234.5."]);
    assert.ok(await hasFocus(item));
    await audit("a form with mistakes");

    await amount.fill("1,200.5");
    await item.fill("Moon");
    await keyboard.press("Enter");
    await shows(form.getByRole("alert"), ["The moon is not for sale."]);

    await item.fill("Tea");
    await field(form, "Colour").selectOption("Blue");
    await role("radio", "Express").click();
    await role("searchbox", "Search Extras").fill("ca");
    await keyboard.press("Enter");
    await shows(form.locator(".multi-select .option:visible"), ["Card", "Case"]);
    await role("checkbox", "Case").click();
    await role("slider", "Tip").press("End");
    await role("checkbox", "A gift").click();
    await set({ volume: 5 });
    await shows(form.locator("option").last(), "Shade 5");
    await submit.dblclick();
    const tea = { item: "Tea", amount: 1200.5, speed: "Express", colour: "Blue", extras: ["Case"], tip: 10, isGift: true };
    await stores("orders", [tea]);
    await becomes(() => item.inputValue(), "");
    await shows(form.getByRole("alert"), []);

    await item.fill("Piano");
    await keyboard.press("Enter");
    await button(view.getByRole("dialog"), "Submit").click();
    const usual = { amount: 1, speed: "Normal", tip: 0, isGift: false };
    await stores("orders", [tea, { item: "Piano", ...usual }]);
    await becomes(() => item.inputValue(), "");

    // The button is pressed before the upload can have ended.
    await item.fill("Cake");
    await form.evaluate((element) => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File(["Many happy returns"], "card.txt"));
      element.querySelector(".drop-zone").dispatchEvent(new DragEvent("drop", { dataTransfer }));
      element.querySelector(".actions > button").click();
    });
    await stores("orders", [tea, { item: "Piano", ...usual }, { item: "Cake", ...usual, card: "card.txt" }]);
    await shows(form.locator(".file-name"), []);
  });

  test(`${place}: dialogs open by a button, a key or a condition`, async (t) => {
    const { view, set, keyboard, role, stores, audit } = await open(t, "tasks");
    const dialog = view.getByRole("dialog");
    await button(view, "Edit 1").press("Enter");
    assert.ok(await hasFocus(field(dialog, "Title")));
    assert.equal(await field(dialog, "Hours").inputValue(), "1.5");
    await field(dialog, "Title").fill("Plan");
    await field(dialog, "Remark").fill("");
    await audit("a form in a dialog");
    await keyboard.press("Enter");
    await shows(dialog, []);
    assert.ok(await hasFocus(button(view, "Edit 1")));

    await button(view, "More").click();
    await button(dialog, "Create").click();
    await shows(dialog.locator(".failure:visible"), ["This is required."]);
    await field(dialog, "Title").fill("Rest");
    await keyboard.press("Enter");
    await shows(dialog, []);
    // The emptied remark was sent, and the due date that never had a value was not.
    const tasks = [{ id: 1, title: "Plan", hours: 1.5, note: "" }, { id: 2, title: "Book a room", hours: 2 }];
    await stores("tasks", [...tasks, { id: 3, title: "Rest" }]);

    await button(view, "Pick").click();
    await button(role("dialog", "Task 2"), "Cheer").click();
    await shows(dialog.locator(".toast"), "Well done");
    await button(dialog, "Dismiss").click();
    await button(dialog, "Close").click();
    await shows(button(view, "Cheer"), []);
    await shows(view.locator("body > .toasts"), "");

    await set({ isWarning: true });
    await shows(role("dialog", "Warning"), /Mind the gap/);
    await keyboard.press("Escape");
    await stores("closings", 1);
    await set({ isWarning: true });
    await dialog.waitFor();
    await set({ isWarning: false });
    await shows(dialog, []);
    await stores("closings", 1);
  });

  test(`${place}: a button sets its local key before it calls its tool`, async (t) => {
    const { view, stores } = await open(t, "tasks");
    await button(view, "Mark 2").click();
    await stores("volume", 2);
    await button(view, "Mark 1").press("Enter");
    await stores("volume", 1);
  });

  test(`${place}: an inline field commits on Enter or when left, and Escape reverts it`, async (t) => {
    const { view, keyboard, stores, audit } = await open(t, "tasks");
    const [motto, task] = [field(view, "Motto"), field(view, "Task 2")];
    for (const input of [motto, task]) {
      const before = await input.inputValue();
      await input.fill("Oops");
      await keyboard.press("Escape");
      assert.equal(await input.inputValue(), before);
    }
    await motto.fill("Onward");
    await keyboard.press("Enter");
    await stores("motto", "Onward");
    await task.fill("  Book a hall ");
    await keyboard.press("Tab");
    await becomes(() => task.inputValue(), "Book a hall");

    await task.fill("Long ".repeat(10));
    await keyboard.press("Enter");
    await shows(view.locator(".refusal .failure"), /at most 30/);
    await audit("a refused edit");
    await keyboard.press("Escape");
    assert.equal(await task.inputValue(), "Book a hall");
  });
}
