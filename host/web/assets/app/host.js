/** Longer than any answer should take: a slow tool's outcome comes with a later poll. */
const HOST_TIMEOUT_MS = 60000;
const METHOD_NOT_FOUND = -32601;

/** JSON-RPC with the MCP host that framed this App. */
export class AppHost {
  /**
   * What the host has said that it can do.
   * @type {Record<string, object | undefined>}
   */
  capabilities = {};
  #lastId = 0;
  /** @type {Map<number, (reply: { result?: unknown, error?: { message: string } }) => void>} */
  #asked = new Map();
  #handlers;

  /** @param {Record<string, (params: any) => unknown>} handlers By method, for requests and notifications alike. */
  constructor(handlers) {
    this.#handlers = new Map(Object.entries(handlers));
    addEventListener("message", ({ source, data }) => {
      if (source === parent && data?.jsonrpc === "2.0") this.#receive(data);
    });
  }

  /** @param {string} method @param {object} params @returns {Promise<any>} */
  request(method, params) {
    const id = ++this.#lastId;
    return new Promise((resolve, reject) => {
      const timer = setTimeout(
        () => this.#asked.get(id)?.({ error: { message: "The host did not answer." } }),
        HOST_TIMEOUT_MS,
      );
      this.#asked.set(id, ({ result, error }) => {
        clearTimeout(timer);
        this.#asked.delete(id);
        if (error) reject(new Error(error.message));
        else resolve(result);
      });
      postToHost({ id, method, params });
    });
  }

  /** @param {string} method @param {object} params */
  notify(method, params = {}) {
    postToHost({ method, params });
  }

  /** @param {any} message */
  async #receive(message) {
    const { id, method, params = {} } = message;
    if (method === undefined) return this.#asked.get(id)?.(message);
    const handler = this.#handlers.get(method);
    await handler?.(params);
    if (id === undefined) return;
    postToHost(
      handler ? { id, result: {} } : { id, error: { code: METHOD_NOT_FOUND, message: `Unknown method ${method}` } },
    );
  }
}

/**
 * It goes through JSON because cloning would keep `undefined` members, which hosts may refuse.
 * @param {object} message
 */
function postToHost(message) {
  parent.postMessage(JSON.parse(JSON.stringify({ jsonrpc: "2.0", ...message })), "*");
}
