// A scratch user: a home folder, and the commands, servers and clients that run in it.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import { homedir, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";

import { configText } from "./config.js";
import { eventually } from "./eventually.js";
import { CLIENTS, Session } from "./mcp-client.js";
import { startMockServer } from "./mock-server.js";
import { NEXUS } from "./paths.js";
import { servedUrl, startProcess } from "./process.js";

/** A user's home folder, with `nexus/` as the Nexus home and `project/` as the working folder. */
export class Scratch {
  #stops = [];
  folder = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "nexus-test-")));
  /** Nothing else of the real environment gets through, so no real client's settings can be found. */
  env = {
    PATH: process.env.PATH,
    HOME: this.folder,
    NEXUS_HOME: this.path("nexus"),
    // Compiling the engine anew would take longer than all the tests.
    XDG_CACHE_HOME: process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"),
  };

  /** All that it starts ends with the test. Without a test, call `remove`. */
  constructor(test) {
    fs.mkdirSync(this.path("project"));
    this.configure();
    test?.after(() => this.remove());
  }

  /** Ends all that it has started, and keeps the files. */
  async stop(signal = "SIGTERM") {
    while (this.#stops.length) await this.#stops.pop()(signal);
  }

  async remove() {
    await this.stop("SIGKILL");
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

  /** Replaces a file at once, and gives its path. What is neither text nor bytes is written as JSON. */
  write(relative, content) {
    const path = this.path(relative);
    const isRaw = typeof content === "string" || Buffer.isBuffer(content);
    fs.mkdirSync(dirname(path), { recursive: true });
    fs.writeFileSync(`${path}.new`, isRaw ? content : JSON.stringify(content));
    fs.renameSync(`${path}.new`, path);
    return path;
  }

  /** Changes some text in a file, in place, as many editors do. */
  edit(relative, before, after) {
    const content = this.read(relative);
    assert.ok(content.includes(before), `${relative} lacks ${before}`);
    fs.writeFileSync(this.path(relative), content.replace(before, after));
  }

  /** Replaces the config with these servers and more TOML. Discovery's remote sources stay off. */
  configure(servers = {}, rest = "") {
    this.write("nexus/config.toml", configText(servers, rest));
  }

  /** Starts a process as this user. With `stdin: "pipe"`, it can be written to. */
  start({ command, args, env, stdin }) {
    const child = startProcess(command, args, { cwd: this.path("project"), env: { ...this.env, ...env }, stdin });
    this.#stops.push((signal) => (child.kill(signal), child.closed));
    return child;
  }

  /** Starts a process that says where it serves MCP, and gives that URL. */
  listening(settings) {
    return servedUrl(this.start(settings));
  }

  /** Serves `handle(request, response)` on loopback, and gives the origin. */
  async mockServer(handle) {
    const { origin, close } = await startMockServer(handle);
    this.#stops.push(close);
    return origin;
  }

  /** Runs a `nexus` command to its end. */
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

  /**
   * A session with a server that has a `command`, or a `url` and perhaps `headers`. By default the client is the one
   * that is strictest about lists.
   */
  async connect({ command, args, url, headers }, sdk = CLIENTS["sdk 1, legacy"], name = "tester") {
    const transport = url
      ? new sdk.Http(new URL(url), { requestInit: { headers } })
      : new sdk.Stdio({ command, args, env: this.env, cwd: this.path("project"), stderr: "pipe" });
    const session = new Session(sdk, name);
    this.#stops.push(() => session.client.close());
    await session.connect(transport);
    return session;
  }

  /** A session with a new `nexus serve`, over stdio. */
  serve(args = [], sdk, name) {
    return this.connect({ command: NEXUS, args: ["serve", ...args] }, sdk, name);
  }

  /** The same, with these servers behind it, whose lists are in the cache. So each has been started once. */
  async gateway(servers, args, sdk) {
    this.configure(servers);
    await this.succeeds("server", "check");
    return this.serve(args, sdk);
  }

  /** The URL of a new `nexus serve`. */
  serveHttp(args = []) {
    return this.listening({ command: NEXUS, args: ["serve", "--http", "127.0.0.1:0", ...args] });
  }

  /** What `connect` takes, for a new server of one panel over `stdio` or `http`. */
  async servePanel(file, over, flags = []) {
    const args = [file, "--strict", ...flags];
    return over === "http" ? { url: await this.serveHttp(args) } : { command: NEXUS, args: ["serve", ...args] };
  }
}
