// The `format` of a column, a chart or a heatmap. What does not fit its format is shown as it came.

/** @import { Format, Props } from "../protocol.js" */
import { formatNumber, withoutNoise } from "./numbers.js";
import { locale, timeZone } from "./region.js";

/**
 * A date or a time that names no zone reads the same everywhere, so it is kept and written as UTC.
 * @typedef {{ time: number, zone: string | undefined, precision: "month" | "day" | "time" }} Moment
 */

const ISO_TIME = /^(\d{4}-\d\d)(?:-(\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-]\d\d:?\d\d)?)?)?$/;

/**
 * @param {Format | Props} format @param {Intl.NumberFormatOptions} [overrides]
 * @returns {(number: number) => string}
 */
export function numberWriter({ format, currency, digits }, overrides) {
  const places = /^\d+$/.test(String(digits)) ? Math.min(Number(digits), 20) : undefined;
  const style = format === "percent" ? format : currency && format !== "number" ? "currency" : undefined;
  // Money in an unknown currency still has its cents.
  const fixed = places ?? (format === "currency" && !style ? 2 : undefined);
  if (!style && fixed === undefined && !overrides) return formatNumber;
  try {
    const writer = new Intl.NumberFormat(locale, {
      style,
      currency: style === "currency" ? currency : undefined,
      signDisplay: "negative",
      minimumFractionDigits: fixed,
      maximumFractionDigits: fixed ?? (style === "percent" ? 1 : undefined),
      ...overrides,
    });
    return (number) => writer.format(withoutNoise(number));
  } catch {
    return formatNumber;
  }
}

/**
 * Reads ISO 8601, or milliseconds since 1970.
 * @param {string | number} value @returns {Moment | null}
 */
export function parseMoment(value) {
  if (typeof value === "number" || /^\d{12,}$/.test(value)) {
    const time = new Date(Number(value)).getTime();
    return Number.isNaN(time) ? null : { time, zone: timeZone, precision: "time" };
  }
  const [, month, day, clock, offset] = ISO_TIME.exec(value.trim()) ?? [];
  const date = `${month}-${day ?? "01"}`;
  const time = month
    ? Date.parse(`${date}T${clock ?? "00:00"}${offset?.replace(/(\d\d):?(\d\d)/, "$1:$2") ?? "Z"}`)
    : NaN;
  // Some browsers take 30 February for a day in March.
  if (Number.isNaN(time) || !new Date(date).toISOString().startsWith(date)) return null;
  return { time, zone: offset ? timeZone : "UTC", precision: clock ? "time" : day ? "day" : "month" };
}

/** @type {Map<string, Intl.DateTimeFormat>} */
const timeFormats = new Map();

/** @param {number} time @param {string | undefined} zone @param {Intl.DateTimeFormatOptions} options */
export function writeTime(time, zone, options) {
  const key = JSON.stringify([locale, zone, options]);
  const format = timeFormats.get(key) ?? new Intl.DateTimeFormat(locale, { ...options, timeZone: zone });
  timeFormats.set(key, format);
  return format.format(time);
}

/**
 * It never shows more than the value has: a day gets no time.
 * @param {Moment} moment @param {Format["format"]} format
 */
export function writeMoment({ time, zone, precision }, format) {
  if (precision === "month") return writeTime(time, zone, { year: "numeric", month: "short" });
  if (precision === "day" || format === "date") return writeTime(time, zone, { dateStyle: "medium" });
  return writeTime(time, zone, { dateStyle: format === "time" ? undefined : "medium", timeStyle: "short" });
}

/**
 * What the zone's clocks show at that time, as if it were UTC.
 * @param {number} time @param {string | undefined} zone
 */
export function wallTime(time, zone) {
  const key = `offset ${zone}`;
  const format =
    timeFormats.get(key) ?? new Intl.DateTimeFormat("en-US", { timeZone: zone, timeZoneName: "longOffset" });
  timeFormats.set(key, format);
  const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d\d):(\d\d)/.exec(format.format(time)) ?? [];
  return time + (sign === "-" ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * 60_000;
}
