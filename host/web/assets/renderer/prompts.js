// A prompt speaks in the person's name, so it needs a click or an Enter of theirs, and each is good for only one.

/** @import { ControlEvent } from "../protocol.js" */
/** @import { Platform } from "./platform.js" */
import { showToast } from "./toasts.js";

/** Others, such as `blur`, can be brought about by a panel or a widget. */
const DELIBERATE_EVENTS = ["click", "doubleclick", "rowclick", "pointclick", "submit", "change", "input"];

export class Prompts {
  /**
   * A click in a widget's frame activates this window too, so its events are no sign of the person's will.
   * @type {WeakSet<ControlEvent>}
   */
  fromWidgets = new WeakSet();
  /** @type {{ isSpent: boolean } | null} */
  #action = null;
  #platform;

  /** @param {Platform} platform */
  constructor(platform) {
    this.#platform = platform;
    let isEnterDown = false;
    /** @param {KeyboardEvent} event */
    const pressKey = ({ isTrusted, key, repeat }) => {
      if (!isTrusted || repeat) return;
      isEnterDown = key === "Enter";
      this.#action = isEnterDown ? { isSpent: false } : null;
    };
    /** The click that Enter makes, and the second of a double click, are the same action. @param {MouseEvent} event */
    const click = ({ isTrusted, detail }) => {
      const isSame = this.#action && (detail ? detail > 1 : isEnterDown);
      if (isTrusted && !isSame) this.#action = { isSpent: false };
    };
    addEventListener("keydown", pressKey, true);
    addEventListener("keyup", () => (isEnterDown = false), true);
    addEventListener("click", click, true);
  }

  /**
   * To be called as an event is fired. Gives the function that sends its prompts, if it may have any.
   * @param {ControlEvent} event @returns {(prompts?: string[]) => void}
   */
  senderFor(event) {
    const isDeliberate = DELIBERATE_EVENTS.includes(event.type) || event.key === "Enter";
    const action = isDeliberate && !this.fromWidgets.has(event) && navigator.userActivation?.isActive && this.#action;
    return (prompts = []) => {
      const texts = prompts.filter((text) => text.trim());
      if (!action || action.isSpent || !texts.length) return;
      action.isSpent = true;
      this.#platform.sendPrompts(texts).catch((error) => showToast(error.message, "error"));
    };
  }
}
