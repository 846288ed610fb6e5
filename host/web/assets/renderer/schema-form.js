/** @import { Done } from "../protocol.js" */
/** @import { FormField } from "./schema-field.js" */
import { actionButton, html } from "./dom.js";
import { extraFields } from "./extra-fields.js";
import { isDoublePress } from "./press-guard.js";
import { schemaField } from "./schema-field.js";
import { plainSchema } from "./schema-rules.js";

/**
 * By form and then by field, what the person has changed. A form that is drawn again starts from that.
 * @type {Map<string, Map<string | null, unknown>>}
 */
export const formDrafts = new Map();

/**
 * Fields for a tool's arguments or a question. It is no `form` element, because those are never submitted in an App's
 * sandbox.
 * @param {string} name @param {any} schema @param {string} verb
 * @param {(answers: object) => Promise<Done | null | void>} submit The fields that its answer refuses are marked.
 * @param {{ draftKey?: string, isDisabled?: boolean }} options
 */
export function schemaForm(name, schema, verb, submit, { draftKey = `tool ${name}`, isDisabled = false } = {}) {
  const fields = fieldsOf(schema);
  let isSent = false;
  const button = actionButton(verb, "primary", async () => {
    if (isSent && isDoublePress()) return;
    const answers = [...fields.values()].map((field) => field.answer());
    if (!answers.every((answer) => answer !== null)) return focusInvalid();
    isSent = true;
    const done = await submit(Object.fromEntries(answers.flat()));
    if (done) mark(done.invalid);
  });
  const actions = html("div", { class: "actions" }, button);
  const element = html("fieldset", { class: "form", role: "form", "aria-label": name, disabled: isDisabled });

  for (const [key, field] of fields) {
    const saved = formDrafts.get(draftKey)?.get(key);
    if (saved) field.restore(saved);
    field.element.addEventListener("input", () => {
      isSent = false;
      formDrafts.set(draftKey, (formDrafts.get(draftKey) ?? new Map()).set(key, field.save()));
    });
    element.append(field.element);
  }
  element.append(actions);
  element.addEventListener("keydown", (event) => {
    const { target, key, shiftKey, ctrlKey, metaKey, isComposing } = event;
    const isLine =
      target instanceof HTMLInputElement || (target instanceof HTMLElement && target.enterKeyHint && !shiftKey);
    if (key !== "Enter" || isComposing || !(isLine || ctrlKey || metaKey)) return;
    event.preventDefault();
    button.click();
  });

  function focusInvalid() {
    /** @type {HTMLElement | null} */ (element.querySelector("[aria-invalid]"))?.focus();
  }

  /**
   * Gives whether the fields now show all that was refused.
   * @param {Done["invalid"]} invalid
   */
  function mark(invalid = {}) {
    const marked = [...fields.values()].flatMap((field) => field.mark(invalid));
    focusInvalid();
    return marked.length > 0 && marked.length === Object.keys(invalid).length;
  }
  return { element, actions, mark };
}

/**
 * By name, and under `null` those that the person names.
 * @param {any} root @returns {Map<string | null, FormField>}
 */
export function fieldsOf(root) {
  const { properties, required = [], additionalProperties, patternProperties } = plainSchema(root, root);
  const [onlyPattern, ...morePatterns] = Object.values(patternProperties ?? {});
  const others = onlyPattern ? (morePatterns.length || additionalProperties ? {} : onlyPattern) : additionalProperties;
  const names = [...new Set([...Object.keys(properties ?? {}), ...required])];
  /** @type {Map<string | null, FormField>} */
  const fields = new Map(
    names.map((key) => [key, schemaField(key, properties?.[key] ?? others, required.includes(key), root)]),
  );
  if (others ?? !properties) fields.set(null, extraFields(others, names, root));
  return fields;
}
