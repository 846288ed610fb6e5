/** @import { Field } from "./fields.js" */
import { wordsOf } from "../../renderer/questions.js";
import { fieldsOf } from "../../renderer/schema-form.js";
import { plainSchema } from "../../renderer/schema-rules.js";

/**
 * A field for each of a tool's arguments, by name.
 * @param {any} schema @returns {Map<string, Field>}
 */
export function generatedFields(schema) {
  const fields = new Map();
  for (const [name, given] of Object.entries(schema?.properties ?? {})) {
    const own = plainSchema(given, schema);
    const required = schema.required?.includes(name) ? [name] : [];
    // A blank field is one that was not given, so nobody is asked whether they meant an empty text or list.
    const notEmpty = (own.default ?? null) === null && { minLength: 1, minItems: required.length ? 0 : 1 };
    const property = { title: wordsOf(name), ...notEmpty, ...own };
    /** @param {object} [more] */
    const draw = (more) => fieldsOf({ ...schema, required, properties: { [name]: { ...property, ...more } } }).get(name);
    /** @param {Record<string, unknown>} values */
    const startFrom = (values) => draw(Object.hasOwn(values, name) ? { default: values[name] } : {})?.save();
    fields.set(name, { ...draw(), startFrom });
  }
  return fields;
}
