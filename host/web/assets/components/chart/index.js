/** @import { Point } from "./data.js" */
/** @import { Plot, Spot } from "./plot.js" */
/** @import { Part, Drawing } from "../../renderer/part.js" */
import { colourOf, describeChart, hasValues, readChart } from "./data.js";
import { drawPie } from "./pie.js";
import { drawPlot } from "./plot.js";
import { html, setAttributes, setText, textOf } from "../../renderer/dom.js";
import { Tooltip, swatch } from "../../renderer/tooltip.js";
import { reportFailure } from "../../renderer/view.js";

/** By point, and by series. @type {Record<string, [number, number]>} */
const CHART_KEY_STEPS = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  Home: [-Infinity, 0],
  End: [Infinity, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

/** @param {Part} part @returns {Drawing} */
export function Chart(part) {
  const [title, name, value, note] = [html("span"), html("span"), html("span"), html("p", { class: "hint" })];
  const readout = html("span", { class: "chart-readout", "aria-hidden": "true" }, name, value);
  const [canvas, key] = [html("div", { class: "chart-canvas", role: "img" }), html("div", { class: "chart-key" })];
  const [caption, tooltip] = [html("figcaption", {}, title, readout), new Tooltip()];
  const element = html("figure", { class: "chart weight-6" }, caption, canvas, key, note, tooltip.element);
  let data = readChart({});
  /** @type {Plot | undefined} */
  let plot;
  /** @type {Spot | undefined} */
  let spot;
  // A plot is drawn in pixels, not scaled, so that its text has the same size at any width.
  let width = 0;
  const isPressable = () => !part.props.disabled && (Boolean(part.props.bind) || part.wants("pointclick"));
  /** @param {Point} point */
  const isChosen = ({ x }) => Boolean(part.props.bind) && x !== "" && textOf(part.props.value) === String(x);

  function draw() {
    const { props } = part;
    const { type, points, series } = data;
    const height = Math.min(Math.max(parseFloat(props.height) || 300, 60), 2000);
    if (!hasValues(points)) plot = undefined;
    else if (type === "pie") plot = drawPie(data, isChosen);
    else plot = width ? drawPlot(data, props, width, height, isChosen) : undefined;
    const lack = hasValues(points)
      ? type === "pie" && "Nothing above zero"
      : points.length
        ? "No values"
        : "No data yet";
    canvas.replaceChildren(plot?.element ?? html("p", { class: "empty" }, lack));
    canvas.style.setProperty("--height", `${height}px`);
    setAttributes(canvas, {
      "aria-label": describeChart(data, props.label),
      "aria-description": isPressable() && "The arrow keys lead to a point, and Enter chooses it.",
      "data-pressable": isPressable(),
      tabindex: plot && 0,
    });
    const keyed = series.length > 1 ? series : [];
    key.replaceChildren(...keyed.map((text, index) => html("span", {}, swatch(colourOf(index)), text)));
    // Where the plot has no room for its values, the latest is still worth having in sight.
    const last = plot && !plot.showsValues && !keyed.length && type !== "scatter" ? points.at(-1) : undefined;
    setText(name, last?.name);
    setText(value, last && `: ${data.write(last.ys[0])}`);
    setText(title, props.label);
    setText(note, data.note);
    point(spot);
  }

  /** @param {Spot | undefined} wanted It may lie past the ends. */
  function point(wanted) {
    spot = plot && wanted && { index: clamp(wanted.index, plot.points), series: clamp(wanted.series, data.series) };
    plot?.highlight(spot);
    if (!plot || !spot) return tooltip.hide();
    const [current, isSeveral] = [plot.points[spot.index], data.series.length > 1];
    const lines = data.series.map((text, index) => ({
      name: isSeveral ? text : "",
      value: data.write(current.ys[index]),
      colour: isSeveral ? colourOf(index) : undefined,
      isCurrent: isSeveral && index === spot?.series,
    }));
    const sum = current.ys.reduce((/** @type {number} */ total, y) => total + (y ?? 0), 0);
    const total = data.isStacked && isSeveral ? [{ name: "Total", value: data.write(sum), colour: "none" }] : [];
    const shown = data.type === "scatter" ? [lines[spot.series]] : [...lines, ...total];
    tooltip.show(plot.placeOf(spot), `${current.name}${isChosen(current) ? " (chosen)" : ""}`, shown);
  }

  function press() {
    const current = spot && plot?.points[spot.index];
    if (!spot || !current || Number.isNaN(current.at) || !isPressable()) return;
    const [{ view }, { x, ys }] = [part, current];
    const at = view.gestures.addressOf(part);
    view.sendDraft();
    if (part.props.bind)
      view.operations.request({ type: "input", at, value: isChosen(current) ? null : x }).then(reportFailure);
    const value = { x, y: ys[spot.series], series: data.series[spot.series] };
    if (part.wants("pointclick")) view.fire(part, at, { type: "pointclick", value });
  }

  new ResizeObserver(([{ contentRect }]) => {
    if (contentRect.width === width) return;
    width = contentRect.width;
    draw();
  }).observe(canvas);
  const follow = (/** @type {MouseEvent} */ event) => point(plot?.spotAt(event));
  canvas.addEventListener("pointerdown", (event) => {
    follow(event);
    // A patch redraws the shape that was pressed, and the click would go with it.
    if (event.pointerType === "mouse" && isPressable()) canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", follow);
  canvas.addEventListener("click", press);
  // A finger leaves as soon as it is lifted, which is when the person starts to read.
  canvas.addEventListener("pointerleave", ({ pointerType }) => pointerType === "mouse" && point(undefined));
  canvas.addEventListener("pointercancel", () => point(undefined));
  canvas.addEventListener("blur", () => point(undefined));
  canvas.addEventListener("focus", () => {
    const chosen = plot?.points.findIndex(isChosen) ?? -1;
    if (!spot && canvas.matches(":focus-visible")) point({ index: chosen < 0 ? Infinity : chosen, series: 0 });
  });
  canvas.addEventListener("keydown", (event) => {
    if (event.altKey || event.metaKey || !plot) return;
    const [along, across] = CHART_KEY_STEPS[event.key] ?? [];
    const { index, series } = spot ?? { index: plot.points.length - 1, series: 0 };
    if (along || (across && data.series.length > 1)) point({ index: index + along, series: series + across });
    else if ((event.key === "Enter" || event.key === " ") && isPressable()) void (event.repeat || press());
    else if (event.key === "Escape" && spot) point(undefined);
    else return;
    event.preventDefault();
  });
  return {
    element,
    update(props) {
      data = readChart(props);
      draw();
    },
  };
}

/** @param {number} index @param {unknown[]} list */
function clamp(index, list) {
  return Math.max(Math.min(index, list.length - 1), 0);
}
