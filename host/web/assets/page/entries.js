import { arrange, html } from "../renderer/dom.js";

/**
 * A list that is sent whole and often. Entries that have not changed keep their elements, and so their focus, their
 * selection and whatever is typed or unfolded in them.
 * @template Entry
 * @param {string} className @param {string} whenEmpty @param {(entry: Entry) => HTMLElement} draw
 */
export function entryList(className, whenEmpty, draw) {
  const element = html("div", { class: className });
  /** @type {Map<string, HTMLElement[]>} */
  let drawn = new Map();
  return {
    element,
    /** @param {Entry[]} entries */
    show(entries) {
      const spare = drawn;
      drawn = new Map();
      const elements = entries.map((entry) => {
        const key = JSON.stringify(entry);
        const element = spare.get(key)?.shift() ?? draw(entry);
        drawn.set(key, [...(drawn.get(key) ?? []), element]);
        return element;
      });
      arrange(element, elements.length || !whenEmpty ? elements : [html("p", { class: "empty" }, whenEmpty)]);
    },
  };
}
