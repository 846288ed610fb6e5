// The simple rules of a JSON Schema, in the words that the server has for them. It judges the rest.

import { numberText } from "./number-entry.js";

/** Enough for any real schema, and an end to one that refers to itself. */
const MOST_SCHEMA_DEPTH = 8;

/**
 * A schema with its local `$ref` and `allOf` followed, a list for its `type`, and "this or null" as one schema.
 * @param {any} schema @param {any} root @returns {any}
 */
export function plainSchema(schema, root, depth = 0) {
  if (typeof schema !== "object" || !schema || depth > MOST_SCHEMA_DEPTH) return {};
  const { $ref, allOf = [], ...own } = schema;
  const inner = (/** @type {any} */ other) => plainSchema(other, root, depth + 1);
  /** @type {any[]} */
  const parts = [...($ref?.startsWith("#") ? [referredSchema($ref, root)] : []), ...allOf].map(inner);
  /** @type {any[]} */
  const branches = (own.anyOf ?? own.oneOf ?? []).map(inner);
  const others = branches.filter(({ type }) => String(type) !== "null");
  if (others.length === 1 && others[0].const === undefined) parts.push(others[0]);
  const types =
    branches.length && branches.every(({ type }) => type) ? branches.flatMap(({ type }) => type) : undefined;
  const plain = Object.assign({}, ...parts, types && { type: types }, own);
  const all = [...parts, own];
  if (plain.properties) plain.properties = Object.assign({}, ...all.map((part) => part.properties));
  plain.required = all.flatMap((part) => part.required ?? []);
  if (plain.type) plain.type = [...new Set([plain.type].flat())];
  return plain;
}

/** @param {string} reference @param {any} root */
function referredSchema(reference, root) {
  const steps = reference.split("/").slice(1);
  return steps.reduce((schema, step) => schema?.[step.replaceAll("~1", "/").replaceAll("~0", "~")], root);
}

/**
 * The first rule that a value breaks, if any.
 * @param {any} schema A plain one. @param {unknown} value @returns {string | undefined}
 */
export function brokenRule(schema, value) {
  if (typeof value === "number") return brokenNumberRule(schema, value);
  if (typeof value === "string") return brokenTextRule(schema, value);
  return Array.isArray(value) ? brokenListRule(schema, value) : undefined;
}

/** @param {any} schema @param {number} value */
function brokenNumberRule({ type, minimum, maximum, exclusiveMinimum, exclusiveMaximum, multipleOf }, value) {
  if (type?.includes("integer") && !type.includes("number") && !Number.isInteger(value)) return "Enter a whole number.";
  if (value < minimum) return `Enter at least ${numberText(minimum)}.`;
  if (value > maximum) return `Enter at most ${numberText(maximum)}.`;
  if (value <= exclusiveMinimum) return `Enter more than ${numberText(exclusiveMinimum)}.`;
  if (value >= exclusiveMaximum) return `Enter less than ${numberText(exclusiveMaximum)}.`;
  // In floating point, 0.07 is not quite a multiple of 0.01.
  const isMultiple = !multipleOf || Number.isInteger(Number((value / multipleOf).toPrecision(15)));
  return isMultiple ? undefined : `Enter a multiple of ${numberText(multipleOf)}.`;
}

/** @param {any} schema @param {string} value */
function brokenTextRule({ minLength, maxLength, pattern }, value) {
  const { length } = [...value];
  if (length < minLength) return `Enter at least ${counted(minLength, "character")}.`;
  if (length > maxLength) return `Enter at most ${counted(maxLength, "character")}, not ${length}.`;
  return pattern === undefined || matchesPattern(value, pattern) ? undefined : `Enter a text of the form ${pattern}`;
}

/** @param {any} schema @param {unknown[]} value */
function brokenListRule({ minItems, maxItems, uniqueItems, items }, value) {
  if (value.length < minItems) return `Give at least ${counted(minItems, "item")}.`;
  if (value.length > maxItems) return `Give at most ${counted(maxItems, "item")}.`;
  const isUnique = !uniqueItems || new Set(value.map((item) => JSON.stringify(item))).size === value.length;
  if (!isUnique) return "Give each item only once.";
  const rules = value.map((item) => brokenRule(plainSchema(items, {}), item));
  const index = rules.findIndex(Boolean);
  return index < 0 ? undefined : `Item ${index + 1}: ${rules[index]}`;
}

/** @param {string} text @param {string} pattern */
function matchesPattern(text, pattern) {
  try {
    return new RegExp(pattern, "u").test(text);
  } catch {
    // The server knows patterns that a browser does not.
    return true;
  }
}

/** @param {number} count @param {string} noun */
function counted(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}
