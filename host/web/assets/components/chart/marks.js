/** @import { ChartData } from "./data.js" */
import { svg } from "../../renderer/dom.js";

/** @typedef {{ value: number | null, from: number, to: number }} Extent What a value covers of the y axis. */

/**
 * Where a value is drawn, in pixels.
 * @typedef {{ index: number, value: number | null, x: number, y: number, base: number }} Mark
 */

/**
 * By series, then by point. Stacked bars pile up above zero and below it apart. Stacked areas have one running sum,
 * since an area cannot jump across the others.
 * @param {ChartData} data @returns {Extent[][]}
 */
export function extentsOf({ type, isStacked, series, points }) {
  const piles = points.map(() => [0, 0]);
  return series.map((_, number) =>
    points.map(({ ys }, index) => {
      const value = ys[number];
      const side = type === "bar" && Number(value) < 0 ? 1 : 0;
      const from = isStacked ? piles[index][side] : 0;
      piles[index][side] = Math.max(Math.min(from + (value ?? 0), Number.MAX_VALUE), -Number.MAX_VALUE);
      return { value, from, to: piles[index][side] };
    }),
  );
}

/** @param {Mark[]} marks @param {number} width @param {boolean} isStacked */
export function drawBars(marks, width, isStacked) {
  // The gap tells neighbours apart without relying on their colours.
  const gap = width > 4 ? 1 : 0;
  return marks.flatMap(({ index, value, x, y, base }) => {
    if (value === null || (isStacked && !value)) return [];
    // A zero keeps a sliver, which tells it from a gap.
    const height = Math.max(Math.abs(y - base) - (isStacked ? gap : 0), 1);
    const box = { x: x - (width - gap) / 2, y: Math.min(y, base), width: width - gap, height };
    // The parts of a stack are square, so that they read as one bar.
    return svg("rect", { class: "chart-mark", "data-index": index, rx: isStacked ? 0 : Math.min(3, width / 4), ...box });
  });
}

/** @param {Mark[]} marks @param {number} radius */
export function drawDots(marks, radius) {
  return marks
    .filter(({ value }) => value !== null)
    .map(({ index, x, y }) => svg("circle", { class: "chart-mark", "data-index": index, cx: x, cy: y, r: radius }));
}

/**
 * A point without a value leaves a gap, but not in a stack, where it would leave a hole under the others.
 * @param {Mark[]} marks @param {ChartData} data @param {boolean} hasDots
 */
export function drawLines(marks, { type, isStacked }, hasDots) {
  /** @type {Mark[][]} */
  const runs = [[]];
  for (const mark of marks) {
    if (mark.value === null && !isStacked) runs.push([]);
    else runs[runs.length - 1].push(mark);
  }
  const drawn = runs.filter((run) => run.length);
  /** @param {Mark[]} run @param {"y" | "base"} edge */
  const trace = (run, edge) => run.map((mark) => `${mark.x.toFixed(1)} ${mark[edge].toFixed(1)}`).join("L");
  const areas = () => drawn.map((run) => `M${trace(run, "y")}L${trace(run.toReversed(), "base")}Z`).join("");
  return [
    ...(type === "area" ? [svg("path", { class: "chart-area", "data-stacked": isStacked, d: areas() })] : []),
    svg("path", { class: "chart-line", d: drawn.map((run) => `M${trace(run, "y")}`).join("") }),
    // A point between two gaps has no line to show it.
    ...drawDots(drawn.filter((run) => hasDots || run.length === 1).flat(), hasDots ? 3 : 2),
  ];
}
