// Work that handlers really do, most of it in real packages. Each function gives a number that depends on all of it.

import { parse } from "acorn";
import { dump, load } from "js-yaml";
import { z } from "zod";

const orders = (count) =>
  Array.from({ length: count }, (_, n) => ({
    id: n,
    email: `buyer${n % 311}@example.com`,
    note: `Leave parcel ${n} at the back door`,
    lines: [1, 2].map((line) => ({ sku: `A-${(n * line) % 97}`, price: ((n * 37) % 9000) / 100 })),
  }));

const Order = z.object({ id: z.int(), email: z.email(), note: z.string(), lines: z.array(z.object({ sku: z.string(), price: z.number().min(0) })) });
const FUNCTION = "async function total(rows, { rate = 1 } = {}) { for (const row of rows) if (row?.price > 0) await add(`${row.sku}`, row.price * rate); }";

export const work = {
  zod: () => z.array(Order).parse(orders(3000), { jitless: true }).length,
  yaml: () => load(dump(orders(500))).length,
  acorn: () => parse(`{ ${FUNCTION} }\n`.repeat(300), { ecmaVersion: "latest" }).end,
  json: () => JSON.parse(JSON.stringify(orders(10_000))).length,
};
