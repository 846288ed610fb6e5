import { html } from "./dom.js";

const TOOLTIP_GAP = 12;

/** @typedef {{ name: string, value: string, colour?: string, isCurrent?: boolean }} TooltipLine */

/** The values at one place of a chart or a heatmap. Screen readers speak it as it changes. */
export class Tooltip {
  element = html("div", { class: "tooltip", "aria-live": "polite", "aria-atomic": "true" });
  #shown = "";

  /**
   * It stays inside the positioned box that holds it: beside the place if there is room, and else above it.
   * @param {{ x: number, y: number }} place In the viewport. @param {string} title @param {TooltipLine[]} lines
   */
  show(place, title, lines) {
    const { element } = this;
    const wanted = JSON.stringify([title, lines]);
    if (wanted !== this.#shown) element.replaceChildren(html("strong", {}, `${title} `), ...lines.map(drawTooltipLine));
    this.#shown = wanted;
    const box = element.parentElement?.getBoundingClientRect();
    if (!box) return;
    const [x, y, width, height] = [place.x - box.left, place.y - box.top, element.offsetWidth, element.offsetHeight];
    const beside = [x + TOOLTIP_GAP, x - TOOLTIP_GAP - width].find((left) => left >= 0 && left + width <= box.width);
    const left = beside ?? Math.max(Math.min(x - width / 2, box.width - width), 0);
    const top = beside === undefined ? y - height - TOOLTIP_GAP : y - height / 2;
    element.style.translate = `${Math.round(left)}px ${Math.round(Math.max(Math.min(top, box.height - height), 0))}px`;
  }

  hide() {
    this.#shown = "";
    this.element.replaceChildren();
  }
}

/** @param {TooltipLine} line */
function drawTooltipLine({ name, value, colour, isCurrent }) {
  const figure = html("span", { class: "number" }, `${value} `);
  return html("div", { "aria-current": isCurrent && "true" }, colour && swatch(colour), name && `${name} `, figure);
}

/** @param {string} colour */
export function swatch(colour) {
  const element = html("span", { class: "swatch" });
  element.style.background = colour;
  return element;
}
