// `URL` and `URLSearchParams`, after the WHATWG URL Standard. The host parses URLs; query strings are handled here.

/**
 * @typedef {"protocol" | "username" | "password" | "host" | "hostname" | "port" | "pathname" | "search" | "hash"} Part
 * @typedef {Record<Part | "href" | "origin", string>} UrlRecord A parsed URL, as its getters show it.
 * @typedef {[name: string, value: string]} Pair
 *
 * @typedef {object} UrlHost
 * @property {(name: string) => any} library
 * @property {(href: string, base: string | null) => UrlRecord | null} parseUrl Gives `null` for an invalid URL.
 * @property {(href: string, part: Part, value: string) => UrlRecord} setUrl Applies one of the standard's setters.
 */

(function (/** @type {UrlHost} */ host) {
  "use strict";

  const { isObject, toText, requireArguments } = host.library("webidl");

  const TAIL = "(?:%[89ab][0-9a-f])";

  /** One escaped UTF-8 character, or as much of a broken one as the standard replaces with a single U+FFFD. */
  const ESCAPED_CHARACTER = new RegExp(
    [
      `%(?:c[2-9a-f]|d[0-9a-f])${TAIL}`,
      `%(?:e0%[ab][0-9a-f]|ed%[89][0-9a-f]|e[1-9abcef]${TAIL})${TAIL}?`,
      `%(?:f0%[9ab][0-9a-f]|f4%8[0-9a-f]|f[1-3]${TAIL})${TAIL}{0,2}`,
      "%[0-9a-f]{2}",
    ].join("|"),
    "gi",
  );

  /** @param {string} text */
  function formEncode(text) {
    return encodeURIComponent(text).replace(/%20|[!'()~]/g, (match) =>
      match === "%20" ? "+" : `%${match.charCodeAt(0).toString(16).toUpperCase()}`,
    );
  }

  /** Decodes a character at a time, because one bad escape makes `decodeURIComponent` throw. @param {string} text */
  function formDecode(text) {
    return text.replaceAll("+", " ").replace(ESCAPED_CHARACTER, (escaped) => {
      try {
        return decodeURIComponent(escaped);
      } catch {
        return "\ufffd";
      }
    });
  }

  /** @param {string} query @returns {Pair[]} */
  function parseQuery(query) {
    const fields = query.replace(/^\?/, "").split("&").filter(Boolean);
    return fields.map((field) => {
      const [name, ...value] = field.split("=");
      return [formDecode(name), formDecode(value.join("="))];
    });
  }

  /** @param {any} entry @returns {Pair} */
  function toPair(entry) {
    const items = isObject(entry) && Symbol.iterator in entry ? [...entry] : [];
    if (items.length !== 2) throw new TypeError("each entry of a URLSearchParams must be a [name, value] pair");
    return [toText(items[0]), toText(items[1])];
  }

  // A URL's private access to its `searchParams`.
  /** @type {(params: URLSearchParams, onChange: () => void) => void} */
  let watchParams;
  /** @type {(params: URLSearchParams, query: string) => void} */
  let resetParams;

  class URLSearchParams {
    /** @type {Pair[]} */
    #pairs;
    /** @type {(() => void) | undefined} */
    #onChange;

    static {
      watchParams = (params, onChange) => (params.#onChange = onChange);
      resetParams = (params, query) => (params.#pairs = parseQuery(query));
    }

    /** @param {unknown} init A query string, an iterable of pairs, or an object of values by name. */
    constructor(init = "") {
      if (!isObject(init)) this.#pairs = parseQuery(toText(init));
      else if (Symbol.iterator in /** @type {object} */ (init)) this.#pairs = Array.from(/** @type {Iterable<unknown>} */ (init), toPair);
      else this.#pairs = Object.entries(/** @type {object} */ (init)).map(toPair);
    }

    get size() {
      return this.#pairs.length;
    }

    /** @param {unknown} name */
    get(name) {
      requireArguments(arguments, 1);
      return this.#pairs.find(matching(name))?.[1] ?? null;
    }

    /** @param {unknown} name */
    getAll(name) {
      requireArguments(arguments, 1);
      return this.#pairs.filter(matching(name)).map(([, value]) => value);
    }

    /** @param {unknown} name @param {unknown} [value] */
    has(name, value) {
      requireArguments(arguments, 1);
      return this.#pairs.some(matching(name, value));
    }

    /** @param {unknown} name @param {unknown} value */
    append(name, value) {
      requireArguments(arguments, 2);
      this.#pairs.push([toText(name), toText(value)]);
      this.#onChange?.();
    }

    /** @param {unknown} name @param {unknown} value */
    set(name, value) {
      requireArguments(arguments, 2);
      /** @type {Pair} */
      const replacement = [toText(name), toText(value)];
      const matches = matching(replacement[0]);
      const first = this.#pairs.findIndex(matches);
      this.#pairs = this.#pairs.filter((pair) => !matches(pair));
      this.#pairs.splice(first < 0 ? this.#pairs.length : first, 0, replacement);
      this.#onChange?.();
    }

    /** @param {unknown} name @param {unknown} [value] */
    delete(name, value) {
      requireArguments(arguments, 1);
      const matches = matching(name, value);
      this.#pairs = this.#pairs.filter((pair) => !matches(pair));
      this.#onChange?.();
    }

    sort() {
      this.#pairs.sort(([a], [b]) => (a < b ? -1 : a > b ? 1 : 0));
      this.#onChange?.();
    }

    /** Goes by index, so that changes made while iterating are seen. @returns {Generator<Pair>} */
    *entries() {
      for (let index = 0; index < this.#pairs.length; index++) yield [...this.#pairs[index]];
    }

    *keys() {
      for (const [name] of this.entries()) yield name;
    }

    *values() {
      for (const [, value] of this.entries()) yield value;
    }

    /** @param {(value: string, name: string, params: URLSearchParams) => void} visit @param {unknown} [thisArg] */
    forEach(visit, thisArg) {
      if (typeof visit !== "function") throw new TypeError("forEach takes a function");
      for (const [name, value] of this.entries()) visit.call(thisArg, value, name, this);
    }

    toString() {
      return this.#pairs.map(([name, value]) => `${formEncode(name)}=${formEncode(value)}`).join("&");
    }

    [Symbol.iterator]() {
      return this.entries();
    }

    get [Symbol.toStringTag]() {
      return "URLSearchParams";
    }
  }

  /** @param {unknown} name @param {unknown} [value] Any value matches if absent. @returns {(pair: Pair) => boolean} */
  function matching(name, value) {
    const wantedName = toText(name);
    const wantedValue = value === undefined ? undefined : toText(value);
    return (pair) => pair[0] === wantedName && (wantedValue === undefined || pair[1] === wantedValue);
  }

  /** @param {unknown} href @param {unknown} [base] */
  const parse = (href, base) => host.parseUrl(toText(href), base === undefined ? null : toText(base));

  /** @param {unknown} href @param {unknown} [base] */
  function parseOrThrow(href, base) {
    const record = parse(href, base);
    if (record === null) throw Object.assign(new TypeError("Invalid URL"), { code: "ERR_INVALID_URL", input: href });
    return record;
  }

  class URL {
    /** @type {UrlRecord} */
    #record;
    /** @type {URLSearchParams | undefined} */
    #params;
    /** Whether `#params` is ahead of `#record`. Catching up on every change would make a run of appends quadratic. */
    #paramsChanged = false;

    /** @param {unknown} href @param {unknown} [base] */
    constructor(href, base) {
      requireArguments(arguments, 1);
      this.#record = parseOrThrow(href, base);
    }

    /** @param {unknown} href @param {unknown} [base] */
    static canParse(href, base) {
      requireArguments(arguments, 1);
      return parse(href, base) !== null;
    }

    /** @param {unknown} href @param {unknown} [base] */
    static parse(href, base) {
      requireArguments(arguments, 1);
      return URL.canParse(href, base) ? new URL(href, base) : null;
    }

    static {
      /** @type {Part[]} */
      const parts = ["protocol", "username", "password", "host", "hostname", "port", "pathname", "search", "hash"];
      for (const part of parts) {
        Object.defineProperty(this.prototype, part, {
          configurable: true,
          /** @this {URL} */
          get() {
            return this.#current()[part];
          },
          /** @this {URL} @param {unknown} value */
          set(value) {
            this.#record = host.setUrl(this.href, part, toText(value));
            if (part === "search") this.#resetParams();
          },
        });
      }
    }

    /** @returns {string} */
    get href() {
      return this.#current().href;
    }

    set href(value) {
      this.#record = parseOrThrow(value);
      this.#resetParams();
    }

    get origin() {
      return this.#record.origin;
    }

    get searchParams() {
      if (this.#params === undefined) {
        this.#params = new URLSearchParams(this.#record.search);
        watchParams(this.#params, () => (this.#paramsChanged = true));
      }
      return this.#params;
    }

    toString() {
      return this.href;
    }

    toJSON() {
      return this.href;
    }

    get [Symbol.toStringTag]() {
      return "URL";
    }

    #current() {
      if (this.#paramsChanged) this.#record = host.setUrl(this.#record.href, "search", `${this.#params}`);
      this.#paramsChanged = false;
      return this.#record;
    }

    #resetParams() {
      if (this.#params !== undefined) resetParams(this.#params, this.#record.search);
      this.#paramsChanged = false;
    }
  }

  return { URL, URLSearchParams };
});
