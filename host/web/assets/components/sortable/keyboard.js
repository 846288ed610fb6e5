/** @import { Part } from "../../renderer/part.js" */
import { Drag } from "./drag.js";
import { boxOf, indexAt, listsFor, placeOf, rowsOf, runsAcross } from "./places.js";

/** @type {Record<string, number>} */
const DRAG_KEY_STEPS = { ArrowUp: -1, ArrowLeft: -1, ArrowDown: 1, ArrowRight: 1, Home: -Infinity, End: Infinity };

/** @param {Part} row @param {HTMLElement} handle */
export function dragByKeys(row, handle) {
  /** @type {Drag | undefined} */
  let drag;
  const isActive = () => drag === Drag.current;
  function toggle() {
    if (isActive()) drag?.drop();
    else if (Drag.canLift(row)) drag = new Drag(row, "keys");
  }
  // Screen readers click without a key, and such a click has no count.
  handle.addEventListener("click", (event) => event.detail || toggle());
  // A patch that moves the row gives the focus straight back.
  handle.addEventListener("blur", () => queueMicrotask(() => document.activeElement === handle || drag?.cancel()));
  handle.addEventListener("keydown", (event) => {
    if (!drag || !isActive() || !(event.key in DRAG_KEY_STEPS)) return;
    event.preventDefault();
    step(drag, event.key);
    (drag.marked ?? boxOf(row)).scrollIntoView({ block: "nearest", inline: "nearest" });
  });
}

/**
 * The arrows along a list move within it, and the other two lead to the lists before and after it.
 * @param {Drag} drag @param {string} key
 */
function step(drag, key) {
  const { row } = drag;
  const place = drag.place ?? placeOf(row);
  const lists = listsFor(row);
  const isSideways = key === "ArrowLeft" || key === "ArrowRight";
  const changesList = key.startsWith("Arrow") && isSideways !== runsAcross(place.list);
  const list = changesList ? (lists[lists.indexOf(place.list) + DRAG_KEY_STEPS[key]] ?? place.list) : place.list;
  const index = indexAt(row, place) + (changesList ? 0 : DRAG_KEY_STEPS[key]);
  drag.aim({ list, before: rowsOf(list, row)[Math.max(index, 0)] ?? null });
}
