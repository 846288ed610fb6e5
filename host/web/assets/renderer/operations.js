/** @import { Address, Done, ToServer } from "../protocol.js" */
/** @import { Prompts } from "./prompts.js" */

/**
 * What an operation needs to decide at the moment that it is sent or answered, before the next one goes.
 * @typedef {object} Turn
 * @property {boolean} [isPatient] It is not sent until all before it have been answered.
 * @property {(message: any) => boolean} [prepare] May amend the message. Gives whether it is still wanted.
 * @property {(done: Done | null) => void} [ended]
 */

/**
 * @typedef {object} Operation
 * @property {Extract<ToServer, { id: number }>} message
 * @property {(done: Done | null) => void} resolve
 * @property {Turn} turn
 * @property {boolean} [isOutdated] The panel was edited while it was on its way.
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
  #prompts;

  /**
   * Addresses that were taken and may yet be used. They follow their rows through renames, and their controls
   * through edits of the panel.
   * @type {Set<Address>}
   */
  held = new Set();

  /** @param {(message: ToServer) => void} send @param {Prompts} prompts */
  constructor(send, prompts) {
    this.#prompts = prompts;
    this.#send = send;
  }

  /**
   * Gives `null` if the operation was dropped unsent. Only inputs wait for a connection: a click that took effect
   * minutes later would be a surprise.
   * @param {OperationRequest} request @param {Turn} turn
   * @returns {Promise<Done | null>}
   */
  request(request, turn = {}) {
    const message = /** @type {Operation["message"]} */ ({ ...request, id: ++this.#lastId });
    const sendPrompts = message.type === "event" ? this.#prompts.senderFor(message.event) : undefined;
    return new Promise((settle) => {
      const resolve = (/** @type {Done | null} */ done) => {
        turn.ended?.(done);
        sendPrompts?.(done?.prompts);
        settle(done);
      };
      if (!this.#isOnline && message.type !== "input") return resolve(failedDone(message.id, NOT_SENT));
      this.#waiting.push({ message, resolve, turn });
      this.#advance();
    });
  }

  /**
   * For an operation that only sends or fetches something. It throws if that fails.
   * @param {OperationRequest} request
   */
  async transfer(request) {
    const done = await this.request(request);
    if (!done?.result.success) throw new Error(done?.result.error ?? "That was interrupted. Try again.");
    return done;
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
    if (operation.isOutdated && done.result.code === "CONFLICT") {
      this.#waiting.push({ ...operation, isOutdated: false });
      this.#waiting.sort((one, other) => one.message.id - other.message.id);
      return this.#advance();
    }
    if (done.renamed) this.#rename(new Map(done.renamed));
    // A click behind a refused input would act on a value other than the one that the person saw.
    if (isInput(operation) && !done.result.success) this.#dropClicks(() => null);
    operation.resolve(done);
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

  /** Abandons everything. Whoever waits for an answer waits for ever, and so does nothing more. */
  clear() {
    this.#isOnline = false;
    this.#waiting = [];
    this.#sent.clear();
    this.held.clear();
  }

  /**
   * Carries addresses over to an edited panel. One whose control is gone stays as it is, and the server refuses it.
   * @param {string} before @param {string} source @param {Map<number, number | undefined>} numbers From old to new.
   */
  follow(before, source, numbers) {
    for (const address of this.#addresses([...this.#waiting, ...this.#sent.values()])) {
      const component = address.source === before ? numbers.get(address.component) : undefined;
      if (component !== undefined) Object.assign(address, { source, component });
    }
    for (const operation of this.#sent.values()) operation.isOutdated = "at" in operation.message;
  }

  /** @param {(id: number) => Done | null} answer */
  #dropClicks(answer) {
    for (const operation of this.#waiting) if (!isInput(operation)) operation.resolve(answer(operation.message.id));
    this.#waiting = this.#waiting.filter(isInput);
  }

  #advance() {
    while (this.#isOnline && ![...this.#sent.values()].some(isInput)) {
      const [operation] = this.#waiting;
      if (!operation || (operation.turn.isPatient && this.#sent.size)) return;
      this.#waiting.shift();
      if (operation.turn.prepare?.(operation.message) ?? true) {
        this.#sent.set(operation.message.id, operation);
        this.#send(operation.message);
      } else {
        operation.resolve(null);
      }
    }
  }

  /** @param {Map<string, string>} names */
  #rename(names) {
    for (const address of this.#addresses(this.#waiting)) {
      address.rows = address.rows.map((row) => names.get(row) ?? row);
    }
  }

  /** @param {Operation[]} operations */
  #addresses(operations) {
    return new Set([...this.held, ...operations.flatMap(({ message }) => ("at" in message ? [message.at] : []))]);
  }
}

const NOT_SENT = "Not connected, so nothing was done. Try again in a moment.";
export const NOT_ANSWERED = "The connection was lost before the answer came. Check whether it took effect.";

/** @param {Operation} operation */
function isInput(operation) {
  return operation.message.type === "input";
}

/**
 * Whether it failed for want of a connection, and not because the server refused it.
 * @param {Done | null} done
 */
export function wasCutOff(done) {
  return done?.result.success === false && !done.result.code;
}

/** @param {number} id @param {string} error @returns {Done} */
export function failedDone(id, error) {
  return { type: "done", id, result: { success: false, error } };
}
