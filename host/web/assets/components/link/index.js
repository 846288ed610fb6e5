/** @import { Drawing, Part } from "../../renderer/part.js" */
import { html, outwardLink, setAttributes, setText } from "../../renderer/dom.js";

/** @param {Part} part @returns {Drawing} */
export function Link(part) {
  const [anchor, label] = [outwardLink(""), new Text()];
  return {
    // The box around it may be stretched, and only the words are to be a link.
    element: html("span", { class: "link weight-3" }, anchor),
    slot: anchor,
    control: anchor,
    head: () => (part.props.label || !part.children.length ? [label] : []),
    update({ href = "", label: text }) {
      setText(label, text || href.replace(/^mailto:/i, ""));
      setAttributes(anchor, { href: outwardLink(href.trim()).getAttribute("href") });
    },
  };
}
