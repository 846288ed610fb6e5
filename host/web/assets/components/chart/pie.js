/** @import { ChartData, Point } from "./data.js" */
/** @import { Plot } from "./plot.js" */
import { colourOf } from "./data.js";
import { dimOthers } from "./plot.js";
import { html, setAttributes, svg } from "../../renderer/dom.js";
import { formatNumber, formatShare } from "../../renderer/numbers.js";
import { swatch } from "../../renderer/tooltip.js";

const MOST_SLICES = 7;

/**
 * A ring, and a legend that has every value.
 * @param {ChartData} data No value is negative. @param {(point: Point) => boolean} isChosen @returns {Plot | undefined}
 */
export function drawPie(data, isChosen) {
  const [total, points] = [sumOfPoints(data.points), pieSlices(data.points)];
  if (!total) return undefined;
  const ring = svg("svg", { viewBox: "-50 -50 100 100" });
  const legend = html("div", { class: "chart-legend" });
  let start = 0;
  const middles = points.map(({ name, ys: [value] }, index) => {
    const figures = value === null ? data.write(value) : `${data.write(value)} · ${formatShare(value / total)}`;
    const entry = [
      swatch(value ? colourOf(index) : "none"),
      html("span", {}, name),
      html("span", { class: "number" }, figures),
    ];
    for (const piece of entry) piece.dataset.index = String(index);
    legend.append(...entry);
    if (!value) return start;
    const share = 100 * (value / total);
    // The gap tells neighbours apart without relying on their colours.
    const length = value < total ? Math.max(share - 0.6, 0.1) : share;
    const dashes = { pathLength: 100, "stroke-dasharray": `${length} ${100 - length}`, "stroke-dashoffset": -start };
    const arc = svg("circle", { class: "chart-slice", "data-index": index, r: 38, ...dashes });
    arc.style.color = colourOf(index);
    ring.append(arc);
    start += share;
    return start - share / 2;
  });
  dimOthers(
    ring,
    points.flatMap((point, index) => (isChosen(point) ? [index] : [])),
  );
  return {
    element: html("div", { class: "chart-pie" }, ring, legend),
    points,
    showsValues: true,
    spotAt({ clientX, clientY }) {
      const index = document.elementFromPoint(clientX, clientY)?.getAttribute("data-index");
      return index ? { index: Number(index), series: 0 } : undefined;
    },
    placeOf({ index }) {
      const [{ left, top, width, height }, angle] = [ring.getBoundingClientRect(), (middles[index] * Math.PI) / 50];
      return { x: left + width * (0.5 + 0.38 * Math.sin(angle)), y: top + height * (0.5 - 0.38 * Math.cos(angle)) };
    },
    highlight(spot) {
      for (const arc of ring.children)
        setAttributes(arc, { "data-current": arc.getAttribute("data-index") === `${spot?.index}` });
    },
  };
}

/**
 * Past a handful, the smallest are put together, and so are those without a value. Such a slice is `at` NaN.
 * @param {Point[]} points @returns {Point[]}
 */
function pieSlices(points) {
  if (points.length <= MOST_SLICES) return points;
  const slices = points.filter(({ ys }) => ys[0] !== null).sort((a, b) => Number(b.ys[0]) - Number(a.ys[0]));
  const missing = points.filter(({ ys }) => ys[0] === null);
  /** @param {Point[]} group @param {number | null} value @returns {Point} */
  const together = (group, value) =>
    group.length === 1 ? group[0] : { x: "", at: NaN, name: `${formatNumber(group.length)} others`, ys: [value] };
  const rest = slices.splice(MOST_SLICES - 1);
  if (rest.length) slices.push(together(rest, sumOfPoints(rest)));
  if (missing.length) slices.push(together(missing, null));
  return slices;
}

/** @param {Point[]} points */
function sumOfPoints(points) {
  return points.reduce((sum, { ys }) => sum + (ys[0] ?? 0), 0);
}
