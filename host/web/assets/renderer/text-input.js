/** @import { Address, ControlEvent, Done, Props } from "../protocol.js" */
/** @import { Turn } from "./operations.js" */
/** @import { Part, Drawing } from "./part.js" */
import { announceChange } from "./controls.js";
import { arrange, html, newElementId, setAttributes, setText, textOf } from "./dom.js";
import { NUMBER_KEYBOARD, numberText, readNumber } from "./number-entry.js";
import { Refusal } from "./refusal.js";
import { showToast } from "./toasts.js";
import { TypeAhead } from "./type-ahead.js";

const TYPING_PAUSE_MS = 250;
/** The start of a number is another number, which others should not be given. */
const NUMBER_PAUSE_MS = 1000;
const INPUT_TYPES = new Set(["text", "password", "email", "search", "url", "tel", "date", "time"]);

/**
 * Typing in one place, from its first key until the person leaves or acts on it. It is undone as one, and it is taken
 * back as one if its text is refused, so that 150 never leaves 15 behind.
 * @typedef {object} Run
 * @property {string} id
 * @property {Address} at
 * @property {unknown} [before] What the place held before the run's first write.
 * @property {unknown} [stored] Its last write, while that stands.
 */

/**
 * An `Input`. From the first key until the server has accepted the last, its text is the person's, and no patch
 * touches it.
 * @implements {Drawing}
 */
export class TextInput {
  element = html("div", { class: "field weight-6" });
  /** @type {HTMLInputElement | HTMLTextAreaElement} */
  control = html("input");
  /** Whether there is text that is waiting for the pause. */
  hasDraft = false;

  #part;
  #label = html("label", { for: newElementId() });
  /** @type {Refusal | null} */
  #refusal = null;
  #ahead = new TypeAhead(() => this.control);
  /** @type {Run | null} */
  #run = null;
  #timer = 0;
  #unanswered = 0;
  #isComposing = false;
  #isUnsubmitted = false;
  /** The server's text, now and when it was last shown. */
  #latest = "";
  #shown = "";

  /** @param {Part} part */
  constructor(part) {
    this.#part = part;
    const { element } = this;
    element.addEventListener("input", () => this.#typed());
    element.addEventListener("compositionstart", () => (this.#isComposing = true));
    element.addEventListener("compositionend", () => (this.#isComposing = false));
    element.addEventListener("keypress", (event) => this.#pressed(event));
    element.addEventListener("keydown", (event) => this.#escaped(event));
    element.addEventListener("focusout", () => this.#left());
  }

  /** @param {Props} props */
  update({ label, placeholder, inputType, disabled, multiline = false, rows, value }) {
    if (multiline !== this.control instanceof HTMLTextAreaElement) {
      this.control = Object.assign(html(multiline ? "textarea" : "input"), { value: this.control.value });
    }
    setText(this.#label, label);
    this.element.classList.toggle("is-inline", this.#isInline);
    setAttributes(this.control, {
      id: this.#label.htmlFor,
      class: "input",
      type: !multiline && (INPUT_TYPES.has(inputType) ? inputType : "text"),
      inputmode: (this.#isNumeric || inputType === "number") && NUMBER_KEYBOARD,
      rows: multiline && (Number(rows) || 3),
      placeholder,
      autocomplete: "off",
      enterkeyhint: multiline && this.#part.props.holdsEnter && "send",
      "aria-label": (!label || this.#isInline) && (label || placeholder || "Text"),
      // Unlike `disabled`, this keeps the focus through a spell of being busy.
      readonly: disabled,
      "aria-disabled": disabled && "true",
    });
    this.#arrange();
    if (this.#part.isHeldByForm) return;
    const text = this.#textFor(value);
    if (text !== this.#latest && (text === "" || (value === 0 && this.#ahead.isEntered))) this.#typing.clearings++;
    this.#latest = text;
    if (text !== this.#shown) this.#showServerValue();
  }

  /** @param {unknown} value */
  setValue(value) {
    const text = this.#textFor(value);
    if (text === "") this.#typing.clearings++;
    if (this.#ahead.replaceEntered(text)) return;
    this.#endRun();
    this.#refuse(null);
    this.#ahead.write(text);
  }

  read() {
    return this.#valueOf(this.control.value).value;
  }

  /** Sends what is being typed now, without waiting for the pause. */
  sendDraft() {
    if (!this.hasDraft || !this.#run) return;
    this.hasDraft = false;
    clearTimeout(this.#timer);
    // Half a date has no value yet.
    if (!this.control.validity.badInput) this.#send(this.#run);
  }

  /**
   * Hears that an event is about to act on its text, and may clear it. Gives what that event's turn must do.
   * @param {Part} part Whose event it is. @param {ControlEvent} event @returns {Turn | undefined}
   */
  enter(part, event) {
    const isOwn = part === this.#part;
    const { bind } = this.#part.props;
    this.#endRun();
    // Only `reset` clears a local key, and a search should not wait for a slow call that has none.
    if (bind === "local" && !part.props.resets) return undefined;
    this.#typing.fresh.delete(this);
    const isPatient = this.#ahead.isEntered;
    const entry = this.#ahead.enter();
    /** @type {string | undefined} */
    let before;
    return {
      isPatient,
      prepare: () => {
        before = this.#latest;
        if (isOwn) event.value = this.#valueOf(entry.text).value;
        return !entry.isVoid;
      },
      ended: (done) => {
        const isReplaced = before !== this.#latest && this.#valueOf(entry.text).value !== this.#part.props.value;
        if (!done?.result.success) this.#ahead.voidLater();
        else if (isReplaced) this.#ahead.replaceEntered(this.#isNumeric && this.#isBusy ? "" : this.#latest);
        this.#ahead.release(entry);
        if (!done?.result.success) this.#typing.fresh.add(this);
        if (done && isOwn && this.#isInline) this.#committed(done);
      },
    };
  }

  get #typing() {
    return this.#part.view.typing;
  }

  get #isNumeric() {
    return this.#part.props.isNumeric ?? false;
  }

  /** An inline field keeps its text to itself until Enter or until it is left, so that Escape can take it back. */
  get #isInline() {
    return this.#part.props.variant === "inline";
  }

  /** Whether something typed has yet to be sent or answered. */
  get #isBusy() {
    return this.hasDraft || this.#unanswered > 0 || this.#isComposing;
  }

  /** @param {unknown} value */
  #textFor(value) {
    return this.#isNumeric && typeof value === "number" ? numberText(value) : textOf(value);
  }

  /** @param {string} text @returns {{ value?: unknown, problem?: string }} */
  #valueOf(text) {
    try {
      return { value: this.#isNumeric ? readNumber(text) : text };
    } catch (error) {
      return { problem: /** @type {Error} */ (error).message };
    }
  }

  #arrange() {
    const label = this.#part.props.label && !this.#isInline ? [this.#label] : [];
    arrange(this.element, [...label, this.control, ...(this.#refusal ? [this.#refusal.element] : [])]);
  }

  #showServerValue() {
    const { control } = this;
    const isFocused = control === document.activeElement;
    // Refused text stays to be put right.
    if (this.#isBusy || this.#refusal?.isStale === false) return;
    this.#refuse(null);
    this.#shown = this.#latest;
    // "1.0" is on its way to "1.05", and must not become "1". A place that keeps its number may be emptied on the way.
    const isBeingReplaced = isFocused && this.#run && this.#isNumeric && this.read() === null;
    if (this.read() === this.#part.props.value || control.value === this.#shown || isBeingReplaced) return;
    const { selectionStart, selectionEnd } = control;
    const wasAtEnd = selectionStart === control.value.length;
    this.#endRun();
    this.#ahead.write(this.#shown);
    if (selectionStart !== null && !wasAtEnd && isFocused) control.setSelectionRange(selectionStart, selectionEnd);
  }

  #typed() {
    const part = this.#part;
    this.#typing.typedIn(this);
    this.#isUnsubmitted = true;
    this.#ahead.typed();
    // If the note went only once the field was left, it would move the button that is being pressed.
    this.#refuse(null);
    if (!this.#run || !(this.hasDraft || this.#unanswered || part.isAt(this.#run.at))) {
      this.#endRun();
      this.#run = { id: crypto.getRandomValues(new Uint32Array(2)).join("-"), at: part.address() };
      part.view.operations.held.add(this.#run.at);
    }
    this.hasDraft = true;
    clearTimeout(this.#timer);
    if (this.#isInline) return;
    const isUnfinished = this.#isNumeric && (part.props.bind === "shared" || this.read() === undefined);
    this.#timer = setTimeout(() => this.sendDraft(), isUnfinished ? NUMBER_PAUSE_MS : TYPING_PAUSE_MS);
  }

  #endRun() {
    const run = this.#run;
    this.#run = null;
    this.hasDraft = false;
    clearTimeout(this.#timer);
    // Its address is still needed if an answer that is on its way turns out to be a refusal.
    if (run && !this.#unanswered) this.#part.view.operations.held.delete(run.at);
  }

  /** @param {Run} run */
  async #send(run) {
    const part = this.#part;
    const { operations } = part.view;
    const isPatient = this.#ahead.isEntered;
    const draft = this.#ahead.take();
    const value = () => this.#valueOf(draft.text).value;
    /** @type {Turn} */
    const storing = {
      isPatient,
      prepare: (message) => {
        if (!("before" in run)) run.before = part.props.value ?? (this.#isNumeric ? null : "");
        message.value = value();
        const { problem } = this.#valueOf(draft.text);
        if (problem) this.#refuseRun(run, problem);
        return !problem;
      },
      ended: (done) => done && this.#answered(run, draft.text, done),
    };
    /** @type {Turn} */
    const telling = { isPatient, prepare: ({ event }) => !this.#refusal && (event.value = value()) !== undefined };

    this.#unanswered++;
    if (!part.props.bind) this.#refuse(this.#valueOf(draft.text).problem ?? null);
    const stored = part.props.bind && operations.request({ type: "input", at: run.at, run: run.id }, storing);
    await Promise.all([stored, announceChange(part, run.at, value(), telling)]);
    this.#unanswered--;
    this.#ahead.release(draft);
    if (run !== this.#run) operations.held.delete(run.at);
    const isFollowed = "value" in part.props && !part.isHeldByForm && (part.wants("input") || part.wants("change"));
    if (part.props.bind || isFollowed) this.#showServerValue();
  }

  /** @param {Run} run @param {string} text @param {Done} done */
  #answered(run, text, { result, invalid }) {
    if (result.success) {
      run.stored = this.#valueOf(text).value;
      return this.#refuse(null);
    }
    const problem = invalid?.[""] ?? result.error ?? "That did not work.";
    if (this.element.isConnected && this.#part.isAt(run.at)) return this.#refuseRun(run, problem);
    // The field is gone, so this is the only place left to copy the text from.
    const quoted = this.#part.props.inputType === "password" ? "What you typed" : `“${text}”`;
    showToast(`${quoted} was not saved: ${problem}`, "error");
  }

  /** @param {Run} run @param {string} problem */
  async #refuseRun(run, problem) {
    this.#refuse(problem);
    if (!("stored" in run)) return;
    const { id, at, before, stored } = run;
    delete run.stored;
    // What someone else has written since is theirs, and a later draft that was accepted stands.
    const prepare = () => this.#part.props.value === stored && !("stored" in run);
    this.#unanswered++;
    await this.#part.view.operations.request({ type: "input", at, run: id, value: before }, { prepare });
    this.#unanswered--;
    this.#showServerValue();
  }

  /** @param {string | null} problem */
  #refuse(problem) {
    if (problem === null) {
      this.#refusal?.remove();
      this.#refusal = null;
    } else {
      this.#refusal ??= new Refusal(this.#part, this.control, () => this.#restore());
      this.#refusal.say(problem);
      this.#arrange();
    }
  }

  /**
   * An inline field looks like stored text, so it must either show that or be marked.
   * @param {Done} done
   */
  #committed({ result, invalid = {}, form }) {
    if (form || result.questions || this.#isBusy || !("value" in this.#part.props)) return;
    if (result.success) this.#showServerValue();
    else this.#refuse(Object.values(invalid)[0] ?? "Not saved.");
  }

  /** @param {KeyboardEvent} event */
  #escaped(event) {
    const isEdited = this.#isInline && this.#isUnsubmitted && !this.#part.isHeldByForm;
    if (event.key !== "Escape" || event.isComposing || !(this.#refusal || isEdited)) return;
    // It would also close a dialog around the field.
    event.preventDefault();
    this.#restore();
  }

  /** Gives up the person's text for what is stored. */
  #restore() {
    this.control.focus();
    this.#endRun();
    this.#refuse(null);
    this.#isUnsubmitted = false;
    this.#ahead.write((this.#shown = this.#latest));
  }

  /** @param {KeyboardEvent} event */
  #pressed(event) {
    const part = this.#part;
    if (event.key !== "Enter" || event.shiftKey || event.target !== this.control || part.props.disabled) return;
    const { holdsEnter, multiline } = part.props;
    if (holdsEnter) event.preventDefault();
    if (multiline && !event.ctrlKey && !event.metaKey) return;
    this.sendDraft();
    if (this.#isInline && "value" in part.props && !this.#isUnsubmitted && !this.#refusal) return;
    if (this.#isInline && part.props.bind) this.#isUnsubmitted = false;
    if (part.wants("submit")) this.#submit();
    else if (!part.props.events?.some((type) => type.startsWith("key"))) this.#buttonBeside()?.click();
  }

  /** As in a form, Enter presses the main button, if that comes straight after the field. */
  #buttonBeside() {
    const next = this.element.nextElementSibling;
    return next instanceof HTMLButtonElement && next.dataset.variant === "primary" ? next : null;
  }

  #left() {
    // Neither a switch to another window nor the redrawing of its row means that the person is done.
    queueMicrotask(() => {
      if (!this.element.isConnected || (this.#isInline && this.control === document.activeElement)) return;
      this.sendDraft();
      if (this.control === document.activeElement || this.#refusal || !this.element.checkVisibility()) return;
      if (this.#isUnsubmitted && this.#part.wants("submit")) this.#submit();
      this.#isUnsubmitted = false;
      this.#endRun();
      if (this.#part.props.bind) this.#showServerValue();
    });
  }

  #submit() {
    this.#isUnsubmitted = false;
    // Pressing Enter again is a new try.
    if (this.#isInline && !this.#part.props.bind && this.read() !== undefined) this.#refuse(null);
    this.#part.view.gestures.operate(this.#part, { type: "submit", value: this.read() });
  }
}
