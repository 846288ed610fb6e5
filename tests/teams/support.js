// Panels for nodes to serve, a database for them to share, and an OAuth issuer. All are on loopback.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { chownSync, mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";

import { SignJWT, exportJWK, generateKeyPair } from "jose";

import { eventually } from "../harness/eventually.js";
import { CLIENTS, MODERN, showingApps } from "../harness/mcp-client.js";
import { inRepository } from "../harness/paths.js";
import { Server, bearer } from "../harness/server.js";

/** Clients that show MCP Apps. */
export const ERAS = { legacy: showingApps(CLIENTS["sdk 1, legacy"]), modern: showingApps(CLIENTS["client 2, modern"]) };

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

/** A server that is not up yet, by default of `PANELS`. */
export const newNode = (test, options) => new Server(test, { files: PANELS, ...options });

/** The headers of a new legacy session. */
export async function legacySession(node, token) {
  const params = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "raw", version: "1" } };
  const response = await node.ask("/mcp", { token, body: rpc("initialize", params) });
  const headers = { "mcp-session-id": response.headers["mcp-session-id"] };
  await node.ask("/mcp", { token, headers, body: { jsonrpc: "2.0", method: "notifications/initialized" } });
  return headers;
}

/** The headers of a browser that has signed in. Without a token, it signs out. */
export async function signIn(node, token, headers) {
  const response = await node.ask("/sign-in", { method: "POST", headers, body: token && `token=${token}` });
  assert.equal(response.status, 303);
  return { cookie: response.headers["set-cookie"][0].split(";")[0] };
}

/** A page's socket. */
export async function openPage(node, path, token, headers) {
  const socket = new WebSocket(node.origin.replace("http", "ws") + path, { headers: { ...bearer(token), ...headers } });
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

export const rpc = (method, params = {}) => ({ jsonrpc: "2.0", id: 1, method, params });

/** A request of the modern era, for `open` or `ask`. */
export function modern(method, params, capabilities = {}) {
  const _meta = { "io.modelcontextprotocol/protocolVersion": MODERN, "io.modelcontextprotocol/clientCapabilities": capabilities };
  const name = params.name ?? params.taskId;
  const headers = { "mcp-protocol-version": MODERN, "mcp-method": method, ...(name && { "mcp-name": name }) };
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
    this.url = (await run(inRepository("tests/postgres"), ["start", this.#folder])).stdout.trim();
    return this;
  }

  crash() {
    return run(inRepository("tests/postgres"), ["stop", this.#folder]);
  }

  async remove() {
    await this.crash().finally(() => rmSync(this.#folder, { recursive: true }));
  }

  /** Writes a file in its data folder that only the server can read. */
  write(name, content) {
    const [path, { uid, gid }] = [join(this.#folder, "data", name), statSync(this.#folder)];
    writeFileSync(path, content, { mode: 0o600 });
    chownSync(path, uid, gid);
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

export const METADATA = "/.well-known/oauth-protected-resource";

/** It publishes `keys`, and signs whatever it is asked to. */
export class Issuer {
  keys = [];
  isDown = false;

  static async start(scratch, place = "/.well-known/oauth-authorization-server") {
    const issuer = new Issuer();
    issuer.url = await scratch.mockServer(({ url }, response) => {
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
