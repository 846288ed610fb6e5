/** @import { Address, ControlEvent } from "../protocol.js" */
/** @import { Turn } from "./operations.js" */
/** @import { View } from "./view.js" */
import { Part } from "./part.js";
import { guardPresses, isDoublePress, watchWording } from "./press-guard.js";

/** These mean more in NXML than in the DOM, so the controls send them themselves. */
const CONTROLS_OWN_EVENTS = ["change", "close", "input", "submit"];
const DOM_EVENT_NAMES = new Map([["doubleclick", "dblclick"]]);

/**
 * A press of a control, and the quick repeats of it.
 * @typedef {object} Burst
 * @property {Part} part
 * @property {string} type
 * @property {number} edits How many edits had been typed in the view when it began.
 * @property {number} unanswered
 * @property {boolean} isSpent Whether a press has done something that those waiting cannot have meant to do again.
 * @property {boolean} hasEntered Whether a press has used up what was typed.
 * @property {() => boolean} isUnchanged
 */

/** Turns DOM events into the panel's. There is one listener a type for the whole view, however many rows it has. */
export class Gestures {
  #view;
  #heard = new Set(CONTROLS_OWN_EVENTS);
  /**
   * What was under the pointer or had the focus as the press began. By its end that element may show another row.
   * @type {Map<Part, Address>}
   */
  #pressed = new Map();
  /** @type {Burst | null} */
  #burst = null;

  /** @param {View} view */
  constructor(view) {
    this.#view = view;
    guardPresses((control) => {
      const part = Part.around(control);
      return part?.drawing.element === control ? part.watchMeaning() : watchWording(control);
    });
    view.element.addEventListener("pointerdown", (event) => this.#press(event), true);
    view.element.addEventListener("keydown", (event) => this.#pressKey(event), true);
    // A label's click is followed by one on its control, and then by `change`.
    view.element.addEventListener("click", (event) => {
      const press = this.#pressed;
      if (!(event.target instanceof HTMLSelectElement)) setTimeout(() => press === this.#pressed && this.#release());
    });
  }

  /** @param {string[]} types */
  listenFor(types) {
    for (const type of types) {
      if (this.#heard.has(type)) continue;
      this.#heard.add(type);
      this.#view.element.addEventListener(DOM_EVENT_NAMES.get(type) ?? type, (event) => this.#hear(type, event), true);
    }
  }

  /**
   * The control as the person saw it when they began to operate it.
   * @param {Part} part
   */
  addressOf(part) {
    return { ...(this.#pressed.get(part) ?? part.address()) };
  }

  /** @param {Event} event */
  #press(event) {
    this.#release();
    for (const part of Part.around(event.target)?.lineage() ?? []) {
      if (part.props.component === undefined) continue;
      const address = part.address();
      this.#pressed.set(part, address);
      this.#view.operations.held.add(address);
    }
  }

  #release() {
    for (const address of this.#pressed.values()) this.#view.operations.held.delete(address);
    this.#pressed = new Map();
  }

  /** @param {KeyboardEvent} event */
  #pressKey(event) {
    if (event.repeat) return;
    this.#press(event);
    const { target, key } = event;
    if ((key === "Enter" || key === " ") && target instanceof HTMLElement && target.classList.contains("clickable")) {
      event.preventDefault();
      target.click();
    }
  }

  /** @param {string} type @param {Event} event */
  #hear(type, event) {
    const part = listenerOf(type, event);
    if (!part) return;
    const view = this.#view;
    // What was just typed may be about to enable it.
    if (part.props.disabled && !view.typing.hasDraft && !view.operations.hasInput) return;
    const described = describeEvent(type, event, part.drawing.read?.());
    if (type === "click" || (described.key === "Enter" && type !== "keyup")) this.operate(part, described);
    else view.fire(part, part.address(), described, { prepare: () => !part.props.disabled });
  }

  /**
   * Fires a click or an Enter. A repeat waits for the answer to the press before it, and then counts as a press of its
   * own, as a counter needs. It is dropped if that press failed, asked something, used up what was typed, or changed or
   * disabled the control.
   * @param {Part} part @param {ControlEvent} event
   */
  operate(part, event) {
    const { typing } = this.#view;
    const last = this.#burst;
    const isSame = last?.part === part && last.type === event.type && last.edits === typing.edits;
    const isRepeat = isSame && (last.unanswered ? last.isUnchanged() : last.hasEntered && isDoublePress());
    const burst = (this.#burst = isRepeat ? last : newBurst(part, event.type, typing.edits));
    let { clearings } = typing;
    /** @type {Turn} */
    const turn = {
      isPatient: isRepeat,
      prepare: (message) => {
        ({ clearings } = typing);
        if (!isRepeat) return !part.props.disabled;
        // The press before may have renamed its row.
        Object.assign(message.at, part.address());
        return !part.props.disabled && !burst.isSpent && !burst.hasEntered && burst.isUnchanged();
      },
      ended: (done) => {
        if (--burst.unanswered === 0) part.drawing.element?.removeAttribute("aria-busy");
        burst.isSpent ||= !done?.result.success || Boolean(done.form);
        burst.hasEntered ||=
          Boolean(done?.result.success) && (event.type === "submit" || typing.clearings !== clearings);
      },
    };
    burst.unanswered++;
    if (event.type === "click") part.drawing.element?.setAttribute("aria-busy", "true");
    this.#view.fire(part, this.addressOf(part), event, turn);
  }

  /**
   * A control that a call disables while it waits is not to be pressed again when that ends.
   * @param {Part} part
   */
  noticeDisabled(part) {
    if (this.#burst?.part === part && !this.#view.operations.hasInput) this.#burst.isSpent = true;
  }
}

/** @param {Part} part @param {string} type @param {number} edits @returns {Burst} */
function newBurst(part, type, edits) {
  return { part, type, edits, unanswered: 0, isSpent: false, hasEntered: false, isUnchanged: part.watchMeaning() };
}

/** @param {string} type @param {Event} event */
function listenerOf(type, { target }) {
  for (const part of Part.around(target)?.lineage() ?? []) {
    if (type === "click" && part.drawing.sendsClicks) break;
    const isCrossing = /enter$|leave$/.test(type);
    if (part.wants(type) && (!isCrossing || target === part.drawing.element)) return part;
    // A click on a control is not also one on the card around it.
    if (type === "click" && part.drawing.control) break;
  }
  return null;
}

/** @param {string} type @param {Event} event @param {unknown} value @returns {ControlEvent} */
function describeEvent(type, event, value) {
  const { key, shiftKey, ctrlKey, altKey, metaKey } = /** @type {KeyboardEvent} */ (event);
  return { type, key, shiftKey, ctrlKey, altKey, metaKey, value };
}
