/** @import { Part } from "../../renderer/part.js" */
/** @import { Field } from "./fields.js" */
import { html, newElementId, setAttributes, setText } from "../../renderer/dom.js";
import { numberText, readNumber } from "../../renderer/number-entry.js";
import { brokenRule, plainSchema } from "../../renderer/schema-rules.js";

/**
 * A control that has a `name`, as a field of its form. Any drawing with `read` and `setValue` will do.
 * @implements {Field}
 */
export class NamedField {
  #part;
  #note = html("span", { class: "failure field-failure", id: newElementId() });
  /** @type {HTMLElement | undefined} */
  #marked;

  /** @param {Part} part */
  constructor(part) {
    this.#part = part;
    this.element = /** @type {HTMLElement} */ (part.drawing.element);
    // Inside a label it would become part of the control's name.
    setAttributes(this.#note, this.element.matches("label") ? { "aria-hidden": "true" } : { role: "alert" });
    for (const type of ["input", "change", "drop"]) this.element.addEventListener(type, () => this.#show());
  }

  /** @returns {string} */
  get #name() {
    return this.#part.props.name;
  }

  /** @param {Record<string, unknown>} values */
  startFrom(values) {
    const { props, type, isHeldByForm } = this.#part;
    if (!isHeldByForm) return undefined;
    const value = props.value ?? (Object.hasOwn(values, this.#name) ? values[this.#name] : this.#property.default);
    if (type !== "Input") return value ?? null;
    // A literal `value` is text, with a decimal point in any locale.
    const isNumber = typeof value === "number" || (this.#isNumeric && /^-?\d+\.\d+$/.test(value));
    return isNumber ? numberText(Number(value)) : (value ?? "");
  }

  save() {
    return this.#part.drawing.read?.();
  }

  /** @param {unknown} value */
  restore(value) {
    this.#part.drawing.setValue?.(value);
    this.#show();
  }

  /** @returns {[string, unknown][] | null} */
  answer() {
    const { value, problem } = this.#judge();
    this.#show(problem);
    return problem ? null : value === undefined ? [] : [[this.#name, value]];
  }

  /** @param {Record<string, string>} invalid */
  mark(invalid) {
    return Object.hasOwn(invalid, this.#name) ? (this.#show(invalid[this.#name]), [this.#name]) : [];
  }

  /** A control that is drawn again drops what it does not know. */
  settle() {
    if (this.#marked && !this.#note.parentNode) this.element.append(this.#note);
  }

  get #schema() {
    return this.#part.form?.props.schema;
  }

  get #property() {
    return plainSchema(this.#schema?.properties?.[this.#name], this.#schema);
  }

  get #isNumeric() {
    const { type } = this.#property;
    return type ? isNumberType(type) : this.#part.props.inputType === "number";
  }

  /** @returns {{ value?: unknown, problem?: string }} */
  #judge() {
    const { control } = this.#part.drawing;
    const isRequired = this.#schema?.required?.includes(this.#name);
    try {
      if (control instanceof HTMLInputElement && (control.validity.badInput || control.validity.typeMismatch)) {
        return { problem: control.validationMessage };
      }
      const value = this.#typed(this.save());
      if (value === null || value === "") return isRequired ? { problem: "This is required." } : {};
      if (Array.isArray(value) && !value.length && !isRequired) return {};
      return { value, problem: brokenRule(this.#property, value) };
    } catch (error) {
      return { problem: /** @type {Error} */ (error).message };
    }
  }

  /**
   * What a control shows, as the type of its argument. Throws if it cannot be read as that.
   * @param {unknown} value
   */
  #typed(value) {
    if (value === undefined) throw new Error("Enter a number.");
    const { items } = this.#property;
    if (Array.isArray(value)) return isNumberType(plainSchema(items, this.#schema).type) ? value.map(Number) : value;
    if (typeof value !== "string" || !value || !this.#isNumeric) return value;
    // The values of options are written by the panel's author, and not in the locale's way.
    return this.#part.type === "Input" ? readNumber(value) : Number(value);
  }

  /** @param {string} [problem] */
  #show(problem) {
    if (this.#marked) setAttributes(this.#marked, { "aria-invalid": null, "aria-describedby": null });
    this.#marked = problem ? (this.#part.drawing.control ?? this.element) : undefined;
    setText(this.#note, problem);
    if (!this.#marked) return this.#note.remove();
    setAttributes(this.#marked, { "aria-invalid": "true", "aria-describedby": this.#note.id });
    this.settle();
  }
}

/** @param {string[] | undefined} types */
function isNumberType(types = []) {
  return !types.includes("string") && (types.includes("number") || types.includes("integer"));
}
