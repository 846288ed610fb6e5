// What banks call their columns. To teach the ledger another bank's word, add it here.

/** In lower case, with letters only and no accents. Of several dates or amounts, the one that is listed first counts. */
const NAMES = {
  day: `bookingdate buchungstag buchungsdatum buchung date datum transactiondate transdate postingdate posteddate
    postdate completeddate dateoperation datedoperation datedecomptabilisation fecha fechaoperacion data
    dataoperazione datacontabile boekdatum transactiedatum valuedate wertstellung valutadatum`,
  amount: "amount transactionamount betrag umsatz montant importe importo bedrag transactiebedrag value",
  debit: `debit debits debitamount withdrawal withdrawals paidout moneyout soll belastung ausgang cargo addebiti
    uscite af`,
  credit: `credit credits creditamount deposit deposits paidin moneyin haben gutschrift eingang abono accrediti
    entrate bij`,
  currency: "currency ccy wahrung waehrung devise divisa moneda munt",
  account: "account",
  balance: "balance runningbalance runningbal saldo kontostand solde",
  party: `payee name merchant counterparty partnername empfanger auftraggeber auftraggeberempfanger
    zahlungsempfangerin zahlungspflichtiger begunstigter beguenstigterzahlungspflichtiger
    begunstigterauftraggeber namezahlungsbeteiligter naamomschrijving`,
  purpose: `description transactiondescription memo narrative reference paymentreference verwendungszweck beschreibung
    libelle concepto descripcion descrizione causale omschrijving mededelingen`,
  // Beside a purpose, these hold only the kind of payment.
  text: "details text buchungstext transaction",
};

type Role = keyof typeof NAMES;

export type Columns = Record<Exclude<Role, "party" | "purpose" | "text">, number> & { texts: number[] };

const WORDS = Object.fromEntries(Object.entries(NAMES).map(([role, names]) => [role, names.split(/\s+/)]));

/** "Betrag (EUR)" and "Débit euros" are "betrag" and "debit". */
function plain(heading: string): string {
  const bare = heading.replace(/\(.*\)|\s(?:in )?(?:EUR|USD|GBP|CHF|euros?)$/gi, "");
  return bare
    .normalize("NFD")
    .toLowerCase()
    .replace(/[^a-z]/g, "");
}

/** Where each thing is, with -1 for what is not there. Cells that name no date and amount are no header. */
export function columnsOf(cells: string[]): Columns | undefined {
  const headings = cells.map(plain);
  const all = (role: Role) =>
    WORDS[role].flatMap((name) => headings.flatMap((heading, at) => (heading === name ? at : [])));
  const first = (role: Role) => all(role)[0] ?? -1;
  const [day, amount, debit, credit] = [first("day"), first("amount"), first("debit"), first("credit")];
  if (day < 0 || (amount < 0 && (debit < 0 || credit < 0))) return undefined;
  const texts = [...all("party"), ...all(first("purpose") < 0 ? "text" : "purpose")];
  return {
    day,
    amount,
    debit,
    credit,
    texts,
    currency: first("currency"),
    account: first("account"),
    balance: first("balance"),
  };
}
