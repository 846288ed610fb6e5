/** @import { ToPage } from "../protocol.js" */
import { html, setText } from "../renderer/dom.js";
import { toastArea } from "../renderer/toasts.js";
import { View } from "../renderer/view.js";
import { AppHost } from "./host.js";
import { Poller } from "./poller.js";

const appNotice = html("p", { class: "notice", role: "status" });
const appView = new View(
  (message) => appPoller.send(message),
  () => null,
);
const fixedPanel = document.body.dataset.panel;

const appHost = new AppHost({
  ping() {},
  "ui/notifications/host-context-changed": followHostTheme,
  "ui/notifications/tool-input"({ arguments: input }) {
    const panel = fixedPanel || input?.panel;
    if (typeof panel === "string") appPoller.start(panel);
    else showAppNotice("The call named no panel.", "warn");
  },
  "ui/resource-teardown"() {
    appView.sendDraft();
    return appPoller.stop();
  },
});

/** @type {Poller} */
const appPoller = new Poller(appHost, {
  locals: () => appView.locals,
  received: showInApp,
  failed(reason) {
    appView.suspend();
    showAppNotice(`Reconnecting… ${reason}`, "warn");
  },
});

/** @param {ToPage} message */
function showInApp(message) {
  if (message.type === "view" || message.type === "gone") appView.element.hidden = message.type === "gone";
  if (message.type === "view") showAppNotice("", "debug");
  if (message.type === "gone") showAppNotice("This panel is not being served.", "warn");
  if (message.type === "status") showAppNotice(message.problems.join(" "), "warn");
  appView.receive(message);
}

/** @param {string} text @param {string} level */
function showAppNotice(text, level) {
  setText(appNotice, text);
  appNotice.dataset.level = level;
}

/** @param {{ theme?: string }} context */
function followHostTheme({ theme }) {
  if (theme) document.documentElement.dataset.theme = theme;
}

async function startApp() {
  showAppNotice("Loading…", "debug");
  document.body.append(html("main", {}, appNotice, appView.element), toastArea);
  // The sandbox opens no windows, so the host is asked to.
  document.addEventListener("click", (event) => {
    const url = event.target instanceof Element && event.target.closest("a")?.href;
    if (!url) return;
    event.preventDefault();
    appHost.request("ui/open-link", { url }).catch(() => showAppNotice(`The host would not open ${url}`, "warn"));
  });

  const greeting = { appInfo: { name: "nexus", version: "1" }, appCapabilities: {}, protocolVersion: "2026-01-26" };
  const { hostContext = {} } = await appHost.request("ui/initialize", greeting);
  followHostTheme(hostContext);
  appHost.notify("ui/notifications/initialized");
  new ResizeObserver(() => {
    appHost.notify("ui/notifications/size-changed", {
      height: Math.ceil(document.body.getBoundingClientRect().height),
    });
  }).observe(document.body);
  if (fixedPanel) appPoller.start(fixedPanel);
}

startApp().catch((error) => showAppNotice(error.message, "error"));
