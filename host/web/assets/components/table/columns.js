/** @import { Column } from "../../protocol.js" */
import { numberWriter, parseMoment, writeMoment } from "../../renderer/formats.js";
import { areIdentifiers, formatIdentifier } from "../../renderer/numbers.js";

/**
 * @typedef {object} ColumnStyle
 * @property {"text" | "time" | "number" | "identifier"} kind
 * @property {Column["align"]} align
 * @property {(cell: string | number) => string} write
 */

/**
 * Without a `format`, the cells decide. A text such as `9.50` is then aligned as a number, but stays as it was written.
 * @param {Column} column @param {(string | number)[]} cells @returns {ColumnStyle}
 */
export function columnStyle(column, cells) {
  const { key, label, format, currency, digits, align } = column;
  if (format === "text") return { kind: "text", align, write: String };
  if (format === "date" || format === "time" || format === "datetime") {
    /** @param {string | number} cell */
    const write = (cell) => {
      const moment = parseMoment(cell);
      return moment ? writeMoment(moment, format) : String(cell);
    };
    return { kind: "time", align, write };
  }
  if (format || currency || digits !== undefined) {
    const write = numberWriter(column);
    return {
      kind: "number",
      align: align ?? "end",
      write: (cell) => (fitsDouble(cell) ? write(Number(cell)) : String(cell)),
    };
  }
  const isNumeric = isNumericCell(cells.find((cell) => cell !== ""));
  const isIdentifier = areIdentifiers([key, label], cells);
  const write = isIdentifier ? formatIdentifier : numberWriter({});
  return {
    kind: isIdentifier ? "identifier" : "number",
    align: align ?? (isNumeric ? "end" : undefined),
    write: (cell) => (typeof cell === "number" ? write(cell) : cell),
  };
}

/** @param {string | number | undefined} cell */
export function isNumericCell(cell) {
  return typeof cell === "number" || /^-?\d+(\.\d+)?$/.test(cell ?? "");
}

/**
 * A longer text would lose its last digits as a number.
 * @param {string | number} cell
 */
function fitsDouble(cell) {
  return typeof cell === "number" || (isNumericCell(cell) && Math.abs(Number(cell)) <= Number.MAX_SAFE_INTEGER);
}
