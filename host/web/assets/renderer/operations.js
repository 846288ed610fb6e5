/** @import { Address, Done, ToServer } from "../protocol.js" */

/**
 * @typedef {object} Operation
 * @property {Extract<ToServer, { id: number }>} message
 * @property {(done: Done | null) => void} resolve
 * @property {() => boolean} isWanted
 */

/** @typedef {{ type: Operation["message"]["type"], [field: string]: unknown }} OperationRequest */

/** Sends what the person does, in the order that they did it, and pairs each operation with its `done`. */
export class Operations {
  /** @type {Operation[]} */
  #waiting = [];
  /** @type {Map<number, Operation>} */
  #sent = new Map();
  #lastId = 0;
  #isOnline = false;
  #send;

  /**
   * Addresses that were taken and may yet be used. They follow their rows through renames.
   * @type {Set<Address>}
   */
  held = new Set();

  /** @param {(message: ToServer) => void} send */
  constructor(send) {
    this.#send = send;
  }

  /**
   * Gives `null` if the operation was dropped unsent. Only inputs wait for a connection: a click that took effect
   * minutes later would be a surprise.
   * @param {OperationRequest} request
   * @param {() => boolean} isWanted Asked when its turn comes.
   * @returns {Promise<Done | null>}
   */
  request(request, isWanted = () => true) {
    const message = /** @type {Operation["message"]} */ ({ ...request, id: ++this.#lastId });
    if (!this.#isOnline && message.type !== "input") return Promise.resolve(failedDone(message.id, NOT_SENT));
    return new Promise((resolve) => {
      this.#waiting.push({ message, resolve, isWanted });
      this.#advance();
    });
  }

  /** Whether the server has yet to answer for something typed. */
  get hasInput() {
    return [...this.#sent.values(), ...this.#waiting].some(isInput);
  }

  /** @param {Done} done */
  settle(done) {
    const operation = this.#sent.get(done.id);
    if (!operation) return;
    this.#sent.delete(done.id);
    if (done.renamed) this.#rename(new Map(done.renamed));
    operation.resolve(done);
    // A click behind a refused input would act on a value other than the one that the person saw.
    if (isInput(operation) && !done.result.success) this.#dropClicks(() => null);
    this.#advance();
  }

  resume() {
    this.#isOnline = true;
    this.#advance();
  }

  /** An unanswered input is safe to send again. Anything else might run twice. */
  suspend() {
    this.#isOnline = false;
    this.#dropClicks((id) => failedDone(id, NOT_SENT));
    for (const [id, operation] of this.#sent) {
      if (isInput(operation)) this.#waiting.unshift(operation);
      else operation.resolve(failedDone(id, NOT_ANSWERED));
    }
    this.#sent.clear();
  }

  /** @param {(id: number) => Done | null} answer */
  #dropClicks(answer) {
    for (const operation of this.#waiting) if (!isInput(operation)) operation.resolve(answer(operation.message.id));
    this.#waiting = this.#waiting.filter(isInput);
  }

  #advance() {
    while (this.#isOnline && ![...this.#sent.values()].some(isInput)) {
      const operation = this.#waiting.shift();
      if (!operation) return;
      if (operation.isWanted()) {
        this.#sent.set(operation.message.id, operation);
        this.#send(operation.message);
      } else {
        operation.resolve(null);
      }
    }
  }

  /** @param {Map<string, string>} names */
  #rename(names) {
    const queued = this.#waiting.flatMap(({ message }) => ("at" in message ? [message.at] : []));
    for (const address of new Set([...this.held, ...queued])) {
      address.rows = address.rows.map((row) => names.get(row) ?? row);
    }
  }
}

const NOT_SENT = "Not connected, so nothing was done. Try again in a moment.";
export const NOT_ANSWERED = "The connection was lost before the answer came. Check whether it took effect.";

/** @param {Operation} operation */
function isInput(operation) {
  return operation.message.type === "input";
}

/** @param {number} id @param {string} error @returns {Done} */
export function failedDone(id, error) {
  return { type: "done", id, result: { success: false, error } };
}
