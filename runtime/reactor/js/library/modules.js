// Links and evaluates imported modules. The host has turned each into a function, and has resolved its imports. Its
// side is `src/run/checkpoint.rs`, or for a widget `src/program/widgets.rs`. The form of those functions is set in the
// `js/module` folder of nexus-nxml.
//
// Unlike in Node, a name that a CommonJS module lacks is undefined, the first of two `export *` wins, a top-level await
// holds up later modules, and there is no `__dirname` or `require.resolve`.

"use strict";

/**
 * @typedef {object} ModuleHost
 * @property {(verb: string, ...details: any[]) => any} ask
 * @property {(source: string, name: string) => ArrayBuffer} compile
 * @property {(bytecode: ArrayBuffer) => any} evaluate
 * @property {() => void} runJobs
 * @property {() => void} throwUnhandled
 * @property {{settleNext: (hasResult: boolean) => void}} waits
 *
 * @typedef {object} Link
 * @property {string} specifier
 * @property {"static" | "dynamic" | "require"} kind
 * @property {number | string} target A module's position, or why there is none.
 *
 * @typedef {[name: string, read: () => unknown, isLive: boolean]} LocalExport
 * @typedef {[name: string, link: number, original: string]} ForwardedExport
 * @typedef {{module: number, bindings: [local: string, exported: string | null][]}} Entry An import of the script.
 */

(function (/** @type {ModuleHost} */ { ask, compile, evaluate, runJobs, throwUnhandled, waits }) {
  /** @type {Module[]} */
  const modules = [];
  /** @type {{evaluate: () => void}[]} What the script needs and has not been evaluated, with the next one last. */
  let remaining = [];
  /** The script's imported variables, and those of its hoisted statements. */
  const variables = Object.create(null);

  class Module {
    namespace = Object.create(null, { [Symbol.toStringTag]: { value: "Module" } });
    hasStarted = false;
    /** @type {(LocalExport | ForwardedExport)[]} */
    exports = [];
    /** @type {number[]} The links of its `export *`. */
    stars = [];
    /** @type {{error: unknown} | undefined} */
    failure;
    /** @type {Promise<void> | undefined} Its end, while it awaits at its top level. */
    running;
    /** @type {any} The generator of an ES module, or the `module` of CommonJS. */
    instance;
    /** @type {object | undefined} What `require` has given for an ES module. */
    required;

    /** @param {number} position */
    constructor(position) {
      const [source, { name, file, isEsModule, links }] = ask("module", position);
      /** @type {string} */
      this.name = name;
      /** @type {boolean} */
      this.isEsModule = isEsModule;
      /** @type {Link[]} */
      this.links = links;
      this.run = evaluate(compile(source, file));
    }

    /** What its code calls in place of `import` and `export`. */
    loader() {
      return {
        meta: { url: `file:///${this.name}` },
        link: (/** @type {number} */ link) => this.linked(link)?.namespace,
        /** @param {Module["exports"]} exports @param {number[]} stars */
        declare: (exports, stars) => Object.assign(this, { exports, stars }),
        import: async (/** @type {unknown} */ specifier) => {
          await undefined;
          return load(this.find(specifier, "dynamic"));
        },
      };
    }

    /** @param {number} link @returns {Module | undefined} */
    linked(link) {
      return modules[/** @type {number} */ (this.links[link].target)];
    }

    /** @param {unknown} specifier @param {Link["kind"]} kind */
    find(specifier, kind) {
      const link = this.links.find((link) => link.specifier === specifier && link.kind === kind);
      return found(link?.target ?? `\`${specifier}\` cannot be imported by ${this.name}: only a name that is written out can be`);
    }

    /** Gives an ES module's namespace its names, so that a module which it imports can import it in turn. */
    declare() {
      const run = this.run;
      this.instance = run(this.loader());
      this.instance.next();
      for (const [name, source, original] of this.exports) {
        const from = typeof source === "number" ? this.linked(source)?.namespace : undefined;
        define(this.namespace, name, { get: typeof source === "number" ? () => from[String(original)] : source });
      }
    }

    /** Passes on the names that `export *` leads to. Those of CommonJS are known only once it has run. */
    forwardStars() {
      const sources = new Set([/** @type {Module} */ (this)]);
      for (const source of sources) {
        for (const link of source.stars) sources.add(source.linked(link) ?? this);
      }
      const own = new Set(["default", ...this.exports.map(([name]) => name)]);
      for (const source of [...sources].slice(1)) {
        for (const name of Object.keys(source.namespace).filter((name) => !own.has(name))) {
          own.add(name);
          forward(this.namespace, name, source.namespace, name);
        }
      }
    }

    /** What it imports must have been evaluated. @returns {Promise<void> | void} Its end, if that is still to come. */
    start() {
      if (this.failure) throw this.failure.error;
      if (!this.isEsModule) return this.exposeCommonJs();
      if (this.hasStarted) return this.running;
      this.hasStarted = true;
      const end = () => {
        this.running = undefined;
        this.seal();
      };
      const fail = (/** @type {unknown} */ error) => {
        this.failure = { error };
        throw error;
      };
      try {
        const step = this.instance.next();
        return step instanceof Promise ? (this.running = step.then(end, fail)) : end();
      } catch (error) {
        fail(error);
      }
    }

    evaluate() {
      const running = this.start();
      if (running) block(running);
    }

    /** Reading a value is much faster than calling a getter, so the exports that can no longer change become values. */
    seal() {
      for (const [name, source, detail] of this.exports) {
        if (typeof source === "number") forward(this.namespace, name, this.linked(source)?.namespace, String(detail));
        else if (!detail) define(this.namespace, name, { value: source() });
      }
      this.forwardStars();
      sortAndClose(this.namespace);
    }

    /** What `require` gives for it. */
    require() {
      if (this.isEsModule) {
        inOrder([this]).forEach((next) => next.evaluate());
        const members = Object.getOwnPropertyDescriptors(this.namespace);
        return (this.required ??= members.default ? Object.create(null, { ...members, __esModule: { value: true } }) : this.namespace);
      }
      if (!this.instance) {
        const module = (this.instance = { exports: {}, id: this.name, loaded: false });
        const require = (/** @type {unknown} */ specifier) => this.find(specifier, "require").require();
        try {
          this.run.call(module.exports, module.exports, require, module, this.loader());
        } catch (error) {
          this.instance = undefined;
          throw error;
        }
        module.loaded = true;
      }
      return this.instance.exports;
    }

    /** As in Node, `module.exports` is the default export, and its members are the named ones. */
    exposeCommonJs() {
      const exports = this.require();
      if ("default" in this.namespace) return;
      const names = typeof exports === "function" ? Object.keys : Object.getOwnPropertyNames;
      for (const name of Object(exports) === exports && !Array.isArray(exports) ? names(exports) : []) {
        forward(this.namespace, name, exports, name);
      }
      define(this.namespace, "default", { value: exports });
      sortAndClose(this.namespace);
    }
  }

  /** @param {Link["target"]} target */
  function found(target) {
    if (typeof target === "string") throw Object.assign(new Error(target), { code: "MODULE_NOT_FOUND" });
    return modules[target];
  }

  /** @param {object} namespace @param {string} name @param {PropertyDescriptor} member */
  function define(namespace, name, member) {
    Object.defineProperty(namespace, name, { ...member, enumerable: true, configurable: true });
  }

  /** @param {object} namespace @param {string} name @param {any} source @param {string} original */
  function forward(namespace, name, source, original) {
    const member = Object.getOwnPropertyDescriptor(source, original);
    define(namespace, name, member && "value" in member ? { value: member.value } : { get: () => source[original] });
  }

  /** @param {Record<string, unknown>} namespace */
  function sortAndClose(namespace) {
    for (const name of Object.keys(namespace).sort()) {
      const member = Object.getOwnPropertyDescriptor(namespace, name);
      delete namespace[name];
      Object.defineProperty(namespace, name, { ...member, configurable: false });
    }
    Object.preventExtensions(namespace);
  }

  /** These and all that they import, each after its own imports. @param {Module[]} roots */
  function inOrder(roots) {
    /** @type {Module[]} */
    const order = [];
    const seen = new Set();
    /** @param {Module} module */
    function visit(module) {
      if (seen.has(module)) return;
      seen.add(module);
      for (const { kind, target } of module.hasStarted ? [] : module.links) if (kind === "static") visit(found(target));
      order.push(module);
    }
    roots.forEach(visit);
    return order;
  }

  /** @param {Module} module */
  async function load(module) {
    for (const next of inOrder([module])) {
      const running = next.start();
      if (running) await running;
    }
    return module.namespace;
  }

  /** Runs the call's other work until a module that awaits at its top level has ended. @param {Promise<unknown>} step */
  function block(step) {
    /** @type {(() => void) | undefined} */
    let end;
    step.then(
      () => (end = () => {}),
      (error) => (end = () => {
        throw error;
      }),
    );
    for (runJobs(); !end; runJobs()) waits.settleNext(false);
    end();
  }

  return {
    /** @param {number} count @param {{entries: Entry[], hoisted: [source: string, file: string] | null}} script */
    link(count, { entries, hoisted }) {
      while (modules.length < count) modules.push(new Module(modules.length));
      const esModules = modules.filter((module) => module.isEsModule);
      esModules.forEach((module) => module.declare());
      esModules.forEach((module) => module.stars.length && module.forwardStars());
      for (const { module, bindings } of entries) {
        const { namespace } = modules[module];
        for (const [local, name] of bindings) define(variables, local, { get: () => (name === null ? namespace : namespace[name]) });
      }
      remaining = inOrder(entries.map(({ module }) => modules[module])).reverse();
      if (!hoisted) return;
      const run = evaluate(compile(...hoisted));
      remaining.unshift({ evaluate: () => Object.assign(variables, run(variables)) });
    },

    /** For a widget, in a browser. @param {number} position */
    load: (position) => load(modules[position]),

    /** For a checkpoint. The host ends the run if a module does what a call would have to do anew. @param {number} most */
    evaluate(most) {
      for (; most > 0 && remaining.length; most--) {
        remaining.pop()?.evaluate();
        runJobs();
        throwUnhandled();
        ask("evaluated");
      }
    },

    /** The script's imported variables, with every module evaluated. */
    variables() {
      for (; remaining.length; remaining.pop()) remaining[remaining.length - 1].evaluate();
      return variables;
    },
  };
});
