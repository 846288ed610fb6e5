// Child processes whose log a test can wait on.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";

import { eventually } from "./eventually.js";

/** Starts a process. Its standard error gathers in `log`, and `closed` gives its status and signal. */
export function startProcess(command, args, { stdin = "ignore", ...options }) {
  const child = spawn(command, args, { ...options, stdio: [stdin, "pipe", "pipe"] });
  child.stderr.setEncoding("utf8").on("data", (chunk) => (child.log += chunk));
  return Object.assign(child, { log: "", closed: once(child, "close") });
}

/** The URL at which a process says that it serves MCP. It fails at once if the process ends instead. */
export async function servedUrl(child) {
  const url = () => child.log.match(/serving MCP at (\S+)\s/)?.[1];
  const hasEnded = () => child.exitCode !== null || child.signalCode !== null;
  child.stdout.resume();
  await eventually(() => assert.ok(url() || hasEnded(), child.log));
  if (hasEnded()) await child.closed;
  return url() ?? assert.fail(`the server ended:\n${child.log}`);
}
