// `$request`, and the `Response` that a route returns.

"use strict";

/**
 * @typedef {object} RouteHost
 * @property {(verb: string, ...details: any[]) => any} ask
 * @property {(name: string) => any} library
 */

(function (/** @type {RouteHost} */ { ask, library }) {
  /** @type {{method: string, path: string, query: object, headers: Record<string, string>} | null} */
  const head = ask("request");
  const bytes = () => new Uint8Array(ask("request-body"));
  const mediaType = () => library("multipart").parseMediaType(head?.headers["content-type"] ?? null);

  function text() {
    const charset = /charset/i.test(head?.headers["content-type"] ?? "") ? mediaType().parameters.get("charset") : undefined;
    return new (library("text").TextDecoder)(charset, { fatal: true }).decode(bytes());
  }

  /** A name that comes more than once has a list. */
  function form() {
    const { essence, parameters } = mediaType();
    const isMultipart = essence === "multipart/form-data";
    if (!isMultipart && essence !== "application/x-www-form-urlencoded") throw new TypeError("its Content-Type is not a form's");
    const entries = isMultipart
      ? library("multipart").parseMultipart(bytes(), parameters.get("boundary"))
      : new (library("url").URLSearchParams)(text());
    const groups = [...Map.groupBy(entries, (/** @type {[string, unknown]} */ [name]) => name)];
    return Object.fromEntries(groups.map(([name, all]) => [name, all.length > 1 ? all.map(([, value]) => value) : all[0][1]]));
  }

  /** @param {NonNullable<typeof head>} request */
  function withBody(request) {
    const get = (/** @type {string} */ name) => Object.getOwnPropertyDescriptor(request.headers, name.toLowerCase())?.value ?? null;
    if (!Object.hasOwn(request.headers, "get")) Object.defineProperty(request.headers, "get", { value: get });
    const readers = { bytes, text, form, json: () => JSON.parse(text()) };
    for (const [name, read] of Object.entries(readers)) {
      Object.defineProperty(request, name, {
        configurable: true,
        get() {
          try {
            return Object.defineProperty(/** @type {any} */ (request), name, { value: read() })[name];
          } catch (error) {
            // It is the sender's fault, so unless the handler catches this the answer is a 400.
            const message = `the request's body cannot be read as ${name === "json" ? "JSON" : name}: ${/** @type {Error} */ (error).message}`;
            throw Object.assign(new Error(message), { name: "INVALID_ARGUMENT", code: "INVALID_ARGUMENT" });
          }
        },
      });
    }
    return request;
  }

  return {
    request: head && withBody(head),

    /** @param {any} response */
    async respond(response) {
      ask("respond", response.status, [...response.headers], await response.arrayBuffer());
    },
  };
});
