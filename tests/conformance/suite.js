// Runs the official suite, and judges it by the checks that it writes, since its exit status forgives warnings.

import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { text } from "node:stream/consumers";

import { parse } from "yaml";

import { here } from "./support.js";

const SUITE = here("node_modules/@modelcontextprotocol/conformance");

/** The scenarios that a revision scores. `side` is `server` or `client`. */
export const scored = (revision, side) => parse(readFileSync(`${SUITE}/requirements/${revision}.yaml`, "utf8"))[side];

/** Gives a function from a scenario to its checks. */
export async function runSuite(scratch, args, env) {
  const output = scratch.path("results");
  const child = scratch.start({
    command: process.execPath,
    args: [`${SUITE}/dist/index.js`, ...args, "--output-dir", output],
    env,
  });
  const [printed] = await Promise.all([text(child.stdout), child.closed]);
  return (scenario) => {
    const pattern = new RegExp(`^(server-)?${scenario}-\\d{4}-.*/checks.json$`);
    const file = readdirSync(output, { recursive: true }).find((name) => pattern.test(name));
    assert.ok(file, `${scenario} did not run:\n${printed}${child.log}`);
    return JSON.parse(scratch.read(`results/${file}`));
  };
}

export function assertPassed(checks) {
  const faults = checks.filter(({ status }) => status === "FAILURE" || status === "WARNING");
  assert.deepEqual(
    faults.map(({ id, status, errorMessage, description }) => `${status} ${id}: ${errorMessage ?? description}`),
    [],
  );
  assert.ok(
    checks.some(({ status }) => status === "SUCCESS"),
    "nothing was checked",
  );
}
