/** @import { Part, Drawing } from "./part.js" */
import { html, setAttributes, setText } from "./dom.js";
import { cssLength } from "./styles.js";

/** Past this many children, the browser is told to skip the layout of those out of sight. */
const MANY_CHILDREN = 200;

const FLEX_POSITIONS = new Set(["start", "center", "end", "stretch", "space-between", "space-around", "baseline"]);

/** @param {Part} part @returns {Drawing} */
export function layoutDrawing(part) {
  const element = html("div", { class: "weight-12" });
  /** @param {string} position */
  const known = (position) => (FLEX_POSITIONS.has(position) ? position : undefined);
  return {
    element,
    slot: element,
    update({ strategy, direction, gap = "md", padding, align, justify, className = "" }) {
      const flow = flowOf(strategy, direction, className);
      for (const name of ["grid", "row", "column"]) element.classList.toggle(name, name === flow);
      return {
        gap: cssLength(gap) ?? "1rem",
        padding: cssLength(padding),
        "align-items": known(align),
        "justify-content": known(justify),
      };
    },
    settle() {
      markIfLong(element);
      // The grid wraps by itself, but cannot know that an `If` or an `Iterate` counts as a full row.
      const isAuto = (part.props.strategy ?? "auto") === "auto";
      part.children.forEach(({ drawing }, index) => {
        drawing.element?.classList.toggle("new-row", isAuto && index > 0 && !part.children[index - 1].drawing.element);
      });
    },
  };
}

/** @param {string | undefined} strategy @param {string | undefined} direction @param {string} className */
function flowOf(strategy, direction, className) {
  // Twelfths mean nothing in a box whose classes lay it out another way.
  if (strategy === "stack" || /(^|[\s:])(flex-col|grid-cols-\d+)(\s|$)/.test(className)) return "column";
  if (strategy === "flex" || (!strategy && direction)) return direction === "row" ? "row" : "column";
  return /(^|\s)flex(\s|$)/.test(className) ? "row" : "grid";
}

/**
 * A `Container` or a `Card`.
 * @param {Part} part @returns {Drawing}
 */
export function boxDrawing(part) {
  const isCard = part.type === "Card";
  const element = html("div", { class: `box column ${isCard ? "weight-6" : "weight-12"}` });
  const heading = html("div", { class: "box-title", role: "heading", "aria-level": isCard ? 3 : 2 });
  return {
    element,
    slot: element,
    head: () => (part.props.title ? [heading] : []),
    update({ title, variant = "card", padding }) {
      setText(heading, title);
      element.dataset.variant = variant;
      return { padding: cssLength(padding) };
    },
    settle: () => markIfLong(element),
  };
}

/** @param {string} kind @returns {Drawing & { element: HTMLElement }} */
export function groupDrawing(kind) {
  const element = html("div", { class: `${kind} weight-6` });
  return { element, slot: element, update: ({ gap }) => ({ gap: cssLength(gap) }), settle: () => markIfLong(element) };
}

/** @returns {Drawing} */
export function listDrawing() {
  const group = groupDrawing("list");
  const { element } = group;
  return {
    ...group,
    settle() {
      markIfLong(element);
      // ARIA lets a list hold nothing but items.
      const isList = !element.querySelector(":scope > :not(.list-item), :scope > .clickable");
      setAttributes(element, { role: isList && "list" });
      for (const item of element.querySelectorAll(":scope > .list-item:not(.clickable)")) {
        setAttributes(item, { role: isList && "listitem" });
      }
    },
  };
}

/** @param {HTMLElement} element */
export function markIfLong(element) {
  element.classList.toggle("is-long", element.childElementCount > MANY_CHILDREN);
}
