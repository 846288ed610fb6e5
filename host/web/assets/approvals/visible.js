// Nearly all that a request says comes from strangers, and reaches the page only through `visible`.

import { html } from "../renderer/dom.js";

/** Controls, bidi marks, odd spaces, and whatever else draws nothing. */
export const UNSEEN = /((?:(?! )[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])+)/u;
export const UNSEEN_IN_LINES = /((?:(?![ \t\n]|\r\n)[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])+)/u;

/** Text, with the code point in place of each character that cannot be seen. @param {string} text */
export function visible(text, unseen = UNSEEN) {
  /** @param {string} letter */
  const named = (letter) => `U+${letter.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;
  const nodes = new DocumentFragment();
  for (const [at, piece] of text.split(unseen).entries()) {
    nodes.append(at % 2 ? html("mark", { class: "unseen" }, Array.from(piece, named).join(" ")) : piece);
  }
  return nodes;
}

/**
 * Leaves equal text alone, since writing it would make a live region speak again.
 * @param {HTMLElement} element @param {string} text @param {string} [level]
 */
export function sayVisibly(element, text, level) {
  const nodes = visible(text, UNSEEN_IN_LINES);
  if (level) element.dataset.level = level;
  if (element.textContent !== nodes.textContent) element.replaceChildren(...(text ? [nodes] : []));
}

/** @param {string} text */
export function exactCode(text) {
  return html("code", {}, visible(text));
}

/** @param {string} text */
export function exactBlock(text, unseen = UNSEEN) {
  return html("pre", { class: "exact" }, visible(text, unseen));
}

/** @param {string} diff A unified diff. */
export function diffBlock(diff) {
  const lines = diff.match(/[^\n]*\n|[^\n]+/g) ?? [];
  // Within a hunk, a line that starts with --- or +++ is a change like any other.
  const firstHunk = lines.findIndex((line) => line.startsWith("@@"));
  const block = html("pre", { class: "exact diff" });
  for (const line of lines.slice(Math.max(firstHunk, 0))) {
    const tag = line.startsWith("+") ? "ins" : line.startsWith("-") ? "del" : "span";
    block.append(html(tag, { class: line.startsWith("@@") && "hunk" }, visible(line, UNSEEN_IN_LINES)));
  }
  return block;
}
