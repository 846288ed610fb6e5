/** @import { Props } from "../../protocol.js" */
/** @import { ChartData } from "./data.js" */
import { numberTicks, timeTicks } from "./ticks.js";
import { numberWriter } from "../../renderer/formats.js";
import { areIdentifiers, formatIdentifier, formatNumber } from "../../renderer/numbers.js";

/**
 * @typedef {object} XAxis
 * @property {number[]} xs Of each point, in pixels.
 * @property {number} band The room that a point has between its neighbours.
 * @property {{ x: number, text: string }[]} labels
 */

/** Near enough for the axes' font, and cheaper than measuring. */
const CHARACTER_WIDTH = 6.6;
const PIXELS_PER_TICK = 72;

/** @param {string[]} texts */
export function widthOfTexts(texts) {
  return CHARACTER_WIDTH * texts.reduce((longest, text) => Math.max(longest, text.length), 0);
}

/**
 * Ticks are round, so they need no cents, and millions are shortened if that loses nothing.
 * @param {number[]} ticks @param {Props} format
 */
export function tickTexts(ticks, { format, currency }) {
  const isCompact = ticks.some((tick) => Math.abs(tick) >= 1e6 && Math.abs(tick) < 1e15);
  if (!isCompact && !currency && format !== "percent") return ticks.map(formatNumber);
  const hasCents = Boolean(currency) && !isCompact && ticks.some((tick) => tick % 1) && ticks[1] - ticks[0] >= 0.01;
  /** @type {Intl.NumberFormatOptions} */
  const options = hasCents ? {} : { notation: isCompact ? "compact" : "standard", maximumSignificantDigits: 15 };
  return ticks.map(numberWriter({ format, currency }, options));
}

/** @param {ChartData} data @param {number} left @param {number} right @returns {XAxis} */
export function xAxis(data, left, right) {
  const { axis, type, points, moments } = data;
  const length = Math.max(right - left, 1);
  if (axis === "category") {
    const band = length / points.length;
    const xs = points.map((_, index) => left + band * (index + 0.5));
    return {
      xs,
      band,
      labels: spaced(
        categoryLabels(
          points.map(({ name }) => name),
          band,
          xs,
        ),
        right,
      ),
    };
  }
  const ats = points.map(({ at }) => at);
  const steps = Math.max(Math.floor(length / PIXELS_PER_TICK), 2);
  const round = axis === "number" ? numberTicks(ats, steps) : [];
  const ends = type === "scatter" && round.length ? round : ats;
  const [low, high] = [ends[0], ends[ends.length - 1]];
  // Halved, since the difference of two large numbers may overflow.
  const shareOf = (/** @type {number} */ at) => (high > low ? (at / 2 - low / 2) / (high / 2 - low / 2) : 0.5);
  const shares = ats.map(shareOf);
  const gap = shares.reduce((least, share, index) => Math.min(least, share - shares[index - 1] || 1), 1);
  // A bar needs half of its width beyond each end.
  const inset = type === "bar" ? (length * gap) / (1 + gap) / 2 : 8;
  const xOf = (/** @type {number} */ at) => left + inset + shareOf(at) * (length - 2 * inset);
  const texts = areIdentifiers([], round) ? round.map(formatIdentifier) : tickTexts(round, {});
  const all =
    axis === "time" ? timeTicks(low, high, steps, moments) : round.map((at, index) => ({ at, text: texts[index] }));
  const ticks = all.filter(({ at }) => at >= low && at <= high);
  const shown = ticks.length ? ticks : [{ at: ats[0], text: points[0].name }];
  const labels = spaced(
    shown.map(({ at, text }) => ({ x: xOf(at), text })),
    right,
  );
  return { xs: ats.map(xOf), band: gap * Math.max(length - 2 * inset, 1), labels };
}

/**
 * Leaves out those that would touch their neighbours, and keeps the last inside the chart.
 * @param {XAxis["labels"]} labels @param {number} right
 */
function spaced(labels, right) {
  let edge = -Infinity;
  return labels.flatMap(({ x, text }) => {
    const half = widthOfTexts([text]) / 2;
    const middle = Math.max(Math.min(x, right + 12 - half), half - 12);
    if (middle - half < edge) return [];
    edge = middle + half;
    return [{ x: middle, text }];
  });
}

/**
 * As many as fit side by side.
 * @param {string[]} names @param {number} band @param {number[]} xs
 */
function categoryLabels(names, band, xs) {
  const room = Math.floor(band / CHARACTER_WIDTH) - 1;
  // The start of a word stands for the word, which the start of a date or a number does not.
  const starts = new Set(names.map((name) => name.slice(0, room - 1)));
  const canShorten = room >= 5 && starts.size === names.length && !names.some((name) => /\d/.test(name));
  const characters = Math.min(Math.max(...names.map((name) => name.length)), canShorten ? room : Math.max(16, room));
  const stride = Math.ceil(((characters + 1) * CHARACTER_WIDTH) / band);
  const labels = [];
  for (let index = Math.floor((Math.min(stride, names.length) - 1) / 2); index < names.length; index += stride) {
    const whole = names[index];
    labels.push({ x: xs[index], text: whole.length > characters ? `${whole.slice(0, characters - 1)}…` : whole });
  }
  return labels;
}
