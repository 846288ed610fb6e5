import { describePoint } from "./chart.js";
import { formatNumber } from "./displays.js";
import { html, svg } from "./dom.js";
import { clockTime } from "./lists.js";

/** @typedef {[string, number][]} Points */

/** Near enough for the axes' font, and cheaper than measuring. */
const CHARACTER_WIDTH = 6.6;
/** Each has 3:1 contrast with the surface of either theme. */
const SLICE_COLOURS = ["#6b66ee", "#16a085", "#cf7d0a", "#e0557a", "#2e90d9", "#ac5fd6", "#808496"];
const AXIS_NUMBERS = new Intl.NumberFormat([], { notation: "compact", maximumSignificantDigits: 4 });

/**
 * A line, area or bar chart.
 * @param {string} type @param {Points} points @param {number} width @param {number} height
 */
export function drawPlot(type, points, width, height) {
  const ticks = axisTicks(
    points.map(([, y]) => y),
    height < 160 ? 2 : 4,
  );
  const [low, high] = [ticks[0], ticks[ticks.length - 1]];
  const left = 10 + CHARACTER_WIDTH * Math.max(...ticks.map((tick) => AXIS_NUMBERS.format(tick).length));
  const [top, bottom] = [8, height - 22];
  const band = (width - left) / points.length;
  /** @param {number} index */
  const xOf = (index) => left + band * (index + 0.5);
  /** @param {number} value */
  const yOf = (value) => bottom - ((value - low) / (high - low)) * (bottom - top);

  const plot = svg("svg", { width, height });
  for (const tick of ticks) {
    plot.append(
      svg("line", { class: "chart-rule", x1: left, x2: width, y1: yOf(tick), y2: yOf(tick) }),
      svg("text", { x: left - 8, y: yOf(tick) + 4, "text-anchor": "end" }, AXIS_NUMBERS.format(tick)),
    );
  }
  plot.append(...axisLabels(points, band, xOf, width, height - 4));

  if (type === "bar") {
    const thickness = Math.min(band * 0.7, 64);
    points.forEach(([, y], index) => {
      const box = {
        x: xOf(index) - thickness / 2,
        y: yOf(Math.max(y, 0)),
        width: thickness,
        height: Math.abs(yOf(y) - yOf(0)),
      };
      plot.append(svg("rect", { class: "chart-mark", rx: Math.min(3, thickness / 4), ...box }));
    });
  } else {
    const line = `M${points.map(([, y], index) => `${xOf(index).toFixed(1)} ${yOf(y).toFixed(1)}`).join("L")}`;
    if (type === "area") plot.append(svg("path", { class: "chart-area", d: `${line}V${yOf(0)}H${xOf(0)}Z` }));
    plot.append(svg("path", { class: "chart-line", d: line }));
    if (band > 16)
      plot.append(
        ...points.map(([, y], index) => svg("circle", { class: "chart-mark", cx: xOf(index), cy: yOf(y), r: 3 })),
      );
  }

  // No pointer can pick out less than a pixel.
  const stride = Math.ceil(1 / Math.max(band, 0.001));
  for (let index = 0; index < points.length; index += stride) {
    const box = { x: left + band * index, y: top, width: Math.max(band, 0) * stride, height: bottom - top };
    plot.append(svg("rect", { class: "chart-band", "data-point": describePoint(points[index]), ...box }));
  }
  return plot;
}

/**
 * Round numbers that take in zero and every value.
 * @param {number[]} values @param {number} steps
 */
function axisTicks(values, steps) {
  const low = values.reduce((a, b) => Math.min(a, b), 0);
  const high = values.reduce((a, b) => Math.max(a, b), 0) || (low ? 0 : 1);
  const rough = high / steps - low / steps;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.floor(low / step);
  return Array.from({ length: Math.ceil(high / step) - first + 1 }, (_, index) => (first + index) * step);
}

/**
 * As many as fit side by side.
 * @param {Points} points @param {number} band @param {(index: number) => number} xOf @param {number} width @param {number} y
 */
function axisLabels(points, band, xOf, width, y) {
  const longest = Math.max(...points.slice(0, 50).map(([x]) => clockTime(x).length));
  const characters = Math.min(longest, Math.max(16, Math.floor(band / CHARACTER_WIDTH) - 2));
  const stride = Math.ceil(((characters + 2) * CHARACTER_WIDTH) / Math.max(band, 0.001));
  const labels = [];
  for (let index = Math.floor((Math.min(stride, points.length) - 1) / 2); index < points.length; index += stride) {
    const whole = clockTime(points[index][0]);
    const text = whole.length > characters ? `${whole.slice(0, characters - 1)}…` : whole;
    const fits = xOf(index) + (text.length * CHARACTER_WIDTH) / 2 <= width + 8;
    if (fits) labels.push(svg("text", { x: xOf(index), y, "text-anchor": "middle" }, text));
  }
  return labels;
}

/** @param {Points} points @param {number} width @param {number} height */
export function drawPie(points, width, height) {
  const slices = pieSlices(points);
  const total = slices.reduce((sum, [, y]) => sum + y, 0);
  if (!total) return html("p", { class: "empty" }, "Nothing above zero");
  const size = Math.min(height, width * 0.45);
  const ring = svg("svg", { width: size, height: size, viewBox: "-50 -50 100 100" });
  const legend = html("div", { class: "chart-legend" });
  let start = 0;
  slices.forEach((slice, index) => {
    const share = (100 * slice[1]) / total;
    // The gap tells neighbours apart without relying on their colours.
    const length = slices.length > 1 ? Math.max(share - 0.6, 0.1) : share;
    const dashes = { pathLength: 100, "stroke-dasharray": `${length} ${100 - length}`, "stroke-dashoffset": -start };
    const arc = svg("circle", { class: "chart-slice", r: 38, "data-point": describePoint(slice), ...dashes });
    const swatch = html("span", { class: "chart-swatch" });
    arc.style.color = swatch.style.color = SLICE_COLOURS[index];
    ring.append(arc);
    legend.append(
      swatch,
      html("span", {}, slice[0]),
      html("span", { class: "number" }, `${formatNumber(slice[1])} · ${Math.round(share)}%`),
    );
    start += share;
  });
  return html("div", { class: "chart-pie" }, ring, legend);
}

/**
 * The smallest are put together once the colours run out.
 * @param {Points} points @returns {Points}
 */
function pieSlices(points) {
  const slices = points.filter(([, y]) => y > 0);
  if (slices.length <= SLICE_COLOURS.length) return slices;
  const rest = slices.sort((a, b) => b[1] - a[1]).splice(SLICE_COLOURS.length - 1);
  return [...slices, [`${rest.length} others`, rest.reduce((sum, [, y]) => sum + y, 0)]];
}
