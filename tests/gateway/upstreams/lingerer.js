// lingerer.js URL: ignores SIGTERM, and holds a request open. So a test sees when it is gone, and can let it go.

import { get } from "node:http";
import { fileURLToPath } from "node:url";

export function linger(url) {
  process.on("SIGTERM", () => {});
  get(url).on("error", () => process.exit());
}

if (process.argv[1] === fileURLToPath(import.meta.url)) linger(process.argv[2]);
