/** @import { Address, ControlEvent } from "../protocol.js" */
/** @import { View } from "./view.js" */
import { Part } from "./part.js";

/** These mean more in NXML than in the DOM, so the controls send them themselves. */
const CONTROLS_OWN_EVENTS = ["change", "input", "submit"];
const DOM_EVENT_NAMES = new Map([["doubleclick", "dblclick"]]);

/** Turns DOM events into the panel's. There is one listener a type for the whole view, however many rows it has. */
export class Gestures {
  #view;
  #heard = new Set(CONTROLS_OWN_EVENTS);
  /**
   * What was under the pointer or had the focus as the press began. By its end that element may show another row.
   * @type {Map<Part, Address>}
   */
  #pressed = new Map();

  /** @param {View} view */
  constructor(view) {
    this.#view = view;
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
  async #hear(type, event) {
    const part = listenerOf(type, event);
    if (!part) return;
    const { element, control } = part.widget;
    const view = this.#view;
    // What was just typed may be about to enable it.
    if (part.props.disabled && !view.sendDraft && !view.operations.hasInput) return;

    const isClick = type === "click";
    if (isClick) element?.setAttribute("aria-busy", "true");
    const address = isClick ? this.addressOf(part) : part.address();
    await view.fire(address, describeEvent(type, event, control), () => !part.props.disabled);
    if (isClick) element?.removeAttribute("aria-busy");
  }
}

/** @param {string} type @param {Event} event */
function listenerOf(type, { target }) {
  for (const part of Part.around(target)?.lineage() ?? []) {
    const isCrossing = /enter$|leave$/.test(type);
    if (part.wants(type) && (!isCrossing || target === part.widget.element)) return part;
    // A click on a control is not also one on the card around it.
    if (type === "click" && part.widget.control) break;
  }
  return null;
}

/** @param {string} type @param {Event} event @param {HTMLElement} [control] @returns {ControlEvent} */
function describeEvent(type, event, control) {
  const { key, shiftKey, ctrlKey, altKey, metaKey } = /** @type {KeyboardEvent} */ (event);
  const isField = control instanceof HTMLInputElement || control instanceof HTMLTextAreaElement;
  return { type, key, shiftKey, ctrlKey, altKey, metaKey, value: isField ? fieldValue(control) : undefined };
}

/** @param {HTMLInputElement | HTMLTextAreaElement} field */
export function fieldValue(field) {
  if (field instanceof HTMLInputElement && field.type === "checkbox") return field.checked;
  if (field.type === "number") return field.value === "" ? null : Number(field.value);
  return field.value;
}
