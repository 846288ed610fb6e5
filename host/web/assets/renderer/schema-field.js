import { html, newElementId, setAttributes, setText } from "./dom.js";
import { editorFor } from "./editors.js";
import { brokenRule, plainSchema } from "./schema-rules.js";

/**
 * A part of a form.
 * @typedef {object} FormField
 * @property {HTMLElement} element
 * @property {() => [string, unknown][] | null} answer Gives `null`, and says why, if it cannot be sent.
 * @property {(invalid: Record<string, string>) => string[]} mark Shows the rules that are its own, and gives their keys.
 * @property {() => any} save
 * @property {(saved: any) => void} restore
 */

/** @typedef {{ title: string, value: unknown }} Blank */

/** The host ends the description of a file argument with this. */
const HOW_AGENTS_SEND_FILES = / ?(A file|Files): \{name, text\}.*$/;

/**
 * One property of a schema.
 * @param {string} key @param {any} schema @param {boolean} isRequired @param {any} root @returns {FormField}
 */
export function schemaField(key, schema, isRequired, root) {
  const property = plainSchema(schema, root);
  const absences = absencesOf(property, isRequired);
  const editor = editorFor(property, root, absences.length ? "None" : null);
  const { control } = editor;
  const title = property.title ?? key;
  const blanks = blanksOf(property, absences, editor.empty);
  const { choice, readBlank } = blankChoice(blanks);
  const description = property.description?.replace(HOW_AGENTS_SEND_FILES, "");
  const separator = description && editor.hint && " · ";
  const help = html("p", { class: "hint", id: newElementId() }, description, separator, editor.hint);
  const failure = html("p", { class: "failure", id: newElementId() });
  const label = html("label", { id: newElementId(), "data-optional": !isRequired && blanks.length > 0 }, title);
  setAttributes(control, { id: newElementId(), "aria-describedby": `${failure.id} ${help.id}` });
  if (control.role === "group") {
    setAttributes(control, { "aria-labelledby": label.id });
  } else {
    setAttributes(control, { class: "input", "aria-required": isRequired && "true" });
    label.htmlFor = control.id;
  }
  choice?.setAttribute("aria-describedby", label.id);
  const element = html("div", { class: "field" }, label, control, choice, help, failure);

  /** @returns {{ value?: unknown, problem?: string }} */
  function judge() {
    try {
      const value = editor.read();
      return value === undefined ? readBlank() : { value, problem: brokenRule(property, value) };
    } catch (error) {
      return { problem: /** @type {Error} */ (error).message };
    }
  }
  /** @param {string} [problem] */
  function show(problem) {
    setText(failure, problem);
    setAttributes(control, { "aria-invalid": problem ? "true" : null });
  }
  function offerBlanks() {
    try {
      if (choice) choice.hidden = editor.read() !== undefined;
    } catch {
      if (choice) choice.hidden = true;
    }
  }
  element.addEventListener("input", () => {
    offerBlanks();
    if (failure.textContent) show(judge().problem);
  });
  offerBlanks();

  return {
    element,
    answer() {
      const { value, problem } = judge();
      show(problem);
      return problem ? null : value === undefined ? [] : [[key, value]];
    },
    mark: (invalid) => (Object.hasOwn(invalid, key) ? (show(invalid[key]), [key]) : []),
    save: () => ({ entered: editor.save(), blank: choice?.value }),
    restore({ entered, blank }) {
      editor.restore(entered);
      for (const option of choice?.options ?? []) if (option.value === blank) option.selected = true;
      offerBlanks();
    },
  };
}

/**
 * The ways to give no value. The server puts the default in the place of one that is missing, so with a default there
 * may be none.
 * @param {any} property @param {boolean} isRequired @returns {Blank[]}
 */
function absencesOf(property, isRequired) {
  const constants = property.enum ?? (property.oneOf ?? property.anyOf)?.map((/** @type {any} */ own) => own.const);
  const isNullable = property.type?.includes("null") || constants?.includes(null);
  const mayBeLeftOut = !isRequired && (property.default ?? null) === null;
  return [
    ...(mayBeLeftOut && !(isNullable && property.default === null) ? [{ title: "Not given", value: undefined }] : []),
    ...(isNullable ? [{ title: "No value (null)", value: null }] : []),
  ];
}

/**
 * All that a blank field can stand for, the likeliest first.
 * @param {any} property @param {Blank[]} absences @param {"" | []} [empty]
 */
function blanksOf(property, absences, empty) {
  if (empty === undefined || brokenRule(property, empty)) return absences;
  const blank = { title: empty === "" ? "Empty text" : "Empty list", value: empty };
  return (property.default ?? null) === null ? [...absences, blank] : [blank, ...absences];
}

/**
 * Where a blank field can stand for several things, the person is shown which, and can choose.
 * @param {Blank[]} blanks
 */
function blankChoice(blanks) {
  const options = blanks.map(({ title }) => html("option", {}, title));
  const choice = blanks.length > 1 ? html("select", { class: "blank", "aria-label": "When blank" }, ...options) : null;
  const readBlank = () => (blanks.length ? blanks[choice?.selectedIndex ?? 0] : { problem: "This is required." });
  return { choice, readBlank };
}
