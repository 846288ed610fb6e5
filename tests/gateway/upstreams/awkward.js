// A legacy MCP server that misbehaves to order. Its script says what it lists:
//
//   tools       the definitions, which need not be valid; by default one tool, `act`
//   pageSize    how many of them are on a page
//   loops       whether the last page leads back to the second
//   resources   the texts of its resources, by URI
//   instructions
//
// Any tool answers with its name, its arguments and the server's pid, unless the argument `do` names an action.

import { text } from "node:stream/consumers";

const ACT = { name: "act", inputSchema: { type: "object", properties: {} } };

export const structured = (value) => ({
  result: { content: [{ type: "text", text: JSON.stringify(value) }], structuredContent: value },
});

/** Gives a function that takes each message, and a way to send others. An action that returns nothing is mute. */
export function awkward(script, moreActions = {}) {
  let tools = script.tools ?? [ACT];
  const asking = new Map();
  const actions = {
    reply: ({ reply }) => reply,
    hang() {},
    /** Sends some messages. If the last is a request, the result is its answer. */
    say({ messages }, send, id) {
      messages.forEach(send);
      if (messages.at(-1).id === undefined) return structured({});
      asking.set(messages.at(-1).id, (answer) => send({ id, ...structured(answer) }));
    },
    relist(args, send) {
      tools = args.tools;
      send({ method: "notifications/tools/list_changed" });
      return structured({});
    },
    ...moreActions,
  };
  const methods = {
    initialize: ({ protocolVersion }) => ({
      result: {
        protocolVersion,
        capabilities: { tools: { listChanged: true }, logging: {}, resources: script.resources && {} },
        instructions: script.instructions,
        serverInfo: { name: "awkward", version: "1.0.0" },
      },
    }),
    ping: () => ({ result: {} }),
    "logging/setLevel": () => ({ result: {} }),
    "tools/list"({ cursor = 0 }) {
      const end = Number(cursor) + (script.pageSize ?? tools.length);
      const next = end < tools.length ? end : script.loops && script.pageSize;
      return { result: { tools: tools.slice(Number(cursor), end), nextCursor: next ? String(next) : undefined } };
    },
    "tools/call": ({ name, arguments: args }, send, id) =>
      args?.do ? actions[args.do](args, send, id) : structured({ name, arguments: args, pid: process.pid }),
    "resources/list": () => ({ result: { resources: Object.keys(script.resources).map((uri) => ({ uri })) } }),
    "resources/read": ({ uri }) => ({ result: { contents: [{ uri, text: script.resources[uri] }] } }),
  };
  const unknown = () => ({ error: { code: -32601, message: "no such method" } });
  return ({ id, method, params = {}, result, error }, write) => {
    if (id === undefined) return;
    if (!method) return asking.get(id)?.({ result, error });
    const send = (message) => write(JSON.stringify({ jsonrpc: "2.0", ...message }));
    const answer = (methods[method] ?? unknown)(params, send, id);
    if (answer) send({ id, ...answer });
  };
}

/** The same over Streamable HTTP, inside the test's process. The action `drop` cuts the connection. */
export class AwkwardSite {
  #receive = awkward({});
  sessions = new Set();
  opened = 0;
  /** The calls that ran, each with its request's headers. */
  calls = [];
  isDown = false;

  handle = async (request, response) => {
    if (this.isDown) return response.writeHead(503).end();
    if (request.method !== "POST") return response.writeHead(405).end();
    const [message, session] = [JSON.parse(await text(request)), request.headers["mcp-session-id"]];
    if (message.method === "initialize") {
      this.sessions.add(String(++this.opened));
      response.setHeader("mcp-session-id", this.opened);
    } else if (!this.sessions.has(session)) return response.writeHead(session ? 404 : 400).end();
    if (message.method === "tools/call") this.calls.push({ ...message.params, headers: request.headers });
    if (message.params?.arguments?.do === "drop") return request.socket.destroy();
    if (message.id === undefined) return response.writeHead(202).end();
    this.#receive(message, (answer) => response.writeHead(200, { "content-type": "application/json" }).end(answer));
  };
}
