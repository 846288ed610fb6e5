// The client that the suite tests: a gateway to the scenario's server, through which all that it offers is used.

import { createInterface } from "node:readline";

import { MODERN } from "../harness/mcp-client.js";
import { NEXUS } from "../harness/paths.js";
import { Scratch } from "../harness/scratch.js";
import { OBLIGING, accept, asked } from "./support.js";

const { toolCalls = [], ...given } = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
const scenario = process.env.MCP_CONFORMANCE_SCENARIO;

/** How often the person signs in before they give up. */
let loginsLeft = 3;

/** What an operator would have been told by the server's owner. */
const oauth = Object.fromEntries(
  Object.entries({
    grant: scenario.includes("client-credentials") && "client_credentials",
    client_id: scenario === "auth/basic-cimd" ? "https://conformance-test.local/client-metadata.json" : given.client_id,
    client_secret: given.client_secret,
    private_key: given.private_key_pem,
  }).filter(([, value]) => value),
);

/** Some scenarios refuse on purpose. They judge by what reached their server. */
const attempt = (request) => request.catch((error) => console.error(error.message));

function sampleArguments({ properties = {}, required = [] }) {
  const samples = { number: 2, integer: 2, boolean: true };
  return Object.fromEntries(required.map((name) => [name, samples[properties[name]?.type] ?? "text"]));
}

/** Accepts a form as it is shown, with its defaults. */
function elicitation({ requestedSchema }) {
  const defaults = Object.entries(requestedSchema.properties).filter(([, field]) => "default" in field);
  const content = Object.fromEntries(defaults.map(([name, field]) => [name, field.default]));
  return accept({ ...sampleArguments(requestedSchema), ...content });
}

/** Does some work, and again after a login for as long as its outcome asks for one. The suite's page agrees at once. */
async function signingIn(work) {
  for (;;) {
    const outcome = JSON.stringify(await work()) ?? "";
    console.error(outcome);
    if (!outcome.includes("nexus server login suite") || loginsLeft-- <= 0) return;
    const login = scratch.start({ command: NEXUS, args: ["server", "login", "suite"] });
    for await (const page of createInterface(login.stdout)) await fetch(page);
    if ((await login.closed)[0] !== 0) throw new Error(login.log);
  }
}

const scratch = new Scratch();
try {
  scratch.configure({ suite: { url: process.argv.at(-1), oauth } });
  await signingIn(() => scratch.run("server", "check"));
  const session = await scratch.serve([], asked(MODERN, { ...OBLIGING, elicitation }));
  const { client } = session;
  const calls = toolCalls.length
    ? toolCalls.map((call) => [`suite__${call.name}`, call.arguments])
    : (await session.tools()).map((tool) => [tool.name, sampleArguments(tool.inputSchema)]);
  for (const [name, args] of calls) await signingIn(() => attempt(session.call(name, args)));
  for (const { uri } of await session.resources()) await attempt(client.readResource({ uri }));
  for (const { name } of (await client.listPrompts()).prompts) await attempt(client.getPrompt({ name }));
} finally {
  await scratch.remove();
}
