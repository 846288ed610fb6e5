/** @import { ToPage, Viewer } from "../protocol.js" */
import { html, setText } from "../renderer/dom.js";
import { showToast } from "../renderer/toasts.js";
import { View } from "../renderer/view.js";
import { ChunkLoader } from "./chunks.js";
import { diagnosticsOverlay } from "./diagnostics.js";
import { entryList } from "./entries.js";
import { Inspector } from "./inspector.js";
import { panelPath } from "./list-page.js";
import { pagePlatform } from "./platform.js";
import { PageShell } from "./shell.js";
import { PageConnection } from "./socket.js";

/** @param {string} base @param {string} id */
export function showPanelPage(base, id) {
  const view = new View((message) => connection.send(message), pagePlatform(base, id));
  const inspector = new Inspector(view);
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
  const main = html("main", {}, problems.element, gone, view.element);
  const shell = new PageShell(base, {
    content: [html("div", { class: "workspace" }, main, inspector.element), diagnostics.element],
    buttons: [inspector.toggle],
    forget() {
      view.forget();
      inspector.forget();
      showToast("Someone else is signed in now. Any unsaved typing from before was dropped.", "info");
    },
  });
  const { header } = shell;

  /** Nothing is sent before it is known in whose name that would be. @param {Viewer} viewer */
  function open(viewer) {
    // The server speaks of these only when there are some.
    problems.show([]);
    diagnostics.show([]);
    shell.admit(viewer);
    connection.send({ type: "open", locals: view.locals });
    if (inspector.isOpen) connection.send({ type: "inspect", open: true });
  }

  /** @param {ToPage} message */
  function received(message) {
    if (message.type === "viewer") return open(message);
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

  const loader = new ChunkLoader(base, received);
  const connection = new PageConnection(`${panelPath(base, id)}/socket`, {
    received: (message) => loader.receive(message),
    lost() {
      loader.dropBacklog();
      header.setConnection("Reconnecting…");
      view.suspend();
    },
    refused(hasToken) {
      view.conceal();
      shell.refuse(hasToken);
    },
  });
  document.addEventListener("visibilitychange", () => view.sendDraft());
}
