import { html, textOf } from "./dom.js";

/**
 * @typedef {object} Editor
 * @property {HTMLElement} control
 * @property {() => unknown} read Gives `undefined` if it is blank, and throws if it cannot be understood.
 * @property {string} [hint]
 */

/** @typedef {{ value: unknown, title: string }} Choice */

/** @type {Record<string, string>} */
const INPUT_TYPE_OF_FORMAT = { email: "email", uri: "url", date: "date" };

/**
 * The control for one property of a JSON Schema.
 * @param {any} property @param {boolean} isRequired @param {unknown} initial @returns {Editor}
 */
export function editorFor(property, isRequired, initial) {
  const placeholder = initial === undefined ? textOf(property.default) : "";
  const choices = choicesOf(property);
  if (choices) {
    const blank = placeholder ? `Default (${placeholder})` : isRequired ? "Choose…" : "None";
    return singleChoiceEditor(choices, blank, initial);
  }
  const itemChoices = property.type === "array" && property.items?.type !== "boolean" && choicesOf(property.items ?? {});
  if (itemChoices) return multipleChoiceEditor(itemChoices, isRequired, initial);
  if (property.type === "number" || property.type === "integer") return numberEditor(property, placeholder, initial);
  if (property.type === "string") return stringEditor(property, placeholder, initial);
  return jsonEditor(property, placeholder, initial);
}

/** @param {any} schema @returns {Choice[] | undefined} */
function choicesOf({ type, enum: listed, enumNames, oneOf, anyOf }) {
  /** @type {any[] | undefined} */
  const branches = oneOf ?? anyOf;
  if (branches?.every((branch) => branch.const !== undefined)) {
    return branches.map((branch) => ({ value: branch.const, title: branch.title ?? textOf(branch.const) }));
  }
  /** @type {unknown[] | undefined} */
  const values = listed ?? (type === "boolean" ? [true, false] : undefined);
  return values?.map((value, index) => ({ value, title: enumNames?.[index] ?? textOf(value) }));
}

/** @param {Choice[]} choices @param {string} blank @param {unknown} initial @returns {Editor} */
function singleChoiceEditor(choices, blank, initial) {
  const options = choices.map(({ title }) => html("option", {}, title));
  const control = html("select", {}, html("option", { value: "" }, blank), ...options);
  control.selectedIndex = choices.findIndex(({ value }) => value === initial) + 1;
  return { control, read: () => choices[control.selectedIndex - 1]?.value };
}

/** @param {Choice[]} choices @param {boolean} isRequired @param {unknown} initial @returns {Editor} */
function multipleChoiceEditor(choices, isRequired, initial) {
  const boxes = choices.map(({ value }) =>
    html("input", { type: "checkbox", checked: Array.isArray(initial) && initial.includes(value) }),
  );
  const labels = choices.map(({ title }, index) => html("label", {}, boxes[index], title));
  const read = () => {
    const chosen = choices.filter((_, index) => boxes[index].checked).map(({ value }) => value);
    // Leaving it out would bring back the default that the person has just cleared.
    return chosen.length || isRequired || initial ? chosen : undefined;
  };
  return { control: html("div", { class: "choices", role: "group", tabindex: -1 }, ...labels), read };
}

/** @param {any} property @param {string} placeholder @param {unknown} initial @returns {Editor} */
function numberEditor({ type, minimum, maximum }, placeholder, initial) {
  const step = type === "number" ? "any" : 1;
  const control = html("input", { type: "number", step, min: minimum, max: maximum, placeholder });
  control.value = textOf(initial);
  return { control, read: () => (validText(control) ? Number(control.value) : undefined) };
}

/** @param {any} property @param {string} placeholder @param {unknown} initial @returns {Editor} */
function stringEditor({ maxLength, format }, placeholder, initial) {
  const control =
    maxLength > 1000
      ? html("textarea", { rows: 3, placeholder })
      : html("input", { type: INPUT_TYPE_OF_FORMAT[format], placeholder, autocomplete: "off" });
  control.value = textOf(initial);
  return { control, read: () => validText(control) || (initial === undefined ? undefined : "") };
}

/** @param {HTMLInputElement | HTMLTextAreaElement} control */
function validText(control) {
  if (!control.validity.valid) throw new Error(control.validationMessage);
  return control.value;
}

/** @param {any} property @param {string} placeholder @param {unknown} initial @returns {Editor} */
function jsonEditor({ type, items }, placeholder, initial) {
  const control = html("textarea", { rows: 2, placeholder, spellcheck: "false" });
  control.value = JSON.stringify(initial) ?? "";
  const isPlainList = type === "array" && ["string", "number", "integer"].includes(items?.type);
  const read = () => {
    const text = control.value.trim();
    if (!text) return undefined;
    if (isPlainList && !text.startsWith("[")) {
      return text
        .split(/\s*\n\s*/)
        .map((line) => (items.type === "string" ? line : parseAnswer(line, "Write one number a line.")));
    }
    return parseAnswer(text, type && "This is not valid JSON.");
  };
  return { control, read, hint: isPlainList ? "One a line" : type ? "JSON" : "JSON or text" };
}

/** @param {string} text @param {string} [complaint] Without one, what is not JSON is taken as text. */
function parseAnswer(text, complaint) {
  try {
    return JSON.parse(text);
  } catch {
    if (complaint) throw new Error(complaint);
    return text;
  }
}
