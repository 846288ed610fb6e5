/** @import { ControlEvent } from "../protocol.js" */
/** @import { Turn } from "./operations.js" */
/** @import { Part } from "./part.js" */
/** @import { Refusal } from "./refusal.js" */
/** @import { TextInput } from "./text-input.js" */
import { showToast } from "./toasts.js";

/** What the text fields of one view mean for its events. */
export class Typing {
  /** How often the person has changed a control, and how often the server has emptied or reset one. */
  edits = 0;
  clearings = 0;
  /** @type {Set<Refusal>} */
  refusals = new Set();
  /**
   * The fields whose text no event has acted on yet.
   * @type {Set<TextInput>}
   */
  fresh = new Set();
  /** @type {TextInput | null} */
  #current = null;

  get hasDraft() {
    return this.#current?.hasDraft ?? false;
  }

  sendDraft() {
    this.#current?.sendDraft();
  }

  /** @param {TextInput} field */
  typedIn(field) {
    if (this.#current !== field) this.sendDraft();
    this.#current = field;
    this.fresh.add(field);
    this.edits++;
  }

  /**
   * Adds to an event's turn what it owes to typing, if it is of a kind that acts on what was typed.
   * @param {Part} part @param {ControlEvent} event @param {Turn} own @returns {Turn}
   */
  turnFor(part, event, own) {
    if (event.type !== "click" && event.type !== "submit" && event.key !== "Enter") return own;
    const entries = [...this.fresh].flatMap((field) => field.enter(part, event) ?? []);
    const turns = [{ prepare: () => this.#allows(part) }, ...entries, own];
    return {
      isPatient: turns.some((turn) => turn.isPatient),
      prepare: (message) => turns.every((turn) => turn.prepare?.(message) ?? true),
      ended: (done) => turns.forEach((turn) => turn.ended?.(done)),
    };
  }

  /**
   * As in a form, nothing is done while a field shows one value and the panel has another.
   * @param {Part} part
   */
  #allows(part) {
    const refusal = [...this.refusals].find((refusal) => refusal.concerns(part));
    if (refusal && !refusal.focus()) showToast("Nothing was done. Correct the marked field, or restore it.", "error");
    return !refusal;
  }
}
