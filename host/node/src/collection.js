/** @import { Id, Query } from "./types.js" */

/**
 * The methods of `$db` for one collection. Each is a transaction of its own.
 * @template [Fields=Record<string, unknown>]
 */
export class Collection {
  #use;

  /** @param {(method: string, first: unknown, second?: unknown) => Promise<any>} use */
  constructor(use) {
    this.#use = use;
  }

  /**
   * Adds a row, and gives it with its id.
   * @param {Fields & { id?: Id }} row
   * @returns {Promise<Fields & { id: Id }>}
   */
  insert(row) {
    return this.#use("insert", row);
  }

  /**
   * Adds a row, or replaces the one that has its id.
   * @param {Fields & { id?: Id }} row
   * @returns {Promise<Fields & { id: Id }>}
   */
  put(row) {
    return this.#use("put", row);
  }

  /**
   * The row with this id, if there is one.
   * @param {Id} id
   * @returns {Promise<(Fields & { id: Id }) | null>}
   */
  get(id) {
    return this.#use("get", id);
  }

  /**
   * Merges fields into a row, and gives the row.
   * @param {Id} id
   * @param {Partial<Fields>} fields
   * @returns {Promise<Fields & { id: Id }>}
   */
  update(id, fields) {
    return this.#use("update", id, fields);
  }

  /**
   * Deletes a row, and gives whether there was one.
   * @param {Id} id
   * @returns {Promise<boolean>}
   */
  delete(id) {
    return this.#use("delete", id);
  }

  /**
   * The rows for `where`, `orderBy`, `limit` and `after`.
   * @param {Query} [query]
   * @returns {Promise<(Fields & { id: Id })[]>}
   */
  async find(query) {
    return this.#use("find", checked(query));
  }

  /**
   * How many rows match `where`.
   * @param {Query} [query]
   * @returns {Promise<number>}
   */
  async count(query) {
    return this.#use("count", checked(query));
  }

  /**
   * The groups for `where`, `groupBy`, `sum`, `min` and `max`.
   * @param {Query} [query]
   * @returns {Promise<Record<string, unknown>[]>}
   */
  async aggregate(query) {
    return this.#use("aggregate", checked(query));
  }

  /**
   * The rows with any of the words, best match first, within `where` and `limit`.
   * @param {string} text
   * @param {Query} [query]
   * @returns {Promise<(Fields & { id: Id })[]>}
   */
  async search(text, query) {
    return this.#use("search", text, checked(query));
  }
}

/**
 * JSON would drop a condition that is `undefined`, and the query would match more than was meant.
 * @param {Query} [query]
 */
function checked(query) {
  JSON.stringify(query?.where ?? null, (key, value) => {
    if (value === undefined) throw new TypeError(`\`${key}\` in \`where\` is undefined; leave it out, or give it a value`);
    return value;
  });
  return query;
}
