/** @import { Point } from "./chart-shapes.js" */
import { formatValue } from "./chart-shapes.js";
import { html, svg } from "./dom.js";
import { formatShare } from "./numbers.js";

/** Each has 3:1 contrast with the surface of either theme. */
const SLICE_COLOURS = ["#6b66ee", "#16a085", "#cf7d0a", "#e0557a", "#2e90d9", "#ac5fd6", "#808496"];

/**
 * A ring, and a legend that has every value.
 * @param {Point[]} points None is negative.
 */
export function drawPie(points) {
  const total = sumOfPoints(points);
  if (!total) return html("p", { class: "empty" }, "Nothing above zero");
  const ring = svg("svg", { viewBox: "-50 -50 100 100" });
  const legend = html("div", { class: "chart-legend" });
  let start = 0;
  pieSlices(points).forEach(([name, value], index) => {
    const swatch = html("span", { class: "chart-swatch" });
    const figures = value === null ? formatValue(value) : `${formatValue(value)} · ${formatShare(value / total)}`;
    legend.append(swatch, html("span", {}, name), html("span", { class: "number" }, figures));
    if (!value) return;
    const share = 100 * (value / total);
    // The gap tells neighbours apart without relying on their colours.
    const length = value < total ? Math.max(share - 0.6, 0.1) : share;
    const dashes = { pathLength: 100, "stroke-dasharray": `${length} ${100 - length}`, "stroke-dashoffset": -start };
    const arc = svg("circle", { class: "chart-slice", r: 38, ...dashes });
    arc.style.color = swatch.style.background = SLICE_COLOURS[index];
    ring.append(arc);
    start += share;
  });
  return html("div", { class: "chart-pie" }, ring, legend);
}

/**
 * Once the colours run out, the smallest are put together, and so are those without a value.
 * @param {Point[]} points @returns {Point[]}
 */
function pieSlices(points) {
  if (points.length <= SLICE_COLOURS.length) return points;
  const slices = points.filter(([, y]) => y !== null).sort((a, b) => Number(b[1]) - Number(a[1]));
  const missing = points.filter(([, y]) => y === null);
  /** @param {Point[]} group */
  const nameOf = (group) => (group.length === 1 ? group[0][0] : `${formatValue(group.length)} others`);
  const rest = slices.splice(SLICE_COLOURS.length - 1);
  if (rest.length) slices.push([nameOf(rest), sumOfPoints(rest)]);
  if (missing.length) slices.push([nameOf(missing), null]);
  return slices;
}

/** @param {Point[]} points */
function sumOfPoints(points) {
  return points.reduce((sum, [, y]) => sum + (y ?? 0), 0);
}
