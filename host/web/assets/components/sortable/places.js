// Where rows are and where they can go, as the document shows it. That includes moves that await their answers.

import { Part } from "../../renderer/part.js";

/** @typedef {{ list: Part, before: Part | null }} Place */

/** How far outside a list a row may be dropped into it. */
const REACH_PX = 48;
const LONGEST_TITLE = 60;

/** @param {Part} part A list or a row. */
export function boxOf(part) {
  return /** @type {HTMLElement} */ (part.drawing.element);
}

/** @param {Part} row */
export function handleOf(row) {
  return /** @type {HTMLElement} */ (boxOf(row).querySelector(".sortable-handle"));
}

/** @param {Part} list @param {Part} [except] */
export function rowsOf(list, except) {
  const rows = [...boxOf(list).querySelectorAll(":scope > .sortable-row")].flatMap((box) => Part.around(box) ?? []);
  return rows.filter((row) => row !== except);
}

/** @param {Part} row @returns {Place} */
export function placeOf(row) {
  const list = /** @type {Part} */ (Part.around(boxOf(row).parentElement));
  const rows = rowsOf(list);
  return { list, before: rows[rows.indexOf(row) + 1] ?? null };
}

/**
 * Where the row would stand among the list's rows.
 * @param {Part} row @param {Place} place
 */
export function indexAt(row, { list, before }) {
  const others = rowsOf(list, row);
  return before ? others.indexOf(before) : others.length;
}

/**
 * The lists that would take the row, in the order of the document.
 * @param {Part} row
 */
export function listsFor(row) {
  const [source, box] = [/** @type {Part} */ (row.parent), boxOf(row)];
  const { group } = source.props;
  const lists = [...(box.closest("dialog") ?? row.view.element).querySelectorAll(".sortable")]
    .filter((list) => list.checkVisibility() && !box.contains(list))
    .flatMap((list) => Part.around(list) ?? []);
  return lists.filter((list) => !list.props.disabled && (list === source || (group && list.props.group === group)));
}

/**
 * Whether its rows stand side by side.
 * @param {Part} list
 */
export function runsAcross(list) {
  const [first, second] = rowsOf(list)
    .slice(0, 2)
    .map((row) => boxOf(row).getBoundingClientRect());
  return Boolean(second) && second.top < first.bottom - 1 && second.left !== first.left;
}

/** @param {Part} row @param {number} x @param {number} y @returns {Place | null} */
export function placeAt(row, x, y) {
  /** @param {Element} element */
  const distanceTo = (element) => {
    const { left, right, top, bottom } = element.getBoundingClientRect();
    return Math.hypot(Math.max(left - x, x - right, 0), Math.max(top - y, y - bottom, 0));
  };
  // All of a board's column takes a drop, however short its list. Of nested lists, the inner one comes later and wins.
  const [nearest] = listsFor(row)
    .map((list) => ({ list, distance: distanceTo(boxOf(list)), frame: boxOf(list).closest(".box") }))
    .filter(({ distance, frame }) => distance <= REACH_PX || (frame && !distanceTo(frame)))
    .reverse()
    .sort((one, other) => one.distance - other.distance);
  if (!nearest) return null;
  const isAcross = runsAcross(nearest.list);
  const before = rowsOf(nearest.list, row).find((other) => {
    const { left, top, bottom, width, height } = boxOf(other).getBoundingClientRect();
    return isAcross ? y < top || (y <= bottom && x < left + width / 2) : y < top + height / 2;
  });
  return { list: nearest.list, before: before ?? null };
}

/**
 * The first words of a row, which may be in a field.
 * @param {Part} row
 */
export function titleOf(row) {
  for (const { type, props } of row.walk()) {
    const words =
      type === "Input" ? props.inputType !== "password" && props.value : (props.title ?? props.content ?? props.text);
    if (words && String(words).trim()) return String(words).trim().slice(0, LONGEST_TITLE);
  }
  return boxOf(row).textContent?.trim().slice(0, LONGEST_TITLE) || "row";
}

/** @param {Part} row @param {Place} place */
export function describePlace(row, place) {
  const { label } = place.list.props;
  return `position ${indexAt(row, place) + 1} of ${rowsOf(place.list, row).length + 1}${label ? ` in ${label}` : ""}`;
}

/** @param {Part} list @param {string} text */
export function announce(list, text) {
  boxOf(list).querySelector(":scope > .sortable-voice")?.replaceChildren(text);
}
