/** @import { ToPage } from "../protocol.js" */
import { html, setText } from "../renderer/dom.js";
import { toastArea } from "../renderer/toasts.js";
import { View } from "../renderer/view.js";
import { diagnosticsOverlay } from "./diagnostics.js";
import { entryList } from "./entries.js";
import { pageHeader } from "./header.js";
import { Inspector } from "./inspector.js";
import { panelPath } from "./list-page.js";
import { keepConnected } from "./socket.js";

/** @param {string} base @param {string} id */
export function showPanelPage(base, id) {
  const view = new View(
    (message) => send(message),
    (panel) => panelPath(base, panel),
  );
  const inspector = new Inspector(view);
  const header = pageHeader(base, inspector.toggle);
  const diagnostics = diagnosticsOverlay();
  const problems = entryList("problems", "", (/** @type {string} */ text) =>
    html("p", { class: "notice", "data-level": "warn" }, text),
  );
  problems.element.role = "status";
  const gone = html(
    "div",
    { class: "gone", hidden: true },
    html("h2", {}, "This panel is not being served"),
    html("p", {}, "Its file may have been moved, or may have errors. It will appear here as soon as it is back."),
    html("a", { href: `${base}/` }, "See all panels"),
  );
  setText(header.title, document.title || id);
  const main = html("main", {}, problems.element, gone, view.element);
  document.body.append(
    header.element,
    html("div", { class: "workspace" }, main, inspector.element),
    diagnostics.element,
    toastArea,
  );

  /** @param {ToPage} message */
  function received(message) {
    if (message.type === "view" || message.type === "gone") {
      view.element.hidden = message.type === "gone";
      gone.hidden = message.type === "view";
      header.setConnection(gone.hidden ? "Live" : "Not served");
    }
    view.receive(message);
    if (message.type === "view") setText(header.title, (document.title = message.panel.title));
    if (message.type === "gone") problems.show([]);
    if (message.type === "status") problems.show(message.problems);
    if (message.type === "inspection") inspector.show(message);
    if (message.type === "diagnostics") diagnostics.show(message.diagnostics);
  }

  const send = keepConnected(`${panelPath(base, id)}/socket`, {
    received,
    opened() {
      // The server speaks of these only when there are some.
      problems.show([]);
      diagnostics.show([]);
      send({ type: "open", locals: view.locals });
      if (inspector.isOpen) send({ type: "inspect", open: true });
    },
    closed() {
      header.setConnection("Reconnecting…");
      view.suspend();
    },
  });
  document.addEventListener("visibilitychange", () => view.sendDraft?.());
}
