/** @import { PanelInfo } from "../protocol.js" */
import { html, setText } from "../renderer/dom.js";
import { diagnosticsOverlay } from "./diagnostics.js";
import { entryList } from "./entries.js";
import { pageHeader } from "./header.js";
import { keepConnected } from "./socket.js";

/** @param {string} base */
export function showListPage(base) {
  const header = pageHeader(base);
  const diagnostics = diagnosticsOverlay();
  const whenEmpty = "No panels are being served. Name a .nxml file, or a folder of them, after “nexus serve”.";
  const cards = entryList("panel-cards", whenEmpty, (/** @type {PanelInfo} */ panel) => panelCard(base, panel));
  setText(header.title, "Panels");
  document.body.append(header.element, html("main", {}, cards.element), diagnostics.element);

  keepConnected(`${base}/socket`, {
    opened: () => header.setConnection("Live"),
    closed: () => header.setConnection("Reconnecting…"),
    received(message) {
      if (message.type === "panels") cards.show(message.panels);
      if (message.type === "diagnostics") diagnostics.show(message.diagnostics);
    },
  });
}

/** @param {string} base @param {string} id */
export function panelPath(base, id) {
  return `${base}/p/${encodeURIComponent(id)}`;
}

/** @param {string} base @param {PanelInfo} panel */
function panelCard(base, { id, title, description, icon, tags = [], version, author }) {
  // `icon` may also be a name from an icon set that is not here.
  const emblem = icon && /^\p{Extended_Pictographic}/u.test(icon) ? icon : [...title][0]?.toUpperCase();
  return html(
    "article",
    { class: "box column panel-card" },
    html("span", { class: "emblem", "aria-hidden": "true" }, emblem),
    html(
      "div",
      {},
      html("h2", {}, html("a", { href: panelPath(base, id) }, title)),
      html("p", { class: "hint" }, [id, version, author].filter(Boolean).join(" · ")),
    ),
    description && html("p", { class: "panel-description" }, description),
    tags.length > 0 &&
      html("div", { class: "row" }, ...tags.map((tag) => html("span", { class: "badge", "data-level": "debug" }, tag))),
  );
}
