/**
 * A field's text at some moment, for an operation that has yet to be sent or answered.
 * @typedef {object} Snapshot
 * @property {string} text
 * @property {object | null} line The same for texts that were made by typing on from one another.
 * @property {boolean} [isVoid]
 */

/**
 * Someone who types `tea`, Enter, `jam` may be quicker than the call that clears `tea` away, and the field then holds
 * `teajam`. This takes the entered text off again, from the field and from all that is waiting to be sent.
 */
export class TypeAhead {
  #control;
  #line = {};
  /** @type {Set<Snapshot>} */
  #drafts = new Set();
  /**
   * The texts that events are acting on, oldest first.
   * @type {Snapshot[]}
   */
  #entries = [];

  /** @param {() => HTMLInputElement | HTMLTextAreaElement} control */
  constructor(control) {
    this.#control = control;
  }

  /** Whether an event that may clear the field has yet to be answered. */
  get isEntered() {
    return this.#entries.length > 0;
  }

  typed() {
    const entry = this.#entries.at(-1);
    if (entry?.line === this.#line && !this.#control().value.startsWith(entry.text)) this.#line = {};
  }

  /** @param {string} text */
  write(text) {
    this.#line = {};
    this.#control().value = text;
  }

  /** The text, for an input. */
  take() {
    const draft = this.#snapshot();
    this.#drafts.add(draft);
    return draft;
  }

  /** The text, for an event. */
  enter() {
    const entry = this.#snapshot();
    this.#entries.push(entry);
    return entry;
  }

  /** @param {Snapshot} snapshot */
  release(snapshot) {
    this.#drafts.delete(snapshot);
    this.#entries = this.#entries.filter((entry) => entry !== snapshot);
  }

  /** An entry that was not taken is still at the start of those after it, and nobody meant to enter them so. */
  voidLater() {
    const [entry, ...later] = this.#entries;
    for (const other of later) if (other.line === entry.line) other.isVoid = true;
  }

  /**
   * Puts what the call has left in the place of the oldest entry. Gives whether the field went on from that entry.
   * @param {string} left
   */
  replaceEntered(left) {
    const [entry, ...later] = this.#entries;
    if (!entry?.line) return false;
    const { text: entered, line } = entry;
    entry.line = null;
    const replaced = (/** @type {string} */ text) =>
      text.startsWith(entered) ? left + text.slice(entered.length) : text;
    for (const other of [...this.#drafts, ...later]) if (other.line === line) other.text = replaced(other.text);
    if (this.#line !== line) return false;
    this.#control().value = replaced(this.#control().value);
    return true;
  }

  /** @returns {Snapshot} */
  #snapshot() {
    return { text: this.#control().value, line: this.#line };
  }
}
