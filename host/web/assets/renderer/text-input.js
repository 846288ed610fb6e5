/** @import { Address, Props } from "../protocol.js" */
/** @import { Part, Widget } from "./part.js" */
import { sendValue } from "./controls.js";
import { arrange, html, newElementId, setAttributes, setText, textOf } from "./dom.js";
import { fieldValue } from "./gestures.js";

const TYPING_PAUSE_MS = 250;
const INPUT_TYPES = new Set(["text", "number", "password", "email", "search", "url", "tel", "date", "time"]);

/**
 * An `Input`. From the first key until the server has answered for the last, its text is the person's, and no patch
 * touches it.
 * @implements {Widget}
 */
export class TextInput {
  element = html("div", { class: "field weight-6" });
  /** @type {HTMLInputElement | HTMLTextAreaElement} */
  control = html("input");

  #part;
  #label = html("label", { for: newElementId() });
  /**
   * Where the unsent text belongs, taken at its first key.
   * @type {Address | null}
   */
  #draftAt = null;
  #timer = 0;
  #unanswered = 0;
  #isComposing = false;
  #isUnsubmitted = false;
  /** The server's text, now and when it was last shown. */
  #latest = "";
  #shown = "";
  /** The text at the last Enter, until more is sent. */
  #entered = "";

  /** @param {Part} part */
  constructor(part) {
    this.#part = part;
    const { element } = this;
    element.addEventListener("input", () => this.#typed());
    element.addEventListener("compositionstart", () => (this.#isComposing = true));
    element.addEventListener("compositionend", () => (this.#isComposing = false));
    element.addEventListener("keypress", (event) => this.#pressed(event));
    element.addEventListener("focusout", () => this.#left());
  }

  /** @param {Props} props */
  update({ label, placeholder, inputType, disabled, multiline = false, rows, value }) {
    if (multiline !== this.control instanceof HTMLTextAreaElement) {
      this.control = html(multiline ? "textarea" : "input");
      this.#shown = "";
    }
    setText(this.#label, label);
    setAttributes(this.control, {
      id: this.#label.htmlFor,
      class: "input",
      type: !multiline && (INPUT_TYPES.has(inputType) ? inputType : "text"),
      step: inputType === "number" && "any",
      rows: multiline && (Number(rows) || 3),
      placeholder,
      autocomplete: "off",
      "aria-label": !label && (placeholder || "Text"),
      // Unlike `disabled`, this keeps the focus through a spell of being busy.
      readonly: disabled,
      "aria-disabled": disabled && "true",
    });
    arrange(this.element, label ? [this.#label, this.control] : [this.control]);
    if (value === "" && this.#latest !== "") this.#dropEntered();
    this.#latest = textOf(value);
    if (this.#latest !== this.#shown) this.#showServerValue();
  }

  /** @param {unknown} value */
  setValue(value) {
    this.#closeDraft();
    this.control.value = textOf(value);
  }

  #showServerValue() {
    if (this.#draftAt || this.#unanswered || this.#isComposing) return;
    const { control } = this;
    const { value } = this.#part.props;
    this.#shown = this.#latest;
    control.removeAttribute("aria-invalid");
    // "1.0" is on its way to "1.05", and must not become "1".
    if (fieldValue(control) === value || control.value === this.#shown) return;
    const { selectionStart, selectionEnd } = control;
    const wasAtEnd = selectionStart === control.value.length;
    control.value = this.#shown;
    if (selectionStart !== null && !wasAtEnd && control === document.activeElement) {
      control.setSelectionRange(selectionStart, selectionEnd);
    }
  }

  #typed() {
    const part = this.#part;
    this.#isUnsubmitted = true;
    if (!part.props.bind && !part.wants("change") && !part.wants("input")) return;
    if (!this.#draftAt) {
      part.view.sendDraft?.();
      this.#draftAt = part.address();
      part.view.operations.held.add(this.#draftAt);
      part.view.sendDraft = () => this.#sendDraft();
    }
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#sendDraft(), TYPING_PAUSE_MS);
  }

  #closeDraft() {
    const at = this.#draftAt;
    if (!at) return null;
    clearTimeout(this.#timer);
    this.#part.view.operations.held.delete(at);
    this.#part.view.sendDraft = this.#draftAt = null;
    return at;
  }

  async #sendDraft() {
    const at = this.#closeDraft();
    // Half a number, such as "-", has no value yet.
    if (!at || this.control.validity.badInput) return;
    this.#entered = "";
    this.#unanswered++;
    const isAccepted = await sendValue(this.#part, at, fieldValue(this.control));
    this.#unanswered--;
    // Refused text stays to be put right, unless the field has since come to show another row's value.
    const isSameField = this.#part.isAt(at) || this.#latest === this.#shown;
    if (!isAccepted && isSameField && this.control === document.activeElement) {
      this.control.setAttribute("aria-invalid", "true");
    } else if (this.#part.props.bind || "value" in this.#part.props) {
      this.#showServerValue();
    }
  }

  /** @param {KeyboardEvent} event */
  #pressed(event) {
    if (event.key !== "Enter" || event.shiftKey || this.#part.props.disabled) return;
    const { holdsEnter, multiline } = this.#part.props;
    if (holdsEnter) event.preventDefault();
    if (multiline && !event.ctrlKey && !event.metaKey) return;
    this.#sendDraft();
    this.#entered = this.control.value;
    if (this.#part.wants("submit")) this.#submit();
    else if (!this.#part.props.events?.some((type) => type.startsWith("key"))) this.#buttonBeside()?.click();
  }

  /** As in a form, Enter presses the main button, if that comes straight after the field. */
  #buttonBeside() {
    const next = this.element.nextElementSibling;
    return next instanceof HTMLButtonElement && next.dataset.variant === "primary" ? next : null;
  }

  #left() {
    // Neither a switch to another window nor the redrawing of its row means that the person is done.
    queueMicrotask(() => {
      if (!this.element.isConnected) return;
      this.#sendDraft();
      if (this.control === document.activeElement) return;
      if (this.#isUnsubmitted && this.#part.wants("submit")) this.#submit();
      if (this.control.hasAttribute("aria-invalid")) this.#showServerValue();
    });
  }

  #submit() {
    this.#isUnsubmitted = false;
    this.#part.view.fire(this.#part.address(), { type: "submit", value: fieldValue(this.control) });
  }

  /** Enter has cleared the field, under someone who had already begun their next entry. */
  #dropEntered() {
    const { control } = this;
    const entered = this.#entered;
    this.#entered = "";
    if (this.#draftAt && entered && control.value.startsWith(entered))
      control.value = control.value.slice(entered.length);
  }
}
