// The child process that is the host, and the messages to and from it.

import { spawn } from "node:child_process";

import { findBinary } from "./binary.js";
import { Denied, NexusError } from "./errors.js";
import { runExtension } from "./extensions.js";
import { toLine } from "./values.js";

/** It keeps the program alive only while a request is under way, so a script that forgets to close its host still ends. */
export class Connection {
  #child = spawn(findBinary(), ["embed"], { stdio: ["pipe", "pipe", "inherit"], windowsHide: true });
  #extensions;
  #requests = 0;
  /** @type {Map<number, { resolve(result: unknown): void, reject(error: unknown): void }>} */
  #waiting = new Map();
  /** @type {Map<number, AbortController>} */
  #running = new Map();
  /** @type {string | undefined} */
  #ending;
  /** @type {Promise<void>} */
  #ended;
  isClosing = false;

  /** @param {NonNullable<import("./types.js").HostOptions["extensions"]>} extensions */
  constructor(extensions) {
    this.#extensions = extensions;
    // If the process has gone, its end fails all that waits.
    this.#child.stdin.on("error", () => {});
    this.#child.on("error", (error) => this.#end(`Nexus cannot be started: ${error.message}`));
    this.#ended = new Promise((resolve) =>
      this.#child.on("close", (status, signal) => {
        const failure = `Nexus has ended with ${signal ?? `status ${status}`}; a call that was under way may have been committed`;
        resolve(this.#end(this.isClosing && status === 0 ? "the host is closed" : failure));
      }),
    );
    // `readline` also ends a line at U+2028, which JSON leaves as it is.
    let unfinished = "";
    this.#child.stdout.setEncoding("utf8").on("data", (/** @type {string} */ chunk) => {
      const lines = chunk.split("\n");
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop() ?? "";
      for (const line of lines) this.#receive(JSON.parse(line));
    });
  }

  /** The id that the next request gets. */
  get nextId() {
    return this.#requests;
  }

  /**
   * @param {string} method
   * @param {unknown} [params]
   * @param {AbortSignal} [signal]
   * @returns {Promise<any>}
   */
  async request(method, params, signal) {
    signal?.throwIfAborted();
    if (this.#ending) throw new NexusError({ code: "CLOSED", error: this.#ending });
    const id = this.#requests++;
    this.#child.stdin.write(toLine({ id, method, params }));
    const withdraw = () => {
      this.#child.stdin.write(toLine({ id, cancel: true }));
      this.#waiting.get(id)?.reject(signal?.reason);
    };
    signal?.addEventListener("abort", withdraw);
    try {
      return await new Promise((resolve, reject) => {
        this.#waiting.set(id, { resolve, reject });
        this.#holdProgram();
      });
    } catch (error) {
      // Where the answer was read says nothing, but who awaits it does.
      if (error instanceof NexusError) Error.captureStackTrace(error);
      throw error;
    } finally {
      signal?.removeEventListener("abort", withdraw);
      this.#waiting.delete(id);
      this.#holdProgram();
    }
  }

  /** Lets the requests under way finish, and then ends the process. */
  async close() {
    if (!this.isClosing) {
      this.isClosing = true;
      this.#holdProgram();
      await this.request("close").catch(() => {});
      this.#child.stdin.end();
    }
    await this.#ended;
  }

  #holdProgram() {
    const method = this.#waiting.size + this.#running.size > 0 || this.isClosing ? "ref" : "unref";
    const pipe = /** @type {import("node:net").Socket} */ (this.#child.stdout);
    this.#child[method]();
    pipe[method]();
  }

  /** @param {string} reason */
  #end(reason) {
    const error = (this.#ending ??= reason);
    this.#waiting.forEach(({ reject }) => reject(new NexusError({ code: "CLOSED", error })));
    this.#running.forEach((running) => running.abort());
  }

  /** @param {any} message */
  #receive(message) {
    if (message.error) this.#waiting.get(message.id)?.reject(new NexusError(message.error));
    else if (message.cancel) this.#running.get(message.id)?.abort();
    else if (message.method) this.#serve(message.id, message.params);
    else this.#waiting.get(message.id)?.resolve(message.result);
  }

  /**
   * @param {number} id
   * @param {import("./extensions.js").ExtensionCall} call
   */
  async #serve(id, call) {
    const running = new AbortController();
    this.#running.set(id, running);
    this.#holdProgram();
    try {
      this.#child.stdin.write(toLine({ id, result: await runExtension(this.#extensions, call, running.signal) }));
    } catch (error) {
      const message = error instanceof Error ? String(error.message) : String(error);
      this.#child.stdin.write(toLine({ id, error: { message, denied: error instanceof Denied } }));
    } finally {
      this.#running.delete(id);
      this.#holdProgram();
    }
  }
}
