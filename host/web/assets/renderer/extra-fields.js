/** @import { FormField } from "./schema-field.js" */
import { actionButton, html, newElementId, setAttributes, setText } from "./dom.js";
import { icon } from "./icons.js";
import { schemaField } from "./schema-field.js";

/**
 * Pairs of a name and a value, for a schema that takes names of the person's own choosing.
 * @param {any} schema Of each value. @param {string[]} taken The names that have fields already. @param {any} root
 * @returns {FormField}
 */
export function extraFields(schema, taken, root) {
  /** @type {ReturnType<typeof extraField>[]} */
  let pairs = [];
  const addButton = actionButton("Add a field", "secondary", () => add().name.focus());
  const element = html("div", { class: "extra-fields" }, addButton);

  function add() {
    const pair = extraField(schema, root, () => {
      pairs = pairs.filter((other) => other !== pair);
      pair.element.remove();
      addButton.focus();
      element.dispatchEvent(new Event("input", { bubbles: true }));
    });
    pairs.push(pair);
    addButton.before(pair.element);
    return pair;
  }
  if (!taken.length) add();

  return {
    element,
    answer() {
      const names = new Set(taken);
      const answers = pairs.map((pair) => pair.answer(names));
      return answers.every((answer) => answer !== null) ? answers.flat() : null;
    },
    mark: (invalid) =>
      pairs
        .filter(({ name }) => Object.hasOwn(invalid, name.value))
        .map(({ name, field }) => (field.mark({ Value: invalid[name.value] }), name.value)),
    save: () => pairs.map(({ name, field }) => [name.value, field.save()]),
    restore(saved) {
      for (const [index, [text, value]] of saved.entries()) {
        const { name, field } = pairs[index] ?? add();
        name.value = text;
        field.restore(value);
      }
    },
  };
}

/** @param {any} schema @param {any} root @param {() => void} remove */
function extraField(schema, root, remove) {
  const failure = html("p", { class: "failure", id: newElementId() });
  const name = html("input", {
    class: "input",
    id: newElementId(),
    autocomplete: "off",
    "aria-describedby": failure.id,
  });
  const field = schemaField("Value", schema, true, root);
  const untouched = JSON.stringify(field.save());
  const removeButton = actionButton(icon("close"), "ghost", remove);
  removeButton.ariaLabel = "Remove this field";
  const nameField = html("div", { class: "field" }, html("label", { for: name.id }, "Name"), name, failure);

  /** @param {Set<string>} names Those in use, to which it adds its own. @returns {[string, unknown][] | null} */
  function answer(names) {
    const isUnused = !name.value && JSON.stringify(field.save()) === untouched;
    const problem = isUnused
      ? ""
      : !name.value
        ? "This is required."
        : names.has(name.value)
          ? "This name is taken."
          : "";
    setText(failure, problem);
    setAttributes(name, { "aria-invalid": problem ? "true" : null });
    if (isUnused) return [];
    names.add(name.value);
    const answered = field.answer();
    return problem || !answered ? null : [[name.value, answered[0][1]]];
  }
  return {
    element: html("div", { class: "extra-field" }, nameField, field.element, removeButton),
    name,
    field,
    answer,
  };
}
