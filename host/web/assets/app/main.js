/** @import { ToPage } from "../protocol.js" */
import { loadedChunks } from "../renderer/chunks.js";
import { html, setText } from "../renderer/dom.js";
import { toastArea } from "../renderer/toasts.js";
import { View } from "../renderer/view.js";
import { fullScreenToggle } from "./full-screen.js";
import { AppHost } from "./host.js";
import { ModelContext } from "./model-context.js";
import { appPlatform } from "./platform.js";
import { Poller, resultObject } from "./poller.js";

const appNotice = html("p", { class: "notice", role: "status" });
const fixedPanel = document.body.dataset.panel;

const appHost = new AppHost({
  ping() {},
  "ui/notifications/host-context-changed": followHostContext,
  "ui/notifications/tool-input"({ arguments: input }) {
    const panel = fixedPanel || input?.panel;
    if (typeof panel === "string") appPoller.start(panel);
    else showAppNotice("The call named no panel.", "warn");
  },
  "ui/notifications/tool-result"(result) {
    const { success, tool, value } = resultObject(result);
    if (success && typeof tool === "string") appPoller.show(tool, value);
  },
  "ui/resource-teardown"() {
    appView.sendDraft();
    return appPoller.stop();
  },
});

/** @type {View} */
const appView = new View(
  (message) => appPoller.send(message),
  appPlatform(appHost, () => appView),
);
const modelContext = new ModelContext(appHost, appView, () => appPoller.isInSight);
const fullScreen = fullScreenToggle(appHost);

/** @type {Poller} */
const appPoller = new Poller(appHost, {
  locals: () => appView.locals,
  received: showInApp,
  cameIntoSight: () => modelContext.refresh(),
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
  for (const { name, code } of message.type === "view" ? message.chunks : []) {
    if (!loadedChunks.has(name)) document.head.append(html("script", {}, code));
  }
  appView.receive(message);
  if (message.type === "view" || message.type === "patch") modelContext.refresh();
}

/** @param {string} text @param {string} level */
function showAppNotice(text, level) {
  setText(appNotice, text);
  appNotice.dataset.level = level;
}

/** @param {{ theme?: string } & import("./full-screen.js").Display} context */
function followHostContext(context) {
  if (context.theme) document.documentElement.dataset.theme = context.theme;
  fullScreen.follow(context);
}

async function startApp() {
  showAppNotice("Loading…", "debug");
  document.body.append(html("main", {}, fullScreen.element, appNotice, appView.element), toastArea);
  // The sandbox opens no windows, so the host is asked to.
  document.addEventListener("click", (event) => {
    const url = event.target instanceof Element && event.target.closest("a")?.href;
    if (!url) return;
    event.preventDefault();
    appHost.request("ui/open-link", { url }).catch(() => showAppNotice(`The host would not open ${url}`, "warn"));
  });

  const { hostContext = {}, hostCapabilities = {} } = await appHost.request("ui/initialize", {
    appInfo: { name: "nexus", version: "1" },
    appCapabilities: { availableDisplayModes: ["inline", "fullscreen"] },
    protocolVersion: "2026-01-26",
  });
  appHost.capabilities = hostCapabilities;
  followHostContext(hostContext);
  appHost.notify("ui/notifications/initialized");
  new ResizeObserver(() => {
    appHost.notify("ui/notifications/size-changed", {
      height: Math.ceil(document.body.getBoundingClientRect().height),
    });
  }).observe(document.body);
  if (fixedPanel) appPoller.start(fixedPanel);
}

startApp().catch((error) => showAppNotice(error.message, "error"));
