import { html } from "../../renderer/dom.js";

const INKS = ["muted", "accent", "red", "amber", "green", "blue", "purple"];
const COLOURS = ["page", "surface", "line", "control-line", "text", "fill", ...INKS, ...INKS.map((ink) => `${ink}-wash`)];
const OTHER_VARIABLES = ["radius", "control-height", "mono", "shadow"];

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
/** @type {Set<() => void>} */
const watchers = new Set();
/** @type {Record<string, string> | undefined} */
let theme;

function changed() {
  theme = undefined;
  for (const watcher of watchers) watcher();
}
systemIsDark.addEventListener("change", changed);
new MutationObserver(changed).observe(document.documentElement, { attributeFilter: ["data-theme"] });

/** Gives the function that ends it. @param {() => void} watcher */
export function watchTheme(watcher) {
  watchers.add(watcher);
  return () => watchers.delete(watcher);
}

/** CSS for the root of a widget's document. */
export function currentTheme() {
  return (theme ??= readTheme());
}

/** Colours are resolved, since a canvas does not understand `light-dark()`. */
function readTheme() {
  const probe = document.body.appendChild(html("span", { hidden: true }));
  const style = getComputedStyle(probe);
  /** @type {Record<string, string>} */
  const read = {
    "color-scheme": document.documentElement.dataset.theme ?? (systemIsDark.matches ? "dark" : "light"),
    "--font": style.fontFamily,
  };
  for (const name of OTHER_VARIABLES) read[`--${name}`] = style.getPropertyValue(`--${name}`);
  for (const name of COLOURS) {
    probe.style.color = `var(--${name})`;
    read[`--${name}`] = style.color;
  }
  probe.remove();
  return read;
}
