/** @import { AppHost } from "./host.js" */
import { actionButton, html } from "../renderer/dom.js";
import { icon } from "../renderer/icons.js";
import { showToast } from "../renderer/toasts.js";

/** @typedef {{ displayMode?: string, availableDisplayModes?: string[] }} Display */

/** A button that is there while the host offers a full screen. @param {AppHost} host */
export function fullScreenToggle(host) {
  let isFull = false;
  let isOffered = false;
  const button = actionButton(null, "ghost", () =>
    host.request("ui/request-display-mode", { mode: isFull ? "inline" : "fullscreen" }).then(
      ({ mode }) => follow({ displayMode: mode }),
      (error) => showToast(error.message, "error"),
    ),
  );
  const element = html("div", { class: "app-bar", hidden: true }, button);

  /** @param {Display} context Only what has changed. */
  function follow({ displayMode, availableDisplayModes }) {
    if (displayMode) isFull = displayMode === "fullscreen";
    if (availableDisplayModes) isOffered = availableDisplayModes.includes("fullscreen");
    element.hidden = !isOffered && !isFull;
    button.title = button.ariaLabel = isFull ? "Leave full screen" : "Full screen";
    button.replaceChildren(icon(isFull ? "shrink" : "expand"));
  }
  return { element, follow };
}
