/** @import { Props } from "../../protocol.js" */
/** @import { Moment } from "../../renderer/formats.js" */
import { numberWriter, parseMoment, writeMoment } from "../../renderer/formats.js";
import { clockTime } from "../../renderer/lists.js";
import { areIdentifiers, formatIdentifier, formatNumber, withoutNoise } from "../../renderer/numbers.js";

/**
 * @typedef {object} Point
 * @property {string | number} x As the server sent it.
 * @property {string} name
 * @property {number} at Where it stands on a number or a time axis.
 * @property {(number | null)[]} ys
 */

/**
 * @typedef {object} ChartData
 * @property {string} type
 * @property {"category" | "number" | "time"} axis
 * @property {boolean} isStacked
 * @property {string[]} series
 * @property {Point[]} points In the order of the axis.
 * @property {Moment[]} moments Those of a time axis.
 * @property {(value: number | null) => string} write
 * @property {string} note Why it is not quite what the panel asked for.
 */

/** Each has 3:1 contrast with the surface of its theme, and neighbours differ in lightness as well as in hue. */
const SERIES_COLOURS = [
  ["#5b54e0", "#8b87ff"],
  ["#cf7d0a", "#f0b04a"],
  ["#0f9488", "#2fbfae"],
  ["#d6457a", "#f0729f"],
  ["#2e90d9", "#7cc8ff"],
  ["#5a7d12", "#a9cf54"],
  ["#808496", "#9296a8"],
  ["#a03cc4", "#d9a1f7"],
  ["#8a5230", "#c08457"],
  ["#1e3a5f", "#e2e6f0"],
].map(([light, dark]) => `light-dark(${light}, ${dark})`);

/**
 * Once the colours run out, they come again with a change of tone.
 * @param {number} series
 */
export function colourOf(series) {
  const colour = SERIES_COLOURS[series % SERIES_COLOURS.length];
  return series < SERIES_COLOURS.length ? colour : `color-mix(in oklab, ${colour} 55%, var(--text))`;
}

const YEAR = /^\d{4}$/;
/** A longer series is described by its ends and extremes. */
const MOST_POINTS_SPOKEN = 12;

/** @param {Props} props @returns {ChartData} */
export function readChart(props) {
  const { type: wanted = "line", points: rows = [], series = [], xType, stacked } = props;
  const type = wanted === "pie" && rows.some(([, y]) => Number(y) < 0) ? "bar" : wanted;
  const xs = rows.map(([x]) => x);
  const wantedAxis = wanted === "pie" ? "category" : (xType ?? (type === "scatter" ? likelyAxis(xs) : "category"));
  const moments = wantedAxis === "time" ? xs.map(momentOf) : [];
  const positions = wantedAxis === "time" ? moments.map((moment) => moment?.time ?? NaN) : xs.map(numberOf);
  const axis =
    (wantedAxis === "time" || wantedAxis === "number") && positions.some(Number.isFinite) ? wantedAxis : "category";
  const writeX = areIdentifiers([], positions) ? formatIdentifier : formatNumber;
  const all = rows.map(([x, ...ys], index) => {
    const [moment, at] = [moments[index], axis === "category" ? index : positions[index]];
    const name =
      moment && !YEAR.test(String(x))
        ? writeMoment(moment, "datetime")
        : axis === "number"
          ? writeX(at)
          : categoryName(x);
    return { x, name, at, ys: ys.map((y) => (y === null ? y : withoutNoise(y))) };
  });
  const points = all.filter(({ at }) => Number.isFinite(at)).sort((one, other) => one.at - other.at);
  const [writeNumber, lost] = [numberWriter(props), all.length - points.length];
  const lostNote = `${lost === 1 ? "1 row has" : `${formatNumber(lost)} rows have`} no ${axis} to be placed at.`;
  return {
    type,
    axis,
    isStacked: Boolean(stacked) && (type === "bar" || type === "area"),
    series,
    points,
    moments: moments.filter((moment) => moment !== null),
    write: (value) => (value === null ? "no value" : writeNumber(value)),
    note: type === wanted ? (lost ? lostNote : "") : "Shown as bars, because a pie cannot show negative values.",
  };
}

/** @param {string | number} x */
function numberOf(x) {
  return String(x).trim() ? Number(x) : NaN;
}

/**
 * On a time axis, four digits are a year.
 * @param {string | number} x
 */
function momentOf(x) {
  return parseMoment(YEAR.test(String(x)) ? `${x}-01` : x);
}

/** @param {(string | number)[]} xs */
function likelyAxis(xs) {
  const given = xs.filter((x) => x !== "");
  if (given.every((x) => Number.isFinite(numberOf(x)))) return "number";
  return given.every(parseMoment) ? "time" : "category";
}

/** @param {string | number} x */
function categoryName(x) {
  const text = clockTime(x);
  return typeof x === "number" && text === String(x) ? formatIdentifier(x) : text;
}

/** @param {ChartData} data @param {string | undefined} label */
export function describeChart({ type, isStacked, series, points, write }, label) {
  const name = `${label ? `${label}, ` : ""}${isStacked ? "stacked " : ""}${type} chart`;
  if (!hasValues(points)) return `${name}: ${points.length ? "no values" : "no data yet"}`;
  const isShort = points.length <= MOST_POINTS_SPOKEN;
  const accounts = series.map((title, index) => {
    const describe = (/** @type {Point} */ point) => `${point.name}: ${write(point.ys[index])}`;
    const sorted = points
      .filter(({ ys }) => ys[index] !== null)
      .sort((a, b) => Number(a.ys[index]) - Number(b.ys[index]));
    const notable = { First: points[0], Last: points.at(-1), Lowest: sorted[0], Highest: sorted.at(-1) };
    const account = isShort
      ? points.map(describe).join("; ")
      : Object.entries(notable)
          .flatMap(([role, point]) => (point ? `${role}, ${describe(point)}` : []))
          .join(". ");
    return series.length > 1 ? `${title}. ${account}` : account;
  });
  return [isShort ? name : `${name} of ${points.length} points`, ...accounts].join(". ");
}

/** @param {Point[]} points */
export function hasValues(points) {
  return points.some(({ ys }) => ys.some((y) => y !== null));
}
