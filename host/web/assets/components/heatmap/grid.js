/** @import { Layout, Square } from "./layouts.js" */
import { svg } from "../../renderer/dom.js";

/** Near enough for the labels' font, and cheaper than measuring. */
const CHARACTER_WIDTH = 6.6;
const LONGEST_LABEL = 16;
const HEAD_HEIGHT = 18;
/** With less room than this for each column, the grid scrolls. */
const NARROWEST_COLUMN = 11;

/**
 * Zero is palest. Values above it deepen to one colour, and those below it to another.
 * @param {number[]} values
 */
export function colourScale(values) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const [start, end] =
    low < 0 && high > 0 ? [0, Math.max(high, -low)] : [Math.abs(low), Math.abs(high)].sort((a, b) => a - b);
  /** @param {number} value */
  const colourOf = (value) => {
    const strength = value ? 14 + 86 * (end > start ? (Math.abs(value) - start) / (end - start) : 0.7) : 0;
    return `color-mix(in oklab, var(${value < 0 ? "--below" : "--above"}) ${Math.round(strength)}%, var(--muted-wash))`;
  };
  return { low, high, colourOf };
}

/**
 * @param {Layout} layout @param {boolean} isCalendar @param {number} room In pixels.
 * @param {(value: number) => string} colourOf
 */
export function drawGrid({ columns, rows, squares }, isCalendar, room, colourOf) {
  const [heads, sides] = [columns.map(shortened), rows.map(shortened)];
  const left = widthOf(sides) + 12;
  const width = Math.min(Math.max((room - left) / columns.length, NARROWEST_COLUMN), isCalendar ? 28 : 160);
  const height = isCalendar ? width : Math.min(Math.max(width, 16), 32);
  const gap = width < 16 ? 2 : 3;
  const element = svg("svg", {
    width: Math.floor(left + width * columns.length),
    height: HEAD_HEIGHT + height * rows.length,
  });
  const stride = isCalendar ? 1 : Math.ceil((widthOf(heads) + 4) / width);
  heads.forEach((text, column) => {
    const x = left + width * column + (isCalendar ? 0 : (width - gap) / 2);
    const fits = x + widthOf([text]) / (isCalendar ? 1 : 2) <= Math.max(room, left + width * columns.length);
    if (text && fits && column % stride === 0)
      element.append(svg("text", { x, y: 11, "text-anchor": !isCalendar && "middle" }, text));
  });
  sides.forEach((text, row) => {
    const y = HEAD_HEIGHT + height * row + (height - gap) / 2 + 4;
    if (text) element.append(svg("text", { x: left - 6, y, "text-anchor": "end" }, text));
  });
  /** @type {Map<Square, SVGElement>} */
  const shapes = new Map();
  for (const square of squares) {
    const box = {
      x: left + width * square.column,
      y: HEAD_HEIGHT + height * square.row,
      width: width - gap,
      height: height - gap,
    };
    const shape = svg("rect", { class: "heatmap-square", "data-blank": square.value === null, rx: gap, ...box });
    if (square.value !== null) shape.style.fill = colourOf(square.value);
    shapes.set(square, element.appendChild(shape));
  }
  /** @param {MouseEvent} event */
  function squareAt({ clientX, clientY }) {
    const box = element.getBoundingClientRect();
    const column = Math.floor((clientX - box.left - left + gap / 2) / width);
    const row = Math.floor((clientY - box.top - HEAD_HEIGHT + gap / 2) / height);
    return squares.find((square) => square.column === column && square.row === row);
  }
  return { element, shapes, squareAt };
}

/** @param {string} label */
function shortened(label) {
  return label.length > LONGEST_LABEL ? `${label.slice(0, LONGEST_LABEL - 1)}…` : label;
}

/** @param {string[]} labels */
function widthOf(labels) {
  return CHARACTER_WIDTH * Math.max(...labels.map((label) => label.length));
}
