// Nodes with homes of their own, a database for them to share, and an OAuth issuer. All are on loopback.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { request as httpRequest } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";

import { SignJWT, exportJWK, generateKeyPair } from "jose";

import { CLIENTS, MODERN, NEXUS, Scratch, eventually, pathOf } from "../gateway/support.js";

export { eventually };

const capabilities = { extensions: { "io.modelcontextprotocol/ui": { mimeTypes: ["text/html;profile=mcp-app"] } } };
/** Clients that show MCP Apps. */
export const ERAS = {
  legacy: { ...CLIENTS["sdk 1, legacy"], capabilities },
  modern: { ...CLIENTS["client 2, modern"], capabilities },
};
export const ADMIN = "the-admin-token-of-tests";

const SOURCES = ["mcp_registry", "npm", "github", "apis_guru", "web_search", "llm_suggest", "mdns"];
const NO_SOURCES = `[server_discovery_pipeline.sources]\n${SOURCES.map((source) => `${source} = false\n`).join("")}`;

export const counter = (id, { root = "", logic = "" } = {}) => `<NexusPanel id="${id}" title="${id}" ${root}>
  <Data><State name="n" type="number" /><State name="note" type="string" /></Data>
  <Logic>
    <Tool name="add" description="Adds one."><Handler>return $state.n += 1;</Handler></Tool>
    <Tool name="get" description="Gives the count."><Handler>return $state.n;</Handler></Tool>
    <Tool name="who" description="Names the caller."><Handler>console.log("I am " + $caller.name); return $caller.name;</Handler></Tool>
    <Tool name="slow" description="Adds one, later.">
      <Arg name="ms" type="integer" />
      <Handler>$state.note = "waiting"; await $time.sleep($args.ms); return $state.n += 1;</Handler>
    </Tool>
    <Resource uri="count://${id}" name="count"><Handler>return String($state.n);</Handler></Resource>
    <Prompt name="ask" description="A prompt."><Handler>return "Count to " + $state.n;</Handler></Prompt>
    ${logic}
  </Logic>
  <View><Metric label="Count" value="{$state.n}" /><Input label="Note" bind="$state.note" /><Button label="Add" trigger="add" /></View>
</NexusPanel>
`;

export const PANELS = {
  "open.nxml": counter("open"),
  "vault.nxml": counter("vault"),
  "mine.nxml": counter("mine", { root: 'scope="caller"' }),
};

/** A home and a workspace, `ws`, and once it is started their server. */
export class Node extends Scratch {
  constructor(test, { files = PANELS, config = "", store } = {}) {
    super(test);
    Object.assign(this.env, { NEXUS_ADMIN_TOKEN: ADMIN }, store && { NEXUS_STORE: store });
    this.write("nexus/config.toml", NO_SOURCES + config);
    this.write("project/ws/.keep", "");
    for (const [name, source] of Object.entries(files)) this.write(`project/ws/${name}`, source);
  }

  async up(flags = ["--auth"], path = "ws") {
    const server = (this.server = this.start({ command: NEXUS, args: ["serve", path, "--http", "127.0.0.1:0", ...flags] }));
    const address = () => server.log.match(/serving MCP at (\S+)\/mcp/)?.[1];
    await eventually(() => assert.ok(address() || server.exitCode !== null));
    this.origin = address() ?? assert.fail(server.log);
    return this;
  }

  /** Gives the exit status. */
  async down(signal = "SIGKILL") {
    this.server.kill(signal);
    return (await this.server.closed)[0];
  }

  async token(name, ...flags) {
    return (await this.succeeds("token", "create", name, "--allow", ...flags)).stdout.trim();
  }

  /** An MCP session. Its `gives` is the `value` of a call that must succeed. */
  async as(token, sdk = ERAS.modern, path = "/mcp") {
    const session = await this.connect({ url: this.origin + path, headers: bearer(token) }, sdk);
    return Object.assign(session, {
      gives: async (name, args) => (await session.value(name, args)).value,
      read: async (uri) => JSON.parse((await session.client.readResource({ uri })).contents[0].text),
      subscribe: (uri) =>
        sdk.era === MODERN ? session.client.listen({ resourceSubscriptions: [uri] }) : session.client.subscribeResource({ uri }),
      updates: () => session.heard("resources/updated").map(({ uri }) => uri),
    });
  }

  /** A response whose body is still to be read. Unlike `fetch`, this sends any header. */
  async open(path, { token, body, headers, method = body ? "POST" : "GET", agent = false } = {}) {
    const json = { "content-type": "application/json", accept: "application/json, text/event-stream" };
    const request = httpRequest(this.origin + path, { method, agent, headers: { ...json, ...bearer(token), ...headers } });
    request.on("upgrade", (response, socket) => (socket.destroy(), request.emit("response", response)));
    request.end(typeof body === "object" ? JSON.stringify(body) : body);
    return (await once(request, "response"))[0];
  }

  async ask(path, options) {
    const response = await this.open(path, options);
    return { status: response.statusCode, headers: response.headers, text: response.statusCode === 101 ? "" : await text(response) };
  }

  async status(path, token, headers) {
    return (await this.ask(path, { token, headers })).status;
  }

  /** The id of a new legacy session. */
  async session(token) {
    const params = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "raw", version: "1" } };
    const headers = { "mcp-session-id": (await this.ask("/mcp", { token, body: rpc("initialize", params) })).headers["mcp-session-id"] };
    await this.ask("/mcp", { token, headers, body: { jsonrpc: "2.0", method: "notifications/initialized" } });
    return headers;
  }

  /** The headers of a browser that has signed in. Without a token, it signs out. */
  async signIn(token, headers) {
    const response = await this.ask("/sign-in", { method: "POST", headers, body: token && `token=${token}` });
    assert.equal(response.status, 303);
    return { cookie: response.headers["set-cookie"][0].split(";")[0] };
  }

  /** A page's socket. */
  async page(path, token, headers) {
    const socket = new WebSocket(this.origin.replace("http", "ws") + path, { headers: { ...bearer(token), ...headers } });
    const page = {
      messages: [],
      closed: once(socket, "close"),
      send: (message) => socket.send(JSON.stringify(message)),
      gets: (test) => eventually(() => page.messages.find(test) ?? assert.fail(JSON.stringify(page.messages))),
    };
    socket.onmessage = ({ data }) => page.messages.push(JSON.parse(data));
    await once(socket, "open");
    page.send({ type: "open" });
    await page.gets(({ type }) => type === "view" || type === "panels");
    return page;
  }
}

const bearer = (token) => (token ? { authorization: `Bearer ${token}` } : {});

export const rpc = (method, params = {}) => ({ jsonrpc: "2.0", id: 1, method, params });

/** A request of the modern era, for `open` or `ask`. */
export function modern(method, params) {
  const _meta = { "io.modelcontextprotocol/protocolVersion": MODERN, "io.modelcontextprotocol/clientCapabilities": {} };
  const headers = { "mcp-protocol-version": MODERN, "mcp-method": method, ...(params.name && { "mcp-name": params.name }) };
  return { headers, body: rpc(method, { ...params, _meta }) };
}

export const UPGRADE = {
  connection: "upgrade",
  upgrade: "websocket",
  "sec-websocket-version": "13",
  "sec-websocket-key": "AAAAAAAAAAAAAAAAAAAAAA==",
};

const run = promisify(execFile);

export class Postgres {
  #folder = mkdtempSync(join(tmpdir(), "nexus-postgres-"));
  #databases = 0;

  async start() {
    this.url = (await run(pathOf("../postgres"), ["start", this.#folder])).stdout.trim();
    return this;
  }

  crash() {
    return run(pathOf("../postgres"), ["stop", this.#folder]);
  }

  async remove() {
    await this.crash().finally(() => rmSync(this.#folder, { recursive: true }));
  }

  async query(statement, url = this.url) {
    return (await run(join(process.env.POSTGRES, "psql"), ["-XAtc", statement, url])).stdout.trim();
  }

  /** The URL of a new, empty one. */
  async database() {
    const name = `test${++this.#databases}`;
    await this.query(`CREATE DATABASE ${name}`);
    return this.url.replace(/postgres$/, name);
  }
}

/** It publishes `keys`, and signs whatever it is asked to. */
export class Issuer {
  keys = [];
  isDown = false;

  static async start(scratch, place = "/.well-known/oauth-authorization-server") {
    const issuer = new Issuer();
    issuer.url = await scratch.site(({ url }, response) => {
      const documents = {
        [place]: { issuer: issuer.url, jwks_uri: `${issuer.url}/keys` },
        "/keys": { keys: issuer.keys.map(({ jwk }) => jwk) },
      };
      response.writeHead(issuer.isDown ? 500 : documents[url] ? 200 : 404).end(JSON.stringify(documents[url]));
    });
    issuer.keys.push(await Issuer.key("ES256", "first"));
    return issuer;
  }

  static async key(alg, kid) {
    const { privateKey, publicKey } = await generateKeyPair(alg);
    return { alg, kid, privateKey, jwk: { ...(await exportJWK(publicKey)), alg, kid, use: "sig" } };
  }

  config(more = "") {
    return `[oauth]\nissuer = "${this.url}"\n${more}\n[oauth.scopes]
"count:write" = { allow = ["open__*", "mine__*"] }
"count:read" = { allow = ["*"], read_only = true }\n`;
  }

  claims(claims) {
    return { iss: this.url, sub: "ida", scope: "count:write", exp: Math.floor(Date.now() / 1000) + 3600, ...claims };
  }

  sign(claims, { alg, kid, privateKey } = this.keys[0]) {
    return new SignJWT(this.claims(claims)).setProtectedHeader({ alg, kid }).sign(privateKey);
  }
}
