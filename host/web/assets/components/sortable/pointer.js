/** @import { Part } from "../../renderer/part.js" */
import { Drag } from "./drag.js";
import { boxOf, handleOf, placeAt } from "./places.js";
import { html } from "../../renderer/dom.js";

const ROW_CONTROLS = "a, button, input, select, textarea, label, summary, dialog";
/** Less than this is a click by an unsteady hand. */
const SLACK_PX = 6;
/** A finger that moves sooner is scrolling. */
const HOLD_MS = 300;
const SCROLL_EDGE_PX = 56;
const SCROLL_PX_PER_MS = 0.9;

/**
 * A mouse drags a row by any part that is not a control. A finger drags it by its handle, or after resting on it.
 * @param {Part} row @param {PointerEvent} press
 */
export function dragByPointer(row, press) {
  const [box, target] = [boxOf(row), /** @type {Element} */ (press.target)];
  const control = target.closest(ROW_CONTROLS);
  const isOnHandle = control === handleOf(row);
  if (press.button || !press.isPrimary || target.closest(".sortable-row") !== box) return;
  if (!isOnHandle && box.contains(control)) return;
  Drag.current?.cancel();
  if (!Drag.canLift(row)) return;

  const needsHold = press.pointerType !== "mouse" && !isOnHandle;
  const pointer = { x: press.clientX, y: press.clientY };
  const gesture = new AbortController();
  const options = { capture: true, signal: gesture.signal };
  /** @type {Drag | undefined} */
  let drag;
  function lift() {
    if (gesture.signal.aborted || !Drag.canLift(row)) return;
    drag = new Drag(row, "pointer");
    getSelection()?.removeAllRanges();
    followPointer(drag, pointer, press);
  }
  /** @param {"pointermove" | "pointerup" | "pointercancel"} type @param {(event: PointerEvent) => void} listener */
  const on = (type, listener) =>
    addEventListener(type, (event) => event.pointerId === press.pointerId && listener(event), options);

  if (needsHold) setTimeout(lift, HOLD_MS);
  on("pointermove", ({ clientX: x, clientY: y }) => {
    Object.assign(pointer, { x, y });
    if (drag || Math.hypot(x - press.clientX, y - press.clientY) < SLACK_PX) return;
    if (needsHold) gesture.abort();
    else lift();
  });
  on("pointerup", ({ clientX, clientY }) => {
    gesture.abort();
    if (!drag) return;
    swallowClick();
    if (drag.signal.aborted) return;
    drag.aim(placeAt(row, clientX, clientY));
    drag.drop();
  });
  on("pointercancel", () => {
    gesture.abort();
    drag?.cancel();
  });
  addEventListener("dragstart", (event) => event.preventDefault(), options);
  for (const type of ["contextmenu", "selectstart"]) {
    addEventListener(type, (event) => (drag || needsHold) && event.preventDefault(), options);
  }
}

/** The end of a drag is not a click on the card. */
function swallowClick() {
  const swallow = (/** @type {Event} */ event) => event.stopImmediatePropagation();
  addEventListener("click", swallow, true);
  setTimeout(() => removeEventListener("click", swallow, true));
}

/**
 * Each frame, since the page may scroll or change under a pointer that rests.
 * @param {Drag} drag @param {{ x: number, y: number }} pointer @param {PointerEvent} press
 */
function followPointer(drag, pointer, press) {
  const { row, signal } = drag;
  const { left, top, width } = boxOf(row).getBoundingClientRect();
  const ghost = drawGhost(boxOf(row));
  ghost.style.width = `${width}px`;
  row.view.element.append(ghost);
  ghost.showPopover();
  document.documentElement.classList.add("is-dragging");
  signal.addEventListener("abort", () => {
    ghost.remove();
    document.documentElement.classList.remove("is-dragging");
  });
  let last = performance.now();
  (function frame() {
    if (signal.aborted) return;
    if (!boxOf(row).isConnected) return drag.cancel();
    const [now, dx, dy] = [performance.now(), pointer.x - press.clientX, pointer.y - press.clientY];
    ghost.style.translate = `${left + dx}px ${top + dy}px`;
    // A row that is picked up near an edge must not run away at once.
    if (Math.hypot(dx, dy) > SLACK_PX) scrollNearEdges(pointer, Math.min(now - last, 50) * SCROLL_PX_PER_MS);
    last = now;
    drag.aim(placeAt(row, pointer.x, pointer.y));
    requestAnimationFrame(frame);
  })();
}

/** @param {HTMLElement} box */
function drawGhost(box) {
  const copy = /** @type {HTMLElement} */ (box.cloneNode(true));
  delete copy.dataset.lifted;
  for (const frame of copy.querySelectorAll("iframe")) frame.remove();
  // A second radio button of one name would clear the first.
  for (const own of copy.querySelectorAll("[id], [name]")) for (const name of ["id", "name"]) own.removeAttribute(name);
  return html("div", { class: "sortable-ghost", popover: "manual", inert: true }, copy);
}

/**
 * Scrolls the innermost box that can go the way of the edge that the pointer is near.
 * @param {{ x: number, y: number }} pointer @param {number} most Pixels, at the very edge.
 */
function scrollNearEdges({ x, y }, most) {
  /** @param {number} at @param {number} start @param {number} end */
  const pull = (at, start, end) => {
    const edge = Math.min(SCROLL_EDGE_PX, (end - start) / 4);
    const nearness = (/** @type {number} */ distance) => Math.min(Math.max(1 - distance / edge, 0), 1);
    return Math.round(most * (nearness(end - at) - nearness(at - start)));
  };
  const within = (/** @type {number} */ at, /** @type {number} */ size) => Math.min(Math.max(at, 0), size - 1);
  const root = document.documentElement;
  const under = document.elementFromPoint(within(x, root.clientWidth), within(y, root.clientHeight));
  for (let box = /** @type {Element | null} */ (under ?? root); box; box = box.parentElement) {
    if (box !== root && !/auto|scroll/.test(getComputedStyle(box).overflow)) continue;
    const { left, right, top, bottom } =
      box === root ? new DOMRect(0, 0, innerWidth, innerHeight) : box.getBoundingClientRect();
    const { scrollLeft, scrollTop } = box;
    box.scrollBy(
      pull(x, Math.max(left, 0), Math.min(right, innerWidth)),
      pull(y, Math.max(top, 0), Math.min(bottom, innerHeight)),
    );
    if (box.scrollLeft !== scrollLeft || box.scrollTop !== scrollTop) return;
  }
}
