import { Changes } from "./changes.js";
import { Collection } from "./collection.js";
import { toBase64 } from "./values.js";

/** @import { Connection } from "./connection.js" */
/** @import { CallOptions, Handle, McpServer, Outcome, StoredFile, ToolInfo } from "./types.js" */

/** A handle on a loaded panel, for one caller. The first handle's caller is `app`, and sees every row. */
export class Panel {
  #connection;
  #handle;

  /**
   * @param {Connection} connection
   * @param {Handle} handle
   */
  constructor(connection, handle) {
    this.#connection = connection;
    this.#handle = handle;
  }

  /** The panel's id. */
  get id() {
    return this.#handle.id;
  }

  /**
   * The same panel for one of your users, who is kept apart from the others.
   * @param {string} name
   * @param {string[]} [roles]
   */
  withCaller(name, roles = []) {
    return new Panel(this.#connection, { ...this.#handle, caller: { name, roles } });
  }

  /**
   * The same panel with a separate state, such as one tenant's.
   * @param {string} key
   */
  instance(key) {
    // A key that is missing must not lead to the state that everyone shares.
    if (typeof key !== "string") throw new TypeError(`the key of an instance must be a string, not ${key}`);
    return new Panel(this.#connection, { ...this.#handle, instance: key });
  }

  /**
   * Runs a tool as one transaction. If that fails, it throws a `NexusError`, and the state is untouched.
   * @template [Value=unknown]
   * @param {string} tool
   * @param {object} [args]
   * @param {CallOptions} [options]
   * @returns {Promise<Outcome<Value>>}
   */
  async call(tool, args = {}, { signal, ...options } = {}) {
    const result = await this.#request({ call: { ...options, tool, arguments: args } }, signal);
    const { value, version, changed, patch = [], events = [], content = [], jobs = [], logs = [], warnings = [] } = result;
    return { value, version, changed, patch, events, content, jobs, logs, warnings };
  }

  /**
   * The tools that this caller can see.
   * @returns {Promise<ToolInfo[]>}
   */
  tools() {
    return this.#request("tools");
  }

  /**
   * The state, without private keys.
   * @template [State=Record<string, unknown>]
   * @returns {Promise<State>}
   */
  state() {
    return this.#request({ read: "state" });
  }

  /**
   * Reads `computed`, `view`, `meta`, `history` or `jobs`.
   * @template [Content=unknown]
   * @param {string} resource
   * @returns {Promise<Content>}
   */
  read(resource) {
    return this.#request({ read: resource });
  }

  /**
   * One of its collections.
   * @template [Fields=Record<string, unknown>]
   * @param {string} name
   * @returns {Collection<Fields>}
   */
  collection(name) {
    return new Collection((method, first, second) => this.#request({ rows: { collection: name, method, arguments: [first, second] } }));
  }

  /** Follows the panel from now on, whichever process changes it. */
  changes() {
    return new Changes(this.#connection, this.#handle);
  }

  /**
   * Stores a file. It goes after an hour unless a commit has mentioned it by then.
   * @param {string} name
   * @param {string | Uint8Array} content
   * @param {string} [type] By default, the one that the name suggests.
   * @returns {Promise<StoredFile>}
   */
  async upload(name, content, type = "") {
    return this.#request({ upload: { name, type, base64: toBase64(content) } });
  }

  /**
   * The content of a stored file, if this caller can see a reference to it.
   * @param {string} uri
   * @returns {Promise<Uint8Array>}
   */
  async readFile(uri) {
    return Buffer.from(await this.#request({ readFile: uri }), "base64");
  }

  /**
   * Gives the panel new NXML, and keeps its state. After an error the old code stays.
   * @param {string | Uint8Array} source
   */
  async reload(source) {
    await this.#request({ reload: { base64: toBase64(source) } });
  }

  /**
   * The URL and the headers with which an MCP client on this machine uses the panel, as this handle's caller.
   * @returns {Promise<McpServer>}
   */
  mcpServer() {
    return this.#request("mcpServer");
  }

  /**
   * @param {unknown} what
   * @param {AbortSignal} [signal]
   */
  #request(what, signal) {
    return this.#connection.request("panel", [this.#handle, what], signal);
  }
}
