/** @import { Markup } from "../../protocol.js" */
/** @import { Drawing } from "../../renderer/part.js" */
import { html, outwardLink } from "../../renderer/dom.js";

const MARKUP_TAGS = /^(p|h[1-6]|blockquote|pre|code|ul|ol|li|em|strong|del|br|hr|table|thead|tr|th|td)$/;

/** @returns {Drawing} */
export function Markdown() {
  const element = html("div", { class: "markdown weight-12" });
  return { element, update: ({ markup = [] }) => element.replaceChildren(...markup.map(drawMarkup)) };
}

/** @param {Markup} markup @returns {Node | string} */
function drawMarkup(markup) {
  if (typeof markup === "string") return markup;
  const { tag, href = "", start, checked, children = [] } = markup;
  if (tag === "checkbox") return html("input", { type: "checkbox", disabled: true, checked, "aria-label": "Done" });
  const content = children.map(drawMarkup);
  if (tag === "a") return outwardLink(href, ...content);
  return html(/** @type {"span"} */ (MARKUP_TAGS.test(tag) ? tag : "span"), { start }, ...content);
}
