// The monitor's widget. It runs in the browser, in a frame of its own, where the theme's colours are CSS variables.

import uPlot from "./uplot/uPlot.esm.js";
import "./uplot/uPlot.min.css";
import "./plot.css";

/** @typedef {{ time: string, value?: number, error?: string, note?: string }} Sample */
/** @typedef {{ samples: Sample[], name: string }} Props */

const HEIGHT = 260;
const FONT = "12px system-ui, sans-serif";

/**
 * Dragging zooms in, and a double click zooms out.
 * @param {{ el: HTMLElement, props: Props }} widget
 */
export function Plot({ el, props }) {
  let { samples } = props;
  // A canvas knows no variables, so an element resolves them, at each drawing.
  const probe = el.appendChild(document.createElement("span"));
  const colour =
    (/** @type {string} */ name, strength = 100) =>
    () => {
      probe.style.color = `color-mix(in srgb, var(--${name}) ${strength}%, transparent)`;
      return getComputedStyle(probe).color;
    };
  const axis = { font: FONT, stroke: colour("muted"), ticks: { show: false } };
  const columns = () => [samples.map(({ time }) => Date.parse(time)), samples.map(({ value = null }) => value)];

  /** Shades each failed poll, and writes each note beside a line. @param {uPlot} plot */
  function drawMarks({ ctx, bbox, data, valToPos }) {
    const xOf = (/** @type {number} */ at) => valToPos(data[0][at] ?? data[0][at < 0 ? 0 : at - 1], "x", true);
    const pixel = uPlot.pxRatio;
    ctx.save();
    ctx.beginPath();
    ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
    ctx.clip();
    Object.assign(ctx, { font: FONT.replace("12", String(12 * pixel)), textBaseline: "top" });
    samples.forEach(({ error, note }, at) => {
      if (error) {
        ctx.fillStyle = colour("red", 14)();
        ctx.fillRect(xOf(at - 1), bbox.top, xOf(at + 1) - xOf(at - 1), bbox.height);
      }
      if (!note) return;
      const isLate = xOf(at) > bbox.left + bbox.width / 2;
      Object.assign(ctx, { fillStyle: colour("muted")(), textAlign: isLate ? "right" : "left" });
      ctx.fillRect(xOf(at), bbox.top, pixel, bbox.height);
      ctx.fillText(note, xOf(at) + (isLate ? -6 : 6) * pixel, bbox.top + 2 * pixel);
    });
    ctx.restore();
  }

  const plot = new uPlot(
    {
      width: el.clientWidth,
      height: HEIGHT,
      ms: 1,
      cursor: { y: false },
      scales: { y: { range: (_, least, most) => uPlot.rangeNum(Math.min(0, least), most, 0.2, true) } },
      axes: [
        { ...axis, grid: { show: false }, space: 90 },
        { ...axis, grid: { stroke: colour("line"), width: 1 } },
      ],
      series: [{}, { label: props.name, stroke: colour("accent"), fill: colour("accent", 12), width: 2 }],
      hooks: { draw: [drawMarks] },
    },
    columns(),
    el,
  );
  new ResizeObserver(() => plot.setSize({ width: el.clientWidth, height: HEIGHT })).observe(el);

  return (/** @type {Props} */ next) => {
    // A new sample must not undo the zoom.
    const { min, max } = plot.scales.x;
    const isZoomed = min > plot.data[0][0] || max < plot.data[0].at(-1);
    samples = next.samples;
    plot.setData(columns(), !isZoomed);
    if (isZoomed) plot.redraw();
  };
}
