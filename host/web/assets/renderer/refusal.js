/** @import { Address } from "../protocol.js" */
/** @import { Part } from "./part.js" */
import { actionButton, html, newElementId, setAttributes, setText } from "./dom.js";

/** The note under an `Input` whose text was refused, with the way back to what is stored. */
export class Refusal {
  #part;
  #control;
  #at;
  #message = html("p", { class: "failure", role: "alert", id: newElementId() });

  /** @param {Part} part @param {HTMLElement} control @param {() => void} restore */
  constructor(part, control, restore) {
    this.#part = part;
    this.#control = control;
    /** @type {Address} */
    this.#at = part.address();
    this.element = html("div", { class: "refusal" }, this.#message, actionButton("Restore", "ghost", restore));
    setAttributes(control, { "aria-invalid": "true", "aria-describedby": this.#message.id });
    part.view.operations.held.add(this.#at);
    part.view.typing.refusals.add(this);
  }

  /** @param {string} rule */
  say(rule) {
    setText(this.#message, rule);
  }

  remove() {
    this.element.remove();
    setAttributes(this.#control, { "aria-invalid": null, "aria-describedby": null });
    this.#part.view.operations.held.delete(this.#at);
    this.#part.view.typing.refusals.delete(this);
  }

  /** Whether the field has since come to stand for another row. */
  get isStale() {
    return !this.#part.isAt(this.#at);
  }

  /**
   * Whether a control could be acting on the field, which is in sight and not in some other row.
   * @param {Part} part
   */
  concerns(part) {
    const { rows } = part.address();
    return this.element.isConnected && this.#at.rows.every((row, depth) => row === (rows[depth] ?? row));
  }

  /** Gives whether the field had the focus already. */
  focus() {
    const hadFocus = this.#control === document.activeElement;
    this.#control.focus();
    return hadFocus;
  }
}
