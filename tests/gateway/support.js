// A scratch user with a Nexus home, the servers to put behind the gateway, and clients to put in front of it.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { createServer } from "node:http";
import { homedir, tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

import { CLIENTS } from "../clients/support.js";

export { CLIENTS, LEGACY, MODERN } from "../clients/support.js";

export const NEXUS = resolve(process.env.NEXUS);

/** Only a failing test waits this long. */
const PATIENCE_MS = 30_000;

export const pathOf = (relative) => fileURLToPath(new URL(relative, import.meta.url));

/** The settings that start a script of `upstreams/`. */
export const upstream = (script, ...args) => ({
  command: script.endsWith(".py") ? "python" : process.execPath,
  args: [pathOf(`upstreams/${script}`), ...args],
});

export const tool = (name, more) => ({ name, inputSchema: { type: "object", properties: {} }, ...more });

/** Tries `check` until its assertions hold, and gives what it returns. */
export async function eventually(check) {
  for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(25)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

function toml(value) {
  if (Array.isArray(value)) return `[${value.map(toml).join(", ")}]`;
  return typeof value === "object" ? `{ ${pairs(value).join(", ")} }` : JSON.stringify(value);
}

const pairs = (table) => Object.entries(table).map(([key, value]) => `${JSON.stringify(key)} = ${toml(value)}`);

/** A user's home folder, with `nexus/` as the Nexus home and `project/` as the working folder. */
export class Scratch {
  #stops = [];
  folder = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "nexus-gateway-")));
  /** Nothing else of the real environment gets through, so no real client's settings can be found. */
  env = {
    PATH: process.env.PATH,
    HOME: this.folder,
    NEXUS_HOME: this.path("nexus"),
    // Compiling the engine anew would take longer than all the tests.
    XDG_CACHE_HOME: process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"),
  };

  /** All that it starts ends with the test. */
  constructor(test) {
    fs.mkdirSync(this.path("project"));
    test?.after(() => this.remove());
  }

  async remove() {
    while (this.#stops.length) await this.#stops.pop()();
    // A server may still be noting its end in its journal.
    await eventually(() => fs.rmSync(this.folder, { recursive: true, force: true }));
  }

  path(relative) {
    return join(this.folder, relative);
  }

  has(relative) {
    return fs.existsSync(this.path(relative));
  }

  read(relative) {
    return fs.readFileSync(this.path(relative), "utf8");
  }

  /** Replaces a file at once. What is not text is written as JSON. */
  write(relative, content) {
    const path = this.path(relative);
    fs.mkdirSync(dirname(path), { recursive: true });
    fs.writeFileSync(`${path}.new`, typeof content === "string" ? content : JSON.stringify(content));
    fs.renameSync(`${path}.new`, path);
    return path;
  }

  configure(servers, rest = "") {
    const tables = Object.entries(servers).map(([name, own]) => [`[servers.${name}]`, ...pairs(own), ""].join("\n"));
    this.write("nexus/config.toml", tables.join("\n") + rest);
  }

  /** The settings of an `upstreams/awkward.js` that follows this script from its next start. */
  awkward(name, script = {}) {
    return upstream("awkward-stdio.js", this.write(`${name}.script`, script), this.path(`${name}.journal`));
  }

  /** What that server has received, with `{method: "start"}` for each start. */
  journal(name, method) {
    const lines = this.has(`${name}.journal`) ? this.read(`${name}.journal`).split("\n").slice(0, -1) : [];
    return lines.map((line) => JSON.parse(line)).filter((entry) => entry.method === method);
  }

  starts(name) {
    return this.journal(name, "start").length;
  }

  /** Starts a process, whose standard error gathers in its `log`. */
  start({ command, args, env }) {
    const options = { cwd: this.path("project"), env: { ...this.env, ...env }, stdio: ["ignore", "pipe", "pipe"] };
    const child = Object.assign(spawn(command, args, options), { log: "" });
    child.stderr.setEncoding("utf8").on("data", (chunk) => (child.log += chunk));
    child.closed = once(child, "close");
    this.#stops.push(() => (child.kill("SIGKILL"), child.closed));
    return child;
  }

  /** Starts a process that says where it listens, and gives that URL. */
  async listening(settings) {
    const child = this.start(settings);
    child.stdout.resume();
    return eventually(() => child.log.match(/serving MCP at (\S+)\s/)?.[1] ?? assert.fail(child.log));
  }

  /** Serves `handle(request, response)` on loopback, and gives the origin. */
  async site(handle) {
    const server = createServer(handle).listen(0, "127.0.0.1");
    this.#stops.push(() => (server.close(), server.closeAllConnections()));
    await once(server, "listening");
    return `http://127.0.0.1:${server.address().port}`;
  }

  async run(...args) {
    const child = this.start({ command: NEXUS, args });
    const [stdout, [status]] = await Promise.all([text(child.stdout), child.closed]);
    return { status, stdout, stderr: child.log, output: stdout + child.log };
  }

  async succeeds(...args) {
    const result = await this.run(...args);
    assert.equal(result.status, 0, result.output);
    return result;
  }

  async fails(args, message) {
    const { status, output } = await this.run(...args);
    assert.notEqual(status, 0, output);
    assert.match(output, message);
  }

  async json(...args) {
    return JSON.parse((await this.succeeds(...args, "--json")).stdout);
  }

  /** A session with a server that has a `command`, or a `url` and perhaps `headers`. */
  async connect({ command, args, url, headers }, sdk = CLIENTS["sdk 1, legacy"]) {
    const transport = url
      ? new sdk.Http(new URL(url), { requestInit: { headers } })
      : new sdk.Stdio({ command, args, env: this.env, cwd: this.path("project"), stderr: "pipe" });
    const session = new Session(sdk, transport);
    this.#stops.push(() => session.client.close());
    await session.client.connect(transport);
    return session;
  }

  /** A session with a new gateway, over stdio. By default the client is the one that is strictest about lists. */
  serve(flags = [], sdk) {
    return this.connect({ command: NEXUS, args: ["serve", ...flags] }, sdk);
  }

  /** The same, with these servers, whose lists are in the cache. So each has been started once. */
  async gateway(servers, flags, sdk) {
    this.configure(servers);
    await this.succeeds("server", "check");
    return this.serve(flags, sdk);
  }

  /** The URL of a new gateway. */
  serveHttp(flags = []) {
    return this.listening({ command: NEXUS, args: ["serve", "--http", "127.0.0.1:0", ...flags] });
  }
}

class Session {
  #notices = [];
  /** The standard error of a server on stdio. */
  log = "";

  constructor(sdk, transport) {
    Object.assign(this, { sdk, transport, client: sdk.make({ name: "tester", version: "1.0.0" }, { capabilities: sdk.capabilities }) });
    this.client.fallbackNotificationHandler = async (notice) => void this.#notices.push(notice);
    transport.stderr?.on("data", (chunk) => (this.log += chunk));
  }

  /** The parameters of the notifications of this kind so far. */
  heard(kind) {
    return this.#notices.filter(({ method }) => method === `notifications/${kind}`).map(({ params }) => params);
  }

  logs(pattern) {
    return eventually(() => assert.match(this.log, pattern));
  }

  /** The tools, without Nexus's own. */
  async tools() {
    return (await this.client.listTools()).tools.filter(({ name }) => !name.startsWith("nexus_"));
  }

  async names() {
    return (await this.tools()).map(({ name }) => name);
  }

  /** The resources, without Nexus's own App. */
  async resources() {
    return (await this.client.listResources()).resources.filter(({ uri }) => uri !== "ui://nexus/view");
  }

  /** Waits until the tools are these. */
  lists(names) {
    return eventually(async () => assert.deepEqual(await this.names(), names));
  }

  call(name, args = {}, options = {}) {
    return this.sdk.callTool(this.client, { name, arguments: args }, options);
  }

  /** The structured result of a call that must succeed. */
  async value(name, args) {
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
}
