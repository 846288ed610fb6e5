import { svg } from "./dom.js";
import { formatNumber, withoutNoise } from "./numbers.js";

/** @typedef {[name: string, value: number | null]} Point */
/** @typedef {{ x: number, y: number, value: number }} Mark Where a point that has a value is drawn. */

/**
 * @typedef {object} Plot
 * @property {SVGElement} element
 * @property {boolean} showsValues Whether each value is written at its mark.
 * @property {(x: number) => number} indexAt The point that many pixels from the left. It may be past either end.
 * @property {(index: number | undefined) => void} highlight
 */

/** Near enough for the axes' font, and cheaper than measuring. */
const CHARACTER_WIDTH = 6.6;
const VALUE_HEIGHT = 16;

/** @param {number | null} value */
export function formatValue(value) {
  return value === null ? "no value" : formatNumber(value);
}

/**
 * A line, area or bar chart. A point without a value leaves a gap.
 * @param {string} type @param {Point[]} points @param {number} width @param {number} height @returns {Plot}
 */
export function drawPlot(type, points, width, height) {
  const values = points.map(([, y]) => y).filter((y) => y !== null);
  const ticks = axisTicks(values, height < 160 ? 2 : 4);
  const [low, high] = [ticks[0], ticks[ticks.length - 1]];
  const left = 10 + widthOfNumbers(ticks);
  const band = Math.max(width - left, 1) / points.length;
  const showsValues = band > 16 && widthOfNumbers(values) + 4 <= band;
  const room = showsValues ? VALUE_HEIGHT : 0;
  const [top, bottom] = [Math.max(room, 8), height - 22 - (low < 0 ? room : 0)];
  /** @param {number} index */
  const xOf = (index) => left + band * (index + 0.5);
  /** @param {number} value */
  const yOf = (value) => bottom - ((value - low) / (high - low)) * (bottom - top);

  const element = svg("svg", { width, height });
  for (const tick of ticks) {
    element.append(
      svg("line", { class: "chart-rule", x1: left, x2: width, y1: yOf(tick), y2: yOf(tick) }),
      svg("text", { class: "chart-tick", x: left - 8, y: yOf(tick) + 4 }, formatNumber(tick)),
    );
  }
  const marks = points.map(([, value], index) => (value === null ? null : { x: xOf(index), y: yOf(value), value }));
  const present = marks.filter((mark) => mark !== null);
  const cursor = svg("rect", { class: "chart-cursor", y: top, height: bottom - top });
  element.append(
    cursor,
    ...axisLabels(points, band, xOf, width, height - 4),
    ...(type === "bar" ? drawBars(present, band, yOf(0)) : drawLines(marks, band, type === "area" ? yOf(0) : null)),
    ...(showsValues ? present.map(drawValue) : []),
  );
  return {
    element,
    showsValues,
    indexAt: (x) => Math.floor((x - left) / band),
    highlight(index) {
      const thickness = index === undefined ? 0 : Math.max(band, 2);
      cursor.setAttribute("x", String(xOf(index ?? 0) - thickness / 2));
      cursor.setAttribute("width", String(thickness));
    },
  };
}

/** @param {number[]} numbers */
function widthOfNumbers(numbers) {
  return CHARACTER_WIDTH * Math.max(...numbers.map((number) => formatNumber(number).length));
}

/** @param {Mark[]} marks @param {number} band @param {number} baseline */
function drawBars(marks, band, baseline) {
  const width = Math.min(band * 0.7, 64);
  return marks.map(({ x, y }) => {
    // A zero keeps a sliver, which tells it from a gap.
    const box = { x: x - width / 2, y: Math.min(y, baseline), width, height: Math.max(Math.abs(y - baseline), 1) };
    return svg("rect", { class: "chart-mark", rx: Math.min(3, width / 4), ...box });
  });
}

/** @param {(Mark | null)[]} marks @param {number} band @param {number | null} baseline What an area is filled to. */
function drawLines(marks, band, baseline) {
  /** @type {Mark[][]} */
  const runs = [];
  marks.forEach((mark, index) => {
    if (mark && !marks[index - 1]) runs.push([]);
    if (mark) runs[runs.length - 1].push(mark);
  });
  const lines = runs.map((run) => `M${run.map(({ x, y }) => `${x.toFixed(1)} ${y.toFixed(1)}`).join("L")}`);
  const areas = lines.map((line, index) => `${line}V${baseline}H${runs[index][0].x}Z`);
  // A point between two gaps has no line to show it.
  const dotted = runs.filter((run) => band > 16 || run.length === 1).flat();
  return [
    ...(baseline === null ? [] : [svg("path", { class: "chart-area", d: areas.join("") })]),
    svg("path", { class: "chart-line", d: lines.join("") }),
    ...dotted.map(({ x, y }) => svg("circle", { class: "chart-mark", cx: x, cy: y, r: band > 16 ? 3 : 2 })),
  ];
}

/** @param {Mark} mark */
function drawValue({ x, y, value }) {
  return svg("text", { class: "chart-value", x, y: value < 0 ? y + 14 : y - 6 }, formatNumber(value));
}

/**
 * Round numbers that take in zero and every value.
 * @param {number[]} values @param {number} steps
 */
function axisTicks(values, steps) {
  const low = values.reduce((a, b) => Math.min(a, b), 0);
  const high = values.reduce((a, b) => Math.max(a, b), 0) || (low ? 0 : 1);
  // What is counted has no halves.
  const rough = Math.max(high / steps - low / steps, values.every(Number.isInteger) ? 1 : 1e-300);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.floor(withoutNoise(low / step));
  const tick = (/** @type {number} */ index) => Number(((first + index) * step).toPrecision(12));
  const length = Math.ceil(withoutNoise(high / step)) - first + 1;
  return Array.from({ length }, (_, index) => tick(index)).filter(Number.isFinite);
}

/**
 * As many as fit side by side.
 * @param {Point[]} points @param {number} band @param {(index: number) => number} xOf
 * @param {number} width @param {number} y
 */
function axisLabels(points, band, xOf, width, y) {
  const names = points.map(([x]) => x);
  const room = Math.floor(band / CHARACTER_WIDTH) - 1;
  // The start of a word stands for the word, which the start of a date or a number does not.
  const starts = new Set(names.map((name) => name.slice(0, room - 1)));
  const canShorten = room >= 5 && starts.size === names.length && !names.some((name) => /\d/.test(name));
  const characters = Math.min(Math.max(...names.map((name) => name.length)), canShorten ? room : Math.max(16, room));
  const stride = Math.ceil(((characters + 1) * CHARACTER_WIDTH) / band);
  const labels = [];
  for (let index = Math.floor((Math.min(stride, points.length) - 1) / 2); index < points.length; index += stride) {
    const whole = names[index];
    const text = whole.length > characters ? `${whole.slice(0, characters - 1)}…` : whole;
    const fits = xOf(index) + (text.length * CHARACTER_WIDTH) / 2 <= width + 8;
    if (fits) labels.push(svg("text", { class: "chart-name", x: xOf(index), y }, text));
  }
  return labels;
}
