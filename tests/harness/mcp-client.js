// The official MCP clients, and a session with one.

import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as OldClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as OldStdio } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as OldHttp } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

import { eventually } from "./eventually.js";

export const [LEGACY, MODERN] = ["2025-11-25", "2026-07-28"];

/** The two generations of the SDK, behind one shape. */
const SDK_1 = {
  Stdio: OldStdio,
  Http: OldHttp,
  callTool: (client, request, options) => client.callTool(request, undefined, options),
};
const SDK_2 = {
  Stdio: StdioClientTransport,
  Http: StreamableHTTPClientTransport,
  callTool: (client, request, options) => client.callTool(request, options),
};

const NEGOTIATE = { versionNegotiation: { mode: "auto" } };

export const CLIENTS = {
  "sdk 1, legacy": { ...SDK_1, era: LEGACY, make: (info, options) => new OldClient(info, options) },
  "client 2, legacy": { ...SDK_2, era: LEGACY, make: (info, options) => new Client(info, options) },
  "client 2, modern": { ...SDK_2, era: MODERN, make: (info, options) => new Client(info, { ...NEGOTIATE, ...options }) },
};

/** One of `CLIENTS`, declaring that it shows MCP Apps. No other is given their tool. */
export function showingApps(sdk) {
  const extensions = { "io.modelcontextprotocol/ui": { mimeTypes: ["text/html;profile=mcp-app"] } };
  return { ...sdk, capabilities: { extensions } };
}

export class Session {
  #sdk;
  #notifications = [];
  #arrivals = new EventEmitter();
  /** The standard error of a server on stdio. */
  log = "";

  constructor(sdk, name) {
    this.#sdk = sdk;
    this.client = sdk.make({ name, version: "1.0.0" }, { capabilities: sdk.capabilities });
    this.client.fallbackNotificationHandler = async ({ method, params }) => {
      this.#notifications.push({ method, params });
      this.#arrivals.emit(method, params);
    };
  }

  async connect(transport) {
    this.transport = transport;
    transport.stderr?.on("data", (chunk) => (this.log += chunk));
    // Version 1 of the SDK tells only its transport what was negotiated.
    const tell = transport.setProtocolVersion?.bind(transport);
    transport.setProtocolVersion = (version) => {
      this.version = version;
      tell?.(version);
    };
    await this.client.connect(transport);
    this.version = this.client.getNegotiatedProtocolVersion?.() ?? this.version;
  }

  /** Waits until the server has logged this. */
  logs(pattern) {
    return eventually(() => assert.match(this.log, pattern));
  }

  /** MCP's result of a call, unchecked. */
  call(name, args = {}, options = {}) {
    return this.#sdk.callTool(this.client, { name, arguments: args }, options);
  }

  /** The structured content of a call that must succeed, to a tool of any server. */
  async structured(name, args) {
    const result = await this.call(name, args);
    assert.ok(!result.isError, JSON.stringify(result));
    return result.structuredContent;
  }

  /** The message of a call that must fail with this code. */
  async failure(name, args, code = "UPSTREAM_ERROR") {
    const result = await this.call(name, args);
    assert.deepEqual([result.isError, result.structuredContent?.code], [true, code], JSON.stringify(result));
    return result.structuredContent.error;
  }

  /** The result object of a panel's tool, once it is seen to agree with the text block and with `isError`. */
  async result(name, args, options) {
    const { content, structuredContent, isError } = await this.call(name, args, options);
    assert.deepEqual(JSON.parse(content[0].text), structuredContent);
    assert.equal(Boolean(isError), !structuredContent.success);
    return structuredContent;
  }

  /** What a panel's tool returns. It must succeed. */
  async value(name, args) {
    const result = await this.result(name, args);
    assert.ok(result.success, `${name}: ${JSON.stringify(result)}`);
    return result.value;
  }

  /** A panel's tool must fail with this code and message. */
  async fails(name, args, code, message) {
    const result = await this.result(name, args);
    assert.equal(result.code, code, `${name}: ${JSON.stringify(result)}`);
    assert.match(result.error, message);
  }

  /** The tools, without Nexus's own. */
  async tools() {
    return (await this.client.listTools()).tools.filter(({ name }) => !name.startsWith("nexus_"));
  }

  async names() {
    return (await this.tools()).map(({ name }) => name);
  }

  /** Waits until the tools are these. */
  lists(names) {
    return eventually(async () => assert.deepEqual(await this.names(), names));
  }

  /** The resources, without Nexus's own App. */
  async resources() {
    return (await this.client.listResources()).resources.filter(({ uri }) => uri !== "ui://nexus/view");
  }

  /** A resource that must be JSON. */
  async read(uri) {
    const [content] = (await this.client.readResource({ uri })).contents;
    assert.deepEqual([content.uri, content.mimeType], [uri, "application/json"]);
    return JSON.parse(content.text);
  }

  state(panel) {
    return this.read(`nexus://${panel}/state`);
  }

  subscribe(uri) {
    if (this.#sdk.era === MODERN) return this.client.listen({ resourceSubscriptions: [uri] });
    return this.client.subscribeResource({ uri });
  }

  /** The parameters of the notifications of this kind so far. */
  heard(kind) {
    return this.#notifications.filter(({ method }) => method === `notifications/${kind}`).map(({ params }) => params);
  }

  /** The parameters of the next notification of this kind. */
  async next(kind) {
    return (await once(this.#arrivals, `notifications/${kind}`))[0];
  }

  /** The resources that have been said to be updated so far. */
  updates() {
    return this.heard("resources/updated").map(({ uri }) => uri);
  }
}
