// A web server on loopback, in place of one outside.

import { once } from "node:events";
import { createServer } from "node:http";

/** Serves `handle(request, response)` until `close` is called. */
export async function startMockServer(handle) {
  const server = createServer(handle).listen(0, "127.0.0.1");
  await once(server, "listening");
  const host = `127.0.0.1:${server.address().port}`;
  return { server, host, origin: `http://${host}`, close: () => server.close().closeAllConnections() };
}
