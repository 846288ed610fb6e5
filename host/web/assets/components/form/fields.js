/** @import { Part } from "../../renderer/part.js" */
/** @import { FormField } from "../../renderer/schema-field.js" */
import { generatedFields } from "./generated-fields.js";
import { NamedField } from "./named-field.js";

/**
 * `startFrom` gives what to `restore` at the start, or `undefined` if the field's value is not the form's to set.
 * @typedef {FormField & { startFrom: (values: Record<string, unknown>) => unknown, settle?: () => void }} Field
 */

/** The fields of a `Form`. Each follows its starting value until the person changes it. */
export class Fields {
  #form;
  /** @type {Map<Part, Field>} */
  #named = new Map();
  /** @type {Map<string, Field>} */
  #generated = new Map();
  #generatedFrom = "";
  /**
   * What the form last set each to, and what that then held, as JSON.
   * @type {WeakMap<Field, { start: string, held: string }>}
   */
  #untouched = new WeakMap();
  /** @type {unknown} */
  #rowId;

  /** @param {Part} form */
  constructor(form) {
    this.#form = form;
  }

  get all() {
    const named = this.#controls().flatMap((part) => this.#named.get(part) ?? []);
    return [...named, ...this.#generated.values()];
  }

  /** Texts and lists that began with a value, as empty ones. To leave them out would not remove what was there. */
  get emptied() {
    const names = [...this.#controls().map((part) => part.props.name), ...this.#generated.keys()];
    const filled = names.filter((name) => Object.hasOwn(this.#values, name)).map((name) => [name, this.#values[name]]);
    return filled.flatMap(([name, value]) => (value?.length ? [[name, Array.isArray(value) ? [] : ""]] : []));
  }

  get generatedElements() {
    return [...this.#generated.values()].map(({ element }) => element);
  }

  /** Catches up with the view. */
  update() {
    this.#named = new Map(this.#controls().map((part) => [part, this.#named.get(part) ?? new NamedField(part)]));
    this.#generate(this.#named.size ? null : this.#form.props.schema);
    // What was typed for one row must not be saved to the next.
    const isAnotherRow = JSON.stringify(this.#values.id) !== this.#rowId;
    this.#rowId = JSON.stringify(this.#values.id);
    for (const field of this.all) {
      if (isAnotherRow || !this.#isTouched(field)) this.#restart(field);
      field.settle?.();
    }
  }

  /** Gives the function to call once what the fields hold now has been taken. It leaves what was entered since. */
  watch() {
    const sent = new Map(this.all.map((field) => [field, field.save()]));
    return () => {
      for (const [field, before] of sent) {
        const now = field.save();
        if (JSON.stringify(now) === JSON.stringify(before)) this.#restart(field);
        else if (field.startFrom(this.#values) === "" && String(now).startsWith(before)) {
          field.restore(now.slice(before.length));
        }
      }
    };
  }

  get #values() {
    return this.#form.props.values ?? {};
  }

  #controls() {
    return [...this.#form.walk()].filter((part) => part.form === this.#form && part.drawing.read);
  }

  /** @param {Field} field */
  #isTouched(field) {
    const untouched = this.#untouched.get(field);
    return untouched !== undefined && (untouched.held !== JSON.stringify(field.save()) || isBusy(field));
  }

  /** @param {Field} field */
  #restart(field) {
    const start = field.startFrom(this.#values);
    if (start === undefined) return;
    const state = () => ({ start: JSON.stringify(start), held: JSON.stringify(field.save()) });
    // Writing the same again would move the cursor, and take a mark away.
    if (JSON.stringify(state()) !== JSON.stringify(this.#untouched.get(field))) field.restore(start);
    this.#untouched.set(field, state());
  }

  /** @param {unknown} schema */
  #generate(schema) {
    const [before, source] = [this.#generated, JSON.stringify(schema)];
    if (source === this.#generatedFrom) return;
    this.#generatedFrom = source;
    this.#generated = generatedFields(schema);
    for (const [name, field] of this.#generated) {
      const earlier = before.get(name);
      this.#restart(field);
      if (earlier && this.#isTouched(earlier)) field.restore(earlier.save());
    }
  }
}

/**
 * Whether its value is still on its way, as a file is while it uploads.
 * @param {Field} field
 */
export function isBusy({ element }) {
  return element.matches("[aria-busy=true], :has([aria-busy=true])");
}
