// What the constructors of `Intl` share: reading locales and options in the order that ECMA-402 gives.

(function (/** @type {IntlHost} */ host) {
  "use strict";

  /** The host's bound, which it cannot see to for tags that it is given one by one. */
  const MAX_LOCALES = 100;

  /** @type {Map<string, any>} */
  const answers = new Map();

  /**
   * Asks the host once, since a loop over `toLocaleString` or `localeCompare` makes the same formatter each time.
   * @param {Parameters<IntlHost["intl"]>[0]} request
   */
  function askOnce(request) {
    const key = JSON.stringify(request);
    if (!answers.has(key)) answers.set(key, host.intl(request));
    return answers.get(key);
  }

  /** @param {any} locales @returns {string[]} */
  function canonicalLocales(locales) {
    if (locales === undefined) return [];
    if (locales === null) throw new TypeError("locales must be a language tag or a list of them, not null");
    /** @type {string[]} */
    const tags = [];
    Array.prototype.forEach.call(typeof locales === "string" ? [locales] : locales, (tag) => {
      if (typeof tag !== "string" && Object(tag) !== tag) throw new TypeError("a language tag must be a string");
      const [canonical] = askOnce({ op: "canonical-locales", locales: [`${tag}`.toWellFormed()] });
      if (!tags.includes(canonical)) tags[tags.length] = canonical;
      if (tags.length > MAX_LOCALES) {
        throw new RangeError(`Intl takes at most ${MAX_LOCALES} locales in a list; pass fewer at a time`);
      }
    });
    return tags;
  }

  /**
   * @param {string[]} locales
   * @param {Record<string, string | undefined>} options The `-u-` keywords that matter, with their options' values.
   * @param {"format" | "collation" | "plurals"} service
   * @returns {{ locale: string, dataLocale: string, numberingSystem: string }}
   */
  function resolveLocale(locales, options = {}, service = "format") {
    const keywords = Object.fromEntries(Object.entries(options).map(([key, value]) => [key, value ?? null]));
    return askOnce({ op: "resolve-locale", locales, keywords, service });
  }

  /** @param {unknown} options @param {boolean} isStrict The newer constructors take nothing but an object. */
  function toOptions(options, isStrict = false) {
    if (options === undefined) return Object.create(null);
    if (options === null || (isStrict && Object(options) !== options)) throw new TypeError("options must be an object");
    return Object(options);
  }

  /** @param {IntlOptions} options @param {string} name */
  function readText(options, name) {
    const value = options[name];
    return value === undefined ? undefined : `${value}`.toWellFormed();
  }

  /** @param {IntlOptions} options @param {string} name @param {string[]} choices */
  function readChoice(options, name, choices) {
    const value = readText(options, name);
    if (value === undefined || choices.includes(value)) return value;
    throw new RangeError(`the option ${name} cannot be "${value}"; use one of ${choices.join(", ")}`);
  }

  /** @param {IntlOptions} options @param {string} name */
  function readFlag(options, name) {
    const value = options[name];
    return value === undefined ? undefined : Boolean(value);
  }

  /** Reads the name of a calendar, a collation or a numbering system. @param {IntlOptions} options @param {string} name */
  function readKeyword(options, name) {
    const value = readText(options, name);
    if (value === undefined || /^[a-z\d]{3,8}(?:-[a-z\d]{3,8})*$/i.test(value)) return value?.toLowerCase();
    throw new RangeError(`the option ${name} cannot be "${value}"`);
  }

  /** Both matchers choose alike, which the standard allows. @param {IntlOptions} options */
  const readMatcher = (options) => readChoice(options, "localeMatcher", ["lookup", "best fit"]);

  /** @param {any} value @param {string} name @param {number} min @param {number} max */
  function toCount(value, name, min, max) {
    if (value === undefined) return undefined;
    const count = +value;
    if (!(count >= min && count <= max)) throw new RangeError(`the option ${name} must be from ${min} to ${max}`);
    return Math.floor(count) + 0;
  }

  /** JSON has no NaN, infinities or negative zero. @param {number} value */
  const numberToText = (value) => (Object.is(value, -0) ? "-0" : `${value}`);

  /** @param {IntlOptions} options */
  const withoutUndefined = (options) =>
    Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined));

  /** @param {string} what @param {string} advice */
  const unsupported = (what, advice) => new RangeError(`${what} is not supported; ${advice}`);

  /**
   * Gives a class what every constructor of `Intl` has.
   * @param {any} Class @param {boolean} isCallable The three oldest also work without `new`.
   */
  function publish(Class, isCallable = false) {
    /** @param {unknown} locales @param {unknown[]} rest */
    const supportedLocalesOf = (locales, ...rest) => {
      const requested = canonicalLocales(locales);
      readMatcher(toOptions(rest[0]));
      return host.intl({ op: "supported-locales", locales: requested });
    };
    Object.defineProperties(Class, {
      length: { value: 0 },
      supportedLocalesOf: { value: supportedLocalesOf, writable: true, configurable: true },
    });
    Object.defineProperty(Class.prototype, Symbol.toStringTag, { value: `Intl.${Class.name}`, configurable: true });
    if (isCallable) Class.prototype.constructor = new Proxy(Class, { apply: (_, __, args) => new Class(...args) });
    return Class.prototype.constructor;
  }

  return {
    askOnce,
    canonicalLocales,
    numberToText,
    publish,
    readChoice,
    readFlag,
    readKeyword,
    readMatcher,
    readText,
    resolveLocale,
    toCount,
    toOptions,
    unsupported,
    withoutUndefined,
  };
});
