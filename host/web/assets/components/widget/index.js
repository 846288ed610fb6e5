/** @import { Drawing, Part } from "../../renderer/part.js" */
import { html, setText, textOf } from "../../renderer/dom.js";
import { cssLength } from "../../renderer/styles.js";
import { eventQueue, isDisabled } from "./events.js";
import { WidgetFrame } from "./frame.js";
import { widgetCode } from "./scripts.js";

/** A frame loads again when it is moved, which would look like navigating. This tells when to make a new one. */
class WidgetBox extends HTMLElement {
  moved = () => {};

  connectedCallback() {
    this.moved();
  }

  disconnectedCallback() {
    this.moved();
  }
}
customElements.define("nexus-widget", WidgetBox);

/** @param {Part} part @returns {Drawing} */
export function CustomComponent(part) {
  const { view } = part;
  const notice = html("p", { class: "custom-notice", role: "status" });
  const slot = html("div", { class: "column" });
  const fallback = html("div", { class: "widget-fallback", hidden: true }, notice, slot);
  const element = new WidgetBox();
  element.className = "widget weight-12";
  element.append(fallback);
  const emit = eventQueue(part);
  /** @type {WidgetFrame | undefined} */
  let frame;
  /** Stands for the latest start, so that an earlier one that was still fetching gives up. */
  let attempt = {};
  let [code, given, mayRetry] = ["", "", false];

  const name = () => part.props.export || "Widget";

  function stop() {
    attempt = {};
    frame?.remove();
    frame = undefined;
  }

  /** @param {string} reason @param {boolean} isPassing Whether other props, or a new connection, may mend it. */
  function fail(reason, isPassing) {
    stop();
    mayRetry = isPassing;
    setText(notice, `${name()} is not shown: ${reason}`);
    fallback.hidden = false;
  }

  async function start() {
    stop();
    mayRetry = false;
    const own = attempt;
    // A view is drawn before its operations may be sent.
    await Promise.resolve();
    if (own !== attempt || !element.isConnected) return;
    if (part.props.widget === undefined) return fail("its module is missing, or has errors.", false);
    try {
      const widget = await widgetCode(view, part.props.widget);
      if (own !== attempt) return;
      frame = new WidgetFrame(widget.script, part.props.export, { emit, fail, drawn: () => (fallback.hidden = true) });
      view.platform.loadWidgetFrame(frame.element, widget);
      pass();
      element.prepend(frame.element);
    } catch (error) {
      if (own !== attempt) return;
      given = "";
      fail(/** @type {Error} */ (error).message, true);
    }
  }

  function pass() {
    if (!frame) return;
    const { props = {} } = part.props;
    frame.element.title = textOf(props.title ?? props.label) || name();
    frame.element.inert = isDisabled(part);
    frame.show(props, cssLength(textOf(props.height)));
  }

  element.moved = start;
  return {
    element,
    slot,
    firesOwnEvents: true,
    update(props) {
      const before = { code, given };
      code = JSON.stringify([view.source, props.widget, props.export]);
      given = JSON.stringify(props.props ?? {});
      if (code !== before.code || (mayRetry && given !== before.given)) start();
      else if (given !== before.given) pass();
    },
  };
}
