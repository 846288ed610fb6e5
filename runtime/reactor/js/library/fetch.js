// `fetch`, `Request` and `Response`, after the WHATWG Fetch Standard, on top of the host's HTTP extension.

/**
 * @typedef {object} FetchHost
 * @property {(name: string) => any} library
 * @property {(text: string) => Uint8Array} encode
 * @property {(request: object) => Promise<any>} http In a panel's tests the result is faked, and may lack any member.
 */

(function (/** @type {FetchHost} */ host) {
  "use strict";

  /** @typedef {Record<string, any>} Fields What a request or a response consists of, by the names of its getters. */

  const { toText, viewBytes, toOptions, toChoice, requireArguments, domException, interfaces } = host.library("webidl");
  const { Headers, lock, copy, add, isToken } = host.library("headers");
  const { Body, toBody, defineMessage } = host.library("body");

  const REDIRECTS = [301, 302, 303, 307, 308];
  const WITHOUT_BODY = [101, 103, 204, 205, 304];
  /** These describe the connection, which is the host's. */
  const UNSENT_HEADERS = ["host", "content-length", "connection", "transfer-encoding", "upgrade"];

  /** The values of a request's options, the default first. */
  const CHOICES = {
    redirect: ["follow", "manual", "error"],
    mode: ["cors", "no-cors", "same-origin"],
    credentials: ["same-origin", "omit", "include"],
    cache: ["default", "no-store", "reload", "no-cache", "force-cache", "only-if-cached"],
    duplex: ["half"],
    referrerPolicy: [
      ...["", "no-referrer", "no-referrer-when-downgrade", "same-origin", "origin", "strict-origin"],
      ...["origin-when-cross-origin", "strict-origin-when-cross-origin", "unsafe-url"],
    ],
  };
  const REQUEST_DEFAULTS = {
    ...Object.fromEntries(Object.entries(CHOICES).map(([name, choices]) => [name, choices[0]])),
    ...{ method: "GET", referrer: "about:client", integrity: "", keepalive: false, destination: "" },
    ...{ isReloadNavigation: false, isHistoryNavigation: false },
  };
  const RESPONSE_DEFAULTS = { type: "default", url: "", redirected: false, status: 200, statusText: "" };

  /** @type {(request: Request) => Fields} */
  let fieldsOf;
  /** @type {(fields: Fields) => Response} */
  let responseOf;

  class Request {
    #fields;
    /** @type {unknown} Made when asked for, since most requests need no events. */
    #signal;

    static {
      fieldsOf = (request) => request.#fields;
      defineMessage(this, fieldsOf, [...Object.keys(REQUEST_DEFAULTS), "url", "headers"]);
    }

    /** @param {unknown} input @param {unknown} [init] */
    constructor(input, init) {
      requireArguments(arguments, 1);
      this.#fields = requestFields(input, toOptions(init, "init"), parseUrl);
    }

    get signal() {
      const { signal } = this.#fields;
      return (this.#signal ??= host.library("events").AbortSignal.any(signal ? [signal] : []));
    }

    clone() {
      const { url, headers, body } = this.#fields;
      if (body?.isUnusable) throw new TypeError("unusable");
      const request = new Request(url);
      request.#fields = { ...this.#fields, headers: copy(headers), body: body?.clone() };
      return request;
    }
  }

  class Response {
    /** @type {Fields} */
    #fields;

    static {
      responseOf = (fields) => {
        const response = new Response();
        Object.assign(response.#fields, fields);
        return response;
      };
      defineMessage(this, (/** @type {Response} */ response) => response.#fields, [...Object.keys(RESPONSE_DEFAULTS), "headers"]);
    }

    /** @param {unknown} source @param {unknown} [init] */
    constructor(source = null, init) {
      const options = toOptions(init, "init");
      const status = options.status === undefined ? 200 : options.status & 0xffff;
      const statusText = options.statusText === undefined ? "" : `${options.statusText}`;
      if (status < 200 || status > 599) throw new RangeError('init["status"] must be in the range of 200 to 599, inclusive.');
      if (/[^\t -~\x80-\xff]/.test(statusText)) throw new TypeError("Invalid statusText");
      if (source !== null && WITHOUT_BODY.includes(status)) {
        throw new TypeError(`Response constructor: Invalid response status code ${status}`);
      }
      const headers = new Headers(options.headers);
      this.#fields = { ...RESPONSE_DEFAULTS, status, statusText, headers, body: source === null ? null : toBody(source, headers) };
    }

    /** @param {unknown} value @param {unknown} [init] */
    static json(value, init) {
      const text = JSON.stringify(value);
      if (text === undefined) throw new TypeError("Value is not JSON serializable");
      const response = new Response(host.encode(text), init);
      const { headers } = response.#fields;
      if (!headers.has("content-type")) headers.set("content-type", "application/json");
      return response;
    }

    static error() {
      return responseOf({ type: "error", status: 0, headers: lock(new Headers()) });
    }

    /** @param {unknown} url @param {number} status */
    static redirect(url, status = 302) {
      const location = parseUrl(toText(url)).href;
      if (!REDIRECTS.includes(status & 0xffff)) throw new RangeError(`Invalid status code ${status}`);
      return responseOf({ status: status & 0xffff, headers: lock(new Headers({ location })) });
    }

    get ok() {
      return this.#fields.status >= 200 && this.#fields.status <= 299;
    }

    clone() {
      const { headers, body } = this.#fields;
      if (body?.isUnusable) throw new TypeError("Response.clone: Body has already been consumed.");
      return responseOf({ ...this.#fields, headers: copy(headers), body: body?.clone() });
    }
  }

  /** @param {unknown} input @param {Fields} init @param {typeof parseUrl} parse @returns {Fields} */
  function requestFields(input, init, parse) {
    /** @type {Fields} */
    const fields = input instanceof Request ? { ...fieldsOf(input) } : { ...REQUEST_DEFAULTS, url: toUrl(toText(input), parse) };
    for (const [name, choices] of Object.entries(CHOICES)) {
      if (init[name] !== undefined) fields[name] = toChoice(init[name], name, choices);
    }
    for (const name of ["referrer", "integrity"]) if (init[name] !== undefined) fields[name] = `${init[name]}`;
    if (init.keepalive !== undefined) fields.keepalive = Boolean(init.keepalive);
    if (init.method !== undefined) fields.method = toMethod(`${init.method}`);
    if (init.signal !== undefined) fields.signal = init.signal;
    if (init.dispatcher !== undefined) throw unsupported("dispatcher");
    if (fields.signal !== undefined && fields.signal !== null && !(fields.signal instanceof host.library("events").AbortSignal)) {
      throw new TypeError("signal must be an AbortSignal");
    }
    fields.headers = new Headers(init.headers === undefined ? fields.headers : init.headers);

    const isGiven = init.body !== undefined && init.body !== null;
    if ((isGiven || fields.body) && ["GET", "HEAD"].includes(fields.method)) {
      throw new TypeError("Request with GET/HEAD method cannot have body.");
    }
    if (isGiven) fields.body = toBody(init.body, fields.headers);
    else if (fields.body?.isUnusable) throw new TypeError("Cannot construct a Request with a Request object that has already been used.");
    else if (fields.body) fields.body = new Body(fields.body.consume());
    return fields;
  }

  /** @param {string} url @returns {{href: string, username?: string, password?: string}} */
  function parseUrl(url) {
    try {
      return new (host.library("url").URL)(url);
    } catch (cause) {
      throw new TypeError(`Failed to parse URL from ${url}`, { cause });
    }
  }

  /** Leaves a relative URL to the host, which may have a base for it. @param {string} url */
  const parseIfAbsolute = (url) => (/^\s*[a-z][a-z\d+.-]*:/i.test(url) ? parseUrl(url) : { href: url });

  /** @param {string} url @param {typeof parseUrl} parse */
  function toUrl(url, parse) {
    const { href, username, password } = parse(url);
    if (username || password) throw new TypeError("Request cannot be constructed from a URL that includes credentials");
    return href;
  }

  /** @param {string} method */
  function toMethod(method) {
    if (!isToken(method)) throw new TypeError(`'${method}' is not a valid HTTP method.`);
    if (/^(?:connect|trace|track)$/i.test(method)) throw new TypeError(`'${method}' HTTP method is unsupported.`);
    return /^(?:delete|get|head|options|post|put)$/i.test(method) ? method.toUpperCase() : method;
  }

  /** @param {string} option */
  const unsupported = (option) => domException(`the option "${option}" of fetch is not implemented`, "NotSupportedError");

  /** @param {any} cause */
  const failed = (cause) => new TypeError(`fetch failed: ${cause?.message ?? cause}`, { cause });

  /**
   * No async function: that would hide the host's promise, by which the call knows whether the request was abandoned.
   * @param {unknown} input @param {unknown} [init]
   */
  function fetch(input, init) {
    try {
      requireArguments(arguments, 1);
      const request = requestFields(input, toOptions(init, "init"), parseIfAbsolute);
      const { signal } = request;
      signal?.throwIfAborted();
      const response = host.http(outgoing(request)).then(
        (result) => {
          signal?.throwIfAborted();
          return incoming(result ?? {}, request);
        },
        (error) => {
          signal?.throwIfAborted();
          throw failed(error);
        },
      );
      return signal ? Promise.race([response, abortion(signal)]) : response;
    } catch (error) {
      return Promise.reject(error);
    }
  }

  /**
   * Rejects when the signal aborts. It is only a thenable, because a promise that loses a race and stays pending is
   * taken to stand on some wait, and would excuse the call from finishing that one.
   * @param {{reason: unknown}} signal
   */
  const abortion = (signal) => ({
    /** @param {unknown} _ @param {(reason: unknown) => void} reject */
    then: (_, reject) => host.library("events").onAbort(signal, () => reject(signal.reason)),
  });

  /** @param {Fields} request */
  function outgoing({ url, method, headers, body, redirect, cache, integrity, referrer }) {
    if (integrity) throw unsupported("integrity");
    if (referrer && referrer !== "about:client") throw unsupported("referrer");
    const names = [...headers.keys()].filter((name) => !UNSENT_HEADERS.includes(name));
    const sent = Object.fromEntries(names.map((name) => [name, headers.get(name)]));
    // There is no cache here, but there may be one on the way.
    if (cache === "no-cache") sent["cache-control"] ??= "max-age=0";
    if (cache === "no-store" || cache === "reload") {
      sent["cache-control"] ??= "no-cache";
      sent.pragma ??= "no-cache";
    }
    return { url, method, headers: sent, body: body?.consume(), redirect: redirect === "follow" ? "follow" : "manual" };
  }

  /** @param {Fields} result @param {Fields} request */
  function incoming(result, request) {
    const { data = "", setCookies = [] } = result;
    // Only a test's fake can lack the status, or have the body under another name.
    const status = result.status ?? (result.ok === false ? 500 : 200);
    const misnamed = ["body", "json", "text"].find((name) => name in result);
    if (misnamed) throw new TypeError(`a faked response has no \`${misnamed}\`; give its body as \`data\``);
    if (request.redirect === "error" && REDIRECTS.includes(status)) throw failed(new Error("unexpected redirect"));

    const headers = new Headers();
    for (const [name, value] of Object.entries(result.headers ?? {})) add(headers, name.toLowerCase(), `${value}`);
    if (setCookies?.length) headers.delete("set-cookie");
    for (const cookie of setCookies ?? []) add(headers, "set-cookie", cookie);

    const isJson = typeof data !== "string" && !viewBytes(data);
    if (isJson && !headers.has("content-type")) headers.set("content-type", "application/json");
    const bytes = viewBytes(data) ?? host.encode(isJson ? JSON.stringify(data) : data);
    const hasBody = request.method !== "HEAD" && !WITHOUT_BODY.includes(status);
    return responseOf({
      type: "basic",
      url: (result.url ?? request.url).split("#")[0],
      redirected: Boolean(result.redirected),
      status,
      statusText: result.statusText ?? "",
      headers: lock(headers),
      body: hasBody ? new Body(bytes, request.signal) : null,
    });
  }

  return { fetch, ...interfaces({ Request, Response }) };
});
