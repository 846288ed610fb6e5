import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";

/** `$NEXUS_BINARY`, or the package's own, or for a package from a checkout the one on the PATH. */
export function findBinary() {
  const own = fileURLToPath(new URL(`../bin/nexus${process.platform === "win32" ? ".exe" : ""}`, import.meta.url));
  return process.env.NEXUS_BINARY || (existsSync(own) ? own : "nexus");
}
