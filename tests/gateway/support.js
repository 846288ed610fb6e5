// The servers to put behind the gateway.

import { inRepository } from "../harness/paths.js";

/** The settings that start a script of `upstreams/`. */
export const upstream = (script, ...args) => ({
  command: script.endsWith(".py") ? "python" : process.execPath,
  args: [inRepository(`tests/gateway/upstreams/${script}`), ...args],
});

export const tool = (name, more) => ({ name, inputSchema: { type: "object", properties: {} }, ...more });

/** The settings of an `upstreams/awkward.js` that follows this script from its next start. */
export function awkward(scratch, name, script = {}) {
  return upstream("awkward-stdio.js", scratch.write(`${name}.script`, script), scratch.path(`${name}.journal`));
}

/** What that server has received, with `{method: "start"}` for each start. */
export function journal(scratch, name, method) {
  const lines = scratch.has(`${name}.journal`) ? scratch.read(`${name}.journal`).split("\n").slice(0, -1) : [];
  return lines.map((line) => JSON.parse(line)).filter((entry) => entry.method === method);
}

export const starts = (scratch, name) => journal(scratch, name, "start").length;
