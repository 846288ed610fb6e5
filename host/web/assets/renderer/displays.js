/** @import { Part, Drawing } from "./part.js" */
import { inkFor } from "./colours.js";
import { html, setAttributes, setText, textOf } from "./dom.js";
import { icon } from "./icons.js";
import { areIdentifiers, formatIdentifier, formatNumber, formatShare } from "./numbers.js";
import { cssLength } from "./styles.js";
import { FONT_SIZES, FONT_WEIGHTS } from "./tailwind.js";

/** A longer number would be too small to read in a quarter of a grid. */
const LONGEST_NARROW_METRIC = 12;

/** @returns {Drawing} */
export function plainTextDrawing() {
  const element = html("span", { class: "weight-12" });
  return { element, update: ({ text }) => setText(element, text) };
}

/** @param {Part} part @returns {Drawing} */
export function textDrawing(part) {
  const element = html("div", { class: "text weight-12" });
  const content = new Text();
  return {
    element,
    slot: element,
    head: () => (part.props.label ? [html("span", { class: "text-label" }, part.props.label), content] : [content]),
    update(props) {
      const { variant, size, color, weight } = props;
      const level = !part.wants("click") && /^h([1-4])$/.exec(variant)?.[1];
      setText(content, props.content);
      setAttributes(element, { "data-variant": variant, role: level && "heading", "aria-level": level });
      return {
        "font-size": FONT_SIZES.get(size) ?? (size && cssLength(size) && `max(0.75rem, ${cssLength(size)})`),
        "font-weight": FONT_WEIGHTS.get(weight) ?? (/^\d+$/.test(weight) ? weight : undefined),
        color: color && inkFor(color),
      };
    },
  };
}

/** @returns {Drawing} */
export function metricDrawing() {
  const element = html("div", { class: "metric weight-3" });
  return {
    element,
    update({ label, value, unit, trend }) {
      const format = !unit && areIdentifiers([textOf(label)], [value]) ? formatIdentifier : formatNumber;
      const text = typeof value === "number" ? format(value) : textOf(value);
      const hasTrend = trend === "up" || trend === "down" || trend === "neutral";
      const figure = html(
        "div",
        { class: "metric-figure" },
        html("span", { class: "metric-value" }, text || "–"),
        text && unit && html("span", { class: "metric-unit" }, unit),
        hasTrend &&
          html(
            "span",
            { class: "trend", "data-trend": trend, role: "img", "aria-label": `Trend: ${trend}` },
            icon(trend),
          ),
      );
      element.replaceChildren(html("div", { class: "metric-label" }, label), figure);
      const length = longestNumberIn(text);
      element.classList.toggle("weight-3", length <= LONGEST_NARROW_METRIC);
      element.classList.toggle("weight-6", length > LONGEST_NARROW_METRIC);
      return { "--number-length": `${length}`, "--text-length": `${text.length + textOf(unit).length + 2}` };
    },
  };
}

/**
 * The length of the longest word with a digit in it, such as `$1,250.00`, and at least 1.
 * @param {string} text
 */
function longestNumberIn(text) {
  return text.split(" ").reduce((longest, word) => (/\d/.test(word) ? Math.max(longest, word.length) : longest), 1);
}

/** @param {Part} part @returns {Drawing} */
export function badgeDrawing(part) {
  const element = html("span", { class: "badge weight-3" });
  return {
    element,
    slot: element,
    head() {
      const { label, value, status = "info" } = part.props;
      const texts = [label, textOf(value)].filter(Boolean);
      if (!texts.length && !part.children.length) texts.push(status);
      return texts.length > 1
        ? [new Text(`${texts[0]} `), html("strong", {}, texts[1])]
        : texts.map((text) => new Text(text));
    },
    update: ({ status }) => setAttributes(element, { "data-level": levelOf(status) }),
  };
}

/**
 * Panels have several words for each level.
 * @param {unknown} word
 */
export function levelOf(word) {
  const name = textOf(word).toLowerCase();
  if (["error", "danger", "fatal"].includes(name)) return "error";
  if (["warn", "warning"].includes(name)) return "warn";
  if (["debug", "trace", "neutral"].includes(name)) return "debug";
  return name === "success" ? name : "info";
}

/** @returns {Drawing} */
export function progressDrawing() {
  const [name, share, bar] = [html("span"), html("span"), html("div")];
  const track = html("div", { class: "progress-track", role: "progressbar" }, bar);
  const caption = html("div", { class: "progress-caption", "aria-hidden": "true" }, name, share);
  return {
    element: html("div", { class: "progress weight-6" }, caption, track),
    update({ label, value, max = 100 }) {
      const done = Number(textOf(value) || NaN);
      const fraction = done === 0 ? 0 : done / Number(max);
      const isKnown = Number.isFinite(fraction);
      const percent = isKnown ? 100 * Math.min(Math.max(fraction, 0), 1) : 0;
      setText(name, label);
      setText(share, isKnown ? formatShare(fraction) : "–");
      setAttributes(track, {
        "aria-label": label || "Progress",
        "aria-valuenow": isKnown && Math.round(percent),
        "aria-valuetext": isKnown && share.textContent,
      });
      bar.style.width = `${percent}%`;
    },
  };
}

/** @returns {Drawing} */
export function spinnerDrawing() {
  return {
    element: html("span", { class: "spinner weight-6", role: "img", "aria-label": "Loading" }),
    update: ({ size }) => ({ "font-size": FONT_SIZES.get(size) ?? cssLength(size) }),
  };
}
