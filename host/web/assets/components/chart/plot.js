/** @import { Props } from "../../protocol.js" */
/** @import { ChartData, Point } from "./data.js" */
/** @import { Mark } from "./marks.js" */
import { tickTexts, widthOfTexts, xAxis } from "./axes.js";
import { colourOf } from "./data.js";
import { drawBars, drawDots, drawLines, extentsOf } from "./marks.js";
import { numberTicks } from "./ticks.js";
import { setAttributes, svg } from "../../renderer/dom.js";

/** @typedef {{ index: number, series: number }} Spot One value of a chart. */

/**
 * @typedef {object} Plot
 * @property {Element} element
 * @property {Point[]} points Those that its spots count.
 * @property {boolean} showsValues Whether each value is written out.
 * @property {(event: MouseEvent) => Spot | undefined} spotAt
 * @property {(spot: Spot) => { x: number, y: number }} placeOf In the viewport.
 * @property {(spot: Spot | undefined) => void} highlight
 */

const VALUE_HEIGHT = 16;
const WIDEST_BAR = 64;
/** How far from a dot of a scatter chart the pointer may be. */
const DOT_REACH = 40;

/**
 * Any chart but a pie.
 * @param {ChartData} data @param {Props} format @param {number} width @param {number} height
 * @param {(point: Point) => boolean} isChosen @returns {Plot}
 */
export function drawPlot(data, format, width, height, isChosen) {
  const { type, series, points, isStacked, write } = data;
  const extents = extentsOf(data);
  const present = extents.flat().filter(({ value }) => value !== null);
  // Lengths must start at zero. The places of dots need not.
  const ticks = numberTicks([...(type === "scatter" ? [] : [0]), ...present.map(({ to }) => to)], height < 160 ? 2 : 4);
  const [low, high, texts] = [ticks[0], ticks[ticks.length - 1], tickTexts(ticks, format)];
  const left = 10 + widthOfTexts(texts);
  const { xs, band, labels } = xAxis(data, left, width);
  const abreast = type === "bar" && !isStacked ? series.length : 1;
  const barWidth = Math.max(Math.min((band * (abreast > 1 ? 0.8 : 0.7)) / abreast, WIDEST_BAR), 1);
  const showsValues =
    series.length === 1 &&
    type !== "scatter" &&
    band > 16 &&
    widthOfTexts(present.map(({ value }) => write(value))) + 4 <= band;
  const room = showsValues ? VALUE_HEIGHT : 0;
  const [top, bottom] = [Math.max(room, 8), height - 22 - (low < 0 ? room : 0)];
  const yOf = (/** @type {number} */ value) =>
    bottom - ((value / 2 - low / 2) / (high / 2 - low / 2) || 0) * (bottom - top);
  /** @type {Mark[][]} */
  const marks = extents.map((own, number) => {
    const shift = abreast > 1 ? (number - (abreast - 1) / 2) * barWidth : 0;
    return own.map(({ value, from, to }, index) => ({
      index,
      value,
      x: xs[index] + shift,
      y: yOf(to),
      base: yOf(from),
    }));
  });

  const element = svg("svg", { width, height, "data-type": type });
  ticks.forEach((tick, index) => {
    element.append(
      svg("line", {
        class: "chart-rule",
        "data-zero": tick === 0 && low < 0,
        x1: left,
        x2: width,
        y1: yOf(tick),
        y2: yOf(tick),
      }),
      svg("text", { class: "chart-tick", x: left - 8, y: yOf(tick) + 4 }, texts[index]),
    );
  });
  /** @param {string} name @param {number} index */
  const drawColumn = (name, index) => {
    const thickness = type === "bar" ? Math.max(Math.min(band, barWidth * abreast + 24), 2) : 1.5;
    return svg("rect", { class: name, x: xs[index] - thickness / 2, y: top, width: thickness, height: bottom - top });
  };
  const layers = marks.map((own, number) => {
    if (type === "bar") return inColour(number, drawBars(own, barWidth, isStacked));
    if (type === "scatter") return inColour(number, drawDots(own, points.length > 200 ? 2.5 : 4));
    return inColour(number, drawLines(own, data, band > 16 && !isStacked));
  });
  const [behind, ahead] = [svg("g"), svg("g")];
  const chosen = points.flatMap((point, index) => (isChosen(point) ? [index] : []));
  element.append(
    behind,
    ...chosen.slice(0, 1).map((index) => drawColumn("chart-chosen", index)),
    ...labels.map(({ x, text }) => svg("text", { class: "chart-name", x, y: height - 4 }, text)),
    ...layers,
    ahead,
    ...(showsValues ? marks[0].flatMap((mark) => drawValue(mark, write)) : []),
  );
  dimOthers(element, chosen);

  return {
    element,
    points,
    showsValues,
    spotAt({ clientX, clientY }) {
      const box = element.getBoundingClientRect();
      return nearestSpot(type, marks, xs, clientX - box.left, clientY - box.top);
    },
    placeOf({ index, series: number }) {
      const [box, { value, x, y }] = [element.getBoundingClientRect(), marks[number][index]];
      return { x: box.left + x, y: box.top + (value === null ? (top + bottom) / 2 : y) };
    },
    highlight(spot) {
      behind.replaceChildren(spot && type !== "scatter" ? drawColumn("chart-cursor", spot.index) : "");
      const mark = spot && marks[spot.series][spot.index];
      const ring = spot && mark && mark.value !== null && type !== "bar";
      ahead.replaceChildren(
        ring ? inColour(spot.series, [svg("circle", { class: "chart-ring", cx: mark.x, cy: mark.y, r: 5 })]) : "",
      );
    },
  };
}

/** @param {Element} element @param {number[]} chosen The indices of the points that a `bind` names. */
export function dimOthers(element, chosen) {
  if (!chosen.length) return;
  const kept = new Set(chosen.map(String));
  for (const mark of element.querySelectorAll("[data-index]")) {
    setAttributes(mark, { "data-dimmed": !kept.has(mark.getAttribute("data-index") ?? "") });
  }
}

/** @param {number} series @param {SVGElement[]} shapes */
function inColour(series, shapes) {
  const group = svg("g", { class: "chart-series" }, ...shapes);
  group.style.color = colourOf(series);
  return group;
}

/** @param {Mark} mark @param {ChartData["write"]} write */
function drawValue({ x, y, value }, write) {
  return value === null ? [] : [svg("text", { class: "chart-value", x, y: value < 0 ? y + 14 : y - 7 }, write(value))];
}

/**
 * The nearest dot of a scatter chart. In the others, the nearest x, and then the nearest series there.
 * @param {string} type @param {Mark[][]} marks @param {number[]} xs @param {number} x @param {number} y
 */
function nearestSpot(type, marks, xs, x, y) {
  const index = xs.reduce((best, own, index) => (Math.abs(own - x) < Math.abs(xs[best] - x) ? index : best), 0);
  /** @type {Spot | undefined} */
  let spot = type === "scatter" ? undefined : { index, series: 0 };
  let least = type === "scatter" ? DOT_REACH : Infinity;
  marks.forEach((own, series) => {
    for (const mark of type === "scatter" ? own : [own[index]]) {
      const hasBody = type === "bar" || type === "area";
      const outside = Math.max(Math.min(mark.y, mark.base) - y, y - Math.max(mark.y, mark.base), 0);
      const vertical = hasBody ? outside + Math.abs(mark.y - y) / 1000 : mark.y - y;
      // Above a group of bars, it is the one straight below.
      const distance = Math.hypot((mark.x - x) * (type === "bar" ? 1000 : 1), vertical);
      if (mark.value !== null && distance < least) [spot, least] = [{ index: mark.index, series }, distance];
    }
  });
  return spot;
}
