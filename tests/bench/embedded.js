// Times a call from Node, as embedded.rs does from Rust: tests/run bench packages.

import { Host } from "../../host/node/src/index.js";

const CALLS = 20_000;

const host = await Host.open();
const panel = await host.loadFile(new URL("bench.nxml", import.meta.url));
await panel.call("count");
const began = performance.now();
for (let done = 0; done < CALLS; done++) await panel.call("count");
console.log(`a call from Node, in memory: ${(((performance.now() - began) / CALLS) * 1000).toFixed(0)} µs`);
await host.close();
