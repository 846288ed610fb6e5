// The names that a <Test> sees. Its `$tools` are whole calls on a panel of its own, and its `$state` is that panel's.

"use strict";

/**
 * @typedef {object} TestHost
 * @property {(verb: string, ...details: any[]) => any} ask
 * @property {typeof database} database
 * @property {(value: any) => any} frozen
 * @property {any} frame
 * @property {(name: string) => any} library
 */

(function (/** @type {TestHost} */ { ask, database, frozen, frame, library }) {
  /** The unchanged lines that a diff shows around the changed ones. */
  const CONTEXT = 3;

  class AssertionError extends Error {
    name = "AssertionError";
  }

  /** A faked result has its bytes as the extension would send them. @param {any} result @returns {any} */
  function encoded(result) {
    if (result instanceof Uint8Array) return { base64: /** @type {any} */ (result).toBase64() };
    return result?.data instanceof Uint8Array ? { ...result, data: undefined, ...encoded(result.data) } : result;
  }

  /** The view's text, while reading it is the last thing that the test has asked for. @type {string | undefined} */
  let shownView;

  /** @param {string} verb @param {unknown[]} details */
  function request(verb, ...details) {
    shownView = undefined;
    const reply = ask("test", [verb, ...details.map((detail) => (verb === "returns" ? encoded(detail) : detail) ?? null)]);
    if (typeof reply === "string") throw new Error(reply);
    return reply[0];
  }

  /** @param {unknown} value As lines that are the same for equal values, whatever the order of their keys. */
  function lines(value) {
    /** @this {any} @param {string} _ @param {any} part */
    const comparable = function (_, part) {
      if (part instanceof Promise) throw new AssertionError("the value is a promise; await it");
      if (part instanceof Error || part instanceof RegExp || ["function", "symbol", "bigint"].includes(typeof part)) {
        return { [part.constructor.name]: String(part) };
      }
      if (part === undefined && Array.isArray(this)) return { undefined: true };
      if (part instanceof Map || part instanceof Set) return { [part.constructor.name]: [...part] };
      if (typeof part === "number" && !Number.isFinite(part)) return { Number: String(part) };
      if (typeof part !== "object" || part === null || Array.isArray(part)) return part;
      return Object.fromEntries(Object.entries(part).sort(([ours], [theirs]) => (ours < theirs ? -1 : 1)));
    };
    if (typeof value === "string" && value.includes("\n")) return value.split("\n").map((line) => `| ${line}`);
    return (JSON.stringify(value, comparable, 2) ?? String(value)).split("\n");
  }

  /** @param {string[]} expected @param {string[]} actual */
  function diff(expected, actual) {
    const shared = Math.min(expected.length, actual.length);
    let [start, end] = [0, 0];
    while (start < shared && expected[start] === actual[start]) start++;
    while (start + end < shared && expected.at(-1 - end) === actual.at(-1 - end)) end++;
    /** @type {(mark: string, all: string[], from: number, to: number) => string[]} */
    const marked = (mark, all, from, to) => all.slice(Math.max(from, 0), to).slice(0, 40).map((line) => `${mark} ${line}`);
    return [
      ...marked(" ", actual, start - CONTEXT, start),
      ...marked("-", expected, start, expected.length - end),
      ...marked("+", actual, start, actual.length - end),
      ...marked(" ", actual, actual.length - end, actual.length - end + CONTEXT),
    ].join("\n");
  }

  const $assert = {
    /** @param {unknown} actual @param {unknown} expected */
    equal(actual, expected, message = "the values differ") {
      const [got, wanted] = [lines(actual), lines(expected)];
      if (got.join("\n") === wanted.join("\n")) return;
      throw new AssertionError(`${message} (- expected, + actual)\n${diff(wanted, got)}`);
    },
    /** @param {unknown} value */
    ok(value, message = `${value ? "" : lines(value)} is not truthy`) {
      if (value instanceof Promise) throw new AssertionError("the value is a promise; await it");
      if (!value) throw new AssertionError(shownView ? `${message}; the view was:\n${shownView.slice(0, 2000)}` : message);
    },
    /** @param {any} call @param {string | RegExp} [wanted] A code, a part of the message, or a pattern for it. */
    async rejects(call, wanted = "") {
      // It is made now, while the stack still has the test's line.
      const failure = new AssertionError("the call succeeded");
      try {
        await (typeof call === "function" ? call() : call);
      } catch (error) {
        if (wanted instanceof RegExp ? wanted.test(String(error)) : String(error).includes(wanted)) return error;
        failure.message = `it failed otherwise than with ${wanted}: ${error}`;
      }
      throw failure;
    },
  };

  /** @type {unknown[]} */
  const $events = [];

  /** @param {string} tool */
  const caller = (tool) => async (/** @type {unknown} */ given) => {
    const { success, value, events = [], code, error, location, warnings = [] } = request("call", tool, given);
    const where = location ? ` (${location.file ? `${location.file}, ` : ""}line ${location.line})` : "";
    if (!success) throw Object.assign(new Error(`${error}${where}`), { name: code, code });
    // A client is only warned, but a test that misspells an argument does not test what it says.
    const ignored = warnings.find((/** @type {string} */ warning) => warning.startsWith("the unknown argument"));
    if (ignored) throw new Error(ignored);
    $events.push(...events);
    return value;
  };

  /** @param {unknown} ms */
  async function elapse(ms) {
    $events.push(...request("elapse", ms));
  }

  /** @param {unknown} path @param {any} init As for `fetch`, and `json` stands for a body of that type. */
  async function callRoute(path, init = {}) {
    const { Request, Response } = library("fetch");
    const hasJson = "json" in init;
    const body = hasJson ? JSON.stringify(init.json) : init.body;
    const sent = new Request("http://test/", { ...init, body, method: init.method ?? (body === undefined ? "GET" : "POST") });
    if (hasJson && !new (library("headers").Headers)(init.headers).has("content-type")) sent.headers.set("content-type", "application/json");
    const described = { method: sent.method, headers: [...sent.headers], base64: (await sent.bytes()).toBase64() };
    const { status, headers, base64, events } = request("request", String(path), described);
    $events.push(...events);
    return new Response(base64 ? /** @type {any} */ (Uint8Array).fromBase64(base64) : null, { status, headers });
  }

  /** @param {object} _ @param {string | symbol} key */
  const get = (_, key) => (typeof key === "string" ? frozen(request("get", key)[0]) : undefined);

  return {
    $assert,
    $events,
    get $imports() {
      return frame.$imports;
    },
    fetch: frame.fetch,
    get $files() {
      return frame.$files;
    },
    $log: frame.$log,
    $time: frame.$time,
    $tools: new Proxy({}, { get: (_, tool) => (typeof tool === "string" && tool !== "then" ? caller(tool) : undefined) }),
    $state: new Proxy({}, {
      get,
      set: (_, key, value) => request("set", String(key), value),
      ownKeys: () => request("keys"),
      getOwnPropertyDescriptor: (_, key) => ({ value: get(_, key), enumerable: true, configurable: true }),
    }),
    $db: database((collection, method, first, second) => request("db", collection, [method, first ?? null, second ?? null])),
    $view: { text: (/** @type {unknown} */ locals) => (shownView = request("view", locals)) },
    $fake: {
      ...Object.fromEntries(
        ["returns", "fails", "calls", "answer", "caller", "advance", "jobs"].map((verb) => [verb, request.bind(null, verb)]),
      ),
      elapse,
      request: callRoute,
    },
  };
});
