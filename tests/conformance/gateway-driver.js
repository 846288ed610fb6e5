// The client that the suite tests: a gateway to the scenario's server, through which all that it offers is used.

import { MODERN } from "../harness/mcp-client.js";
import { Scratch } from "../harness/scratch.js";
import { OBLIGING, accept, asked } from "./support.js";

const { toolCalls = [] } = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");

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

const scratch = new Scratch();
try {
  await scratch.succeeds("server", "add", "suite", "--url", process.argv.at(-1));
  console.error((await scratch.run("server", "check")).output);
  const session = await scratch.serve([], asked(MODERN, { ...OBLIGING, elicitation }));
  const { client } = session;
  const calls = toolCalls.length
    ? toolCalls.map((call) => [`suite__${call.name}`, call.arguments])
    : (await session.tools()).map((tool) => [tool.name, sampleArguments(tool.inputSchema)]);
  for (const [name, args] of calls) console.error(name, JSON.stringify(await attempt(session.call(name, args))));
  for (const { uri } of await session.resources()) await attempt(client.readResource({ uri }));
  for (const { name } of (await client.listPrompts()).prompts) await attempt(client.getPrompt({ name }));
} finally {
  await scratch.remove();
}
