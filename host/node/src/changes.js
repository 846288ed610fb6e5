/** @import { Connection } from "./connection.js" */
/** @import { Change, Handle } from "./types.js" */

/**
 * An iterator over a panel's changes. It ends when its loop is left, or when it or its host is closed. The host sends the
 * next change only when it is asked, so a slow follower has no backlog.
 * @implements {AsyncIterableIterator<Change, undefined>}
 */
export class Changes {
  #connection;
  #feed;
  #opened;

  /**
   * @param {Connection} connection
   * @param {Handle} handle
   */
  constructor(connection, handle) {
    this.#connection = connection;
    this.#feed = connection.nextId;
    this.#opened = connection.request("panel", [handle, "follow"]);
    // A failure is thrown by `next`.
    this.#opened.catch(() => {});
  }

  /** @returns {Promise<IteratorResult<Change, undefined>>} */
  async next() {
    await this.#opened;
    const value = await this.#connection.request("next", { feed: this.#feed }).catch((error) => {
      if (!this.#connection.isClosing) throw error;
    });
    return value ? { done: false, value } : { done: true, value: undefined };
  }

  /** @returns {Promise<IteratorResult<Change, undefined>>} */
  async return() {
    await this.close();
    return { done: true, value: undefined };
  }

  /** Stops following, also for whoever waits for the next change. */
  async close() {
    await this.#connection.request("unfollow", { feed: this.#feed }).catch(() => {});
  }

  [Symbol.asyncIterator]() {
    return this;
  }
}
