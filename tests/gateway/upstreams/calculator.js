// calculator.js stdio|http [modern-only]: a server on the official TypeScript SDK. calculator.py offers the same.

import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";

import { McpServer, createMcpHandler, fromJsonSchema } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

const object = (properties) => fromJsonSchema({ type: "object", properties, required: Object.keys(properties) });
const text = (text) => ({ type: "text", text });
const INTEGER = { type: "integer" };

function calculator() {
  const server = new McpServer({ name: "calculator", version: "1.0.0" });
  server.registerTool(
    "add",
    { inputSchema: object({ a: INTEGER, b: INTEGER }), outputSchema: object({ result: INTEGER }) },
    ({ a, b }) => ({ content: [text(String(a + b))], structuredContent: { result: a + b } }),
  );
  server.registerTool("refuse", {}, () => ({ content: [text("not today")], isError: true }));
  server.registerResource("pi", "calculator://pi", {}, (uri) => ({ contents: [{ uri: uri.href, text: "3.14" }] }));
  server.registerPrompt("explain", { argsSchema: object({ topic: { type: "string" } }) }, ({ topic }) => ({
    messages: [{ role: "user", content: text(`Explain ${topic}.`) }],
  }));
  return server;
}

const options = process.argv[3] === "modern-only" ? { legacy: "reject" } : {};

if (process.argv[2] === "stdio") serveStdio(calculator, options);
else {
  const handler = createMcpHandler(calculator, options);
  const site = createServer(async (request, response) => {
    const { method, headers } = request;
    const body = method === "POST" ? await buffer(request) : undefined;
    const reply = await handler.fetch(new Request(`http://${headers.host}${request.url}`, { method, headers, body }));
    response.writeHead(reply.status, Object.fromEntries(reply.headers));
    for await (const chunk of reply.body ?? []) response.write(chunk);
    response.end();
  });
  site.listen(0, "127.0.0.1", () => console.error(`serving MCP at http://127.0.0.1:${site.address().port}/mcp`));
}
