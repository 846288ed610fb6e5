// Waiting for what another process does.

import { setTimeout as sleep } from "node:timers/promises";

/** Only a failure takes this long, or the first call on a machine, which compiles the engine. */
export const PATIENCE_MS = 60_000;

/** Tries `check` until its assertions hold, and gives what it returns. It gets what `read` gives, which must not throw. */
export async function eventually(check, read) {
  for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(20)) {
    const value = await read?.();
    try {
      return await check(value);
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}
