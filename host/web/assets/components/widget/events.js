/** @import { ControlEvent } from "../../protocol.js" */
/** @import { Part } from "../../renderer/part.js" */

const MOST_CHARACTERS = 256 * 1024;
const MOST_DEPTH = 64;
const MOST_WAITING = 32;
const SHORTEST_GAP_MS = 50;

/**
 * Gives the function that takes what a widget emits. Events go one at a time, so a loop can fill neither the panel's
 * queue nor the page with dialogs. Of too many the oldest are dropped, as the last of a drag is the one that counts.
 * @param {Part} part
 */
export function eventQueue(part) {
  /** @type {ControlEvent[]} */
  const waiting = [];
  let isSending = false;

  async function send() {
    isSending = true;
    for (let event; (event = waiting.shift()); ) {
      if (!part.isAttached || isDisabled(part)) continue;
      part.view.prompts.fromWidgets.add(event);
      const gap = new Promise((resolve) => setTimeout(resolve, SHORTEST_GAP_MS));
      await Promise.all([part.view.fire(part, part.address(), event), gap]);
    }
    isSending = false;
  }

  return (/** @type {unknown} */ name, /** @type {unknown} */ json) => {
    if (typeof name !== "string" || !part.props.events?.includes(name.toLowerCase())) return;
    try {
      if (typeof json !== "string" || json.length > MOST_CHARACTERS) throw new Error("its value is too large");
      waiting.push({ type: name.toLowerCase(), value: readJson(json) });
    } catch (error) {
      return console.warn(`The widget's event "${name}" was dropped: ${/** @type {Error} */ (error).message}`);
    }
    if (waiting.length > MOST_WAITING) waiting.shift();
    if (!isSending) send();
  };
}

/** Like its other props, this one comes as the author wrote it. @param {Part} part */
export function isDisabled({ props }) {
  return Boolean(props.props?.disabled) && props.props?.disabled !== "false";
}

/** Refuses what the server could not parse, since that would cost the whole view its connection. @param {string} json */
function readJson(json) {
  /** @param {unknown} value @param {number} depth @returns {boolean} */
  const isFit = (value, depth) => {
    if (typeof value === "string") return !/\p{Surrogate}/u.test(value);
    if (typeof value !== "object" || !value) return true;
    return depth < MOST_DEPTH && Object.entries(value).every(([key, item]) => isFit(key, 0) && isFit(item, depth + 1));
  };
  const value = JSON.parse(json);
  if (!isFit(value, 0)) throw new Error("its value is nested too deeply, or has broken text");
  return value;
}
