/** @import { Drawing, Part } from "../../renderer/part.js" */
import { Drag } from "./drag.js";
import { dragByKeys } from "./keyboard.js";
import { showPendingMoves } from "./moves.js";
import { titleOf } from "./places.js";
import { dragByPointer } from "./pointer.js";
import { markIfLong } from "../../renderer/containers.js";
import { html, newElementId, setAttributes, svg } from "../../renderer/dom.js";
import { moreRowsFooter } from "../../renderer/lists.js";

const INSTRUCTIONS = "Press Space to pick up, the arrow keys to move, Space to drop, and Escape to cancel.";

/** @param {Part} part @returns {Drawing} */
export function SortableList(part) {
  const element = html("div", { class: "sortable weight-12", role: "group" });
  const instructions = html("span", { id: newElementId(), hidden: true }, INSTRUCTIONS);
  const voice = html("span", { class: "sortable-voice", "aria-live": "assertive" });
  const more = moreRowsFooter(part);
  // A browser decides as a touch begins whether scripts may keep it from scrolling, so this cannot wait for a drag.
  element.addEventListener("touchmove", (event) => Drag.current && event.cancelable && event.preventDefault(), {
    passive: false,
  });
  return {
    element,
    slot: element,
    tail: () => [...more(), instructions, voice],
    drawRow: (row) => drawRow(row, instructions.id),
    update: ({ label, disabled }) =>
      setAttributes(element, { "aria-label": label, "data-disabled": Boolean(disabled) }),
    settle() {
      markIfLong(element);
      showPendingMoves();
      // Other lists may have yet to settle.
      if (Drag.current) queueMicrotask(() => Drag.current?.refresh());
    },
  };
}

/** @param {Part} row @param {string} instructions The id of an element. @returns {Drawing} */
function drawRow(row, instructions) {
  const dots = svg("path", { d: "M6 4h0M10 4h0M6 8h0M10 8h0M6 12h0M10 12h0" });
  const grip = svg("svg", { class: "icon", viewBox: "0 0 16 16", "aria-hidden": "true" }, dots);
  const handle = html("button", { type: "button", class: "sortable-handle", "aria-describedby": instructions }, grip);
  const element = html("div", { class: "sortable-row" });
  const name = () => void (handle.ariaLabel = `Move ${titleOf(row)}`);
  // A change deep inside a row does not make the row settle.
  handle.addEventListener("focus", name);
  element.addEventListener("pointerdown", (event) => dragByPointer(row, event));
  dragByKeys(row, handle);
  return { element, slot: element, head: () => [handle], settle: name };
}
