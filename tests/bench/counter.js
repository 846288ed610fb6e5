// counter.js stdio|http: the tool `count` of bench.nxml, on the official TypeScript SDK. It keeps nothing.

import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";

import { McpServer, createMcpHandler } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

let count = 0;

function counter() {
  const server = new McpServer({ name: "counter", version: "1.0.0" });
  server.registerTool("count", {}, () => {
    const result = { success: true, value: ++count };
    return { content: [{ type: "text", text: JSON.stringify(result) }], structuredContent: result };
  });
  return server;
}

if (process.argv[2] === "stdio") serveStdio(counter);
else {
  const handler = createMcpHandler(counter);
  const site = createServer(async (request, response) => {
    const { method, headers, url } = request;
    const reply = await handler.fetch(new Request(`http://${headers.host}${url}`, { method, headers, body: await buffer(request) }));
    const body = Buffer.from(await reply.arrayBuffer());
    response.writeHead(reply.status, { ...Object.fromEntries(reply.headers), "content-length": body.length }).end(body);
  });
  site.listen(0, "127.0.0.1", () => console.error(`serving MCP at http://127.0.0.1:${site.address().port}/mcp`));
}
