/** @import { Part } from "../../renderer/part.js" */
import { arrange, html, newElementId, setText, textOf } from "../../renderer/dom.js";

/**
 * A labelled group with an input for each of a control's `options`. An option that stays keeps its input, and so its
 * tick and the focus.
 * @param {Part} part @param {"radio" | "checkbox"} type
 */
export function optionGroup(part, type) {
  const caption = html("label");
  const role = type === "radio" ? "radiogroup" : "group";
  const list = html("div", { class: "options", role, id: newElementId() });
  /** @type {Map<string, { value: unknown, input: HTMLInputElement, text: HTMLElement, row: HTMLElement }>} */
  let entries = new Map();

  function newEntry() {
    const [input, text] = [html("input", { type, name: list.id }), html("span")];
    return { input, text, row: html("label", { class: "option" }, input, text) };
  }

  // Unlike `disabled`, this keeps the focus through a spell of being busy. Arrow keys click too.
  list.addEventListener("click", (event) => part.props.disabled && event.preventDefault());

  return {
    caption,
    list,
    /** The first input that is ticked, or else the first. */
    control() {
      const inputs = [...entries.values()].map(({ input }) => input);
      return inputs.find((input) => input.checked) ?? inputs[0] ?? list;
    },
    read: () => [...entries.values()].filter(({ input }) => input.checked).map(({ value }) => value),
    /** @param {unknown[]} values */
    write(values) {
      const wanted = new Set(values.filter((value) => value !== null && value !== undefined).map(textOf));
      for (const [key, { input }] of entries) input.checked = wanted.has(key);
    },
    /** @param {string} text */
    filter(text) {
      const wanted = text.trim().toLowerCase();
      for (const { row } of entries.values()) row.hidden = !row.textContent?.toLowerCase().includes(wanted);
    },
    update() {
      const { label, name, options = [], disabled } = part.props;
      setText(caption, label);
      caption.hidden = !label;
      list.ariaLabel = label || name || "Choice";
      list.ariaDisabled = disabled ? "true" : null;
      entries = new Map(
        options.map(({ value, label }) => {
          const entry = entries.get(textOf(value)) ?? newEntry();
          setText(entry.text, label);
          return [textOf(value), { ...entry, value }];
        }),
      );
      const rows = [...entries.values()].map(({ row }) => row);
      arrange(list, rows);
    },
  };
}
