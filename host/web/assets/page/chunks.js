/** @import { ToPage } from "../protocol.js" */
import { loadedChunks } from "../renderer/chunks.js";

/** Holds messages back while the chunks of a view are being fetched. */
export class ChunkLoader {
  /** @type {ToPage[] | null} */
  #backlog = null;
  #base;
  #deliver;

  /** @param {string} base @param {(message: ToPage) => void} deliver */
  constructor(base, deliver) {
    this.#base = base;
    this.#deliver = deliver;
  }

  /** @param {ToPage} message */
  receive(message) {
    const missing = message.type === "view" ? message.chunks.filter(({ name }) => !loadedChunks.has(name)) : [];
    if (this.#backlog) this.#backlog.push(message);
    else if (missing.length) this.#fetch(missing, message);
    else this.#deliver(message);
  }

  /** For when the connection is lost, since the next one starts afresh. */
  dropBacklog() {
    this.#backlog = null;
  }

  /** @param {{ name: string }[]} chunks @param {ToPage} view */
  async #fetch(chunks, view) {
    /** @type {ToPage[]} */
    const backlog = (this.#backlog = []);
    // A browser remembers that an import failed, so each try has an address of its own.
    const load = (/** @type {string} */ name) =>
      import(`${this.#base}/assets/chunks/${name}.js`).catch(async () => {
        while (this.#backlog === backlog && !loadedChunks.has(name)) {
          await new Promise((resolve) => setTimeout(resolve, 1000));
          await import(`${this.#base}/assets/chunks/${name}.js?${Date.now()}`).catch(() => {});
        }
      });
    await Promise.all(chunks.map(({ name }) => load(name)));
    if (this.#backlog !== backlog) return;
    this.#backlog = null;
    for (const message of [view, ...backlog]) this.receive(message);
  }
}
