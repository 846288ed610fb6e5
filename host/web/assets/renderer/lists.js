/** @import { Part, Drawing } from "./part.js" */
import { markIfLong } from "./containers.js";
import { levelOf } from "./displays.js";
import { actionButton, html, setText, textOf } from "./dom.js";
import { formatNumber } from "./numbers.js";
import { locale, timeZone } from "./region.js";
import { cssLength } from "./styles.js";

/** @param {Part} part @returns {Drawing} */
export function iterateDrawing(part) {
  return { tail: moreRowsFooter(part) };
}

/**
 * Gives a function that gives the footer while rows are left out.
 * @param {Part} part
 */
export function moreRowsFooter(part) {
  /** @type {HTMLElement | undefined} */
  let footer;
  const count = new Text();
  const ask = () => part.view.send({ type: "more", component: part.address().component });
  return () => {
    const { total = 0 } = part.props;
    if (total <= part.children.length) return [];
    setText(count, `${formatNumber(part.children.length)} of ${formatNumber(total)}`);
    footer ??= html("div", { class: "more" }, actionButton("Show more", "secondary", ask), count);
    return [footer];
  };
}

/** @param {Part} part @returns {Drawing} */
export function logDrawing(part) {
  const element = html("div", { class: "log weight-12", role: "log", "aria-label": "Log", tabindex: 0 });
  const note = html("div", { class: "log-note" });
  // Someone who has scrolled up to read is left there.
  let isAtEnd = true;
  element.addEventListener(
    "scroll",
    () => (isAtEnd = element.scrollHeight - element.scrollTop - element.clientHeight < 24),
  );
  return {
    element,
    slot: element,
    head() {
      const left = (part.props.total ?? 0) - part.children.length;
      setText(note, left > 0 ? `${formatNumber(left)} earlier lines are not shown` : "No entries yet");
      return left > 0 || !part.children.length ? [note] : [];
    },
    update: ({ height }) => ({ height: cssLength(height) }),
    settle() {
      markIfLong(element);
      if (isAtEnd && part.props.autoScroll !== false)
        requestAnimationFrame(() => (element.scrollTop = element.scrollHeight));
    },
  };
}

/** @returns {Drawing} */
export function logLineDrawing() {
  const element = html("div", { class: "log-line" });
  return {
    element,
    update: ({ message, level, timestamp }) => element.replaceChildren(...logLineContent(timestamp, level, message)),
  };
}

/** @param {unknown} time @param {unknown} level @param {unknown} message */
export function logLineContent(time, level, message) {
  return [
    ...(time ? [html("span", { class: "log-time" }, clockTime(time))] : []),
    ...(level ? [html("span", { class: "log-level", "data-level": levelOf(level) }, textOf(level))] : []),
    html("span", {}, textOf(message)),
  ];
}

/**
 * Milliseconds and ISO times become the page's local time, with the day if it is not today. Other text stays as it is.
 * @param {unknown} time
 */
export function clockTime(time) {
  const text = textOf(time);
  const date = new Date(/^\d{12,}$/.test(text) ? Number(text) : /^\d{4}-\d\d-\d\dT/.test(text) ? text : NaN);
  if (Number.isNaN(date.getTime())) return text;
  const dayOf = (/** @type {Date} */ moment) => moment.toLocaleDateString("en-US", { timeZone });
  if (dayOf(date) === dayOf(new Date())) return date.toLocaleTimeString(locale, { timeZone });
  return date.toLocaleString(locale, { timeZone, month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });
}
