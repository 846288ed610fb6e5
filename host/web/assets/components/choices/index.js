/** @import { Drawing, Part } from "../../renderer/part.js" */
import { optionGroup } from "./options.js";
import { followChoice, switchDrawing } from "../../renderer/controls.js";
import { html, setAttributes } from "../../renderer/dom.js";

/** More than these get a field to search them, and scroll. */
const MOST_OPTIONS_AT_A_GLANCE = 12;

export const Checkbox = switchDrawing;

/** @param {Part} part @returns {Drawing} */
export function RadioGroup(part) {
  const group = optionGroup(part, "radio");
  const read = () => group.read()[0] ?? null;
  const setValue = (/** @type {unknown} */ value) => group.write([value]);
  const { show, send } = followChoice(part, read, setValue);
  group.list.addEventListener("change", send);
  return {
    element: html("div", { class: "field radio-group weight-6" }, group.caption, group.list),
    get control() {
      return group.control();
    },
    read,
    setValue,
    update({ direction = "column" }) {
      group.update();
      group.list.dataset.direction = direction;
      show();
    },
  };
}

/**
 * Every option is in sight, as a chip. A menu could be cut off by the edge of an App's frame.
 * @param {Part} part @returns {Drawing}
 */
export function MultiSelect(part) {
  const group = optionGroup(part, "checkbox");
  const search = html("input", { type: "search", class: "input", autocomplete: "off" });
  const note = html("p", { class: "hint", role: "status" });
  const setValue = (/** @type {unknown} */ value) => group.write(Array.isArray(value) ? value : [value]);
  const { show, send } = followChoice(part, group.read, setValue);

  function filter() {
    group.filter(search.hidden ? "" : search.value);
    const hasMatch = group.list.querySelector(".option:not([hidden])");
    note.textContent = hasMatch ? "" : search.hidden ? "No options" : "No matches";
  }

  group.list.addEventListener("change", send);
  search.addEventListener("input", filter);
  // It would submit a form around it.
  search.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
  return {
    element: html("div", { class: "field multi-select weight-6" }, group.caption, search, group.list, note),
    get control() {
      return group.control();
    },
    read: group.read,
    setValue,
    update({ label = "options", placeholder = "Search…", options = [] }) {
      group.update();
      const hidden = options.length <= MOST_OPTIONS_AT_A_GLANCE;
      setAttributes(search, { hidden, placeholder, "aria-label": `Search ${label}` });
      filter();
      show();
    },
  };
}
