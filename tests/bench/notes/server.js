// server.js DATABASE: the tools of notes.nxml, on the official TypeScript SDK and SQLite.

import { DatabaseSync } from "node:sqlite";

import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const db = new DatabaseSync(process.argv[2]);
process.on("exit", () => db.close());
db.exec(`
  PRAGMA journal_mode = WAL;
  PRAGMA synchronous = FULL;
  PRAGMA fullfsync = ON;
  CREATE TABLE IF NOT EXISTS notes (
    id INTEGER PRIMARY KEY AUTOINCREMENT, text TEXT NOT NULL, status TEXT NOT NULL, written INTEGER NOT NULL
  ) STRICT;
  CREATE INDEX IF NOT EXISTS notes_by_status ON notes (status, written);
  CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (
    text, content = notes, content_rowid = id, tokenize = 'unicode61 remove_diacritics 2'
  );
`);

const [begin, commit, rollback] = ["BEGIN IMMEDIATE", "COMMIT", "ROLLBACK"].map((sql) => db.prepare(sql));
const getNote = db.prepare("SELECT * FROM notes WHERE id = ?");
const addNote = db.prepare("INSERT INTO notes (text, status, written) VALUES (?, ?, ?)");
const setNote = db.prepare("UPDATE notes SET text = ?, status = ? WHERE id = ?");
// Not triggers: with them, FTS5 writes out its pending words for every row, which slows a bulk insert.
const addWords = db.prepare("INSERT INTO words (rowid, text) VALUES (?, ?)");
const dropWords = db.prepare("INSERT INTO words (words, rowid, text) VALUES ('delete', ?, ?)");
const newest = db.prepare("SELECT * FROM notes WHERE status = ? AND written < ? ORDER BY written DESC, id DESC LIMIT 20");
const matches = db.prepare(
  "SELECT notes.* FROM words JOIN notes ON notes.id = words.rowid WHERE words MATCH ? ORDER BY bm25(words) LIMIT 20",
);

const inTransaction = (write) => (input) => {
  begin.run();
  try {
    const value = write(input);
    commit.run();
    return value;
  } catch (error) {
    rollback.run();
    throw error;
  }
};

function insert({ text, status, written }) {
  const id = addNote.run(text, status, written).lastInsertRowid;
  addWords.run(id, text);
  return { id, text, status, written };
}

function load({ notes }) {
  for (const note of notes) insert(note);
  return notes.length;
}

function update({ id, text, status }) {
  const old = getNote.get(id);
  if (!old) throw new Error(`there is no note ${id}`);
  setNote.run(text, status, id);
  if (text !== old.text) {
    dropWords.run(id, old.text);
    addWords.run(id, text);
  }
  return { ...old, text, status };
}

function search({ words }) {
  const quoted = words.match(/[\p{L}\p{M}\p{N}]+/gu)?.map((word) => `"${word}"`);
  return quoted ? matches.all(quoted.join(" OR ")) : [];
}

const Note = z.object({ text: z.string(), status: z.string(), written: z.int() });

serveStdio(() => {
  const server = new McpServer({ name: "notes", version: "1.0.0" });
  const tool = (name, inputSchema, run) =>
    server.registerTool(name, { inputSchema }, (input) => {
      const result = { success: true, value: run(input) };
      return { content: [{ type: "text", text: JSON.stringify(result) }], structuredContent: result };
    });
  tool("load", z.object({ notes: z.array(Note) }), inTransaction(load));
  tool("insert", Note, inTransaction(insert));
  tool("update", z.object({ id: z.int(), text: z.string(), status: z.string() }), inTransaction(update));
  tool("page", z.object({ status: z.string(), before: z.int() }), ({ status, before }) => newest.all(status, before));
  tool("search", z.object({ words: z.string() }), search);
  return server;
});
