// A dropped row is shown at its new place until the server answers. Only its element moves: the parts stay as the
// server has them, so that patches still apply, and putting a row back is no more than drawing its lists again.

/** @import { Place } from "./places.js" */
/** @import { Part } from "../../renderer/part.js" */
import { announce, boxOf, describePlace, handleOf, indexAt, placeOf, rowsOf, titleOf } from "./places.js";

/** @type {Map<Part, Place>} */
const pendingMoves = new Map();

/** @param {Part} row */
export function isMoving(row) {
  return pendingMoves.has(row);
}

export function showPendingMoves() {
  for (const [row, { list, before }] of pendingMoves) {
    if (!row.isAttached || !list.isAttached) continue;
    const [box, others] = [boxOf(row), rowsOf(list, row)];
    const last = others.at(-1);
    if (before && others.includes(before)) boxOf(before).before(box);
    else if (last) boxOf(last).after(box);
    else boxOf(list).prepend(box);
  }
}

/** @param {Part} row @param {Place} place */
export async function move(row, place) {
  const [{ view }, { list, before }, source] = [row, place, /** @type {Part} */ (row.parent)];
  const [title, index, known] = [titleOf(row), indexAt(row, place), new Set(list.children)];
  const redraw = () => view.change(() => [source, list].forEach((own) => own.invalidate()));
  pendingMoves.set(row, place);
  redraw();
  handleOf(row).focus({ preventScroll: true });
  const attention = watchAttention();

  const describe = () => ({ from: source.address(), row: row.props.row, before: before?.props.row ?? null });
  // What was typed just before may rename rows while this waits its turn.
  const prepare = (/** @type {any} */ message) => Boolean((message.event.move = describe()));
  const done = await view.fire(list, list.address(), { type: "move", move: describe() }, { prepare });
  pendingMoves.delete(row);
  redraw();

  // In another list it is a new part, and without a key it may have a new name too.
  const newcomers = rowsOf(list).filter((other) => !known.has(other));
  const twin = newcomers.find((other) => other.props.row === row.props.row);
  const moved = row.isAttached
    ? row
    : (twin ?? newcomers.find((other) => other === rowsOf(list)[index]) ?? newcomers[0]);
  if (moved && !attention.signal.aborted && !done?.form) handleOf(moved).focus({ preventScroll: true });
  attention.abort();
  const where = moved && boxOf(moved).isConnected ? describePlace(moved, placeOf(moved)) : null;
  announce(list, done?.result.success ? `Dropped ${title}${where ? `, ${where}` : ""}.` : `${title} was not moved.`);
}

/** Aborts once the person turns to something else, after which the focus is theirs. */
function watchAttention() {
  const attention = new AbortController();
  const options = { capture: true, signal: attention.signal };
  addEventListener("pointerdown", () => attention.abort(), options);
  addEventListener("keydown", ({ key }) => key === "Tab" && attention.abort(), options);
  return attention;
}
