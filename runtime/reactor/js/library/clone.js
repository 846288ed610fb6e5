// `structuredClone`, after the HTML Standard.
//
// Objects and arrays may be Proxies, so they are only ever read through ordinary property access.

/**
 * @typedef {{library: (name: string) => any}} CloneHost
 * @typedef {Map<object, unknown>} Copies The copy of each object met so far, which keeps cycles and sharing intact.
 */

(function (/** @type {CloneHost} */ host) {
  "use strict";

  const MUTABLE = { writable: true, configurable: true };
  const ERROR_TYPES = [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError];
  const BOX_TYPES = [Boolean, Number, String, BigInt];
  const VIEW_TYPES = [
    ...[Uint8Array, Uint8ClampedArray, Uint16Array, Uint32Array, BigUint64Array],
    ...[Int8Array, Int16Array, Int32Array, BigInt64Array],
    ...(typeof Float16Array === "function" ? [Float16Array] : []),
    ...[Float32Array, Float64Array, DataView],
  ];

  /** Tags of objects whose state is hidden: copying their properties would silently give `{}`. */
  const OPAQUE_TAGS = [
    /^(?:Symbol|Promise|Weak(?:Map|Set|Ref)|(?:Async)?Generator|.*Iterator|Intl\..*)$/,
    /^(?:URL(?:SearchParams)?|Headers|FormData|Request|Response|ReadableStream|CryptoKey|Abort(?:Controller|Signal))$/,
  ];

  /** @param {unknown} value */
  function structuredClone(value) {
    if (arguments.length === 0) throw new TypeError("structuredClone takes the value to clone");
    return clone(value, new Map());
  }

  /** @param {any} value @param {Copies} copies @returns {any} */
  function clone(value, copies) {
    if (typeof value !== "object") {
      if (typeof value === "function" || typeof value === "symbol") throw cannotClone(typeof value);
      return value;
    }
    if (value === null) return null;

    const known = copies.get(value);
    if (known !== undefined) return known;
    if (Array.isArray(value)) {
      const copy = cloneProperties(value, [], copies);
      // Set last, for the sake of trailing holes: an array that starts at full length loses the engine's fast layout.
      copy.length = value.length;
      return copy;
    }
    if (Object.getPrototypeOf(value) === Object.prototype) return cloneProperties(value, {}, copies);
    return cloneInstance(value, copies);
  }

  /** @param {any} source @param {any} copy @param {Copies} copies */
  function cloneProperties(source, copy, copies) {
    copies.set(source, copy);
    const keys = Object.keys(source);
    for (let index = 0; index < keys.length; index++) {
      const key = keys[index];
      const value = clone(source[key], copies);
      // Assigning to an inherited name would run the setter of `__proto__`, or fail on a frozen prototype.
      if (key in copy) Object.defineProperty(copy, key, { ...MUTABLE, value, enumerable: true });
      else copy[key] = value;
    }
    return copy;
  }

  /** @param {any} source @param {Copies} copies */
  function cloneInstance(source, copies) {
    const copy = startCopy(source, copies);
    // An instance of the handler's own class becomes a plain object.
    if (copy === undefined) return cloneProperties(source, {}, copies);

    // Recorded before the contents are cloned, since they may lead back here.
    copies.set(source, copy);
    if (copy instanceof Map) {
      for (const [key, value] of [...source]) copy.set(clone(key, copies), clone(value, copies));
    } else if (copy instanceof Set) {
      for (const value of [...source]) copy.add(clone(value, copies));
    } else if (copy instanceof Error) {
      for (const key of ["stack", "cause"].filter((key) => key in source)) {
        Object.defineProperty(copy, key, { ...MUTABLE, value: clone(source[key], copies) });
      }
    }
    return copy;
  }

  /**
   * Copies a built-in object, except for the values it contains. Gives `undefined` for any other object.
   * @param {any} source @param {Copies} copies @returns {object | undefined}
   */
  function startCopy(source, copies) {
    if (source instanceof Date) return new Date(source.getTime());
    if (source instanceof Map) return new Map();
    if (source instanceof Set) return new Set();
    if (source instanceof RegExp) return new RegExp(source.source, source.flags);
    if (source instanceof ArrayBuffer) return cloneBuffer(source);
    if (ArrayBuffer.isView(source)) return cloneView(source, copies);
    if (source instanceof Error) {
      const ErrorType = ERROR_TYPES.find((type) => type.name === source.name) ?? Error;
      return new ErrorType(Object.hasOwn(source, "message") ? source.message : undefined);
    }
    if (BOX_TYPES.some((type) => source instanceof type)) return Object(source.valueOf());

    const tag = source[Symbol.toStringTag];
    if (tag === "Blob" || tag === "File") {
      const { Blob, File } = host.library("blob");
      if (source instanceof File) return new File([source], source.name, source);
      if (source instanceof Blob) return new Blob([source], source);
    }
    if (typeof tag === "string" && OPAQUE_TAGS.some((tags) => tags.test(tag))) throw cannotClone(tag);
    return undefined;
  }

  /** @param {ArrayBuffer} source */
  function cloneBuffer(source) {
    if (source.detached) throw cannotClone("detached ArrayBuffer");
    const copy = new ArrayBuffer(source.byteLength, source.resizable ? { maxByteLength: source.maxByteLength } : {});
    new Uint8Array(copy).set(new Uint8Array(source));
    return copy;
  }

  /** Clones the whole buffer, so that views which share one still do. @param {any} source @param {Copies} copies */
  function cloneView(source, copies) {
    const ViewType = /** @type {DataViewConstructor} */ (VIEW_TYPES.find((type) => source instanceof type));
    return new ViewType(clone(source.buffer, copies), source.byteOffset, source.length ?? source.byteLength);
  }

  /** @param {string} kind */
  function cannotClone(kind) {
    const error = new Error(`a value of type ${kind} cannot be cloned`);
    return Object.defineProperty(error, "name", { ...MUTABLE, value: "DataCloneError" });
  }

  return { structuredClone };
});
