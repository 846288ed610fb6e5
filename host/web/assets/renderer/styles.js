/** @import { Part } from "./part.js" */
/** @import { Declarations } from "./tailwind.js" */
import { edgeFor, inkFor, washFor } from "./colours.js";
import { setAttributes } from "./dom.js";
import { tailwindDeclarations } from "./tailwind.js";

/** Nothing here can load a file, take a box out of the flow, or fade text. */
const ALLOWED_PROPERTIES = new RegExp(
  "^(display|(min-|max-)?(width|height)|(margin|padding|flex|grid|align|justify|overflow|white-space|text-wrap)(-.+)?|" +
    "(row|column)-gap|order|aspect-ratio|border-.*(width|style|radius)|font-(weight|style|family|variant-numeric)|" +
    "line-height|letter-spacing|word-break|vertical-align|text-(align|transform|overflow|decoration-line))$",
);
const FOREIGN_FUNCTION = /(?<!\b(calc|min|max|clamp|repeat|minmax))\(/;
const NAMED_LENGTHS = new Map(
  Object.entries({ none: "0", xs: ".25rem", sm: ".5rem", md: "1rem", lg: "1.5rem", xl: "2rem" }),
);

/** Their colours come in pairs, and half a pair could be illegible. */
const SELF_COLOURED = new Set(["Button", "Action", "StatusBadge"]);

/**
 * Applies what every component takes: `id`, `className`, `style` and a click.
 * @param {Part} part @param {Declarations} own What its other props ask for.
 */
export function applyStyles(part, own) {
  const { element, control } = part.drawing;
  if (!element) return;
  const { id, className, style } = part.props;
  const declarations = [
    ...Object.entries(own),
    ...(className ? tailwindDeclarations(className) : []),
    ...(style ? allowedDeclarations(style) : []),
  ];
  if (element.style.length) element.style.cssText = "";
  for (const [property, value] of declarations) {
    if (value && !(property.endsWith("color") && SELF_COLOURED.has(part.type)))
      element.style.setProperty(property, value);
  }
  if (id) element.dataset.id = id;

  const isClickable = !control && part.wants("click");
  if (isClickable || element.classList.contains("clickable")) {
    element.classList.toggle("clickable", isClickable);
    // A button may not hold other controls, and a box might.
    const role = part.drawing.slot && part.type !== "Text" ? "group" : "button";
    setAttributes(element, { tabindex: isClickable && 0, role: isClickable && role });
    element.ariaDisabled = isClickable && part.props.disabled ? "true" : null;
  }
  // The keyboard must be able to reach whatever scrolls.
  if (!control && /auto|scroll/.test(element.style.overflowX + element.style.overflowY)) element.tabIndex = 0;
}

/**
 * The browser parses the text, on an element outside the page, and hands back single properties without escapes.
 * @param {string} text @returns {[string, string | undefined][]}
 */
function allowedDeclarations(text) {
  const { style } = document.createElement("div");
  style.cssText = text;
  return [...style].map((property) => [property, allowedValue(property, style.getPropertyValue(property))]);
}

/** @param {string} property @param {string} value */
function allowedValue(property, value) {
  if (property === "color") return inkFor(value);
  if (property === "background-color") return washFor(value);
  if (/^border-.*color$/.test(property)) return edgeFor(value);
  if (FOREIGN_FUNCTION.test(value)) return undefined;
  if (property === "font-size") return /\d/.test(value) ? `max(.75rem, ${value})` : value;
  return ALLOWED_PROPERTIES.test(property) ? value : undefined;
}

/**
 * A name such as `md`, a number of pixels, or up to four CSS lengths.
 * @param {string | undefined} text
 */
export function cssLength(text) {
  if (text === undefined) return undefined;
  if (/^[\d.]+$/.test(text)) return `${text}px`;
  return NAMED_LENGTHS.get(text) ?? (/^((0|[\d.]+(px|r?em|ch|vh|%))( +|$)){1,4}$/.test(text) ? text : undefined);
}
