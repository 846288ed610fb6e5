// Days and amounts. One value often cannot tell how it is written, so each reader first looks at its whole column.

export type DateOrder = "day first" | "month first";
export type DecimalMark = "point" | "comma";

/** What is wrong with a statement, in words for whoever imports it. */
export class Unreadable extends Error {}

const MONTHS = `january february march april may june july august september october november december`.split(" ");
const TIME = /[T ,]+\d\d?:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[AP]M|Z|UTC|[+-]\d\d:?\d\d)?$/i;
const YEAR_FIRST = /^(\d{4})[-/.](\d\d?)[-/.](\d\d?)$|^(\d{4})(\d\d)(\d\d)$/;
const YEAR_LAST = /^(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)$/;
const IN_WORDS = /^(?:(\d\d?)\.?[ -]?([a-z]{3,})\.?|([a-z]{3,})\.? (\d\d?)),?[ -]?(\d{4}|\d\d)$/i;

function dayOf(year: string, month: string | number, day: string): string | undefined {
  const iso = `${year.padStart(4, "20")}-${String(month).padStart(2, "0")}-${day.padStart(2, "0")}`;
  return /^(19|20)/.test(iso) && new Date(iso).toJSON()?.startsWith(iso) ? iso : undefined;
}

function readDay(cell: string, order?: DateOrder): string | undefined {
  const text = cell.replace(TIME, "");
  const [year, month, day] = YEAR_FIRST.exec(text)?.slice(1).filter(Boolean) ?? [];
  if (year) return dayOf(year, month, day);
  const digits = YEAR_LAST.exec(text);
  if (digits)
    return order === "month first" ? dayOf(digits[4], digits[1], digits[3]) : dayOf(digits[4], digits[3], digits[1]);
  const words = IN_WORDS.exec(text);
  if (!words) return undefined;
  const name = (words[2] ?? words[3]).toLowerCase();
  return dayOf(words[5], MONTHS.findIndex((whole) => whole.startsWith(name)) + 1, words[1] ?? words[4]);
}

export const looksLikeDay = (text: string) => Boolean(readDay(text) ?? readDay(text, "month first"));

/** Gives a function from a text of this column to its day, as YYYY-MM-DD. Dates with points have the day first. */
export function dayReader(column: string[], given?: DateOrder): (text: string) => string {
  const parts = column.map((text) => YEAR_LAST.exec(text.replace(TIME, ""))).filter((found) => found !== null);
  let order = given;
  if (!order && parts.some(([, first, mark]) => mark === "." || Number(first) > 12)) order = "day first";
  if (!order && parts.some(([, , , second]) => Number(second) > 12)) order = "month first";
  return (text) => {
    const day = readDay(text, order);
    if (!day)
      throw new Unreadable(text ? `"${text}" is not a date${order ? ` with the ${order}` : ""}.` : "It has no date.");
    if (order || !YEAR_LAST.test(text.replace(TIME, "")) || day === readDay(text, "month first")) return day;
    throw new Unreadable(
      `"${text}" could have the day or the month first, and no date in the file settles it. ` +
        `Set dates to "day first" or "month first".`,
    );
  };
}

const CURRENCY = /[€£$¥₹]|(?<![A-Z])[A-Z]{3}(?![A-Z])/;
const SIGNED = /^(?:([-+]?)([\d.,' ]+)|([\d.,' ]+)([-+]|CR|DR|S|H)|\(([\d.,' ]+)\))$/i;
const NUMBERS = {
  point: /^(\d*|[1-9]\d{0,2}(?:[,' ]\d\d\d?)*[,' ]\d{3})(?:\.(\d+))?$/,
  comma: /^(\d*|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,(\d+))?$/,
};

/** The code or the sign of the currency that a text names. */
export const currencyIn = (text: string) => CURRENCY.exec(text)?.[0];

function readNumber(text: string, mark: DecimalMark): number | undefined {
  const bare = text.replace(CURRENCY, "").replace(/[−–]/g, "-").replaceAll("’", "'").trim();
  const [, before, leading, trailing, after, bracketed] = SIGNED.exec(bare) ?? [];
  const [, whole, fraction = ""] = NUMBERS[mark].exec((leading ?? trailing ?? bracketed ?? "?").trim()) ?? [];
  if (!whole && !fraction) return undefined;
  const size = Number(`${whole.replace(/\D/g, "")}.${fraction}0`);
  return bracketed || /^(-|DR|S)$/i.test(before ?? after) ? -size : size;
}

/** Gives a function from a text of these columns to its amount in cents. */
export function centsReader(column: string[], given?: DecimalMark): (text: string) => number {
  const needing = (mark: DecimalMark, other: DecimalMark) =>
    column.filter((text) => readNumber(text, other) === undefined && readNumber(text, mark) !== undefined).length;
  const [points, commas] = [needing("point", "comma"), needing("comma", "point")];
  const mark = given ?? (commas > points ? "comma" : points ? "point" : undefined);
  return (text) => {
    const amount = readNumber(text, mark ?? "point");
    if (amount === undefined || Math.abs(amount) > 1e12) {
      throw new Unreadable(
        text ? `"${text}" is not an amount${mark ? ` with a decimal ${mark}` : ""}.` : "It has no amount.",
      );
    }
    if (!mark && amount !== readNumber(text, "comma")) {
      throw new Unreadable(
        `"${text}" could have decimals or thousands, and no amount in the file settles it. ` +
          `Set decimals to "point" or "comma".`,
      );
    }
    const cents = Math.round(amount * 100);
    if (Math.abs(amount - cents / 100) > 1e-9) throw new Unreadable(`"${text}" has a part of a cent.`);
    return cents || 0;
  };
}
