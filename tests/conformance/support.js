// Official clients that can be asked, and the ways to connect one to a panel.

import { fileURLToPath } from "node:url";

import { Client } from "@modelcontextprotocol/client";

import { CLIENTS, LEGACY, MODERN } from "../harness/mcp-client.js";
import { Scratch } from "../harness/scratch.js";

export const here = (relative) => fileURLToPath(new URL(relative, import.meta.url));
export const [FIXTURES, FEATURES] = [here("../conformance.nxml"), here("features.nxml")];
export const ERAS = [LEGACY, MODERN];
export const WAYS = ERAS.flatMap((era) => ["stdio", "http"].map((over) => ({ era, over })));

const METHODS = { elicitation: "elicitation/create", sampling: "sampling/createMessage", roots: "roots/list" };
const FIELDS = { name: "Ida", color: "green", ok: true, context: "rain", username: "ida", email: "ida@example.com" };

export const accept = (content = {}) => ({ action: "accept", content });

/** Answers to all that the fixtures ask, by capability. */
export const OBLIGING = {
  elicitation: ({ requestedSchema }) =>
    accept(Object.fromEntries((requestedSchema.required ?? []).map((name) => [name, FIELDS[name]]))),
  sampling: ({ messages }) => ({
    role: "assistant",
    model: "echo",
    content: { type: "text", text: `re: ${messages[0].content.text}` },
  }),
  roots: () => ({ roots: [{ uri: "file:///shelf" }] }),
};

/** What `Scratch.connect` takes, for a client that declares just the capabilities that it has answers for. */
export function asked(era, answers = OBLIGING) {
  const make = (info) => {
    const capabilities = Object.fromEntries(Object.keys(answers).map((kind) => [kind, {}]));
    const client = new Client(info, { capabilities, ...(era === MODERN && { versionNegotiation: { mode: "auto" } }) });
    for (const [kind, answer] of Object.entries(answers)) {
      client.setRequestHandler(METHODS[kind], ({ params }) => answer(params));
    }
    return client;
  };
  return { ...CLIENTS["client 2, modern"], era, make };
}

/** A session with a new server of one panel, in a home of its own. */
export async function open(test, file, { era, over }, answers, flags) {
  const scratch = new Scratch(test);
  return scratch.connect(await scratch.servePanel(file, over, flags), asked(era, answers));
}
