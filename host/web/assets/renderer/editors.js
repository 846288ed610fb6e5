import { html, setText, textOf } from "./dom.js";
import { FilePicker } from "./file-picker.js";
import { NUMBER_KEYBOARD, numberText, readNumber } from "./number-entry.js";
import { plainSchema } from "./schema-rules.js";

/**
 * @typedef {object} Editor
 * @property {HTMLElement} control
 * @property {() => unknown} read Gives `undefined` if it is blank, and throws if it cannot be understood.
 * @property {() => unknown} save What has been entered, whether or not it can be understood.
 * @property {(saved: unknown) => void} restore Takes what it can of that, which may be from another kind of editor.
 * @property {"" | []} [empty] The value that it shows when it is blank, if its type has one.
 * @property {Node | string} [hint]
 */

/** @typedef {{ value: unknown, title: string }} Choice */

/** @type {Record<string, string>} */
const INPUT_TYPE_OF_FORMAT = { email: "email", uri: "url", date: "date", password: "password" };

/**
 * The control for one property of a JSON Schema. It starts with the default, so that it shows what would be sent.
 * @param {any} property A plain schema. @param {any} root @param {string | null} blank What no choice is called.
 * @returns {Editor}
 */
export function editorFor(property, root, blank) {
  const initial = property.default ?? undefined;
  const choices = choicesOf(property);
  if (choices) return singleChoiceEditor(choices, blank, initial);
  const [type, items] = [soleType(property), plainSchema(property.items, root)];
  if (isFile(type === "array" ? items : property)) return fileEditor(type === "array");
  if (type === "number" || type === "integer") return numberEditor(initial);
  if (type === "string") return stringEditor(property, initial);
  if (type !== "array") return jsonEditor(property, initial);

  const itemChoices = soleType(items) !== "boolean" && choicesOf(items);
  if (itemChoices) return multipleChoiceEditor(itemChoices, initial);
  const isLine = (/** @type {unknown} */ item) => item !== null && /^.*\S.*$/.test(String(item));
  const isPlain = ["string", "number", "integer"].includes(String(items.type)) && (initial ?? []).every?.(isLine);
  return isPlain ? linesEditor(soleType(items) === "string", initial) : { ...jsonEditor(property, initial), empty: [] };
}

/**
 * Its one type other than null.
 * @param {{ type?: string[] }} schema
 */
function soleType({ type = [] }) {
  const types = type.filter((own) => own !== "null" && !(own === "integer" && type.includes("number")));
  return types.length === 1 ? types[0] : undefined;
}

/** @param {any} schema @returns {Choice[] | undefined} */
function choicesOf(schema) {
  /** @type {any[] | undefined} */
  const branches = (schema.oneOf ?? schema.anyOf)?.filter((/** @type {any} */ branch) => branch.type !== "null");
  /** @type {unknown[] | undefined} */
  const values = schema.enum ?? (soleType(schema) === "boolean" ? [true, false] : undefined);
  const choices = branches?.every((branch) => branch.const !== undefined)
    ? branches.map((branch) => ({ value: branch.const, title: branch.title ?? textOf(branch.const) }))
    : values?.map((value, index) => ({ value, title: schema.enumNames?.[index] ?? textOf(value) }));
  return choices?.filter(({ value }) => value !== null);
}

/** @param {Choice[]} choices @param {string | null} blank @param {unknown} initial @returns {Editor} */
function singleChoiceEditor(choices, blank, initial) {
  const options = choices.map(({ title }) => html("option", {}, title));
  const control = html("select", {}, html("option", { value: "" }, blank ?? "Choose…"), ...options);
  const read = () => choices[options.findIndex((option) => option.selected)]?.value;
  /** @param {unknown} wanted */
  const restore = (wanted) => {
    const option = options[choices.findIndex(({ value }) => JSON.stringify(value) === JSON.stringify(wanted))];
    if (option) option.selected = true;
    else if (control.length > options.length) control.selectedIndex = 0;
  };
  restore(initial);
  if (blank === null && read() !== undefined) control.remove(0);
  return { control, read, save: read, restore };
}

/** @param {Choice[]} choices @param {unknown} initial @returns {Editor} */
function multipleChoiceEditor(choices, initial) {
  const boxes = choices.map(() => html("input", { type: "checkbox" }));
  const labels = choices.map(({ title }, index) => html("label", {}, boxes[index], title));
  const save = () => choices.filter((_, index) => boxes[index].checked).map(({ value }) => value);
  /** @param {unknown} chosen */
  const restore = (chosen) => {
    if (Array.isArray(chosen)) choices.forEach(({ value }, index) => (boxes[index].checked = chosen.includes(value)));
  };
  restore(initial);
  const control = html("div", { class: "choices", role: "group", tabindex: -1 }, ...labels);
  return { control, read: () => (save().length ? save() : undefined), save, restore, empty: [] };
}

/** @param {any} schema */
function isFile({ properties }) {
  return properties?.blob?.contentEncoding === "base64" && "uri" in properties;
}

/** @param {boolean} multiple @returns {Editor} */
function fileEditor(multiple) {
  const picker = new FilePicker();
  picker.configure({ multiple });
  const read = () => {
    if (picker.isUploading) throw new Error("Wait for the upload to finish.");
    return [picker.value ?? []].flat().length ? picker.value : undefined;
  };
  const restore = (/** @type {unknown} */ saved) => picker.show(saved);
  return { control: picker.element, read, save: () => picker.value, restore, empty: multiple ? [] : undefined };
}

/** @param {unknown} initial @returns {Editor} */
function numberEditor(initial) {
  const control = html("input", { inputmode: NUMBER_KEYBOARD, autocomplete: "off" });
  const text = typeof initial === "number" ? numberText(initial) : "";
  return textEditor(control, text, (typed) => readNumber(typed) ?? undefined);
}

/** @param {any} property @param {unknown} initial @returns {Editor} */
function stringEditor({ maxLength, format }, initial) {
  const text = textOf(initial);
  const special = html("input", { type: INPUT_TYPE_OF_FORMAT[format], autocomplete: "off" });
  special.value = text;
  // An `input` would turn line breaks into spaces, and a date field would drop a default that it cannot read.
  const control = special.type !== "text" && special.value === text ? special : growingField(maxLength > 1000 ? 3 : 1);
  const read = (/** @type {string} */ typed) => {
    if (!control.validity.valid) throw new Error(control.validationMessage);
    return typed || undefined;
  };
  return { ...textEditor(control, text, read), empty: "" };
}

/** @param {boolean} isText @param {any[]} initial @returns {Editor} */
function linesEditor(isText, initial = []) {
  const read = (/** @type {string} */ typed) => {
    const lines = typed.split("\n").filter((line) => line.trim());
    return lines.length ? (isText ? lines : lines.map(readNumber)) : undefined;
  };
  const text = (isText ? initial : initial.map(numberText)).join("\n");
  return { ...textEditor(growingField(2), text, read), empty: [], hint: "One a line" };
}

/** It may have been rounded in the reading. @param {string} _key @param {unknown} value */
function refuseHugeNumber(_key, value) {
  if (typeof value !== "number" || Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value;
  throw new RangeError("A number here is too large to be kept exactly. Put it in quotes.");
}

/** @param {{ type?: string[] }} property @param {unknown} initial @returns {Editor} */
function jsonEditor({ type }, initial) {
  const takesString = type?.includes("string") ?? true;
  const read = (/** @type {string} */ typed) => {
    if (!typed.trim()) return undefined;
    try {
      const value = JSON.parse(typed, refuseHugeNumber);
      const isOfType = type?.some((own) => own.replace("integer", "number") === jsonTypeOf(value)) ?? true;
      return isOfType || !takesString ? value : typed;
    } catch (error) {
      if (takesString) return typed;
      throw error instanceof RangeError ? error : new Error("This is not valid JSON.");
    }
  };
  const editor = textEditor(growingField(2), JSON.stringify(initial) ?? "", read);
  editor.control.spellcheck = false;
  if (!takesString) return { ...editor, hint: "JSON" };

  // Here 12345 could be meant either way, so the hint says which way it goes.
  const hint = new Text();
  const explain = () => {
    const kind = jsonTypeOf(editor.read());
    const reading = kind === "string" ? "Sent as text" : `Sent as a JSON ${kind}; quotes would make it text`;
    setText(hint, kind === "undefined" ? "JSON or text" : reading);
  };
  editor.control.addEventListener("input", explain);
  explain();
  return { ...editor, restore: (saved) => (editor.restore(saved), explain()), hint, empty: "" };
}

/** @param {unknown} value */
function jsonTypeOf(value) {
  return value === null ? "null" : Array.isArray(value) ? "array" : typeof value;
}

/**
 * @param {HTMLInputElement | HTMLTextAreaElement} control @param {string} initial @param {(typed: string) => unknown} read
 * @returns {Editor}
 */
function textEditor(control, initial, read) {
  control.value = initial;
  // A text area changes \r\n to \n, and a default that nobody has touched should go back as it came.
  const shown = control.value;
  return {
    control,
    read: () => read(control.value === shown ? initial : control.value),
    save: () => control.value,
    restore: (saved) => typeof saved === "string" && (control.value = saved),
  };
}

/**
 * In one that starts as a single line, Enter submits and Shift+Enter breaks the line.
 * @param {number} rows
 */
function growingField(rows) {
  return html("textarea", { rows, enterkeyhint: rows === 1 && "go", autocomplete: "off" });
}
