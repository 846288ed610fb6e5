// `$db`. It runs as a part of the prelude, and the host's side is `src/run/db.rs`.

"use strict";
/* exported database, frozen, unwrap */

/** @typedef {{value?: any, error?: string, code?: string}} DbReply */

/** @param {DbReply} reply */
function unwrap({ value, error, code }) {
  if (error === undefined) return value;
  throw code ? Object.assign(new Error(error), { name: code, code }) : new TypeError(error);
}

/** @param {any} value A copy, which it would be a silent mistake to change. */
function frozen(value) {
  if (typeof value === "object" && value !== null) Object.values(value).forEach(frozen);
  return Object.freeze(value);
}

/**
 * JSON has no `undefined`, so such a condition would vanish on its way, and the query would match every row.
 * @param {any} options
 */
function checkWhere(options) {
  const where = options?.where;
  if (typeof options === "function" || typeof where === "function") {
    throw new TypeError("a query takes {where: {field: value}}, and no function");
  }
  if (typeof where !== "object") return options;
  for (const field in where) {
    const wanted = where[field];
    if (wanted === undefined || (typeof wanted === "object" && Object.values(wanted ?? {}).flat().includes(undefined))) {
      throw new TypeError(`\`where\` has undefined for \`${field}\`; leave the field out, or give null to find rows without it`);
    }
  }
  return options;
}

/** @param {(collection: string, method: string, first: unknown, second: unknown) => DbReply} send */
function database(send) {
  /** @type {Record<string, object>} */
  const collections = Object.create(null);

  /** @param {string} name */
  function collection(name) {
    /** @type {(method: string, first: unknown, second?: unknown) => any} */
    const call = (method, first, second) => unwrap(send(name, method, first, second));
    /** @param {any[]} rows The list is the caller's own, to sort or to add to. */
    const frozenRows = (rows) => (rows.forEach(frozen), rows);
    /** @type {Record<string, (first: unknown, second: unknown) => unknown>} */
    const methods = {
      insert: (row, more) => frozen(call("insert", row, more)),
      put: (row, more) => frozen(call("put", row, more)),
      get: (id) => frozen(call("get", id)),
      update: (id, fields) => frozen(call("update", id, fields)),
      delete: (id) => call("delete", id),
      find: (options, more) => frozenRows(call("find", checkWhere(options), more)),
      count: (options, more) => call("count", checkWhere(options), more),
      aggregate: (options, more) => call("aggregate", checkWhere(options), more),
      search: (text, options) => frozenRows(call("search", text, checkWhere(options))),
    };
    return Object.freeze(methods);
  }

  return new Proxy({}, {
    get: (_, name) => (typeof name === "string" && name !== "then" ? (collections[name] ??= collection(name)) : undefined),
    set(_, name) {
      throw new TypeError(`$db.${String(name)} cannot be assigned to; use its insert, put, update and delete`);
    },
  });
}
