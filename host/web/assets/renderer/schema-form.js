import { actionButton, html, newElementId, setAttributes, setText } from "./dom.js";
import { editorFor } from "./editors.js";

/**
 * Fields for a tool's arguments or a question. It checks only what it must to build them; the server judges the rest.
 * It is no `form` element, because those are never submitted in an App's sandbox.
 * @param {string} name @param {any} schema @param {string} verb @param {(answers: object) => Promise<void>} submit
 * @param {Map<string, unknown>} initial What the fields start with.
 */
export function schemaForm(name, schema, verb, submit, initial = new Map()) {
  const fields = Object.entries(schema?.properties ?? {}).map(([key, property]) =>
    schemaField(key, property, schema.required?.includes(key) ?? false, initial.get(key)),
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

/** @param {string} key @param {any} property @param {boolean} isRequired @param {unknown} initial */
function schemaField(key, property, isRequired, initial) {
  const { control, read, hint } = editorFor(property, isRequired, initial);
  const help = html(
    "p",
    { class: "hint", id: newElementId() },
    [property.description, hint].filter(Boolean).join(" · "),
  );
  const failure = html("p", { class: "failure", id: newElementId() });
  const label = html("label", { id: newElementId(), "data-optional": !isRequired }, property.title ?? key);
  setAttributes(control, { id: newElementId(), "aria-describedby": `${failure.id} ${help.id}` });
  if (control.role === "group") {
    setAttributes(control, { "aria-labelledby": label.id });
  } else {
    setAttributes(control, { class: "input", "aria-required": isRequired && "true" });
    label.htmlFor = control.id;
  }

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
