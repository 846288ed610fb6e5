/** @import { Drawing, Part } from "../../renderer/part.js" */
import { followChoice } from "../../renderer/controls.js";
import { arrange, html, newElementId, setAttributes, setText, textOf } from "../../renderer/dom.js";

/** @type {WeakMap<Part, HTMLElement>} */
const buttons = new WeakMap();

/** @param {Part} part @returns {Drawing} */
export function Tabs(part) {
  const strip = html("div", { class: "tab-strip", role: "tablist" });
  const element = html("div", { class: "tabs column weight-12" });
  /** @type {Part[]} */
  let tabs = [];
  /** @type {unknown} */
  let chosen;
  /** @type {unknown} */
  let followed;
  /** @type {Part | undefined} */
  let shown;
  const { show, send } = followChoice(part, () => chosen, select);
  // Someone who may not store a choice can still look at every tab.
  const isSent = () => part.props.component !== undefined && !part.props.disabled;

  /** @param {unknown} value */
  function select(value) {
    chosen = value;
    const before = shown;
    const matches = tabs.filter((tab) => textOf(valueOf(tab)) === textOf(value));
    // A label may have a count in it, so the tab in sight stays when no tab has the value any more.
    const fallbacks = part.props.bind && !textOf(value) ? tabs.slice(0, 1) : tabs;
    const candidates = matches.length ? matches : fallbacks;
    shown = candidates.find((tab) => tab === before) ?? candidates[0];
    const hadFocus = before?.drawing.element?.contains(document.activeElement);
    for (const tab of tabs) {
      setAttributes(buttonOf(tab), { "aria-selected": String(tab === shown), tabindex: tab === shown ? 0 : -1 });
      tab.drawing.element?.toggleAttribute("hidden", tab !== shown);
    }
    if (!shown || shown === before) return;
    const button = buttonOf(shown);
    if (before) strip.scrollLeft = button.offsetLeft - (strip.clientWidth - button.offsetWidth) / 2;
    if (hadFocus) queueMicrotask(() => button.focus({ preventScroll: true }));
  }

  /** @param {Part | undefined} tab */
  function choose(tab) {
    if (!tab) return;
    buttonOf(tab).focus();
    if (tab === shown) return;
    shown = tab;
    select(valueOf(tab));
    if (isSent()) send();
  }

  /** @param {Event} event */
  const indexOf = ({ target }) => tabs.findIndex((tab) => buttonOf(tab) === target);
  strip.addEventListener("click", (event) => choose(tabs[indexOf(event)]));
  strip.addEventListener("keydown", (event) => {
    const from = indexOf(event);
    const to = { ArrowLeft: from - 1, ArrowRight: (from + 1) % tabs.length, Home: 0, End: -1 }[event.key];
    if (to === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    choose(tabs.at(to));
  });

  return {
    element,
    slot: element,
    head: () => [strip],
    setValue: select,
    update: ({ label }) => setAttributes(strip, { "aria-label": label }),
    settle() {
      tabs = tabsIn(part);
      arrange(strip, tabs.map(buttonOf));
      strip.hidden = !tabs.length;
      select(chosen);
      if (isSent() || part.props.value !== followed) show();
      followed = part.props.value;
    },
  };
}

/** @param {Part} part @returns {Drawing} */
export function Tab(part) {
  const [id, panelId] = [newElementId(), newElementId()];
  const button = html("button", { type: "button", class: "tab", role: "tab", id, "aria-controls": panelId });
  const attributes = { role: "tabpanel", id: panelId, "aria-labelledby": id, tabindex: 0 };
  const element = html("div", { class: "tab-panel column weight-12", ...attributes });
  buttons.set(part, button);
  return {
    element,
    slot: element,
    update({ label, value }) {
      setText(button, label || textOf(value) || "Tab");
      part.parent?.invalidate();
    },
  };
}

/** @param {Part} part @returns {Part[]} */
function tabsIn(part) {
  return part.children.flatMap((child) => (child.type === "Tab" ? child : child.drawing.element ? [] : tabsIn(child)));
}

/** @param {Part} tab */
function valueOf({ props }) {
  return props.value ?? props.label;
}

/** @param {Part} tab */
function buttonOf(tab) {
  return /** @type {HTMLElement} */ (buttons.get(tab));
}
