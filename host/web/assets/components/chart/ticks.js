/** @import { Moment } from "../../renderer/formats.js" */
import { wallTime, writeTime } from "../../renderer/formats.js";
import { withoutNoise } from "../../renderer/numbers.js";

/** @typedef {{ at: number, text: string }} Tick */

const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];
const MONTH = 30.44 * DAY;
/** Weeks start on a Monday, and 1970 did not. */
const FIRST_MONDAY = 4 * DAY;
const CLOCK_STEPS = [
  ...[1, 5, 15, 30].map((count) => count * SECOND),
  ...[1, 2, 5, 15, 30].map((count) => count * MINUTE),
  ...[1, 2, 3, 6, 12].map((count) => count * HOUR),
  ...[1, 2, 7, 14].map((count) => count * DAY),
];

/**
 * Round numbers that take in every value.
 * @param {number[]} values @param {number} steps
 */
export function numberTicks(values, steps) {
  const low = values.reduce((a, b) => Math.min(a, b));
  const most = values.reduce((a, b) => Math.max(a, b));
  const high = most > low ? most : low + (Math.abs(low) / 10 || 1);
  // What is counted has no halves.
  const step = roundStep(Math.max(high / steps - low / steps, values.every(Number.isInteger) ? 1 : 1e-300));
  const first = Math.floor(withoutNoise(low / step));
  const tick = (/** @type {number} */ index) => Number(((first + index) * step).toPrecision(15));
  const length = Math.min(Math.max(Math.ceil(withoutNoise(high / step)) - first + 1, 2), steps + 3);
  return Array.from({ length }, (_, index) => tick(index)).filter(Number.isFinite);
}

/** @param {number} rough */
function roundStep(rough) {
  const power = 10 ** Math.floor(Math.log10(rough));
  return power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
}

/**
 * Round times between two, by the clocks and the calendar of the moments' zone.
 * @param {number} low @param {number} high @param {number} steps @param {Moment[]} moments @returns {Tick[]}
 */
export function timeTicks(low, high, steps, moments) {
  const { zone, precision } = moments.find((moment) => moment.precision === "time") ?? moments[0];
  const rough = Math.max((high - low) / steps, { month: MONTH, day: DAY, time: 0 }[precision]);
  const step = CLOCK_STEPS.find((own) => own >= rough);
  const [start, end] = [wallTime(low, zone), wallTime(high, zone)];
  const walls = step ? evenTimes(start, end, step) : monthStarts(start, end, rough / MONTH);
  const isYearly = !step && rough > 6 * MONTH;
  return walls.map((wall, index) => {
    /** @type {Intl.DateTimeFormatOptions} */
    let options = { month: "short", day: "numeric" };
    if (isYearly) options = { year: "numeric" };
    else if (!step) options = { month: "short", year: !index || !new Date(wall).getUTCMonth() ? "numeric" : undefined };
    else if (wall % DAY) options = { timeStyle: step < MINUTE ? "medium" : "short" };
    // The offset is looked up twice, since the first guess may fall on the other side of a change of the clocks.
    const guess = wall - (wallTime(wall, zone) - wall);
    return { at: wall - (wallTime(guess, zone) - guess), text: writeTime(wall, "UTC", options) };
  });
}

/** @param {number} start @param {number} end @param {number} step */
function evenTimes(start, end, step) {
  const first = Math.ceil((start - FIRST_MONDAY) / step) * step + FIRST_MONDAY;
  return Array.from({ length: Math.floor((end - first) / step) + 1 }, (_, index) => first + index * step);
}

/** @param {number} start @param {number} end @param {number} rough Months between two. */
function monthStarts(start, end, rough) {
  const step = [1, 2, 3, 6, 12].find((own) => own >= rough) ?? 12 * roundStep(rough / 12);
  const timeOf = (/** @type {number} */ month) => new Date(0).setUTCFullYear(0, month, 1);
  const times = [];
  const first = Math.floor((new Date(start).getUTCFullYear() * 12) / step) * step;
  for (let month = first; timeOf(month) <= end; month += step) if (timeOf(month) >= start) times.push(timeOf(month));
  return times;
}
