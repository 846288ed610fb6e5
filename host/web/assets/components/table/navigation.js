// Searching and paging. The server does both, and says in the table's props where they stand.

/** @import { Part } from "../../renderer/part.js" */
import { actionButton, html, setAttributes, setText, svg } from "../../renderer/dom.js";
import { formatNumber } from "../../renderer/numbers.js";

const SEARCH_PAUSE_MS = 150;

/**
 * Gives a function that gives the field, brought up to date.
 * @param {Part} part
 */
export function searchField(part) {
  const input = html("input", { type: "search", class: "input", placeholder: "Search", enterkeyhint: "search" });
  const element = html(
    "div",
    { class: "table-search" },
    glyph("M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM10.3 10.3l3.2 3.2"),
    input,
  );
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  let pause;
  function send() {
    clearTimeout(pause);
    pause = undefined;
    if (part.isAttached) part.view.send({ type: "search", component: part.address().component, text: input.value });
  }
  input.addEventListener("input", () => {
    clearTimeout(pause);
    pause = setTimeout(send, SEARCH_PAUSE_MS);
  });
  input.addEventListener("keydown", (event) => event.key === "Enter" && !event.isComposing && send());
  return () => {
    const { label, search = "" } = part.props;
    input.ariaLabel = label ? `Search ${label}` : "Search the table";
    if (pause === undefined && document.activeElement !== input) input.value = search;
    return element;
  };
}

/**
 * Gives a function that gives the footer while there is more than one page.
 * @param {Part} part
 */
export function pager(part) {
  /** @param {string} name @param {string} path @param {boolean} forward */
  function turner(name, path, forward) {
    const turn = () => part.view.send({ type: "page", component: part.address().component, forward });
    return Object.assign(actionButton(glyph(path), "ghost", turn), { ariaLabel: name });
  }
  const [previous, next] = [turner("Previous page", "M10 3L5 8l5 5", false), turner("Next page", "M6 3l5 5-5 5", true)];
  const range = html("span", { "aria-live": "polite" });
  const element = html("div", { class: "table-pager" }, range, previous, next);
  return () => {
    const { page } = part.props;
    if (!page || (!page.number && !page.hasNext)) return [];
    const [skipped, shown] = [page.number * page.size, part.children.length];
    const rows = shown ? `${formatNumber(skipped + 1)}–${formatNumber(skipped + shown)}` : "0";
    setText(range, page.total === undefined ? rows : `${rows} of ${formatNumber(page.total)}`);
    // With `disabled`, reaching the last page would drop the focus.
    setAttributes(previous, { "aria-disabled": !page.number && "true" });
    setAttributes(next, { "aria-disabled": !page.hasNext && "true" });
    return [element];
  };
}

/** @param {string} path */
function glyph(path) {
  return svg("svg", { class: "icon", viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: path }));
}
