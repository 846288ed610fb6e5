// Where the binary under test and the repository's files are.

import assert from "node:assert/strict";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";

export const NEXUS = resolve(process.env.NEXUS ?? assert.fail("set NEXUS to the binary's path, or use tests/run"));

export const inRepository = (relative) => fileURLToPath(new URL(`../../${relative}`, import.meta.url));
