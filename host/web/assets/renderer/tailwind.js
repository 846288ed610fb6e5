// The Tailwind classes that are honoured, as CSS. Class names never reach the DOM, so a panel cannot borrow the page's.

import { edgeFor, inkFor, washFor } from "./colours.js";

/** @typedef {Record<string, string | undefined>} Declarations */

/** @param {string} pairs */
function lookupTable(pairs) {
  return new Map(pairs.split(" ").map((pair) => /** @type {[string, string]} */ (pair.split("="))));
}

export const FONT_SIZES = lookupTable(
  "xs=.75rem sm=.875rem small=.875rem base=1rem md=1rem medium=1rem lg=1.125rem large=1.25rem xl=1.25rem " +
    "2xl=1.5rem 3xl=1.875rem 4xl=2.25rem 5xl=3rem 6xl=3.75rem 7xl=4.5rem 8xl=6rem 9xl=8rem",
);
export const FONT_WEIGHTS = lookupTable(
  "light=300 normal=400 medium=500 semibold=600 bold=700 extrabold=800 black=900",
);
const NAMED_SIZES = lookupTable(
  "auto=auto px=1px full=100% fit=fit-content min=min-content max=max-content none=none prose=65ch xs=20rem sm=24rem " +
    "md=28rem lg=32rem xl=36rem 2xl=42rem 3xl=48rem 4xl=56rem 5xl=64rem 6xl=72rem 7xl=80rem",
);
const RADII = lookupTable("none=0 sm=.125rem md=.375rem lg=.5rem xl=.75rem 2xl=1rem 3xl=1.5rem full=9999px");
const LEADINGS = lookupTable("none=1 tight=1.25 snug=1.375 normal=1.5 relaxed=1.625 loose=2");
const SIDES = lookupTable("= x=-inline y=-block t=-top r=-right b=-bottom l=-left s=-inline-start e=-inline-end");

const BREAKPOINTS = new Map(
  Object.entries({ sm: 640, md: 768, lg: 1024, xl: 1280, "2xl": 1536 }).map(([name, width]) => [
    name,
    { width, query: matchMedia(`(min-width: ${width}px)`) },
  ]),
);

/** @type {[RegExp, (...groups: string[]) => Declarations][]} */
const UTILITIES = [
  [/^(flex|inline-flex)$/, (display) => ({ display, "flex-direction": "row" })],
  [/^(grid|block|inline-block|inline)$/, (display) => ({ display })],
  [/^hidden$/, () => ({ display: "none" })],
  [
    /^flex-(row|col)(-reverse)?$/,
    (axis, reverse = "") => ({ "flex-direction": (axis === "col" ? "column" : axis) + reverse }),
  ],
  [/^flex-(wrap|nowrap)$/, (wrap) => ({ "flex-wrap": wrap })],
  [/^flex-(1|auto|none|initial)$/, (flex) => ({ flex })],
  [/^(?:flex-)?(grow|shrink)(-0)?$/, (way, zero) => ({ [`flex-${way}`]: zero ? "0" : "1" })],
  [
    /^grid-cols-(\d\d?)$/,
    (count) => ({ display: "grid", "grid-template-columns": `repeat(${count}, minmax(0, 1fr))` }),
  ],
  [
    /^(col|row)-span-(\d\d?|full)$/,
    (axis, span) => ({ [axis === "col" ? "grid-column" : "grid-row"]: span === "full" ? "1 / -1" : `span ${span}` }),
  ],
  [/^items-(\w+)$/, (where) => ({ "align-items": where })],
  [/^self-(\w+)$/, (where) => ({ "align-self": where })],
  [
    /^justify-(\w+)$/,
    (where) => ({ "justify-content": /between|around|evenly/.test(where) ? `space-${where}` : where }),
  ],
  [/^gap-([^-]+)$/, (size) => ({ gap: tailwindSize(size) })],
  [/^(?:gap|space)-([xy])-(.+)$/, (axis, size) => ({ [axis === "x" ? "column-gap" : "row-gap"]: tailwindSize(size) })],
  [
    /^([pm])([xytrblse]?)-(.+)$/,
    (kind, side, size) => ({ [(kind === "p" ? "padding" : "margin") + SIDES.get(side)]: tailwindSize(size) }),
  ],
  [
    /^(min-|max-)?([wh])-(.+)$/,
    (bound = "", axis, size) => ({ [bound + (axis === "w" ? "width" : "height")]: tailwindSize(size) }),
  ],
  [/^overflow(-[xy])?-(auto|hidden|scroll|visible)$/, (axis = "", mode) => ({ [`overflow${axis}`]: mode })],
  [/^text-(left|center|right|justify)$/, (where) => ({ "text-align": where })],
  [/^text-(.+)$/, (name) => (FONT_SIZES.has(name) ? { "font-size": FONT_SIZES.get(name) } : { color: inkFor(name) })],
  [/^font-mono$/, () => ({ "font-family": "var(--mono)" })],
  [/^font-(\w+)$/, (weight) => ({ "font-weight": FONT_WEIGHTS.get(weight) })],
  [/^leading-(\w+)$/, (name) => ({ "line-height": LEADINGS.get(name) })],
  [/^tracking-wide(?:r|st)?$/, () => ({ "letter-spacing": ".04em" })],
  [/^italic$/, () => ({ "font-style": "italic" })],
  [/^(underline|line-through)$/, (line) => ({ "text-decoration-line": line })],
  [/^(uppercase|lowercase|capitalize)$/, (transform) => ({ "text-transform": transform })],
  [/^whitespace-([\w-]+)$/, (mode) => ({ "white-space": mode })],
  [/^truncate$/, () => ({ overflow: "hidden", "text-overflow": "ellipsis", "white-space": "nowrap" })],
  [/^rounded(?:-(\w+))?$/, (size) => ({ "border-radius": size ? RADII.get(size) : ".25rem" })],
  [
    /^border(?:-([xytrbl]))?(?:-(\d))?$/,
    (side = "", width = "1") => ({ [`border${SIDES.get(side)}`]: `${width}px solid var(--edge, var(--line))` }),
  ],
  [/^border-(.+)$/, (colour) => ({ "--edge": edgeFor(colour) })],
  [/^(?:bg|from)-(.+)$/, (colour) => ({ "background-color": colour === "white" ? "var(--surface)" : washFor(colour) })],
  [/^shadow(?:-(?:sm|md|lg|xl))?$/, () => ({ "box-shadow": "var(--shadow)" })],
];

/** @param {string} size */
function tailwindSize(size) {
  const [, top, bottom] = /^(\d+)\/(\d+)$/.exec(size) ?? [];
  if (top) return `${(100 * Number(top)) / Number(bottom)}%`;
  if (/^[\d.]+$/.test(size)) return `${Number(size) / 4}rem`;
  return NAMED_SIZES.get(size) ?? /^\[([\d.]+(?:px|r?em|ch|%))\]$/.exec(size)?.[1];
}

/**
 * The CSS of these classes at the window's present width, in the order to apply it.
 * @param {string} className
 */
export function tailwindDeclarations(className) {
  const active = className.split(/\s+/).flatMap((name) => {
    const [utility, ...variants] = name.split(":").reverse();
    const breakpoint = BREAKPOINTS.get(variants.join(":"));
    if (variants.length && !breakpoint?.query.matches) return [];
    const rank = UTILITIES.findIndex(([pattern]) => pattern.test(utility));
    return rank < 0 ? [] : [{ utility, rank, width: breakpoint?.width ?? 0, reach: utility.indexOf("-") }];
  });
  // As in Tailwind, the order of the names does not count: `px-2` wins over `p-4`, and `flex-col` over `flex`.
  active.sort((a, b) => a.width - b.width || a.rank - b.rank || a.reach - b.reach);
  return active.flatMap(({ utility, rank }) => {
    const [pattern, declare] = UTILITIES[rank];
    return Object.entries(declare(...(pattern.exec(utility) ?? []).slice(1)));
  });
}

/** @param {() => void} listener */
export function onBreakpoint(listener) {
  for (const { query } of BREAKPOINTS.values()) query.addEventListener("change", listener);
}
