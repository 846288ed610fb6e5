import { html, setText } from "../renderer/dom.js";
import { themeToggle } from "./theme.js";

const CONNECTION_LEVELS = { "Connecting…": "debug", Live: "success", "Reconnecting…": "warn", "Not served": "error" };

/** @param {string} base @param {HTMLElement[]} buttons */
export function pageHeader(base, ...buttons) {
  const logo = html("img", { src: `${base}/assets/icon.svg`, alt: "", width: 26, height: 26 });
  const home = html(
    "a",
    { class: "home", href: `${base}/`, "aria-label": "Nexus: all panels" },
    logo,
    html("span", {}, "Nexus"),
  );
  const title = html("h1");
  const connection = html("span", { class: "connection", role: "status" });

  /** @param {keyof typeof CONNECTION_LEVELS} state */
  function setConnection(state) {
    setText(connection, state);
    connection.dataset.level = CONNECTION_LEVELS[state];
  }
  setConnection("Connecting…");
  return {
    element: html("header", { class: "header" }, home, title, connection, themeToggle(), ...buttons),
    title,
    setConnection,
  };
}
