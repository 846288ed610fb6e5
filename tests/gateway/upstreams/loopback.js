// For `node --import`: server-everything would listen on every interface, and cannot say which port it got.

import { Server } from "node:net";

const { listen } = Server.prototype;

Server.prototype.listen = function () {
  return listen.call(this, 0, "127.0.0.1", () =>
    console.error(`serving MCP at http://127.0.0.1:${this.address().port}`),
  );
};
