// A Nexus on HTTP that a test takes up and down, and the ways to reach it.

import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { request as httpRequest } from "node:http";
import { text } from "node:stream/consumers";

import { CLIENTS, showingApps } from "./mcp-client.js";
import { NEXUS } from "./paths.js";
import { servedUrl } from "./process.js";
import { Scratch } from "./scratch.js";

export const ADMIN = "the-admin-token-of-tests";

export const bearer = (token) => (token ? { authorization: `Bearer ${token}` } : {});

/** A scratch user with an admin token and a workspace, `project/ws`, and once it is up their server. */
export class Server extends Scratch {
  #args;

  /** `files` are the workspace's, by name, `config` is TOML, and `store` is a database's URL. */
  constructor(test, { files = {}, config, store } = {}) {
    super(test);
    Object.assign(this.env, { NEXUS_ADMIN_TOKEN: ADMIN }, store && { NEXUS_STORE: store });
    this.configure({}, config);
    mkdirSync(this.path("project/ws"));
    for (const [name, content] of Object.entries(files)) this.write(`project/ws/${name}`, content);
  }

  /** Starts it on a free port. */
  up(flags = ["--auth"], path = "ws", command = "serve") {
    this.#args = [command, path, ...flags];
    return this.#listen("127.0.0.1:0");
  }

  /** Starts it again as it was, at the address that it had. */
  upAgain() {
    return this.#listen(new URL(this.origin).host);
  }

  async #listen(address) {
    this.process = this.start({ command: NEXUS, args: [...this.#args, "--http", address] });
    this.origin = new URL(await servedUrl(this.process)).origin;
    return this;
  }

  /** Ends the server alone, and gives its exit status. */
  async down(signal = "SIGKILL") {
    this.process.kill(signal);
    return (await this.process.closed)[0];
  }

  /** Creates an access token. The first of `flags` is what it allows. */
  async token(name, ...flags) {
    return (await this.succeeds("token", "create", name, "--allow", ...flags)).stdout.trim();
  }

  /** An MCP session with a token, or with none. */
  as(token, sdk = showingApps(CLIENTS["client 2, modern"]), path = "/mcp", name = undefined) {
    return this.connect({ url: this.origin + path, headers: bearer(token) }, sdk, name);
  }

  /** A response whose body is still to be read. Unlike `fetch`, this sends any header. */
  async open(path, { token, body, headers, method = body ? "POST" : "GET", agent = false } = {}) {
    const json = { "content-type": "application/json", accept: "application/json, text/event-stream" };
    const request = httpRequest(this.origin + path, { method, agent, headers: { ...json, ...bearer(token), ...headers } });
    request.on("upgrade", (response, socket) => (socket.destroy(), request.emit("response", response)));
    request.end(typeof body === "object" ? JSON.stringify(body) : body);
    return (await once(request, "response"))[0];
  }

  /** A whole response. */
  async ask(path, options) {
    const response = await this.open(path, options);
    const { statusCode: status, headers } = response;
    return { status, headers, text: status === 101 ? "" : await text(response) };
  }

  async status(path, token, headers) {
    return (await this.ask(path, { token, headers })).status;
  }
}
