import { showMessage } from "./dialogs.js";
import { html, outwardLink, textOf } from "./dom.js";
import { showToast } from "./toasts.js";

/**
 * Shows an event from `$emit`, if it is of a kind meant for a person.
 * @param {string} name @param {any} payload @param {(panel: string) => string | null} linkToPanel
 */
export function showEmitted(name, payload, linkToPanel) {
  switch (name) {
    case "toast":
      return showToast(textOf(payload?.message ?? payload), payload?.level ?? payload?.type);
    case "system:error":
      return showToast(textOf(payload?.message ?? payload), "error");
    case "modal": {
      const body = payload?.message ?? payload?.content ?? payload?.body ?? (payload?.title ? "" : payload);
      return showMessage(textOf(payload?.title) || "Message", textOf(body));
    }
    case "navigate":
      return offerLink(textOf(payload?.url ?? payload?.to ?? payload?.path ?? payload?.panel ?? payload), linkToPanel);
  }
}

/**
 * Any caller can cause the event, and an address can carry state away, so the person decides whether to go.
 * @param {string} target @param {(panel: string) => string | null} linkToPanel
 */
function offerLink(target, linkToPanel) {
  const panel = /^(?:\/p\/|\/)?([\w-]+)$/.exec(target)?.[1];
  const href = panel && linkToPanel(panel);
  if (href) showToast("Go to ", "info", html("a", { href }, panel));
  else if (/^https?:\/\//i.test(target)) showToast("Open ", "info", outwardLink(target, target));
}
