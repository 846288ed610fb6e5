/** @import { Viewer } from "../protocol.js" */
import { html, setText } from "../renderer/dom.js";
import { signOutButton } from "./sign-in.js";
import { themeToggle } from "./theme.js";

const CONNECTION_LEVELS = {
  "Connecting…": "debug",
  Live: "success",
  "Reconnecting…": "warn",
  "Not served": "error",
  "Signed out": "debug",
  "No access": "error",
};

/** @param {string} base @param {HTMLElement[]} buttons They are of use only while there is a viewer. */
export function pageHeader(base, buttons) {
  const logo = html("img", { src: `${base}/assets/icon.svg`, alt: "", width: 26, height: 26 });
  const home = html(
    "a",
    { class: "home", href: `${base}/`, "aria-label": "Nexus: all panels" },
    logo,
    html("span", {}, "Nexus"),
  );
  const title = html("h1", {}, document.title);
  const connection = html("span", { class: "connection", role: "status" });
  const name = html("bdi", { class: "viewer-name" });
  const readOnly = html("span", { class: "badge", "data-level": "warn" }, "Read-only");
  const signOut = signOutButton(base);
  const account = html(
    "div",
    { class: "account", role: "group", "aria-label": "Viewer", hidden: true },
    name,
    readOnly,
    signOut,
  );

  /** @param {keyof typeof CONNECTION_LEVELS} state */
  function setConnection(state) {
    setText(connection, state);
    connection.dataset.level = CONNECTION_LEVELS[state];
  }

  /** @param {Viewer | null} viewer */
  function setViewer(viewer) {
    for (const element of [account, ...buttons]) element.hidden = !viewer;
    setText(name, (name.title = viewer?.name ?? ""));
    readOnly.hidden = !viewer?.isReadOnly;
    signOut.hidden = !viewer?.isSignedIn;
    account.classList.toggle("is-signed-in", !signOut.hidden);
  }

  setConnection("Connecting…");
  return {
    element: html("header", { class: "header" }, home, title, connection, account, themeToggle(), ...buttons),
    title,
    setConnection,
    setViewer,
  };
}
