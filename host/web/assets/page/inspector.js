/** @import { Inspection } from "../protocol.js" */
/** @import { View } from "../renderer/view.js" */
import { actionButton, html, newElementId, setAttributes, setText } from "../renderer/dom.js";
import { icon } from "../renderer/icons.js";
import { historyTab, jobsTab, logsTab, stateTab, toolsTab } from "./inspector-tabs.js";

/** The side pane that shows a panel as an agent has it. The server feeds it only while it is open. */
export class Inspector {
  toggle = actionButton(icon("sidebar"), "secondary", () => this.#setOpen(!this.isOpen));
  element = html("aside", { class: "inspector", id: newElementId(), "aria-label": "Inspector", hidden: true });

  #view;
  /** @type {{ tab: HTMLElement, pane: HTMLElement, show: (inspection: Inspection) => void }[]} */
  #tabs = [];
  #version = html("span", { class: "hint" });

  /** @param {View} view */
  constructor(view) {
    this.#view = view;
    this.#build();
    this.element.addEventListener("keydown", ({ key }) => {
      if (key !== "Escape") return;
      this.#setOpen(false);
      this.toggle.focus();
    });
    this.toggle.append(html("span", {}, "Inspector"));
    setAttributes(this.toggle, { "aria-expanded": "false", "aria-controls": this.element.id });
  }

  get isOpen() {
    return !this.element.hidden;
  }

  /** @param {Inspection} inspection */
  show(inspection) {
    setText(this.#version, `Version ${inspection.version}`);
    for (const { show } of this.#tabs) show(inspection);
  }

  /** Drops all that it shows, with the arguments and results of calls. */
  forget() {
    setText(this.#version, "");
    this.#build();
  }

  #build() {
    const { operations } = this.#view;
    const contents = {
      State: stateTab(),
      Tools: toolsTab(operations),
      Logs: logsTab(),
      Jobs: jobsTab(operations),
      History: historyTab(operations),
    };
    this.#tabs = Object.entries(contents).map(([name, { element, show }], index) => {
      const tab = html("button", { type: "button", role: "tab", id: newElementId() }, name);
      const pane = html(
        "div",
        { role: "tabpanel", id: newElementId(), "aria-labelledby": tab.id, tabindex: 0 },
        element,
      );
      tab.setAttribute("aria-controls", pane.id);
      tab.addEventListener("click", () => this.#select(index));
      tab.addEventListener("keydown", (event) => this.#step(event, index));
      return { tab, pane, show };
    });
    this.#select(0);

    const strip = html("div", { role: "tablist", "aria-label": "Inspector" }, ...this.#tabs.map(({ tab }) => tab));
    this.element.replaceChildren(
      html("div", { class: "inspector-bar" }, strip, this.#version),
      ...this.#tabs.map(({ pane }) => pane),
    );
  }

  /** @param {boolean} open */
  #setOpen(open) {
    this.element.hidden = !open;
    this.toggle.ariaExpanded = String(open);
    this.#view.send({ type: "inspect", open });
    // The whole panel lies between the button and the tabs.
    if (open) this.#tabs.find(({ pane }) => !pane.hidden)?.tab.focus();
  }

  /** @param {number} chosen */
  #select(chosen) {
    this.#tabs.forEach(({ tab, pane }, index) => {
      setAttributes(tab, { "aria-selected": String(index === chosen), tabindex: index === chosen ? 0 : -1 });
      pane.hidden = index !== chosen;
    });
  }

  /** @param {KeyboardEvent} event @param {number} from */
  #step(event, from) {
    const count = this.#tabs.length;
    const to = { ArrowLeft: (from + count - 1) % count, ArrowRight: (from + 1) % count, Home: 0, End: count - 1 }[
      event.key
    ];
    if (to === undefined) return;
    event.preventDefault();
    this.#select(to);
    this.#tabs[to].tab.focus();
  }
}
