/** @import { Square } from "./layouts.js" */
/** @import { Drawing, Part } from "../../renderer/part.js" */
import { colourScale, drawGrid } from "./grid.js";
import { calendarLayout, matrixLayout } from "./layouts.js";
import { html, setAttributes, setText } from "../../renderer/dom.js";
import { numberWriter } from "../../renderer/formats.js";
import { formatNumber } from "../../renderer/numbers.js";
import { Tooltip, swatch } from "../../renderer/tooltip.js";

/** A larger map is described by its extremes. */
const MOST_SQUARES_SPOKEN = 12;

/** By column, and by row. @type {Record<string, [number, number]>} */
const HEATMAP_KEY_STEPS = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
  Home: [-1, 0],
  End: [1, 0],
};

/** @param {Part} part @returns {Drawing} */
export function Heatmap(part) {
  const [title, note, tooltip] = [html("figcaption"), html("p", { class: "hint" }), new Tooltip()];
  const canvas = html("div", { class: "heatmap-canvas", role: "img" });
  const legend = html("div", { class: "heatmap-legend", "aria-hidden": "true" });
  const element = html("figure", { class: "heatmap weight-12" }, title, canvas, legend, note, tooltip.element);
  let [layout, isCalendar, write, width] = [matrixLayout([]), false, formatNumber, 0];
  /** @type {ReturnType<typeof drawGrid> | undefined} */
  let grid;
  /** @type {Square | undefined} */
  let current;

  function draw() {
    const { squares } = layout;
    const values = squares.flatMap(({ value }) => value ?? []);
    const { low, high, colourOf } = colourScale(values);
    // The latest weeks matter most, so a calendar starts at its end and stays there until it is scrolled.
    const isAtEnd = canvas.scrollWidth - canvas.clientWidth - canvas.scrollLeft < 2;
    grid = values.length && width ? drawGrid(layout, isCalendar, width, colourOf) : undefined;
    const lack = !values.length && (part.props.squares?.length ? "No values" : "No data yet");
    canvas.replaceChildren(grid?.element ?? html("p", { class: "empty" }, lack));
    if (isCalendar && isAtEnd) canvas.scrollLeft = canvas.scrollWidth;
    const name = `${part.props.label ? `${part.props.label}, ` : ""}${isCalendar ? "calendar " : ""}heatmap`;
    setAttributes(canvas, { "aria-label": `${name}. ${lack || describeSquares(squares, write)}`, tabindex: grid && 0 });
    const steps = [0, 0.25, 0.5, 0.75, 1].map((share) => swatch(colourOf(low * (1 - share) + high * share)));
    const scale = low < high ? [html("span", {}, write(low)), ...steps] : steps.slice(-1);
    legend.replaceChildren(...(grid ? [...scale, html("span", {}, write(high))] : []));
    point(squares.find((square) => square.name === current?.name));
  }

  /** @param {Square | undefined} square */
  function point(square) {
    if (current) grid?.shapes.get(current)?.removeAttribute("data-current");
    current = square;
    const shape = square && grid?.shapes.get(square);
    if (!shape) return tooltip.hide();
    shape.setAttribute("data-current", "");
    const { left, top, width, height } = shape.getBoundingClientRect();
    const value = square.value === null ? "no value" : write(square.value);
    tooltip.show({ x: left + width / 2, y: top + height / 2 }, square.name, [{ name: "", value }]);
  }

  /** @param {Square | undefined} square */
  function reveal(square) {
    if (square) grid?.shapes.get(square)?.scrollIntoView({ block: "nearest", inline: "nearest" });
    point(square);
  }

  const firstSquare = () => layout.squares.at(isCalendar ? -1 : 0);
  new ResizeObserver(([{ contentRect }]) => {
    if (contentRect.width === width) return;
    width = contentRect.width;
    draw();
  }).observe(canvas);
  const follow = (/** @type {MouseEvent} */ event) => point(grid?.squareAt(event));
  canvas.addEventListener("pointerdown", follow);
  canvas.addEventListener("pointermove", follow);
  // A finger leaves as soon as it is lifted, which is when the person starts to read.
  canvas.addEventListener("pointerleave", ({ pointerType }) => pointerType === "mouse" && point(undefined));
  canvas.addEventListener("pointercancel", () => point(undefined));
  canvas.addEventListener("scroll", () => point(current));
  canvas.addEventListener("blur", () => point(undefined));
  canvas.addEventListener("focus", () => !current && canvas.matches(":focus-visible") && reveal(firstSquare()));
  canvas.addEventListener("keydown", (event) => {
    if (event.altKey || event.metaKey) return;
    if (event.key in HEATMAP_KEY_STEPS)
      reveal(current ? squareAfter(layout.squares, current, event.key) : firstSquare());
    else if (event.key === "Escape" && current) point(undefined);
    else return;
    event.preventDefault();
  });
  return {
    element,
    update(props) {
      const { squares = [] } = props;
      isCalendar = squares.length > 0 && squares.every(([, y]) => y === null);
      layout = isCalendar ? calendarLayout(squares) : matrixLayout(squares);
      write = numberWriter(props);
      setText(title, props.label);
      setText(note, layout.note);
      draw();
    },
  };
}

/**
 * The nearest square in the key's direction, or for Home and End the farthest. A matrix may have holes.
 * @param {Square[]} squares @param {Square} from @param {string} key
 */
function squareAfter(squares, from, key) {
  const [across, down] = HEATMAP_KEY_STEPS[key];
  const distance = (/** @type {Square} */ { column, row }) => (column - from.column) * across + (row - from.row) * down;
  const inLine = squares.filter(({ column, row }) => (across ? row === from.row : column === from.column));
  const ahead = inLine.filter((square) => distance(square) > 0).sort((a, b) => distance(a) - distance(b));
  return ahead.at(key.startsWith("Arrow") ? 0 : -1) ?? from;
}

/** @param {Square[]} squares @param {(value: number) => string} write */
function describeSquares(squares, write) {
  const valued = squares.filter(({ value }) => value !== null);
  const describe = (/** @type {Square} */ { name, value }) => `${name}: ${write(Number(value))}`;
  if (valued.length <= MOST_SQUARES_SPOKEN) return valued.map(describe).join("; ");
  const sorted = valued.toSorted((a, b) => Number(a.value) - Number(b.value));
  return [
    `${formatNumber(valued.length)} values, from ${valued[0].name} to ${valued[valued.length - 1].name}`,
    `Lowest, ${describe(sorted[0])}`,
    `Highest, ${describe(sorted[sorted.length - 1])}`,
    "The arrow keys lead to each",
  ].join(". ");
}
