/** @import { Part, Widget } from "./part.js" */
import { drawPie, drawPlot } from "./chart-shapes.js";
import { formatNumber } from "./displays.js";
import { html, setText } from "./dom.js";
import { clockTime } from "./lists.js";

/** A longer series is described by its ends and extremes. */
const MOST_POINTS_SPOKEN = 12;

/** @param {Part} part @returns {Widget} */
export function chartWidget(part) {
  const [title, readout] = [html("span"), html("span", { class: "chart-readout", "aria-hidden": "true" })];
  const canvas = html("div", { class: "chart-canvas", role: "img" });
  const element = html("figure", { class: "chart weight-6" }, html("figcaption", {}, title, readout), canvas);
  // It is drawn in pixels, not scaled, so that its text has the same size at any width.
  let width = 0;

  function draw() {
    const { type = "line", points = [], label } = part.props;
    const height = Math.min(Math.max(parseFloat(part.props.height) || 300, 60), 2000);
    setText(title, label);
    canvas.style.height = `${height}px`;
    canvas.ariaLabel = describeChart(type, label, points);
    if (!points.length) canvas.replaceChildren(html("p", { class: "empty" }, "No data yet"));
    else if (width)
      canvas.replaceChildren(type === "pie" ? drawPie(points, width, height) : drawPlot(type, points, width, height));
  }

  new ResizeObserver(([{ contentRect }]) => {
    if (contentRect.width === width) return;
    width = contentRect.width;
    draw();
  }).observe(canvas);
  canvas.addEventListener("pointerover", ({ target }) =>
    setText(readout, target instanceof SVGElement ? target.dataset.point : ""),
  );
  canvas.addEventListener("pointerleave", () => setText(readout, ""));
  return { element, update: draw };
}

/** @param {string} type @param {string | undefined} label @param {[string, number][]} points */
function describeChart(type, label, points) {
  const name = `${label ? `${label}, ` : ""}${type} chart`;
  if (!points.length) return `${name}: no data yet`;
  if (points.length <= MOST_POINTS_SPOKEN) return `${name}. ${points.map(describePoint).join("; ")}`;
  const sorted = points.toSorted((a, b) => a[1] - b[1]);
  const notable = {
    First: points[0],
    Last: points[points.length - 1],
    Lowest: sorted[0],
    Highest: sorted[sorted.length - 1],
  };
  const sentences = Object.entries(notable).map(([role, point]) => `${role}, ${describePoint(point)}`);
  return [`${name} of ${points.length} points`, ...sentences].join(". ");
}

/** @param {[string, number]} point */
export function describePoint([x, y]) {
  return `${clockTime(x)}: ${formatNumber(y)}`;
}
