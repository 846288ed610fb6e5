import { Connection } from "./connection.js";
import { Panel } from "./panel.js";
import { absolute, toBase64 } from "./values.js";

/** @import { HostOptions, Path } from "./types.js" */

/** Loads panels, and holds the sandbox and the store that they share. */
export class Host {
  #connection;

  /**
   * @private
   * @param {Connection} connection
   */
  constructor(connection) {
    this.#connection = connection;
  }

  /**
   * Starts a host, and opens its store.
   * @param {HostOptions} [options]
   */
  static async open({ sqlite, extensions = {}, allowRead = [], allowWrite = [], timers = true, ...others } = {}) {
    const options = {
      ...others,
      timers,
      sqlite: sqlite === undefined ? undefined : absolute(sqlite),
      allowRead: allowRead.map(absolute),
      allowWrite: allowWrite.map(absolute),
      extensions: Object.fromEntries(Object.entries(extensions).map(([name, methods]) => [name, namesOf(name, methods)])),
    };
    const connection = new Connection(extensions);
    try {
      await connection.request("open", options);
    } catch (error) {
      await connection.close();
      throw error;
    }
    return new Host(connection);
  }

  /**
   * Loads a panel from its file, with all that it imports.
   * @param {Path} path
   */
  async loadFile(path) {
    return new Panel(this.#connection, { id: await this.#connection.request("loadFile", { path: absolute(path) }) });
  }

  /**
   * Loads a panel from its NXML, or from the bytes of a built panel.
   * @param {string | Uint8Array} source
   */
  async load(source) {
    return new Panel(this.#connection, { id: await this.#connection.request("load", { base64: toBase64(source) }) });
  }

  /**
   * Stops offering a panel. Its state stays in the store.
   * @param {Panel} panel
   */
  async unload({ id }) {
    await this.#connection.request("unload", { id });
  }

  /** Waits for the calls under way, and ends the host. */
  close() {
    return this.#connection.close();
  }

  [Symbol.asyncDispose]() {
    return this.close();
  }
}

/**
 * @param {string} extension
 * @param {object} methods
 */
function namesOf(extension, methods) {
  if (Object.getPrototypeOf(methods) && Object.getPrototypeOf(methods) !== Object.prototype) {
    throw new TypeError(`the extension ${extension} must be a plain object of functions, such as { find: (id) => crm.find(id) }`);
  }
  return Object.keys(methods);
}
