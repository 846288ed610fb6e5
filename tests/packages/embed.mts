// An app on the installed npm package, which must also pass the type checker against that package's declarations.

import { Host, type Outcome } from "nexus-panels";

const host = await Host.open();
const counter = await host.loadFile("tally.nxml");
const { value }: Outcome<number> = await counter.call<number>("increment");
// @ts-expect-error A panel has no such method.
void counter.cal;
await host.close();
if (value !== 1) throw new Error(`the count is ${value}`);
