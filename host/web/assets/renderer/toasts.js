import { levelOf } from "./displays.js";
import { actionButton, html } from "./dom.js";
import { icon } from "./icons.js";

const MOST_TOASTS = 4;
const TOAST_MS = 5000;
const LASTING_TOAST_MS = 12000;

/** It is in the page from the start, since screen readers miss a live region that arrives with its text. */
export const toastArea = document.createElement("div");
toastArea.className = "toasts";
toastArea.ariaLive = "polite";

/** @param {string} message @param {unknown} level @param {HTMLElement} [link] */
export function showToast(message, level, link) {
  const kind = levelOf(level);
  const dismiss = actionButton(icon("close"), "ghost", () => toast.remove());
  dismiss.ariaLabel = "Dismiss";
  const attributes = { class: "toast", "data-level": kind, role: kind === "error" ? "alert" : "status" };
  const toast = html("div", attributes, html("p", {}, message, link), dismiss);

  for (const other of [...toastArea.children]) if (other.isEqualNode(toast)) other.remove();
  toastArea.append(toast);
  if (toastArea.childElementCount > MOST_TOASTS) toastArea.firstElementChild?.remove();
  const expire = () => (toast.matches(":hover, :focus-within") ? void setTimeout(expire, TOAST_MS) : toast.remove());
  setTimeout(expire, kind === "error" || link ? LASTING_TOAST_MS : TOAST_MS);
}
