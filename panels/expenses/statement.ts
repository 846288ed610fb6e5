// A bank's statement. Each line below its header becomes a transaction, is reported as skipped, or stops the import.

import { type Columns, columnsOf } from "./columns.ts";
import { type Row, rowsOf, textCell, toCsv, unmarked } from "./csv.ts";
import {
  type DateOrder,
  type DecimalMark,
  Unreadable,
  centsReader,
  currencyIn,
  dayReader,
  looksLikeDay,
} from "./values.ts";

export { Unreadable };

export interface Transaction {
  day: string;
  text: string;
  /** Negative for money that went out. */
  cents: number;
  account: string;
}

export interface Options {
  dates?: DateOrder;
  decimals?: DecimalMark;
  /** The ledger's, once it has one. */
  currency?: string;
}

const MOST_LINES_ABOVE = 100;
const TOTAL =
  /^(?:(?:grand |sub-?)?totals?|totaa?le?|sum|(?:zwischen|gesamt)?summe|gesamt|balance|saldo|solde|kontostand)\b/i;
// Only these are skipped even with a date, since Total also sells petrol.
const BALANCE =
  /^(?:(?:opening|closing|beginning|ending) balance(?: as of .*)?|balance (?:brought|carried) forward|(?:anfangs|end|schluss)saldo|(?:alter|neuer) kontostand):?$/i;
const OUTGOING = /^(?:debit|dr|d|soll|s|af)$/i;
const INCOMING = /^(?:credit|cr|c|haben|h|bij)$/i;
const SIGNS: Record<string, string[]> = {
  "€": ["EUR"],
  "£": ["GBP"],
  "₹": ["INR"],
  "¥": ["JPY", "CNY"],
  $: ["USD", "CAD", "AUD", "NZD", "SGD", "HKD", "MXN"],
};

/** Throws `Unreadable`, with the line's number, rather than guess. */
export function readStatement(text: string, options: Options) {
  const { header, columns, rows } = findTable(text);
  const [payments, skipped] = sortOut(rows, header, columns);
  const cell = (row: Row, at: number) => row.cells[at] ?? "";
  const moneyAt = columns.amount < 0 ? [columns.debit, columns.credit] : [columns.amount];
  const dayOf = dayReader(
    payments.map((row) => cell(row, columns.day)),
    options.dates,
  );
  const centsOf = centsReader(
    payments.flatMap((row) => moneyAt.map((at) => cell(row, at))),
    options.decimals,
  );
  const shortest = payments.reduce((least, row) => Math.min(least, row.cells.length), Infinity);
  let currency = options.currency;

  const read = payments.map((row) => {
    try {
      checkWidth(row, header, columns, shortest);
      const [day, sums] = [dayOf(cell(row, columns.day)), moneyAt.map((at) => cell(row, at))];
      const named = [
        ...sums,
        cell(row, columns.currency).toUpperCase(),
        header.cells[moneyAt[0]].replace(/^\p{L}+/u, ""),
      ];
      currency = agreed(currency, named.map(currencyIn).find(Boolean));
      const isBlank = (sum: string) => /^-?$/.test(sum) && sums.some((other) => /\d/.test(other));
      return { day, sums: sums.map((sum) => (isBlank(sum) ? 0 : centsOf(sum))) };
    } catch (error) {
      throw error instanceof Unreadable ? new Unreadable(`Line ${row.line}: ${error.message}`) : error;
    }
  });

  const amounts = signed(
    read.map(({ sums }) => sums),
    payments,
  );
  const transactions = payments.map((row, at): Transaction => {
    const texts = new Set(columns.texts.map((place) => unmarked(cell(row, place)).normalize()).filter(Boolean));
    return {
      day: read[at].day,
      text: [...texts].join(" · "),
      cents: amounts[at],
      account: unmarked(cell(row, columns.account)),
    };
  });
  return {
    transactions,
    currency,
    skipped: skipped.map(({ line, cells }) => ({ line, text: cells.filter(Boolean).join(" ") })),
  };
}

/** `readStatement` reads it back as the same transactions. */
export function writeStatement(transactions: Transaction[], currency: string): string {
  const cells = ({ day, text, cents, account }: Transaction) => [
    day,
    textCell(text),
    (cents / 100).toFixed(2),
    currency,
    textCell(account),
  ];
  return toCsv([["Date", "Description", "Amount", "Currency", "Account"], ...transactions.map(cells)]);
}

/** The separator is the one that makes a header of some line. */
function findTable(text: string) {
  if (text.includes("\0"))
    throw new Unreadable("This is not a CSV file, or it is UTF-16 without a byte order mark. Save it as CSV in UTF-8.");
  for (const delimiter of [";", "\t", ",", "|"]) {
    const [rows, above] = [rowsOf(text, delimiter), [] as Row[]];
    for (const header of rows) {
      const columns = columnsOf(header.cells);
      if (columns) return { header, columns: checkHeader(header, columns, above), rows: [...rows] };
      if (above.push(header) === MOST_LINES_ABOVE) break;
    }
  }
  throw new Unreadable(
    "No line names the columns. One must have headings such as Date, Description and Amount, or Debit and Credit.",
  );
}

function checkHeader(header: Row, columns: Columns, above: Row[]): Columns {
  if (!columns.texts.length)
    throw new Unreadable(`Line ${header.line}: No column says what was paid for. Name one Description.`);
  const stray = above.find(
    ({ cells }) =>
      cells.length === header.cells.length &&
      looksLikeDay(cells[columns.day]) &&
      /\d/.test(cells[Math.max(columns.amount, columns.debit)]),
  );
  if (stray) throw new Unreadable(`Line ${stray.line}: It looks like a transaction, but stands above the header.`);
  return columns;
}

/** Parts the payments from totals, balances, repeated headers and the notes at the end. */
function sortOut(rows: Row[], header: Row, columns: Columns): [Row[], Row[]] {
  const last = rows.findLastIndex((row) => looksLikeDay(row.cells[columns.day] ?? ""));
  const [payments, skipped]: Row[][] = [[], []];
  rows.forEach((row, at) => {
    const hasMoney = [columns.amount, columns.debit, columns.credit].some((place) => /\d/.test(row.cells[place] ?? ""));
    const label = row.cells[columns.day] || row.cells.find(Boolean)!;
    const isNote = at > last && !hasMoney && !/^\d/.test(label);
    const isBalance = row.cells.some((text) => BALANCE.test(text));
    const isHeader = row.cells.join() === header.cells.join();
    (TOTAL.test(label) || isNote || isBalance || isHeader ? skipped : payments).push(row);
  });
  return [payments, skipped];
}

/** A cell too many or too few moves another number under the amount's heading. Some banks end each line with a separator. */
function checkWidth({ cells }: Row, header: Row, columns: Columns, shortest: number) {
  const width = header.cells.length;
  const isLong = cells.slice(width).some(Boolean) || cells.length > Math.max(width, shortest);
  if (!isLong && cells.length > columns.balance) return;
  const advice = isLong ? " Put quotes around a cell that holds the separator." : "";
  throw new Unreadable(`It has ${cells.length} cells, and the header has ${width}.${advice}`);
}

function agreed(currency: string | undefined, named: string | undefined): string | undefined {
  if (!named) return currency;
  const codes = SIGNS[named] ?? [named];
  if (currency && !codes.includes(currency))
    throw new Unreadable(`It is in ${named}, and the ledger is in ${currency}.`);
  return currency ?? codes[0];
}

/** From `[amount]` or `[debit, credit]` for each row, to what came in. */
function signed(sums: number[][], rows: Row[]): number[] {
  if (sums[0]?.length === 2) {
    // Banks write debits with or without a minus. The few with the other sign are reversals.
    const sign = sums.reduce((votes, [debit]) => votes + Math.sign(debit), 0) < 0 ? 1 : -1;
    return sums.map(([debit, credit]) => credit + sign * debit);
  }
  // Amounts without signs have a column of "Debit" and "Credit" beside them.
  const says = (at: number) => rows.every(({ cells }) => OUTGOING.test(cells[at]) || INCOMING.test(cells[at]));
  const direction = sums.some(([cents]) => cents < 0) ? -1 : (rows[0]?.cells.findIndex((_, at) => says(at)) ?? -1);
  return sums.map(([cents], at) => (direction >= 0 && OUTGOING.test(rows[at].cells[direction]) ? -cents : cents));
}
