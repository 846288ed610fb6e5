/** @import { Plot, Point } from "./chart-shapes.js" */
/** @import { Part, Widget } from "./part.js" */
import { drawPie } from "./chart-pie.js";
import { drawPlot, formatValue } from "./chart-shapes.js";
import { html, setAttributes, setText } from "./dom.js";
import { clockTime } from "./lists.js";
import { formatIdentifier, withoutNoise } from "./numbers.js";

/** A longer series is described by its ends and extremes. */
const MOST_POINTS_SPOKEN = 12;

/** @type {Record<string, number>} */
const CHART_KEY_STEPS = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity };

/** @param {Part} part @returns {Widget} */
export function chartWidget(part) {
  const [title, name, value, note] = [html("span"), html("span"), html("span"), html("p", { class: "hint" })];
  const readout = html("span", { class: "chart-readout", "aria-hidden": "true" }, name, value);
  const canvas = html("div", { class: "chart-canvas", role: "img" });
  const element = html("figure", { class: "chart weight-6" }, html("figcaption", {}, title, readout), canvas, note);
  /** @type {Point[]} */
  let points = [];
  /** @type {Plot | undefined} */
  let plot;
  /** @type {number | undefined} */
  let chosen;
  // A plot is drawn in pixels, not scaled, so that its text has the same size at any width.
  let width = 0;

  function draw() {
    const { type: wanted = "line", label } = part.props;
    const height = Math.min(Math.max(parseFloat(part.props.height) || 300, 60), 2000);
    const type = wanted === "pie" && points.some(([, y]) => y !== null && y < 0) ? "bar" : wanted;
    const hasValues = points.some(([, y]) => y !== null);
    plot = hasValues && type !== "pie" && width ? drawPlot(type, points, width, height) : undefined;
    setText(title, label);
    setText(note, type === wanted ? "" : "Shown as bars, because a pie cannot show negative values.");
    setAttributes(canvas, { "aria-label": describeChart(type, label, points), tabindex: plot && 0 });
    canvas.style.setProperty("--height", `${height}px`);
    if (!hasValues) canvas.replaceChildren(html("p", { class: "empty" }, points.length ? "No values" : "No data yet"));
    else canvas.replaceChildren(type === "pie" ? drawPie(points) : (plot?.element ?? ""));
    choose(chosen);
  }

  /**
   * Reads out a point. With none chosen that is the last, unless the plot has room to show every value.
   * @param {number | undefined} index
   */
  function choose(index) {
    chosen = index === undefined ? index : Math.max(Math.min(index, points.length - 1), 0);
    plot?.highlight(chosen);
    const point = plot && points[chosen ?? (plot.showsValues ? -1 : points.length - 1)];
    setText(name, point && point[0]);
    setText(value, point && `: ${formatValue(point[1])}`);
  }

  new ResizeObserver(([{ contentRect }]) => {
    if (contentRect.width === width) return;
    width = contentRect.width;
    draw();
  }).observe(canvas);
  /** @param {PointerEvent} event */
  const follow = ({ clientX }) => choose(plot?.indexAt(clientX - canvas.getBoundingClientRect().left));
  canvas.addEventListener("pointerdown", follow);
  canvas.addEventListener("pointermove", follow);
  // A finger leaves as soon as it is lifted, which is when the person starts to read.
  canvas.addEventListener("pointerleave", ({ pointerType }) => pointerType === "mouse" && choose(undefined));
  canvas.addEventListener("blur", () => choose(undefined));
  canvas.addEventListener("keydown", (event) => {
    if (!(event.key in CHART_KEY_STEPS) || event.altKey || event.metaKey) return;
    event.preventDefault();
    choose((chosen ?? points.length - 1) + CHART_KEY_STEPS[event.key]);
  });
  return {
    element,
    update(props) {
      points = (props.points ?? []).map(([x, y]) => [pointName(x), y === null ? y : withoutNoise(y)]);
      draw();
    },
  };
}

/** @param {string | number} x */
function pointName(x) {
  const text = clockTime(x);
  return typeof x === "number" && text === String(x) ? formatIdentifier(x) : text;
}

/** @param {string} type @param {string | undefined} label @param {Point[]} points */
function describeChart(type, label, points) {
  const name = `${label ? `${label}, ` : ""}${type} chart`;
  /** @param {Point} point */
  const describe = ([x, y]) => `${x}: ${formatValue(y)}`;
  const sorted = points.filter(([, y]) => y !== null).sort((a, b) => Number(a[1]) - Number(b[1]));
  if (!sorted.length) return `${name}: ${points.length ? "no values" : "no data yet"}`;
  if (points.length <= MOST_POINTS_SPOKEN) return `${name}. ${points.map(describe).join("; ")}`;
  const notable = {
    First: points[0],
    Last: points[points.length - 1],
    Lowest: sorted[0],
    Highest: sorted[sorted.length - 1],
  };
  const sentences = Object.entries(notable).map(([role, point]) => `${role}, ${describe(point)}`);
  return [`${name} of ${points.length} points`, ...sentences].join(". ");
}
