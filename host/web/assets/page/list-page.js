/** @import { PanelInfo } from "../protocol.js" */
import { html, setText } from "../renderer/dom.js";
import { diagnosticsOverlay } from "./diagnostics.js";
import { entryList } from "./entries.js";
import { PageShell } from "./shell.js";
import { PageConnection } from "./socket.js";

const NO_PANELS = "No panels are being served to you. Name a .nxml file, or a folder of them, after “nexus serve”.";

/** @param {string} base */
export function showListPage(base) {
  const diagnostics = diagnosticsOverlay();
  const cards = entryList("panel-cards", NO_PANELS, (/** @type {PanelInfo} */ panel) => panelCard(base, panel));
  const approvals = html("a", { href: `${base}/approvals` });
  const waiting = html("p", { class: "notice waiting", "data-level": "warn", hidden: true }, approvals);
  const shell = new PageShell(base, {
    content: [html("main", {}, waiting, cards.element), diagnostics.element],
    forget: () => cards.element.replaceChildren(),
  });

  /** @param {number} count */
  function showPending(count) {
    waiting.hidden = !count;
    setText(approvals, count && `${count} ${count > 1 ? "requests wait" : "request waits"} for approval`);
  }

  new PageConnection(`${base}/socket`, {
    received(message) {
      if (message.type === "viewer") {
        showPending(0);
        diagnostics.show([]);
        shell.admit(message);
      }
      if (message.type === "panels") {
        cards.show(message.panels);
        shell.header.setConnection("Live");
      }
      if (message.type === "approvals") showPending(message.pending);
      if (message.type === "diagnostics") diagnostics.show(message.diagnostics);
    },
    lost: () => shell.header.setConnection("Reconnecting…"),
    refused: (hasToken) => shell.refuse(hasToken),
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
