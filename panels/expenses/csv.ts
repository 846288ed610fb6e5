// CSV as text: cutting it into cells, and writing it so that a spreadsheet takes no text for something else.

export interface Row {
  /** The line that it starts on, from 1. A quoted cell may run over several. */
  line: number;
  cells: string[];
}

// What a spreadsheet would run as a formula, or turn into a number, a date or a truth value.
const FORMULA = /^[=+\-@＝＋－＠]/;
const VALUE = /^(?:[\s.,:/()%$€£+-]|\d(?:e(?=[-+\d]))?)+(?:[ap]m)?$|^(?:true|false)$/i;
const DAY = /^(?=.*\d)[\d\s/-]*(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[\d\s,/-]*$/i;
const needsMark = (text: string) => [FORMULA, VALUE, DAY].some((pattern) => pattern.test(text.replace(/^'+/, "")));

/** The rows that are not blank, each cell on one line and trimmed. A quote that encloses no whole cell is just text. */
export function* rowsOf(text: string, delimiter: string): Generator<Row> {
  const cell = new RegExp(`(?: *"([^"]*(?:""[^"]*)*)" *|([^${delimiter}\\r\\n]*))([${delimiter}]|\\r*\\n|\\r|$)`, "y");
  for (let line = 1, row: Row = { line, cells: [] }; ;) {
    const [, quoted, plain, end] = cell.exec(text)!;
    row.cells.push((quoted?.replaceAll('""', '"') ?? plain).replace(/\s+/g, " ").trim());
    line += quoted?.match(/\r*\n|\r/g)?.length ?? 0;
    if (end === delimiter) continue;
    if (row.cells.some(Boolean)) yield row;
    if (!end) return;
    row = { line: ++line, cells: [] };
  }
}

/** A cell that stays text. Its quotes also keep it whole where the semicolon is the separator. */
export function textCell(text: string): string {
  return `"${needsMark(text) ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

/** Takes off the apostrophe that `textCell` put on. */
export function unmarked(text: string): string {
  return text.startsWith("'") && needsMark(text) ? text.slice(1) : text;
}

/** Without the byte order mark, Excel does not read UTF-8. */
export function toCsv(rows: string[][]): string {
  return `\ufeff${rows.map((cells) => `${cells.join(",")}\r\n`).join("")}`;
}
