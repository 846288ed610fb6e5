// Starts the binary in a scratch home, and connects an official client to it.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { copyFileSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as OldClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as OldStdio } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as OldHttp } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

export const [LEGACY, MODERN] = ["2025-11-25", "2026-07-28"];

const command = process.env.NEXUS ?? assert.fail("set NEXUS to the binary's path, or use tests/clients/run");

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

/** A copy of a panel with a home of its own. All that it starts ends with the test. */
export class Scratch {
  #folder = mkdtempSync(join(tmpdir(), "nexus-clients-"));
  #stops = [];
  file = join(this.#folder, "panel.nxml");

  constructor(test, panel) {
    copyFileSync(new URL(panel, import.meta.url), this.file);
    test.after(async () => {
      await this.stop();
      rmSync(this.#folder, { recursive: true });
    });
  }

  async stop() {
    while (this.#stops.length) await this.#stops.pop()();
  }

  /** Starts a server, and gives a session with it. */
  async connect(sdk, over, name = "tester") {
    const args = ["serve", this.file, "--strict"];
    const env = { ...process.env, NEXUS_HOME: join(this.#folder, "home") };
    const transport =
      over === "stdio" ? new sdk.Stdio({ command, args, env }) : new sdk.Http(await this.#listen(args, env));
    const session = new Session(sdk, name);
    this.#stops.push(() => session.client.close());
    await session.connect(transport);
    return session;
  }

  #listen(args, env) {
    const server = spawn(command, [...args, "--http", "127.0.0.1:0"], { env, stdio: ["ignore", "ignore", "pipe"] });
    const closed = once(server, "close");
    this.#stops.push(() => (server.kill(), closed));
    return new Promise((resolve, reject) => {
      const lines = [];
      createInterface(server.stderr).on("line", (line) => {
        lines.push(line);
        const [, url] = line.match(/serving MCP at (\S+)/) ?? [];
        if (url) resolve(new URL(url));
      });
      closed.then(() => reject(new Error(`the server ended:\n${lines.join("\n")}`)), reject);
    });
  }
}

export class Session {
  #sdk;
  #notices = new EventEmitter();

  constructor(sdk, name) {
    this.#sdk = sdk;
    this.client = sdk.make({ name, version: "1.0.0" });
    this.client.fallbackNotificationHandler = async ({ method, params }) => void this.#notices.emit(method, params);
  }

  async connect(transport) {
    // Version 1 of the SDK tells only its transport what was negotiated.
    const tell = transport.setProtocolVersion?.bind(transport);
    transport.setProtocolVersion = (version) => {
      this.version = version;
      tell?.(version);
    };
    await this.client.connect(transport);
    this.version = this.client.getNegotiatedProtocolVersion?.() ?? this.version;
  }

  /** The parameters of the next notification of this kind. */
  async next(kind) {
    return (await once(this.#notices, `notifications/${kind}`))[0];
  }

  /** A tool's result object, once it is seen to agree with the text block and with `isError`. */
  async call(name, args = {}, options = {}) {
    const request = { name, arguments: args };
    const { content, structuredContent, isError } = await this.#sdk.callTool(this.client, request, options);
    assert.deepEqual(JSON.parse(content[0].text), structuredContent);
    assert.equal(Boolean(isError), !structuredContent.success);
    return structuredContent;
  }

  /** What a tool returns. It must succeed. */
  async value(name, args) {
    const result = await this.call(name, args);
    assert.ok(result.success, `${name}: ${result.error}`);
    return result.value;
  }

  async fails(name, args, code, message) {
    const result = await this.call(name, args);
    assert.equal(result.code, code, `${name}: ${JSON.stringify(result)}`);
    assert.match(result.error, message);
  }

  async read(uri) {
    const [content] = (await this.client.readResource({ uri })).contents;
    assert.deepEqual([content.uri, content.mimeType], [uri, "application/json"]);
    return JSON.parse(content.text);
  }
}
