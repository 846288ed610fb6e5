// Elements are only ever built from nodes and text, so nothing that a panel says can become markup.

/** @typedef {Record<string, string | number | boolean | null | undefined>} Attributes */
/** @typedef {Node | string | false | null | undefined} Content */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} attributes @param {Content[]} content
 */
export function html(tag, attributes = {}, ...content) {
  return fill(document.createElement(tag), attributes, content);
}

/** @param {string} tag @param {Attributes} attributes @param {Content[]} content */
export function svg(tag, attributes = {}, ...content) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, content);
}

/**
 * @template {Element} Kind
 * @param {Kind} element @param {Attributes} attributes @param {Content[]} content
 */
function fill(element, attributes, content) {
  setAttributes(element, attributes);
  for (const piece of content) if (piece) element.append(piece);
  return element;
}

/**
 * `false`, `null` and `undefined` remove an attribute.
 * @param {Element} element @param {Attributes} attributes
 */
export function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value === null || value === undefined) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? "" : String(value));
  }
}

/**
 * Leaves equal text alone, since writing it would drop a selection and make a live region speak again.
 * @param {Node} node @param {unknown} value
 */
export function setText(node, value) {
  const text = textOf(value);
  if (node.textContent !== text) node.textContent = text;
}

/** @param {unknown} value */
export function textOf(value) {
  if (value === null || value === undefined) return "";
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

/**
 * While a promise that `action` gave is pending, the button is busy and takes no click.
 * @param {Content} label @param {string} variant @param {() => unknown} action
 */
export function actionButton(label, variant, action) {
  const button = html("button", { type: "button", class: "button", "data-variant": variant }, label);
  button.addEventListener("click", () => {
    if (button.ariaBusy || button.ariaDisabled === "true") return;
    const outcome = action();
    if (!(outcome instanceof Promise)) return;
    button.ariaBusy = "true";
    outcome.finally(() => (button.ariaBusy = null));
  });
  return button;
}

/** @param {string} href @param {Content[]} content */
export function outwardLink(href, ...content) {
  const isSafe = /^(https?:\/\/|mailto:)/i.test(href);
  return html("a", { href: isSafe && href, target: "_blank", rel: "noopener noreferrer" }, ...content);
}

let lastElementId = 0;

export function newElementId() {
  return `nexus-${++lastElementId}`;
}

/**
 * Makes `nodes` the children of `parent`, with few moves. The one with the focus never moves, as it would lose it.
 * @param {Element} parent @param {ChildNode[]} nodes
 */
export function arrange(parent, nodes) {
  if (parent.firstChild) {
    const wanted = new Set(nodes);
    for (const child of [...parent.childNodes]) if (!wanted.has(child)) child.remove();
  }
  /** @type {Node | null} */
  let focused = document.activeElement;
  while (focused && focused.parentNode !== parent) focused = focused.parentNode;

  let next = parent.firstChild;
  for (const node of nodes) {
    // Whatever is stepped over here moves when its own turn comes.
    const stays = node === next || node === focused || (next !== focused && node === next?.nextSibling);
    if (stays) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}
