import { html } from "../../renderer/dom.js";
import { currentTheme, watchTheme } from "./theme.js";

const MOST_REASON_CHARACTERS = 300;

/**
 * @typedef {object} FrameListener
 * @property {(name: unknown, json: unknown) => void} emit
 * @property {(reason: string, isPassing: boolean) => void} fail
 * @property {() => void} drawn
 */

/** The page's side of one load of a widget's frame; assets/widget is the other. Nothing that comes from it is trusted. */
export class WidgetFrame {
  element = html("iframe", { sandbox: "allow-scripts", referrerpolicy: "no-referrer" });
  #channel = new MessageChannel();
  #unwatch = watchTheme(() => this.#draw());
  #hasLoaded = false;
  #props = {};
  /** @type {string | undefined} */
  #fixedHeight;
  #ownHeight = 0;

  /** @param {string} script @param {string | undefined} name Of the export. @param {FrameListener} listener */
  constructor(script, name, listener) {
    this.element.addEventListener("load", () => {
      if (this.#hasLoaded) return listener.fail("it tried to leave its frame.", false);
      this.#hasLoaded = true;
      // Its origin has no name. No code of the author's has run yet, so this is still the document that was asked for.
      this.element.contentWindow?.postMessage({ script, name }, "*", [this.#channel.port2]);
      this.#draw();
    });
    this.#channel.port1.onmessage = ({ data }) => {
      if (data?.type === "emit") listener.emit(data.name, data.json);
      if (data?.type === "drawn") listener.drawn();
      if (data?.type === "failed" && typeof data.reason === "string") {
        listener.fail(data.reason.slice(0, MOST_REASON_CHARACTERS), true);
      }
      if (data?.type === "size" && Number.isFinite(data.height)) {
        this.#ownHeight = data.height;
        this.#resize();
      }
    };
  }

  /** @param {object} props @param {string | undefined} fixedHeight */
  show(props, fixedHeight) {
    this.#props = props;
    this.#fixedHeight = fixedHeight;
    this.#resize();
    this.#draw();
  }

  remove() {
    this.#unwatch();
    this.#channel.port1.onmessage = null;
    this.#channel.port1.close();
    this.element.remove();
  }

  #draw() {
    if (!this.#hasLoaded) return;
    this.#channel.port1.postMessage({ props: this.#props, theme: currentTheme(), isFixed: Boolean(this.#fixedHeight) });
  }

  /** The style sheet bounds it. */
  #resize() {
    this.element.style.height = this.#fixedHeight ?? `${this.#ownHeight}px`;
  }
}
