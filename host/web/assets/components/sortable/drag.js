/** @import { Place } from "./places.js" */
/** @import { Part } from "../../renderer/part.js" */
import { isMoving, move } from "./moves.js";
import { announce, boxOf, describePlace, listsFor, placeOf, rowsOf, runsAcross, titleOf } from "./places.js";

/** A row that has been picked up. Nothing moves until it is dropped: a line shows where it would go. */
export class Drag {
  /** @type {Drag | null} */
  static current = null;
  /** @type {Place | null} */
  place;
  /** The row or the empty list that shows the line. @type {HTMLElement | undefined} */
  marked;
  #ending = new AbortController();
  /** Aborts when the drag ends, in whatever way. */
  signal = this.#ending.signal;
  #source;

  /** @param {Part} row */
  static canLift(row) {
    return !Drag.current && boxOf(row).isConnected && !row.parent?.props.disabled && !isMoving(row);
  }

  /** @param {Part} row @param {"pointer" | "keys"} means */
  constructor(row, means) {
    Drag.current = this;
    this.row = row;
    this.#source = /** @type {Part} */ (row.parent);
    this.place = placeOf(row);
    boxOf(row).dataset.lifted = means;
    announce(this.#source, `Picked up ${titleOf(row)}, ${describePlace(row, this.place)}.`);
    const cancelOnEscape = (/** @type {KeyboardEvent} */ event) => {
      if (event.key !== "Escape") return;
      // A dialog around the list stays open.
      event.preventDefault();
      event.stopPropagation();
      this.cancel();
    };
    addEventListener("keydown", cancelOnEscape, { capture: true, signal: this.signal });
    addEventListener("blur", () => this.cancel(), { signal: this.signal });
  }

  /** @param {Place | null} place */
  aim(place) {
    const isNew = place?.list !== this.place?.list || place?.before !== this.place?.before;
    this.place = place;
    this.marked?.removeAttribute("data-drop");
    this.marked = undefined;
    if (!place) return;
    if (isNew) announce(this.#source, `${titleOf(this.row)}, ${describePlace(this.row, place)}.`);
    if (this.#isAtHome()) return;
    const neighbour = place.before ?? rowsOf(place.list, this.row).at(-1);
    const [leading, trailing] = runsAcross(place.list) ? ["left", "right"] : ["above", "below"];
    this.marked = boxOf(neighbour ?? place.list);
    this.marked.dataset.drop = place.before ? leading : neighbour ? trailing : "inside";
  }

  /** After a patch, which may have taken away the row, its neighbour or a list. */
  refresh() {
    const { row, place } = this;
    const lists = row.isAttached ? listsFor(row) : [];
    if (!lists.includes(this.#source)) return this.cancel();
    const isGone =
      place && (!lists.includes(place.list) || (place.before && !rowsOf(place.list).includes(place.before)));
    this.aim(isGone ? placeOf(row) : place);
  }

  drop() {
    this.refresh();
    const { row, place } = this;
    if (this.signal.aborted) return;
    if (!place || this.#isAtHome()) return this.cancel();
    this.#end();
    move(row, place);
  }

  cancel() {
    if (this.signal.aborted) return;
    this.#end();
    announce(this.#source, `${titleOf(this.row)} was not moved.`);
  }

  #isAtHome() {
    const { list, before } = placeOf(this.row);
    return this.place?.list === list && this.place.before === before;
  }

  #end() {
    Drag.current = null;
    this.aim(null);
    delete boxOf(this.row).dataset.lifted;
    this.#ending.abort();
  }
}
