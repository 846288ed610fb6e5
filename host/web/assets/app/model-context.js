/** @import { View } from "../renderer/view.js" */
/** @import { AppHost } from "./host.js" */

const PAUSE_MS = 700;
/** A view that never rests is still described this often. */
const LONGEST_WAIT_MS = 5000;

/** Keeps the host's model told of what the person sees. */
export class ModelContext {
  #host;
  #view;
  #isInSight;
  #sent = "";
  #timer = 0;
  /** When the first change that the model has not been told of came. @type {number | undefined} */
  #staleSince;

  /** @param {AppHost} host @param {View} view @param {() => boolean} isInSight */
  constructor(host, view, isInSight) {
    this.#host = host;
    this.#view = view;
    this.#isInSight = isInSight;
    // The server does not hear of tabs and dialogs that are not bound.
    const watched = { subtree: true, attributeFilter: ["aria-selected", "open"] };
    new MutationObserver(() => this.refresh()).observe(document.body, watched);
  }

  /** For whenever the view may have changed, or has come into sight. */
  refresh() {
    if (!this.#host.capabilities.updateModelContext) return;
    this.#staleSince ??= performance.now();
    const left = this.#staleSince + LONGEST_WAIT_MS - performance.now();
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#send(), Math.min(PAUSE_MS, left));
  }

  async #send() {
    this.#staleSince = undefined;
    if (!this.#isInSight()) return;
    try {
      const described = await this.#view.operations.transfer({ type: "describe" });
      const text = [described.text, ...openParts()].join("\n");
      if (text === this.#sent) return;
      this.#sent = text;
      await this.#host.request("ui/update-model-context", { content: [{ type: "text", text }] });
    } catch {
      // The person can do nothing about it, and the next change tries again.
      this.#sent = "";
    }
  }
}

function openParts() {
  const shown = (/** @type {string} */ selector) =>
    [...document.querySelectorAll(selector)].filter((element) => element.getClientRects().length);
  const titleOf = (/** @type {Element} */ dialog) =>
    dialog.ariaLabel ?? document.getElementById(dialog.getAttribute("aria-labelledby") ?? "")?.textContent ?? "";
  return [
    ...shown("[role=tab][aria-selected=true]").map((tab) => `Open tab: ${JSON.stringify(tab.textContent)}`),
    ...shown("dialog[open]").map((dialog) => `Open dialog: ${JSON.stringify(titleOf(dialog))}`),
  ];
}
