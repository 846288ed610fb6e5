import { actionButton, html, newElementId, setAttributes, setText, textOf } from "./dom.js";

/**
 * @typedef {object} Editor
 * @property {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} control
 * @property {() => unknown} read Gives `undefined` if it is blank, and throws if it cannot be understood.
 * @property {string} [hint]
 */

/**
 * Fields for a tool's arguments. It checks only what it must to build them; the server judges the rest.
 * It is no `form` element, because those are never submitted in an App's sandbox.
 * @param {string} name @param {any} schema @param {string} verb @param {(answers: object) => Promise<void>} submit
 */
export function schemaForm(name, schema, verb, submit) {
  const fields = Object.entries(schema?.properties ?? {}).map(([key, property]) =>
    schemaField(key, property, schema.required?.includes(key) ?? false),
  );
  const button = actionButton(verb, "primary", async () => {
    if (button.ariaBusy) return;
    const answers = fields.map((field) => field.answer());
    const wrong = fields.find((_, index) => !answers[index]);
    if (wrong) return wrong.control.focus();
    button.ariaBusy = "true";
    await submit(Object.fromEntries(answers.filter((answer) => answer !== null)));
    button.ariaBusy = null;
  });
  const actions = html("div", { class: "actions" }, button);
  const element = html(
    "div",
    { class: "form", role: "form", "aria-label": name },
    ...fields.map((field) => field.element),
    actions,
  );
  element.addEventListener("keydown", (event) => {
    const isSubmit = event.target instanceof HTMLInputElement || event.ctrlKey || event.metaKey;
    if (event.key !== "Enter" || event.isComposing || !isSubmit) return;
    event.preventDefault();
    button.click();
  });
  return { element, actions };
}

/** @param {string} key @param {any} property @param {boolean} isRequired */
function schemaField(key, property, isRequired) {
  const { control, read, hint } = editorFor(property, isRequired);
  const help = html(
    "p",
    { class: "hint", id: newElementId() },
    [property.description, hint].filter(Boolean).join(" · "),
  );
  const failure = html("p", { class: "failure", id: newElementId() });
  setAttributes(control, {
    id: newElementId(),
    class: "input",
    "aria-required": isRequired && "true",
    "aria-describedby": `${failure.id} ${help.id}`,
  });
  const label = html("label", { for: control.id, "data-optional": !isRequired }, key);

  /** @returns {[string, unknown] | null} */
  function answer() {
    let value;
    let problem = "";
    try {
      value = read();
      if (value === undefined && isRequired) problem = "This is required.";
    } catch (error) {
      problem = /** @type {Error} */ (error).message;
    }
    setText(failure, problem);
    setAttributes(control, { "aria-invalid": problem ? "true" : null });
    return problem ? null : [key, value];
  }
  return { element: html("div", { class: "field" }, label, control, help, failure), control, answer };
}

/** @param {any} property @param {boolean} isRequired @returns {Editor} */
function editorFor(property, isRequired) {
  const { type, minimum, maximum, maxLength, items } = property;
  const placeholder = textOf(property.default);

  /** @type {unknown[] | undefined} */
  const choices = property.enum ?? (type === "boolean" ? [true, false] : undefined);
  if (choices) {
    const blank = html(
      "option",
      { value: "" },
      placeholder ? `Default (${placeholder})` : isRequired ? "Choose…" : "None",
    );
    const control = html("select", {}, blank, ...choices.map((choice) => html("option", {}, textOf(choice))));
    return { control, read: () => choices[control.selectedIndex - 1] };
  }
  if (type === "number" || type === "integer") {
    const control = html("input", {
      type: "number",
      step: type === "number" ? "any" : 1,
      min: minimum,
      max: maximum,
      placeholder,
    });
    const read = () => {
      if (!control.validity.valid) throw new Error(control.validationMessage);
      return control.value ? Number(control.value) : undefined;
    };
    return { control, read };
  }
  if (type === "string") {
    const control =
      maxLength > 1000
        ? html("textarea", { rows: 3, placeholder })
        : html("input", { placeholder, autocomplete: "off" });
    return { control, read: () => control.value || undefined };
  }

  const control = html("textarea", { rows: 2, placeholder, spellcheck: "false" });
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
