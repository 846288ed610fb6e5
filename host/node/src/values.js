// Turns the app's values into what the host takes.

import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { inspect } from "node:util";

/**
 * JSON, except that a value which would arrive as another is refused.
 * @param {unknown} message
 */
export function toLine(message) {
  const checked = JSON.stringify(message, function (key, value) {
    if (!isKept(this[key], value)) throw new TypeError(`\`${key}\` is ${inspect(this[key], { depth: 0 })}, which JSON does not have`);
    return value;
  });
  return `${checked}\n`;
}

/**
 * @param {unknown} given
 * @param {unknown} value What its `toJSON` has made of it.
 */
function isKept(given, value) {
  if (typeof value === "number") return Number.isFinite(value);
  if (value === null) return given === null;
  if (typeof value !== "object") return typeof value !== "function" && typeof value !== "symbol";
  return !ArrayBuffer.isView(given) && (Array.isArray(value) || Object.prototype.toString.call(value) === "[object Object]");
}

/** @param {import("./types.js").Path} path */
export const absolute = (path) => (path instanceof URL ? fileURLToPath(path) : resolve(path));

/** @param {string | Uint8Array} content */
export const toBase64 = (content) => Buffer.from(content).toString("base64");
