/** @import { Part } from "./part.js" */

/**
 * Carries out a `$view` command. Filters and other props are the server's work, and unknown commands are ignored.
 * @param {Part} part @param {string} command @param {unknown[]} details
 */
export function runCommand(part, command, [first, second]) {
  const { drawing } = part;
  const target = drawing.control ?? drawing.element;
  switch (command) {
    case "setProp":
      return first === "value" ? drawing.setValue?.(second) : undefined;
    case "clear":
      return drawing.setValue?.("");
    case "focus":
      if (target && target.tabIndex < 0) target.tabIndex = -1;
      return target?.focus();
    case "blur":
      return target?.blur();
    case "select":
      return target instanceof HTMLInputElement || target instanceof HTMLTextAreaElement ? target.select() : undefined;
    case "scrollTo":
    case "scrollIntoView":
      return scrollPart(part, first);
    case "scrollToTop":
      return scrollPart(part, "top");
    case "scrollToBottom":
      return scrollPart(part, "bottom");
  }
}

/**
 * Scrolls inside the component if it has a scroll bar, and else brings it into sight.
 * @param {Part} part @param {unknown} position `top`, `bottom` or pixels.
 */
function scrollPart(part, position) {
  const isEnd = position === "bottom" || position === "end";
  const edge = isEnd ? part.children.at(-1) : part.children[0];
  const { element } = part.drawing;
  if (!element) {
    if (edge) scrollPart(edge, position);
  } else if (position !== undefined && element.scrollHeight > element.clientHeight) {
    element.scrollTop = isEnd ? element.scrollHeight : Number(position) || 0;
  } else {
    element.scrollIntoView({ block: isEnd ? "end" : position === undefined ? "nearest" : "start" });
  }
}
