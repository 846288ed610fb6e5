// Runs once, before the engine's memory is saved. It gives panel code `$state` and the other names, and turns each
// use of them into a request to the host. Nothing here is trusted: the host checks every request.

"use strict";
/* global Waits, database, frozen, installGlobals, unwrap */

/**
 * @typedef {object} Engine
 * @property {(verb: string, ...details: any[]) => any} ask Sends a request. One that fails the call never returns.
 * @property {() => void} runJobs
 * @property {() => void} throwUnhandled Throws the reason of the first rejection that has no handler, if there is one.
 * @property {(value: unknown) => boolean} isUnchanged
 * @property {(source: string, name: string) => ArrayBuffer} compile
 * @property {(bytecode: ArrayBuffer) => any} evaluate
 * @property {() => number} random
 * @property {() => void} tidyHeap Readies the memory to be saved.
 */

(function (/** @type {Engine} */ engine) {
  const { ask, runJobs, throwUnhandled, isUnchanged, compile, evaluate, tidyHeap } = engine;
  /** @type {Record<string, any>} The state keys that were read or set. All frames of a call share them. */
  const values = Object.create(null);
  /** @type {Record<string, any>} The computed values, as last received. */
  const computed = Object.create(null);
  /** @type {object[]} Every list and object that was received as one, by the host's number for it. */
  const received = [];
  const global = /** @type {any} */ (globalThis);
  const waits = new Waits(() => ask("wait"));
  /** The tools that are running through `$tools`. */
  let callees = 0;
  /** The waits and tool calls so far. */
  let started = 0;
  /** @type {Frame} The one whose code ran last, as far as that can be told. A module works with its tokens. */
  let current;

  /**
   * Shows the host the keys as they are now. It works out what changed, and whether this frame may change that.
   * @param {number} frame
   * @param {Iterable<string>} [keys]
   */
  function save(frame, keys) {
    if (keys === undefined) for (const key in values) ask("save", frame, key, values[key]);
    else for (const key of keys) if (key in values) ask("save", frame, key, values[key]);
  }

  /** @param {any} reply An error that the handler may catch, or something else. */
  function orThrow(reply) {
    if (typeof reply === "string") throw new Error(reply);
    return reply;
  }

  /** @param {string} level */
  const logger = (level) => (/** @type {unknown[]} */ ...parts) => void ask("log", level, parts.map(show).join(" "));

  /** @param {unknown} part */
  function show(part) {
    if (typeof part !== "object" || part instanceof Error) return String(part);
    try {
      return JSON.stringify(part);
    } catch {
      return Object.prototype.toString.call(part);
    }
  }

  /** @param {(name: string) => unknown} member Makes an object that has every name, and is not taken for a promise. */
  function namespace(member) {
    return new Proxy({}, {
      get: (_, name) => (typeof name === "string" && name !== "then" ? member(name) : undefined),
    });
  }

  /** @type {Record<string, (this: any, key: string, more?: any) => unknown>} A declared name hides one of these. */
  const stateMethods = Object.setPrototypeOf(
    {
      /** @this {any} @param {string} key */
      get(key) {
        return this[key];
      },
      /** @this {any} @param {string} key @param {unknown} value */
      set(key, value) {
        this[key] = value;
      },
      /** @this {any} @param {string} key */
      delete(key) {
        return delete this[key];
      },
      /** @this {any} @param {string} key */
      has(key) {
        return key in this;
      },
      /** @this {any} */
      keys() {
        return Object.keys(this);
      },
      /** @this {any} @param {string} key @param {(value: unknown) => unknown} change */
      update(key, change) {
        return (this[key] = change(this[key]));
      },
      hasOwnProperty: Object.prototype.hasOwnProperty,
    },
    null,
  );

  /** The traps of one frame's `$state`. Only the top level is a proxy: the values in it are plain data. */
  class State {
    /** @param {number} frame */
    constructor(frame) {
      this.frame = frame;
      /** @type {Record<string, boolean>} The keys that the host has let this frame read. */
      this.readable = Object.create(null);
    }

    /**
     * @param {string | symbol} key
     * @returns {Record<string, any> | undefined} Where the value is, if the name is declared.
     */
    load(key) {
      if (typeof key !== "string") return undefined;
      if (this.readable[key] && key in values) return values;
      const reply = ask("read", this.frame, key, key in values);
      if (reply === undefined) return undefined;
      if (reply.dependsOn) {
        save(0, reply.dependsOn);
        const fresh = orThrow(ask("compute", this.frame, key, key in computed));
        if (fresh) computed[key] = fresh[0];
        if (fresh?.length > 1) received[fresh[1]] = fresh[0];
        return computed;
      }
      if (reply.length) values[key] = reply[0];
      this.readable[key] = true;
      return values;
    }

    /** @param {object} _ @param {any} key */
    get(_, key) {
      if (key === Symbol.toPrimitive) return () => "[object Object]";
      return (this.load(key) ?? stateMethods)[key];
    }

    /** @param {object} _ @param {any} key */
    has(_, key) {
      return this.load(key)?.[key] !== undefined;
    }

    /** @param {object} _ @param {string | symbol} key @param {unknown} value */
    set(_, key, value) {
      const refusal = ask("write", this.frame, String(key));
      if (refusal) throw new TypeError(refusal);
      values[String(key)] = value;
      return true;
    }

    /** @param {object} target @param {string | symbol} key */
    deleteProperty(target, key) {
      return this.set(target, key, undefined);
    }

    /** @param {object} target @param {string | symbol} key @param {PropertyDescriptor} descriptor */
    defineProperty(target, key, descriptor) {
      return this.set(target, key, descriptor.value);
    }

    /** @returns {string[]} */
    ownKeys() {
      return ask("keys", this.frame);
    }

    /** @param {object} _ @param {any} key */
    getOwnPropertyDescriptor(_, key) {
      const value = this.load(key)?.[key];
      return value === undefined ? undefined : { value, writable: true, enumerable: true, configurable: true };
    }
  }

  /** One run of one handler. Its code takes just the names that it uses, so the others are never made. */
  class Frame {
    /** @param {number} id @param {object} args */
    constructor(id, args, depth = 0) {
      this.id = id;
      this.depth = depth;
      this.args = args;
      this.waits = 0;
    }

    get $args() {
      return Object.freeze(this.args);
    }

    get $state() {
      return new Proxy({}, new State(this.id));
    }

    get $db() {
      return database((collection, method, first, second) => ask("db", this.id, collection, method, first, second));
    }

    get $caller() {
      const hasRole = (/** @type {unknown} */ role) => ask("has-role", String(role));
      return frozen(Object.defineProperty(ask("caller"), "hasRole", { value: hasRole }));
    }

    get $files() {
      return host.library("files");
    }

    get $jobs() {
      return {
        run: (/** @type {unknown} */ tool, /** @type {unknown} */ args, /** @type {any} */ options) => {
          // A text is read here, in the panel's time zone. What is no time goes as it is, for the host to refuse.
          const at = options?.at instanceof Date || typeof options?.at === "string" ? +new Date(options.at) : undefined;
          const timed = at === undefined ? options : { ...options, at: Number.isNaN(at) ? "" : at };
          return unwrap(ask("run-job", this.id, String(tool), args, timed));
        },
        cancel: (/** @type {unknown} */ id) => ask("cancel-job", this.id, String(id)),
      };
    }

    get $job() {
      return frozen(ask("job"));
    }

    get $request() {
      return host.library("route").request;
    }

    get $scope() {
      return frozen(ask("scope"));
    }

    get $log() {
      return Object.assign(logger("info"), console);
    }

    get $fail() {
      return (/** @type {unknown} */ message) => ask("fail", show(message ?? "rejected"));
    }

    get $time() {
      return {
        now: Date.now,
        sleep: (/** @type {unknown} */ ms) => {
          // Open views show the writes so far.
          save(0);
          return this.wait(ask("sleep", Math.min(Number(ms) || 0, 1e15)), true);
        },
      };
    }

    get $emit() {
      /** @param {unknown} name @param {unknown} payload */
      const emit = (name, payload) => void ask("emit", this.id, String(name), payload);
      /** @param {unknown} message */
      emit.toast = (message, level = "info") => emit("toast", { message, level });
      return emit;
    }

    get $reply() {
      /** @type {(type: string) => (data: unknown, mimeType: unknown) => void} */
      const media = (type) => (data, mimeType) => ask("reply", { type, data: asBase64(data), mimeType });
      return {
        text: (/** @type {unknown} */ text) => ask("reply", { type: "text", text: show(text) }),
        image: media("image"),
        audio: media("audio"),
        resource: (/** @type {any} */ resource) =>
          ask("reply", { type: "resource", resource: { ...resource, blob: asBase64(resource?.blob) } }),
        link: (/** @type {object} */ link) => ask("reply", { ...link, type: "resource_link" }),
      };
    }

    get $progress() {
      return (/** @type {unknown[]} */ ...details) => void ask("progress", details.map((detail) => detail ?? null));
    }

    get $ask() {
      /** @type {(kind: string) => (key: unknown, request: unknown) => Promise<unknown>} */
      const asking = (kind) => async (key, request) =>
        this.wait(orThrow(ask("ask-client", this.id, kind, typeof key === "string" ? key : "", request)));
      const can = (/** @type {unknown} */ kind) => ask("can-ask", String(kind));
      return { elicit: asking("elicit"), sample: asking("sample"), roots: asking("roots"), can };
    }

    get $view() {
      /** @param {unknown} id @param {unknown} name @param {unknown[]} details */
      const send = (id, name, ...details) => void ask("view", this.id, String(id), String(name), details);
      /** @type {(name: string) => (id: unknown, ...details: unknown[]) => void} */
      const command = (name) => (id, ...details) => send(id, name, ...details);
      /** @param {unknown} id */
      const getElementById = (id) =>
        ask("has-component", String(id))
          ? { setProp: send.bind(null, id, "setProp"), call: send.bind(null, id) }
          : null;
      return {
        getElementById,
        command: send,
        setFilter: command("setFilter"),
        scrollTo: command("scrollTo"),
        focus: command("focus"),
        prompt: (/** @type {unknown} */ text) => send("prompt", "prompt", show(text)),
      };
    }

    get $ext() {
      /** @type {Record<string, (alias: string) => unknown>} */
      const queries = {
        exists: (alias) => Object.hasOwn(ask("extensions"), alias),
        list: () => Object.keys(ask("extensions")),
        methods: (alias) => ask("extensions")[alias] ?? [],
      };
      return namespace((alias) =>
        Object.hasOwn(queries, alias) ? queries[alias] : namespace((method) => (/** @type {unknown[]} */ ...args) => this.call(alias, method, args)),
      );
    }

    get $tools() {
      return namespace((tool) => async (/** @type {unknown} */ given) => {
        const { id, bytecode, args, readOnly } = orThrow(ask("enter", this.id, tool, given));
        if (!bytecode) return runGuest(id, args);
        // Changes in place cannot be traced to a frame, except by looking before and after it runs. The last look is
        // taken only if nothing else can have run meanwhile.
        const alone = waits.pending.size === 0 && callees === this.depth;
        const before = ++started;
        const frame = new Frame(id, args, this.depth + 1);
        Promise.resolve().then(() => (save(0, readOnly), (current = frame)));
        save(0, readOnly);
        callees++;
        try {
          const running = start(bytecode, (current = frame));
          current = this;
          save(id, readOnly);
          const result = await running;
          if (alone && started - before === frame.waits) save(id, readOnly);
          return ask("copy", result);
        } finally {
          callees--;
          current = this;
        }
      });
    }

    get $imports() {
      return host.library("modules").variables();
    }

    get fetch() {
      return (/** @type {[any, any]} */ ...args) => ((current = this), global.fetch(...args));
    }

    /** @param {string} alias @param {string} method @param {any[]} args */
    call(alias, method, args) {
      // An async function would hide the wait's promise behind one of its own.
      try {
        // A write that will be denied should stop the call before it has an effect outside.
        save(0);
        const isJson = !isBody(args[1]) && !isBody(args[0]?.body);
        const sent = isJson ? args : host.library("bytes").encodeArguments(alias, method, args);
        return this.wait(orThrow(ask("extension", this.id, alias, method, sent)), false, alias);
      } catch (error) {
        return Promise.reject(error);
      }
    }

    /** @param {number} id @param {string} [alias] The extension's, if it waits for one. */
    wait(id, isSleep = false, alias) {
      started++;
      this.waits++;
      return waits.start(id, isSleep, (value) => {
        current = this;
        return alias && typeof value?.base64 === "string" ? host.library("bytes").decodeResult(alias, value) : value;
      });
    }
  }

  /** @param {unknown} value */
  const isBytes = (value) => ArrayBuffer.isView(value) || value instanceof ArrayBuffer;
  /** @param {any} value */
  const isBody = (value) => isBytes(value) || value?.[Symbol.toStringTag] !== undefined;
  /** @param {unknown} value */
  const asBase64 = (value) => (isBytes(value) ? host.library("bytes").toBase64(value) : value);

  /** A handler that awaits nothing is no async function, and throws at once. @param {ArrayBuffer} bytecode @param {Frame} frame */
  function start(bytecode, frame) {
    try {
      return evaluate(bytecode)(frame);
    } catch (error) {
      return Promise.reject(error);
    }
  }

  /**
   * Runs a tool that is not JavaScript. It works on the host's copy, so the keys that it changed are read anew.
   * @param {number} frame
   * @param {object} args
   */
  function runGuest(frame, args) {
    save(0);
    const { changed, value, error, thrown } = ask("run-guest", frame, args);
    for (const key of changed) {
      // What was taken from the key before is no longer the state, and a change to it would be lost.
      frozen(values[key]);
      delete values[key];
    }
    orThrow(error);
    return thrown ? unwrap(thrown) : value;
  }

  /**
   * Runs jobs until a handler has its result and none is left, waiting whenever only the host can move it on.
   * @param {unknown} result
   */
  function settle(result) {
    /** @type {boolean | undefined} */
    let isFulfilled = true;
    if (typeof (/** @type {any} */ (result)?.then) === "function") {
      isFulfilled = undefined;
      Promise.resolve(result).then(
        (value) => ((result = value), (isFulfilled = true)),
        (error) => ((result = error), (isFulfilled = false)),
      );
    }
    for (runJobs(); isFulfilled === undefined || (isFulfilled && waits.hasUnfinishedWork()); runJobs()) {
      if (waits.pending.size === 0 || isFulfilled) throwUnhandled();
      waits.settleNext(isFulfilled === true);
    }
    if (!isFulfilled) throw result;
    throwUnhandled();
    return result;
  }

  function commit() {
    for (const key in values) ask("commit", key, values[key]);
    if (!received.every(isUnchanged)) reportChangedComputed();
  }

  /** The host judges the changes, apart from those to parts that the handler has put into the state. */
  function reportChangedComputed() {
    const stored = new Set();
    /** @param {any} part */
    function collect(part) {
      if (isUnchanged(part) || stored.has(part)) return;
      stored.add(part);
      Object.values(part).forEach(collect);
    }
    /** @param {any} part @returns {unknown} */
    function marked(part) {
      if (isUnchanged(part)) return part;
      if (stored.has(part)) return "\0stored";
      if (Array.isArray(part)) return part.map(marked);
      return Object.fromEntries(Object.entries(part).map(([key, member]) => [key, marked(member)]));
    }
    Object.values(values).forEach(collect);
    received.forEach((value, number) => isUnchanged(value) || ask("changed-computed", number, marked(value)));
  }

  /** @param {any} error @param {string} verb */
  function report(error, verb) {
    const stack = error?.stack;
    ask(verb, show(error), typeof stack === "string" ? stack : "");
  }

  function forgetChanged() {
    for (const held of [values, computed]) for (const key in held) if (!isUnchanged(held[key])) delete held[key];
  }

  const console = {
    log: logger("info"),
    debug: logger("debug"),
    info: logger("info"),
    warn: logger("warn"),
    error: logger("error"),
  };

  /** @type {Record<string, any>} What libraries are given. */
  const host = {
    ...engine,
    waits,
    unwrap,
    fail: (/** @type {unknown} */ error) => report(error, "throw"),
    sleep: (/** @type {number} */ id) => current.wait(id, true),
    backgroundTimeout: (/** @type {unknown[]} */ ...details) => host.library("timers").backgroundTimeout(...details),
    http: (/** @type {object} */ request) => current.call(host.library("bytes").httpAlias, "request", [host.library("bytes").asHttpRequest(request)]),
  };
  global.console = console;
  installGlobals(host);

  /** @type {Record<string, (input: any) => void>} What a run can do besides running a routine. */
  const tasks = {
    compile: ([source, name]) => ask("compiled", compile(source, name)),
    view() {
      const newFrame = (/** @type {number} */ id, /** @type {object} */ args) => new Frame(id, args);
      evaluate(ask("library", "view"))({ ask, evaluate, newFrame, report, forgetChanged });
    },
    link({ hasTimeZone, count, script }) {
      host.hasTimeZone = hasTimeZone;
      if (hasTimeZone) host.library("date").useTimeZone();
      if (!script) return;
      host.library("modules").link(count, script);
      runJobs();
      tidyHeap();
    },
    evaluate(most) {
      host.library("modules").evaluate(most);
      tidyHeap();
    },
  };

  // QuickJS makes a built-in function, and the layout of an object with certain keys, when it first needs them. What is
  // made here is in the saved memory, and so is not made again in every call.
  void [Object.create, Object.freeze, Promise.resolve, Promise.prototype.then, [].push, [].find, [].filter, [].map];
  isBytes({});
  void [Object.values, [].every, [].forEach, [].includes];
  const samples = [() => {}, async () => {}, new Frame(0, {}), new State(0), values, new ArrayBuffer(0), Promise.resolve()];
  Object.defineProperty(Frame, "layouts", {
    value: samples.flatMap((sample) => {
      const members = Object.entries(Object.getOwnPropertyDescriptors(sample));
      const first = (/** @type {number} */ count) => Object.fromEntries(members.slice(0, count));
      return [...members, 0].map((_, count) => Object.create(Object.getPrototypeOf(sample), first(count)));
    }),
  });

  /**
   * @param {any} input A routine's arguments, or a task's input.
   * @param {ArrayBuffer | string} routine Its bytecode, or the name of a task.
   */
  return function main(input, routine, isHandler = false, isTest = false) {
    try {
      const frame = (current = new Frame(0, input));
      if (typeof routine === "string") return tasks[routine](input);
      let result = evaluate(routine)(isTest ? evaluate(ask("library", "test"))({ ask, database, frozen, frame, library: host.library }) : frame);
      if (isHandler) {
        result = settle(result);
        if (result?.[Symbol.toStringTag] === "Response") result = settle(host.library("route").respond(result));
        commit();
        if (isBytes(result) && ask("is-binary")) result = asBase64(result);
      }
      ask("return", result);
    } catch (error) {
      report(error, "throw");
    }
  };
});
