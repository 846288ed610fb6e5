#!/usr/bin/env node
// The `nexus` command, as npm installs it.

import { spawn } from "node:child_process";
import { constants } from "node:os";

import { findBinary } from "./binary.js";

// In a package from a checkout, the `nexus` on the PATH may be this very script.
if (process.env.NEXUS_LAUNCHER === String(process.ppid)) {
  console.error("this package has no binary; install one that has, or set NEXUS_BINARY");
  process.exit(1);
}
const env = { ...process.env, NEXUS_LAUNCHER: String(process.pid) };
const child = spawn(findBinary(), process.argv.slice(2), { stdio: "inherit", env });
// A terminal's Ctrl-C reaches the child by itself, and a second signal would make that stop at once.
process.on("SIGINT", () => process.stdin.isTTY || child.kill("SIGINT"));
process.on("SIGTERM", () => child.kill("SIGTERM"));
child.on("error", (error) => {
  console.error(`Nexus cannot be started: ${error.message}`);
  process.exit(1);
});
child.on("exit", (status, signal) => process.exit(signal ? 128 + constants.signals[signal] : status));
