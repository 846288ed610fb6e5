// Runs inside a widget's frame. components/widget/frame.js is the other side.

import { runConfined } from "./confine.js";

/** @typedef {{ props: object, theme: Record<string, string>, isFixed: boolean }} Shown */

const root = document.documentElement;
const el = document.body.appendChild(Object.assign(document.createElement("div"), { id: "widget" }));

addEventListener("message", function begin({ source, data, ports: [port] }) {
  // Another widget can post to this frame too.
  if (source !== parent || parent === window || !port) return;
  removeEventListener("message", begin);
  run(data.script, data.name, port);
});

/** @param {string} script @param {string | undefined} name @param {MessagePort} port */
function run(script, name = "default", port) {
  const emit = (/** @type {unknown} */ event, /** @type {unknown} */ value) =>
    port.postMessage({ type: "emit", name: String(event), json: JSON.stringify(value) ?? "null" });
  const measure = () => port.postMessage({ type: "size", height: Math.ceil(document.body.getBoundingClientRect().height) });
  /** @type {Promise<any> | undefined} */
  let loading;
  /** @type {unknown} */
  let update;
  /** @type {Shown | undefined} */
  let waiting;
  let isDrawing = false;

  /** @param {Shown} shown */
  async function draw({ props, theme, isFixed }) {
    for (const [property, value] of Object.entries(theme)) root.style.setProperty(property, value);
    root.toggleAttribute("data-fixed", isFixed);
    const exports = await (loading ??= runConfined(script));
    if (typeof update === "function") return update(props);
    const widget = exports[name] ?? exports.default;
    if (typeof widget !== "function") throw new Error(`its module exports no function as ${name}.`);
    el.replaceChildren();
    update = await widget({ el, props, emit });
  }

  // A widget may be asynchronous. Of the props that come meanwhile, it gets only the latest.
  port.onmessage = async ({ data }) => {
    waiting = data;
    if (isDrawing) return;
    isDrawing = true;
    try {
      while (waiting) {
        const shown = waiting;
        waiting = undefined;
        await draw(shown);
      }
      // A frame that is out of sight gets no word from its observer.
      measure();
      port.postMessage({ type: "drawn" });
    } catch (error) {
      port.postMessage({ type: "failed", reason: error instanceof Error ? error.message : String(error) });
    }
    isDrawing = false;
  };
  new ResizeObserver(measure).observe(document.body);
}
