// The panels in panels/, with the kind of content that they get in use.

import { readdirSync } from "node:fs";

import { CLIENTS } from "../harness/mcp-client.js";
import { connectAgent, connection, mockService, shows, signIn, startSite } from "./support.js";

const FILES = readdirSync(new URL("../../panels", import.meta.url)).filter((name) => /\.(nxml|wasm)$/.test(name));

export const EXAMPLES = FILES.filter((name) => name.endsWith(".nxml")).map((name) => name.replace(".nxml", ""));

const QUEUE_LENGTHS = [12, 18, 15, 31, 44, 38, 52, 47, 29, 33, null, 21, 26];

const FEED = `<rss version="2.0"><channel><title>Harbour notes</title>
  <item>
    <title>The [new](https://elsewhere.example/) *ferry* &lt;img src=x></title>
    <link>https://harbour.example/ferry</link>
    <pubDate>Tue, 04 Mar 2025 09:00:00 GMT</pubDate>
    <description><![CDATA[<p>${"It crosses in twenty minutes. ".repeat(10)}</p><p>Bicycles go <b>free</b>.</p>]]></description>
  </item>
  <item><title>Tide tables</title><pubDate>Mon, 03 Mar 2025 09:00:00 GMT</pubDate><description>For spring.</description></item>
</channel></rss>`;

/** Half a year at a German bank, in Windows-1252. */
export function statement() {
  const payments = [
    ["Stadtwerke", "Electricity", 64, 9],
    ["Hausverwaltung Süd", "Rent", 940, 0],
    ["Wochenmarkt", "Groceries", 118, 70],
    ["Bahn", "Tickets", 39, 310],
    ["Café am Hafen", "Lunch", 12, 30],
    ["Baumarkt", "Paint and brushes", 25, 620],
  ];
  const lines = ["Konto:;Girokonto", "", "Buchungstag;Empfänger;Verwendungszweck;Betrag (EUR)"];
  for (let month = 1; month <= 6; month++) {
    const add = (day, party, purpose, amount) =>
      lines.push([`${day}.${month}.2025`, party, purpose, amount.toLocaleString("de", { minimumFractionDigits: 2 })].join(";"));
    payments.forEach(([party, purpose, least, spread], at) => {
      add(2 + 4 * at, party, purpose, -least - (spread * ((month * 37 + at * 11) % 100)) / 100);
    });
    add(28, "Werft AG", "Salary", month === 5 ? 3150 : 2480);
  }
  return Buffer.from(lines.join("\r\n"), "latin1");
}

const CALLS = {
  counter: () => [["increment", { by: 42 }]],
  desk: () => [
    ["open_ticket", { subject: "Charged twice in March", body: "I see two payments of €49.\nCan you refund one?" }],
    ["open_ticket", { subject: "ログインできません", body: "パスワードを再設定しても、エラーが表示されます。" }],
    ["open_ticket", { subject: "Export to CSV", body: "Where is the button?" }],
    ["close_ticket", { id: 3 }],
  ],
  expenses: () => [
    ["import_statement", { file: { name: "giro.csv", blob: statement().toString("base64") } }],
    ["add_expense", { what: "Cabin", amount: 420, payer: "Ann", among: ["Ann", "Bo", "Cy"] }],
    ["add_expense", { what: "Groceries", amount: 86.5, payer: "Bo", among: ["Ann", "Bo", "Cy"] }],
  ],
  feeds: (url) => [["subscribe", { url: `${url}feed` }]],
  flashcards: () => [
    ["add", { front: "le chat", back: "the cat" }],
    ["add", { front: "la marée", back: "the tide" }],
  ],
  memory: () => [
    ["remember", { text: "The staging database is reset every Monday at 06:00 UTC.", tags: ["ops", "database"] }],
    ["remember", { text: "Die Rechnungen für das Büro in Köln gehen an die Buchhaltung.", tags: ["billing"] }],
    ["remember", { text: "東京チームとの定例会議は毎週火曜日。", tags: ["meetings"] }],
    ["remember", { text: "To release:\n1. Run make check\n2. Tag the commit on staging", tags: ["ops", "release"] }],
    ["remember", { text: `The runbook is at https://docs.example/${"operations".repeat(8)}` }],
  ],
  monitor: (url) => [
    ["watch", { url: `${url}health`, field: "queue.length" }],
    ...QUEUE_LENGTHS.slice(1, -1).map(() => ["poll"]),
    ["annotate", { note: "Restarted" }],
    ["poll"],
    ["stop"],
  ],
  notebook: () => [
    [
      "add_note",
      { title: "Staging database", text: "It is reset **every Monday** at 06:00 UTC.", tags: ["ops", "database"] },
    ],
    [
      "add_note",
      {
        title: "How to release",
        text: "1. Run `make check`\n2. Tag the commit\n3. Follow [the checklist](https://docs.example/)\n\n> Never on a Friday.",
        tags: ["ops", "release"],
      },
    ],
  ],
  similar: () => [["add", { texts: ["Ada Lovelace", "Grace Hopper", "Ada Lovelase", "Alan Turing", "Grace Hoper"] }]],
  tasks: () => [
    ["add_task", { title: "Draft the release notes", details: "Cover the new export format." }],
    ["add_task", { title: "Fix the flaky upload test", priority: "high", details: "It fails one run in twenty." }],
    ["add_task", { title: "Update the install guide", due: "2030-02-01" }],
    ["add_task", { title: "Tag the release", after: [1, 2] }],
    ["add_task", { title: "Upgrade the database driver" }],
    ["add_task", { title: "Review the export format", details: "Check it against last year's files." }],
    ["add_task", { title: "Remove the old importer" }],
    ...[1, 2].map((id) => ["move_task", { id, status: "doing" }]),
    ...[5, 7].map((id) => ["move_task", { id, status: "done" }]),
  ],
};

/** Serves them all, empty. `fill` gives one its content. */
export async function serveExamples(test) {
  const lengths = [...QUEUE_LENGTHS];
  const { url, flags } = await mockService(test, (request, response) => {
    if (request.url === "/feed") return response.end(FEED);
    const length = lengths.shift();
    response
      .writeHead(length ? 200 : 503, { "content-type": "application/json" })
      .end(JSON.stringify({ queue: { length } }));
  });
  const site = await startSite(
    test,
    FILES.map((name) => `../../panels/${name}`),
    { flags },
  );
  async function fill(panel) {
    // A page shows only its own caller's tickets.
    const agent = panel === "desk" ? await site.as(false, CLIENTS["client 2, modern"], "/mcp", "browser") : site.agent;
    for (const [tool, args] of CALLS[panel](url)) await agent.value(`${panel}__${tool}`, args);
  }
  return { site, fill };
}

/** Serves the desk with tokens. `join` gives a new caller's agent, and a way to sign a page in as that caller. */
export async function serveDesk(test) {
  const site = await startSite(test, "../../panels/desk.nxml", { flags: ["--auth"] });
  async function join(name, ...roles) {
    const token = await site.token(name, "desk__*", ...roles.flatMap((role) => ["--role", role]));
    async function enter(page) {
      await page.goto(`${site.origin}/p/desk`);
      await signIn(page, token);
      await shows(connection(page), "Live");
      return page;
    }
    return { agent: await connectAgent(site, token), enter };
  }
  return { site, join };
}

/** The desk as staff meet it, with a conversation in its first ticket. */
export async function serveBusyDesk(test) {
  const { join } = await serveDesk(test);
  const [customer, staff] = [await join("customer-1"), await join("staff-1", "staff")];
  for (const [tool, args] of CALLS.desk()) await customer.agent.value(tool, args);
  await staff.agent.value("update_ticket", { id: 1, priority: "high" });
  await staff.agent.value("reply", { id: 1, text: "Sorry about that. On which days were they taken?" });
  await staff.agent.value("add_note", { id: 1, text: "The payment provider retried that week." });
  await customer.agent.value("reply", { id: 1, text: "Both on 3 March." });
  return staff;
}
