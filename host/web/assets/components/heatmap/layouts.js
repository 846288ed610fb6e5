// Both kinds of heatmap are a grid of squares with labels on two sides. Rows that fall on one square are added up.

/** @import { Props } from "../../protocol.js" */
import { parseMoment, wallTime, writeTime } from "../../renderer/formats.js";
import { formatIdentifier, formatNumber } from "../../renderer/numbers.js";
import { locale } from "../../renderer/region.js";

/** @typedef {{ column: number, row: number, name: string, value: number | null }} Square */

/**
 * @typedef {object} Layout
 * @property {string[]} columns The label of each, which may be empty.
 * @property {string[]} rows
 * @property {Square[]} squares
 * @property {string} note What was left out.
 */

const DAY = 86_400_000;
/** One wrong year would otherwise ask for a million squares. */
const MOST_DAYS = 3660;

/** @param {NonNullable<Props["squares"]>} data @returns {Layout} */
export function matrixLayout(data) {
  const [columns, rows] = [axisOf(data.map(([x]) => x)), axisOf(data.map(([, y]) => y ?? ""))];
  /** @type {Map<string, Square>} */
  const squares = new Map();
  for (const [x, y, value] of data) {
    const [column, row] = [columns.get(labelOf(x)) ?? 0, rows.get(labelOf(y ?? "")) ?? 0];
    const key = `${column} ${row}`;
    squares.set(key, {
      column,
      row,
      name: `${labelOf(y ?? "")}, ${labelOf(x)}`,
      value: add(squares.get(key)?.value, value),
    });
  }
  return { columns: [...columns.keys()], rows: [...rows.keys()], squares: [...squares.values()], note: "" };
}

/**
 * The index of each label. Numbers are sorted, and texts keep the order in which they first come.
 * @param {(string | number)[]} values
 */
function axisOf(values) {
  const ordered = values.every((value) => typeof value === "number") ? values.toSorted((a, b) => a - b) : values;
  return new Map([...new Set(ordered.map(labelOf))].map((label, index) => [label, index]));
}

/** @param {string | number} value */
function labelOf(value) {
  return typeof value === "number" ? formatIdentifier(value) : value;
}

/** @param {number | null | undefined} sum @param {number | null} value */
function add(sum, value) {
  return value === null ? (sum ?? null) : (sum ?? 0) + value;
}

/**
 * A column for each week from the first day to the last.
 * @param {NonNullable<Props["squares"]>} data @returns {Layout}
 */
export function calendarLayout(data) {
  const dated = data.flatMap(([x, , value]) => {
    const moment = parseMoment(x);
    const day = moment && Math.floor(wallTime(moment.time, moment.zone) / DAY);
    // A week around it must still be a date.
    return day !== null && Math.abs(day) < 9e7 ? [{ day, value }] : [];
  });
  const last = Math.max(...dated.map(({ day }) => day));
  const kept = dated.filter(({ day }) => day > last - MOST_DAYS);
  const lost = data.length - kept.length;
  const note = lost ? `Rows left out, for want of a date within ten years of the latest: ${formatNumber(lost)}.` : "";
  if (!kept.length) return { columns: [], rows: [], squares: [], note };

  /** @type {Map<number, number | null>} */
  const values = new Map();
  for (const { day, value } of kept) values.set(day, add(values.get(day), value));
  const first = Math.min(...values.keys());
  const start = first - ((new Date(first * DAY).getUTCDay() - firstWeekday() + 7) % 7);
  /** @param {number} day @param {Intl.DateTimeFormatOptions} options */
  const write = (day, options) => writeTime(day * DAY, "UTC", options);
  const columns = Array.from({ length: Math.floor((last - start) / 7) + 1 }, (_, week) => {
    const day = Math.max(start + week * 7, first);
    const date = new Date(day * DAY);
    const isNamed = week
      ? date.getUTCDate() <= 7 && (week > 1 || new Date(first * DAY).getUTCDate() > 7)
      : date.getUTCDate() <= 14 || last - first < 21;
    return isNamed
      ? write(day, date.getUTCMonth() || last - first < 366 ? { month: "short" } : { year: "numeric" })
      : "";
  });
  const rows = Array.from({ length: 7 }, (_, row) => (row % 2 ? write(start + row, { weekday: "short" }) : ""));
  const squares = Array.from({ length: last - first + 1 }, (_, index) => {
    const day = first + index;
    const name = write(day, { weekday: "short", year: "numeric", month: "short", day: "numeric" });
    return { column: Math.floor((day - start) / 7), row: (day - start) % 7, name, value: values.get(day) ?? null };
  });
  return { columns, rows, squares, note };
}

/** Sunday is 0. Not every browser knows a locale's weeks. */
function firstWeekday() {
  const own = /** @type {{ getWeekInfo?: () => { firstDay: number } }} */ (
    new Intl.Locale(locale ?? navigator.language)
  );
  return (own.getWeekInfo?.().firstDay ?? 1) % 7;
}
